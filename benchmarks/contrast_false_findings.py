"""Measure the false positive rate of `contrast` on real text, with default options.

In each case, the documents are either dependent or heterogeneous in style. Labels are random,
except in the trends, where function words should not exceed the baseline.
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

N_SEEDS, N_WORDS = 5, 300
MANY_PERMUTATIONS = 2_000_000

Row = dict[str, Any]
Trial = Callable[[np.random.Generator], pd.DataFrame]


def most_frequent_words(texts: list[str]) -> list[str]:
    words = pd.Series([word for text in texts for word in cb.tokenize(text)])
    return list(words.value_counts().index[:N_WORDS])


def run_placebos(name: str, trial: Trial) -> Row:
    """Run a trial with several seeds, and summarise its false positive rates."""
    tables = [trial(np.random.default_rng(seed)).dropna(subset="p") for seed in range(N_SEEDS)]
    rates, pooled = [(table["q"] <= 0.05).mean() for table in tables], pd.concat(tables)
    return {
        "corpus": name,
        "tests": len(pooled),
        "q ≤ 0.05": np.mean(rates),
        "at worst": max(rates),
        "p ≤ 0.05": (pooled["p"] <= 0.05).mean(),
        "interval above 0": (pooled["low"] > 0).mean(),
    }


def evaluate_split_documents(name: str, texts: list[str], as_table: bool) -> Row:
    """Assign whole documents to two groups at random, with one sentence per line or per row."""
    words, lines = most_frequent_words(texts), list(map(_corpora.sentences, texts))

    def trial(rng: np.random.Generator) -> pd.DataFrame:
        sides = rng.permutation(len(texts)) % 2
        frame = pd.DataFrame({"text": lines, "side": sides}).explode("text")
        if as_table:
            return cb.contrast(frame, by="side", words=words).table
        with tempfile.TemporaryDirectory() as folder:
            for side, rows in frame.groupby("side"):
                Path(folder, f"{side}.txt").write_text("\n".join(rows["text"]), "utf-8")
            return cb.contrast(folder, by="file", words=words).table

    return run_placebos(name, trial)


def evaluate_duplicates(name: str, frame: pd.DataFrame) -> Row:
    """Label texts at random, giving all duplicates of an `original` the same label."""
    words, originals = most_frequent_words(list(frame["text"])), pd.factorize(frame["original"])[0]

    def trial(rng: np.random.Generator) -> pd.DataFrame:
        labels = rng.integers(2, size=originals.max() + 1)[originals]
        return cb.contrast(frame[["text"]].assign(side=labels), by="side", words=words).table

    return run_placebos(name, trial)


def add_duplicates(texts: list[str], prefixed: bool) -> pd.DataFrame:
    """Repeat some texts up to 200 times, optionally each time with a different retweet prefix."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.repeat(np.arange(len(texts)), rng.zipf(2, len(texts)).clip(1, 200)))
    prefixes = (f"RT @user{rng.integers(10**6)}: " * prefixed for _ in rows)
    duplicates = [prefix + texts[row] for prefix, row in zip(prefixes, rows, strict=True)]
    return pd.DataFrame({"original": rows, "text": duplicates})


def evaluate_few_units(name: str, texts: list[str]) -> Row:
    """Merge the texts into six units, and assign three to each group at random."""
    words = most_frequent_words(texts)

    def trial(rng: np.random.Generator) -> pd.DataFrame:
        frame = pd.DataFrame({"text": texts, "unit": np.arange(len(texts)) * 6 // len(texts)})
        frame["side"] = (rng.permutation(6) % 2)[frame["unit"]]
        return cb.contrast(frame, by="side", unit="unit", words=words).table

    return run_placebos(name, trial)


def summarise_trends(name: str, result: Any, function_words: set[str]) -> Row:
    """Count the significant trends among all words and among function words."""
    table = result.table.dropna(subset="p")
    function_rows, subset = table[table["word"].isin(function_words)], table[:: len(table) // 20]
    embedded = result._embedded
    subset_p = contrast_table(embedded, list(subset["word"]), threads=1)["p"]
    return {
        "corpus": name,
        "words": len(table),
        "largest distance": table["distance"].max(),
        "q ≤ 0.05": (table["q"] <= 0.05).sum(),
        "excess_q ≤ 0.05": (table["excess_q"] <= 0.05).sum(),
        "function words": len(function_rows),
        "their q ≤ 0.05": (function_rows["q"] <= 0.05).sum(),
        "their excess_q ≤ 0.05": (function_rows["excess_q"] <= 0.05).sum(),
        "words tied at the smallest p": (table["p"] == table["p"].min()).sum(),
        "p is the same alone": np.array_equal(subset_p, subset["p"]),
    }


def evaluate_tail_p(name: str, result: Any) -> Row:
    """Summarise the ratio of the extrapolated p-value to one from very many permutations.

    Only p-values that are large enough for those permutations to estimate are used.
    """
    embedded, table = result._embedded, result.table
    ratios = []
    for row in table[table["p"].between(2e-5, 1e-3)].sample(12, random_state=0).itertuples():
        sample = embedded.document_means(row.word)
        direct_p = measure(embedded, row.word, sample, *embedded.design.terms, MANY_PERMUTATIONS).p
        ratios.append(row.p / direct_p)
    low, median, high = np.quantile(ratios, [0, 0.5, 1])
    return {"corpus": name, "min ratio": low, "median": median, "max ratio": high}


def show(title: str, rows: Iterator[Row]) -> None:
    print(f"\n{title}")
    _common.print_table(list(rows))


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
    show(
        "Split into two files",
        (evaluate_split_documents(*item, as_table=False) for item in corpora.items()),
    )
    show(
        "Split into rows of a table",
        (evaluate_split_documents(*item, as_table=True) for item in corpora.items()),
    )
    first_three = list(corpora.items())[:3]
    repeated = {
        "tweets": _corpora.tweets(data),
        "Reuters": add_duplicates(_common.reuters(data)[:2000], prefixed=False),
        "film sentences": add_duplicates(
            _corpora.sentences(" ".join(first_three[0][1])), prefixed=True
        ),
    }
    show("Duplicate texts", (evaluate_duplicates(*item) for item in repeated.items()))
    show("Three units on each side", (evaluate_few_units(*item) for item in first_three))
    stopwords = _corpora.texts(data, "stopwords/english") + _corpora.texts(
        data, "stopwords/portuguese", "utf-8"
    )
    trends = {
        name: cb.contrast(frame[["year", "text"]], by="year", min_count=min_count)
        for name, frame, min_count in (
            ("State of the Union", _corpora.load_addresses(data, "state_union"), 10),
            ("inaugural addresses", _corpora.load_addresses(data, "inaugural"), 10),
            ("Machado de Assis", _corpora.novels(data), 50),
        )
    }
    with one_blas_thread():
        show(
            "Trends",
            (summarise_trends(*item, set(" ".join(stopwords).split())) for item in trends.items()),
        )
        show("Extrapolated p-values", (evaluate_tail_p(*item) for item in trends.items()))


if __name__ == "__main__":
    main()
