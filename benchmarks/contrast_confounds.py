"""Whether `contrast`, given no option, is misled by style, by speakers, or by units in two groups.

Give --un and --ecco to add two large corpora to those of nltk_data.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import _common
import _corpora
import numpy as np
import pandas as pd
from contrast_direction import relabelled
from contrast_false_findings import Row, commonest, show

import countbridge as cb
from countbridge._contrast.direction import with_q
from countbridge._contrast.regression import estimate, partial_out, unit_means
from countbridge._contrast.table import measure
from countbridge._native.threads import one_blas_thread

# By language: the two sides of an axis, and a concept
DIRECTIONS = {
    "english": (["military", "army", "war"], ["health", "education", "children"], "peace"),
    "portuguese": (["amor", "coração", "paixão"], ["dinheiro", "negócio", "contos"], "morte"),
}
RANDOM_WORDS, PLANTED, DEALS, FREQUENT, SIMULATIONS = 99, 10, 3, 20, 50


def shifts(name: str, frame: pd.DataFrame, language: str, nltk_data: Path) -> Iterator[Row]:
    """Each kind of word has a table of its own, over five periods."""
    positive, negative, concept = DIRECTIONS[language]
    result = cb.contrast(frame, by="year", words=[concept])
    counts, rng = result._embedded.counts, np.random.default_rng(0)
    stopwords = set(_corpora.texts(nltk_data, f"stopwords/{language}", "utf-8")[0].split())
    common = [word for word, _ in counts.most_common(1000) if word.isalpha()]
    content = [word for word in common if word not in {*stopwords, *positive, *negative, concept}]
    chosen = {
        "function": [word for word in common if word in stopwords],
        "random": rng.choice(content, RANDOM_WORDS, replace=False).tolist(),
    }
    poles = {"axis": (positive, negative), "nearness": ([concept], [])}
    for kind, sides in poles.items():

        def table(found: object, words: list[str], kind: str = kind) -> pd.DataFrame:
            rows = [
                found.axis(word, positive, negative)
                if kind == "axis"
                else found.similarity(word, concept)
                for word in words
            ]
            return with_q(pd.concat(rows))

        row: Row = {"corpus": name, "test": kind}
        for group, words in chosen.items():
            rows = table(result, words)
            passing = rows.loc[rows["excess_q"] <= 0.05, "word"].unique()
            row[f"{group} words"] = len(words)
            row[f"{group}: q"] = rows.loc[rows["q"] <= 0.05, "word"].nunique()
            row[f"{group}: excess_q"] = " ".join(passing) if group == "function" else len(passing)
        towards, away = (result._embedded.word_vectors(side).sum(axis=0) for side in sides)
        donors = np.argsort(result._embedded.word_vectors(content) @ (away - towards))[:PLANTED]
        donors = [content[at] for at in donors]
        planted = [word for word in chosen["random"] if word not in donors][:PLANTED]
        moved = cb.contrast(swapped(frame, planted, donors), by="year", words=[concept])
        rows = table(moved, planted)
        yield row | {
            f"of {PLANTED} planted: {q}": rows.loc[rows[q] <= 0.05, "word"].nunique()
            for q in ("q", "excess_q")
        }


def swapped(frame: pd.DataFrame, words: list[str], donors: list[str]) -> pd.DataFrame:
    """In the later half of the texts, each word and its donor take each other's places."""
    other = dict(zip(words + donors, donors + words, strict=True))
    years = frame["year"].astype(int)
    later = frame.loc[years > years.median(), "text"].str.replace(
        rf"(?i)\b({'|'.join(other)})\b", lambda use: other.get(use[0].lower(), use[0]), regex=True
    )
    return frame.assign(text=later.reindex(frame.index).fillna(frame["text"]))


def dealt(name: str, frame: pd.DataFrame) -> Row:
    """The values of `speaker` go to two sides at random, and the rows are shuffled."""
    words, speakers = commonest(list(frame["text"][:2000])), pd.factorize(frame["speaker"])[0]
    shares: dict[str | None, list[float]] = {None: [], "line": []}
    outcome = "inferred"
    for seed in range(DEALS):
        sides = np.random.default_rng(seed).permutation(speakers.max() + 1) % 2
        rows = (
            frame[["speaker", "text"]].assign(side=sides[speakers]).sample(frac=1, random_state=0)
        )
        for unit, found in shares.items():
            try:
                table = cb.contrast(rows, by="side", unit=unit, words=words).table
                found.append((table["q"] <= 0.05).mean())
            except cb.CountbridgeError as error:
                outcome = re.search(r"'speaker'", str(error)) and "refused by name"
    return {
        "corpus": name,
        "speakers": speakers.max() + 1,
        "the unit is": outcome,
        "q ≤ 0.05, at worst": max(shares[None], default=np.nan),
        "with --unit line": max(shares["line"]),
    }


