"""Whether nearness, axes and interactions find what is there, and nothing else, and their cost.

A placebo draws units from a real corpus, with replacement, and labels them at random. So the true
difference is 0, and each group's true cosine or score is that of the whole corpus.
"""

import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import _common
import _corpora
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import countbridge as cb
from countbridge._contrast.concepts import axis_for, concepts_for
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import Term
from countbridge._contrast.direction import axis_table, similarity_table, with_q
from countbridge._contrast.spec import Axis
from countbridge._contrast.table import measure
from countbridge._native.threads import one_blas_thread

PLACEBOS, CUTS = 1000, 100
AXIS = Axis(("good", "great", "excellent", "wonderful"), ("bad", "awful", "terrible", "poor"))
FILM_WORDS = "plot acting script story dialogue characters direction performance ending cast"
CONCEPTS = ["economy", "freedom", "congress", "people"]
PLANTED = {"security": "children", "tax": "freedom", "economy": "congress"}

Labelling = Callable[[np.random.Generator, NDArray[np.intp]], NDArray[np.bool_]]


def by_unit(share: float) -> Labelling:
    return lambda rng, units: (rng.random(units.max() + 1) < share)[units]


def by_document(rng: np.random.Generator, units: NDArray[np.intp]) -> NDArray[np.bool_]:
    return rng.random(len(units)) < 0.5


def relabelled(
    corpus: EmbeddedCorpus, sample: DocumentMeans, rows: NDArray[np.intp], **design: object
) -> tuple[EmbeddedCorpus, DocumentMeans]:
    """A corpus of just these rows of the sample, with these parts of its design."""
    documents = np.arange(len(rows))
    plain = {"strata": 0 * documents, "controls": np.ones((len(rows), 1), np.float32)}
    changed = replace(corpus, design=replace(corpus.design, **plain | design))
    return changed, DocumentMeans(
        sample.uses, documents, documents, sample.counts[rows], sample.means[rows]
    )


def placebo(
    corpus: EmbeddedCorpus, word: str, label: Labelling, years: NDArray[np.float64]
) -> list[dict[str, object]]:
    """The interaction is of the real year with the random label."""
    sample, rng = corpus.document_means(word), np.random.default_rng(0)
    units = np.unique(corpus.design.units[sample.documents], return_inverse=True)[1]
    members = [np.flatnonzero(units == unit) for unit in range(units.max() + 1)]
    directions = concepts_for(corpus, CONCEPTS[:1]), [axis_for(corpus, AXIS)]

    def tables(rows: NDArray[np.intp], units: NDArray[np.intp], groups: NDArray) -> dict:
        drawn, uses = relabelled(corpus, sample, rows, units=units, groups=groups.astype(np.intp))
        return {
            "nearness": similarity_table(drawn, word, uses, directions[0]).rename(
                columns={"cosine": "score"}
            ),
            "axis": axis_table(drawn, word, uses, directions[1]),
        }

    truth = tables(np.arange(len(units)), units, 0 * units)
    found = []
    for _ in range(PLACEBOS):
        chosen = [members[unit] for unit in rng.integers(len(members), size=len(members))]
        rows, drawn = np.concatenate(chosen), np.arange(len(chosen)).repeat(list(map(len, chosen)))
        labels = label(rng, drawn).astype(np.intp)
        for kind, table in tables(rows, drawn, labels).items():
            row, true = table.iloc[1], truth[kind]["score"][0]
            covers = row["difference_low"] <= 0 <= row["difference_high"]
            found.append((kind, row["p"], covers, row["low"] <= true <= row["high"]))
        # Shuffles take units to be distinct, so here they are not drawn again.
        strata = {"strata": label(rng, units).astype(np.intp), "stratum_names": ["a", "b"]}
        numbers = years[sample.documents]
        changed, uses = relabelled(
            corpus, sample, np.arange(len(units)), units=units, numbers=numbers, **strata
        )
        changed = replace(changed, spec=replace(corpus.spec, seed=len(found)))
        test = measure(changed, word, uses, Term("", stratum=1, rival=0))
        found.append(("interaction", test.p, test.low <= 0 <= test.high, np.nan))
    table = pd.DataFrame(found, columns=["test", "p", "difference", "level"]).dropna(subset="p")
    return [
        {
            "test": kind,
            "trials": len(rows),
            "p ≤ 0.05": (rows["p"] <= 0.05).mean(),
            "difference covered": rows["difference"].mean(),
            "level covered": rows["level"].astype(float).mean(),
        }
        for kind, rows in table.groupby("test", sort=False)
    ]


def paragraphs(nltk_data: Path) -> pd.DataFrame:
    """The State of the Union addresses, with a row for each paragraph."""
    addresses = _corpora.dated(nltk_data, "state_union").rename_axis("address").reset_index()
    rows = addresses.assign(text=addresses["text"].str.split("\n")).explode("text")
    rows = rows[rows["text"].str.strip() != ""].reset_index(drop=True)
    return rows.assign(half=np.random.default_rng(0).integers(2, size=len(rows)))


