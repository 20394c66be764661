"""Whether `contrast`, given no option, finds differences in real text where there are none.

Each case is one in which documents are not independent, or not alike in style. Labels are random,
except for the trends, where function words should not stand out.
"""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import _common
import _corpora
import numpy as np
import pandas as pd

import countbridge as cb
from countbridge._contrast.table import contrast_table, measure
from countbridge._native.threads import one_blas_thread

SEEDS, WORDS = 5, 300
MANY_SHUFFLES = 2_000_000

Row = dict[str, Any]
Trial = Callable[[np.random.Generator], pd.DataFrame]


def commonest(texts: list[str]) -> list[str]:
    words = pd.Series([word for text in texts for word in cb.tokenize(text)])
    return list(words.value_counts().index[:WORDS])


def placebos(name: str, trial: Trial) -> Row:
    tables = [trial(np.random.default_rng(seed)).dropna(subset="p") for seed in range(SEEDS)]
    found, pooled = [(table["q"] <= 0.05).mean() for table in tables], pd.concat(tables)
    return {
        "corpus": name,
        "tests": len(pooled),
        "q ≤ 0.05": np.mean(found),
        "at worst": max(found),
        "p ≤ 0.05": (pooled["p"] <= 0.05).mean(),
        "interval above 0": (pooled["low"] > 0).mean(),
    }


def dealt(name: str, texts: list[str], as_table: bool) -> Row:
    """Whole documents go to one of two sides, with a sentence on each line or in each row."""
    words, lines = commonest(texts), list(map(_corpora.sentences, texts))

    def trial(rng: np.random.Generator) -> pd.DataFrame:
        sides = rng.permutation(len(texts)) % 2
        frame = pd.DataFrame({"text": lines, "side": sides}).explode("text")
        if as_table:
            return cb.contrast(frame, by="side", words=words).table
        with tempfile.TemporaryDirectory() as folder:
            for side, rows in frame.groupby("side"):
                Path(folder, f"{side}.txt").write_text("\n".join(rows["text"]), "utf-8")
            return cb.contrast(folder, by="file", words=words).table

    return placebos(name, trial)


def copied(name: str, frame: pd.DataFrame) -> Row:
    """All copies of an `original` get its label."""
    words, originals = commonest(list(frame["text"])), pd.factorize(frame["original"])[0]

    def trial(rng: np.random.Generator) -> pd.DataFrame:
        labels = rng.integers(2, size=originals.max() + 1)[originals]
        return cb.contrast(frame[["text"]].assign(side=labels), by="side", words=words).table

    return placebos(name, trial)


def with_copies(texts: list[str], prefixed: bool) -> pd.DataFrame:
    """A few texts are repeated up to 200 times, perhaps each time after another name."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(len(texts)), rng.zipf(2, len(texts)).clip(1, 200)))
    starts = (f"RT @user{rng.integers(10**6)}: " * prefixed for _ in rows)
    copies = [start + texts[row] for start, row in zip(starts, rows, strict=True)]
    return pd.DataFrame({"original": rows, "text": copies})


def few_units(name: str, texts: list[str]) -> Row:
    words = commonest(texts)

    def trial(rng: np.random.Generator) -> pd.DataFrame:
        frame = pd.DataFrame({"text": texts, "unit": np.arange(len(texts)) * 6 // len(texts)})
        frame["side"] = (rng.permutation(6) % 2)[frame["unit"]]
        return cb.contrast(frame, by="side", unit="unit", words=words).table

    return placebos(name, trial)


def trend(name: str, result: Any, function_words: set[str]) -> Row:
    table = result.table.dropna(subset="p")
    functions, some = table[table["word"].isin(function_words)], table[:: len(table) // 20]
    embedded = result._embedded
    alone = contrast_table(embedded, list(some["word"]), threads=1)["p"]
    return {
        "corpus": name,
        "words": len(table),
        "largest distance": table["distance"].max(),
        "q ≤ 0.05": (table["q"] <= 0.05).sum(),
        "excess_q ≤ 0.05": (table["excess_q"] <= 0.05).sum(),
        "function words": len(functions),
        "their q ≤ 0.05": (functions["q"] <= 0.05).sum(),
        "their excess_q ≤ 0.05": (functions["excess_q"] <= 0.05).sum(),
        "words that share the least p": (table["p"] == table["p"].min()).sum(),
        "p is the same alone": np.array_equal(alone, some["p"]),
    }


def tail(name: str, result: Any) -> Row:
    """p from the fitted tail, over p from very many shuffles, where those can still count it."""
    embedded, table = result._embedded, result.table
    ratios = []
    for row in table[table["p"].between(2e-5, 1e-3)].sample(12, random_state=0).itertuples():
        sample = embedded.document_means(row.word)
        counted = measure(embedded, row.word, sample, *embedded.design.terms, MANY_SHUFFLES).p
        ratios.append(row.p / counted)
    low, median, high = np.quantile(ratios, [0, 0.5, 1])
    return {"corpus": name, "least ratio": low, "median": median, "greatest": high}


def show(title: str, rows: Iterator[Row]) -> None:
    print(f"\n{title}")
    _common.show(list(rows))


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    data = parser.parse_args().nltk_data
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    corpora = {
        "film reviews": _corpora.texts(data, "movie_reviews/*/*.txt")[::10],
        "State of the Union": _corpora.texts(data, "state_union/*.txt"),
        "German Europarl": _corpora.texts(data, "europarl_raw/german/*.de", "utf-8"),
        "Gutenberg books": _corpora.texts(data, "gutenberg/*.txt"),
        "Machado's novels": _corpora.texts(data, "machado/romance/*.txt"),
        "Spanish Europarl": _corpora.texts(data, "europarl_raw/spanish/*.es", "utf-8"),
        "inaugural addresses": _corpora.texts(data, "inaugural/*.txt"),
        "Reuters": _common.reuters(data)[:3000],
    }
    show("Dealt into two files", (dealt(*each, as_table=False) for each in corpora.items()))
    show("Cut into rows of a table", (dealt(*each, as_table=True) for each in corpora.items()))
    three = list(corpora.items())[:3]
    repeated = {
        "tweets": _corpora.tweets(data),
        "Reuters": with_copies(_common.reuters(data)[:2000], prefixed=False),
        "film sentences": with_copies(_corpora.sentences(" ".join(three[0][1])), prefixed=True),
    }
    show("Repeated texts", (copied(*each) for each in repeated.items()))
    show("Three units on each side", (few_units(*each) for each in three))
    stopwords = _corpora.texts(data, "stopwords/english") + _corpora.texts(
        data, "stopwords/portuguese", "utf-8"
    )
    trends = {
        name: cb.contrast(frame[["year", "text"]], by="year", min_count=least)
        for name, frame, least in (
            ("State of the Union", _corpora.dated(data, "state_union"), 10),
            ("inaugural addresses", _corpora.dated(data, "inaugural"), 10),
            ("Machado de Assis", _corpora.novels(data), 50),
        )
    }
    with one_blas_thread():
        show("Trends", (trend(*each, set(" ".join(stopwords).split())) for each in trends.items()))
        show("The tail of p", (tail(*each) for each in trends.items()))


if __name__ == "__main__":
    main()