def in_sentences(texts: list[str], speakers: object = None) -> pd.DataFrame:
    speakers = range(len(texts)) if speakers is None else speakers
    frame = pd.DataFrame({"speaker": speakers, "text": map(_corpora.sentences, texts)})
    return frame.explode("text", ignore_index=True)


def in_halves(texts: list[str]) -> pd.DataFrame:
    """Each text is a unit, cut at a random place into its start and its end."""
    cuts = (np.random.default_rng(0).uniform(0.1, 0.9, len(texts)) * list(map(len, texts))).astype(
        int
    )
    parts = [(text[:cut], text[cut:]) for text, cut in zip(texts, cuts, strict=True)]
    rows = [(at, *each) for at, both in enumerate(parts) for each in enumerate(both)]
    return pd.DataFrame(rows, columns=["speaker", "side", "text"])


def intervals(name: str, frame: pd.DataFrame) -> Row:
    """Units are drawn with replacement, so the whole corpus's own Σβ² is the true distance."""
    words = commonest(list(frame["text"][:2000]))
    result = cb.contrast(frame, by="side", unit="speaker", words=words)
    table, corpus, rng = (
        result.table.dropna(subset="low"),
        result._embedded,
        np.random.default_rng(0),
    )
    [term], design, covered = corpus.design.terms, corpus.design, []
    for word in words[:FREQUENT]:
        sample = corpus.document_means(word)
        units, groups = design.units[sample.documents], design.groups[sample.documents]
        rows = unit_means(
            sample.means, sample.counts, units, 1.0 * groups, design.controls[sample.documents]
        )
        truth = estimate(partial_out(rows)).squared
        members = [np.flatnonzero(units == unit) for unit in np.unique(units)]
        for seed in range(SIMULATIONS):
            chosen = [members[unit] for unit in rng.integers(len(members), size=len(members))]
            at, drawn = (
                np.concatenate(chosen),
                np.arange(len(chosen)).repeat(list(map(len, chosen))),
            )
            changed, uses = relabelled(corpus, sample, at, units=drawn, groups=groups[at])
            found = measure(
                replace(changed, spec=replace(corpus.spec, seed=seed)), word, uses, term
            )
            covered.append(found.low <= truth <= found.high)
    return {
        "corpus": name,
        "units": frame["speaker"].nunique(),
        "intervals": len(table),
        "that miss their estimate": (~table["distance"].between(table["low"], table["high"])).sum(),
        "simulations": len(covered),
        "that cover the truth": np.mean(covered),
    }


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--un", type=Path, help="the UN General Debate Corpus's folder TXT")
    parser.add_argument("--ecco", type=Path, help="a clone of ECCO-TCP")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    data = arguments.nltk_data
    addresses, novels = _corpora.dated(data, "state_union"), _corpora.novels(data)
    films, stories = _corpora.texts(data, "movie_reviews/*/*.txt"), _common.reuters(data)
    dated = {
        "State of the Union": (addresses[["year", "text"]], "english"),
        "inaugural addresses": (_corpora.dated(data, "inaugural")[["year", "text"]], "english"),
        "Machado de Assis": (novels, "portuguese"),
    }
    spoken = {
        "State of the Union, by president": in_sentences(addresses["text"], addresses["president"]),
        "State of the Union, by address": in_sentences(list(addresses["text"])),
        "film reviews": in_sentences(films[::10]),
        "Machado de Assis": in_sentences(list(novels["text"][::3])),
    }
    halved = {
        "State of the Union": in_halves(list(addresses["text"])),
        "film reviews": in_halves(films),
        "Reuters": in_halves(stories[:3000]),
    }
    if arguments.un:
        un = _corpora.general_debate(arguments.un)
        dated["UN General Debate"] = un, "english"
        spoken["UN General Debate"] = un = un.rename(columns={"country": "speaker"})
        halved["UN General Debate"] = un.assign(side=un["year"] > 1995)
    if arguments.ecco:
        dated["ECCO-TCP"] = _corpora.ecco(arguments.ecco), "english"
    with one_blas_thread():
        show("Units in both groups", (intervals(*each) for each in halved.items()))
        show("Speakers dealt at random", (dealt(*each) for each in spoken.items()))
        rows = (row for name, each in dated.items() for row in shifts(name, *each, data))
        show("Axes and nearness over time", rows)


if __name__ == "__main__":
    main()