def placebos(frame: pd.DataFrame, vectors: cb.Space) -> None:
    asked = {"by": "half", "words": ["government"], "vectors": vectors}
    single, grouped = (
        cb.contrast(frame, unit=unit, **asked)._embedded for unit in ("line", "address")
    )
    cases = {
        "half and half": (single, by_unit(0.5)),
        "one in ten": (single, by_unit(0.1)),
        "addresses, half and half": (grouped, by_unit(0.5)),
        "addresses, one in five": (grouped, by_unit(0.2)),
        "varying within addresses": (grouped, by_document),
    }
    years = frame["year"].to_numpy(float)
    _common.show(
        [
            {"placebo": name} | row
            for name, (corpus, label) in cases.items()
            for row in placebo(corpus, "government", label, years)
        ]
    )
    cut_to_a_tenth(single)


def cut_to_a_tenth(corpus: EmbeddedCorpus) -> None:
    rng, concepts, moves = np.random.default_rng(0), concepts_for(corpus, CONCEPTS), []
    targets = np.array([concept.vector for concept in concepts])
    for word in ("government", "world", "tax"):
        sample = corpus.document_means(word)
        count = len(sample.documents)
        cuts = [np.arange(count), *(rng.permutation(count)[: count // 10] for _ in range(CUTS))]
        tables = []
        for rows in cuts:
            cut, uses = relabelled(
                corpus, sample, rows, units=np.arange(len(rows)), groups=0 * rows
            )
            mean = uses.means.mean(axis=0)
            table = similarity_table(cut, word, uses, concepts).dropna(subset="cosine")
            tables.append(table.assign(plain=targets @ mean / np.linalg.norm(mean)))
        whole, *parts = tables
        for part in parts:
            covered = whole["cosine"].between(part["low"], part["high"])
            moves.append(
                (part[["cosine", "plain"]] - whole[["cosine", "plain"]]).assign(
                    covered=covered, word=word
                )
            )
    summary = (
        pd.concat(moves)
        .groupby("word", sort=False)
        .agg(
            covered=("covered", "mean"),
            lower=("cosine", lambda move: (move < 0).mean()),
            mean_move=("cosine", "mean"),
            plain_cosines_move=("plain", "mean"),
        )
    )
    _common.show(summary.reset_index(names="cut to a tenth").to_dict("records"))


def film_reviews(nltk_data: Path) -> None:
    words = FILM_WORDS.split()
    result = cb.contrast(nltk_data / "corpora/movie_reviews/*/*.txt", by="folder", words=words)
    rows = with_q(pd.concat(result.axis(word, AXIS.positive, AXIS.negative)[1:] for word in words))
    _common.show(rows[["word", "difference", "p", "ordinary", "excess_q"]].to_dict("records"))


def planted(frame: pd.DataFrame) -> None:
    """From 1976 on, a random half of the units swap each planted word with its partner."""
    swaps, rows = PLANTED | {other: word for word, other in PLANTED.items()}, []
    pattern = rf"(?i)\b({'|'.join(swaps)})\b"
    swapped = frame["text"].str.replace(pattern, lambda found: swaps[found[0].lower()], regex=True)
    for unit, units in {"line": frame.index, "address": frame["address"]}.items():
        side = np.random.default_rng(0).integers(2, size=len(frame))[units]
        texts = frame["text"].mask((side == 1) & (frame["year"].astype(int) > 1975), swapped)
        changed = frame.assign(side=side, text=texts)
        table = cb.contrast(changed, by="year", within="side", unit=unit, min_count=100).table
        table = table.query("term == 'year × side'")
        found = table.loc[table["q"] <= 0.05, "word"]
        rows.append(
            {
                "unit": unit,
                "words": len(table),
                f"of {len(swaps)} planted, q ≤ 0.05": found.isin(swaps).sum(),
                "others": " ".join(found[~found.isin(swaps)]) or "none",
            }
        )
    _common.show(rows)


def fixed_phrases(nltk_data: Path) -> None:
    addresses = _corpora.dated(nltk_data, "state_union")[["year", "text"]]
    table = cb.contrast(addresses, by="year", min_count=50).table
    ranks = (
        table[["change", "distance"]]
        .rank(ascending=False)
        .assign(word=table["word"], of=len(table))
    )
    _common.show(
        ranks.query("word in ('nuclear', 'soviet', 'joint', 'session')").to_dict("records")
    )


def costs(nltk_data: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        plain = (
            *(
                "contrast",
                "--corpus",
                nltk_data / "corpora/movie_reviews/*/*.txt",
                "--by",
                "folder",
            ),
            *(
                "--word",
                *FILM_WORDS.split(),
                "--vectors",
                nltk_data / _common.NEWS_VECTORS,
                "--out",
                out,
            ),
        )
        runs = {"plain": plain, "with both": (*plain, "--near", *CONCEPTS, "--axis", AXIS.name)}
        _common.show(
            [
                {"command": name} | _common.cost(_common.ROOT / "src", *runs[name])
                for name in ("plain", "with both") * 3
            ]
        )


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    nltk_data = parser.parse_args().nltk_data
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    frame = paragraphs(nltk_data)
    # A placebo's corpus has only one word's uses, and so no ordinary words.
    with one_blas_thread(), patch("countbridge._contrast.direction.ordinary_words", lambda _: []):
        placebos(frame, cb.read_vectors(nltk_data / _common.NEWS_VECTORS))
    film_reviews(nltk_data)
    planted(frame)
    fixed_phrases(nltk_data)
    costs(nltk_data)


if __name__ == "__main__":
    main()
