"""Measure the error rates, power and cost of the tests for similarity, axes and interactions.

A placebo resamples a real corpus's units with replacement, and labels them at random. The true
difference is then 0, and each group's true cosine or score is that of the full corpus.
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
from countbridge._contrast.concepts import build_axis, build_concepts
from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import Term
from countbridge._contrast.direction import add_q_values, axis_table, similarity_table
from countbridge._contrast.spec import Axis
from countbridge._contrast.table import measure
from countbridge._native.threads import one_blas_thread

N_PLACEBOS, N_SUBSAMPLES = 1000, 100
AXIS = Axis(("good", "great", "excellent", "wonderful"), ("bad", "awful", "terrible", "poor"))
FILM_WORDS = "plot acting script story dialogue characters direction performance ending cast"
CONCEPTS = ["economy", "freedom", "congress", "people"]
PLANTED_PAIRS = {"security": "children", "tax": "freedom", "economy": "congress"}

Labelling = Callable[[np.random.Generator, NDArray[np.intp]], NDArray[np.bool_]]


def make_unit_labeller(fraction: float) -> Labelling:
    """Return a function that labels about this fraction of the units True, at random."""
    return lambda rng, units: (rng.random(units.max() + 1) < fraction)[units]


def label_documents(rng: np.random.Generator, units: NDArray[np.intp]) -> NDArray[np.bool_]:
    return rng.random(len(units)) < 0.5


def subset_with_design(
    corpus: EmbeddedCorpus, sample: DocumentMeans, rows: NDArray[np.intp], **design: object
) -> tuple[EmbeddedCorpus, DocumentMeans]:
    """Return a corpus and sample restricted to these rows, with these design fields replaced."""
    documents = np.arange(len(rows))
    defaults = {"strata": 0 * documents, "controls": np.ones((len(rows), 1), np.float32)}
    changed = replace(corpus, design=replace(corpus.design, **defaults | design))
    return changed, DocumentMeans(
        sample.occurrences, documents, documents, sample.counts[rows], sample.means[rows]
    )


def simulate_placebos(
    corpus: EmbeddedCorpus, word: str, label: Labelling, years: NDArray[np.float64]
) -> list[dict[str, object]]:
    """Return the false positive rate and interval coverage of each test under random labels.

    The interaction is between the real year and the random label.
    """
    sample, rng = corpus.document_means(word), np.random.default_rng(0)
    units = np.unique(corpus.design.unit_ids[sample.documents], return_inverse=True)[1]
    members = [np.flatnonzero(units == unit) for unit in range(units.max() + 1)]
    directions = build_concepts(corpus, CONCEPTS[:1]), [build_axis(corpus, AXIS)]

    def tables(rows: NDArray[np.intp], units: NDArray[np.intp], groups: NDArray) -> dict:
        resampled, subset = subset_with_design(
            corpus, sample, rows, unit_ids=units, groups=groups.astype(np.intp)
        )
        return {
            "similarity": similarity_table(resampled, word, subset, directions[0]).rename(
                columns={"cosine": "score"}
            ),
            "axis": axis_table(resampled, word, subset, directions[1]),
        }

    truth = tables(np.arange(len(units)), units, 0 * units)
    results = []
    for _ in range(N_PLACEBOS):
        chosen = [members[unit] for unit in rng.integers(len(members), size=len(members))]
        rows, new_units = (
            np.concatenate(chosen),
            np.arange(len(chosen)).repeat(list(map(len, chosen))),
        )
        labels = label(rng, new_units).astype(np.intp)
        for kind, table in tables(rows, new_units, labels).items():
            row, true = table.iloc[1], truth[kind]["score"][0]
            covers = row["difference_low"] <= 0 <= row["difference_high"]
            results.append((kind, row["p"], covers, row["low"] <= true <= row["high"]))
        # The permutation test assumes distinct units, so they are not resampled here.
        strata = {"strata": label(rng, units).astype(np.intp), "stratum_names": ["a", "b"]}
        numbers = years[sample.documents]
        changed, subset = subset_with_design(
            corpus,
            sample,
            np.arange(len(units)),
            unit_ids=units,
            numeric_predictor=numbers,
            **strata,
        )
        changed = replace(changed, spec=replace(corpus.spec, seed=len(results)))
        test = measure(changed, word, subset, Term("", stratum=1, reference_stratum=0))
        results.append(("interaction", test.p, test.low <= 0 <= test.high, np.nan))
    table = pd.DataFrame(results, columns=["test", "p", "difference", "level"]).dropna(subset="p")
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


def read_paragraphs(nltk_data: Path) -> pd.DataFrame:
    """Read the State of the Union addresses, with one row per paragraph."""
    addresses = (
        _corpora.load_addresses(nltk_data, "state_union").rename_axis("address").reset_index()
    )
    rows = addresses.assign(text=addresses["text"].str.split("\n")).explode("text")
    rows = rows[rows["text"].str.strip() != ""].reset_index(drop=True)
    return rows.assign(half=np.random.default_rng(0).integers(2, size=len(rows)))


def run_placebos(frame: pd.DataFrame, vectors: cb.Space) -> None:
    options = {"by": "half", "words": ["government"], "vectors": vectors}
    by_paragraph, by_address = (
        cb.contrast(frame, unit=unit, **options)._embedded for unit in ("line", "address")
    )
    cases = {
        "half and half": (by_paragraph, make_unit_labeller(0.5)),
        "one in ten": (by_paragraph, make_unit_labeller(0.1)),
        "addresses, half and half": (by_address, make_unit_labeller(0.5)),
        "addresses, one in five": (by_address, make_unit_labeller(0.2)),
        "varying within addresses": (by_address, label_documents),
    }
    years = frame["year"].to_numpy(float)
    _common.print_table(
        [
            {"placebo": name} | row
            for name, (corpus, label) in cases.items()
            for row in simulate_placebos(corpus, "government", label, years)
        ]
    )
    evaluate_small_group_bias(by_paragraph)


def evaluate_small_group_bias(corpus: EmbeddedCorpus) -> None:
    """Print how far corrected and uncorrected cosines move in a random tenth of the documents."""
    rng, concepts, changes = np.random.default_rng(0), build_concepts(corpus, CONCEPTS), []
    targets = np.array([concept.vector for concept in concepts])
    for word in ("government", "world", "tax"):
        sample = corpus.document_means(word)
        count = len(sample.documents)
        subsets = [
            np.arange(count),
            *(rng.permutation(count)[: count // 10] for _ in range(N_SUBSAMPLES)),
        ]
        tables = []
        for rows in subsets:
            subset_corpus, subset = subset_with_design(
                corpus, sample, rows, unit_ids=np.arange(len(rows)), groups=0 * rows
            )
            mean = subset.means.mean(axis=0)
            table = similarity_table(subset_corpus, word, subset, concepts).dropna(subset="cosine")
            tables.append(table.assign(uncorrected=targets @ mean / np.linalg.norm(mean)))
        full, *subsampled = tables
        for subset_table in subsampled:
            covered = full["cosine"].between(subset_table["low"], subset_table["high"])
            changes.append(
                (subset_table[["cosine", "uncorrected"]] - full[["cosine", "uncorrected"]]).assign(
                    covered=covered, word=word
                )
            )
    summary = (
        pd.concat(changes)
        .groupby("word", sort=False)
        .agg(
            covered=("covered", "mean"),
            lower=("cosine", lambda change: (change < 0).mean()),
            mean_change=("cosine", "mean"),
            uncorrected_change=("uncorrected", "mean"),
        )
    )
    _common.print_table(summary.reset_index(names="subsampled to a tenth").to_dict("records"))


def evaluate_film_reviews(nltk_data: Path) -> None:
    """Print the difference between positive and negative reviews on a sentiment axis."""
    words = FILM_WORDS.split()
    result = cb.contrast(nltk_data / "corpora/movie_reviews/*/*.txt", by="folder", words=words)
    rows = add_q_values(
        pd.concat(result.axis(word, AXIS.positive, AXIS.negative)[1:] for word in words)
    )
    _common.print_table(
        rows[["word", "difference", "p", "ordinary", "excess_q"]].to_dict("records")
    )


def evaluate_planted_interaction(frame: pd.DataFrame) -> None:
    """Plant an interaction, and print how many of its words are detected.

    From 1976, a random half of the units swap each planted word with its partner.
    """
    swaps, rows = PLANTED_PAIRS | {other: word for word, other in PLANTED_PAIRS.items()}, []
    pattern = rf"(?i)\b({'|'.join(swaps)})\b"
    swapped = frame["text"].str.replace(pattern, lambda match: swaps[match[0].lower()], regex=True)
    for unit, units in {"line": frame.index, "address": frame["address"]}.items():
        side = np.random.default_rng(0).integers(2, size=len(frame))[units]
        texts = frame["text"].mask((side == 1) & (frame["year"].astype(int) > 1975), swapped)
        changed = frame.assign(side=side, text=texts)
        table = cb.contrast(changed, by="year", within="side", unit=unit, min_count=100).table
        table = table.query("term == 'year × side'")
        detected = table.loc[table["q"] <= 0.05, "word"]
        rows.append(
            {
                "unit": unit,
                "words": len(table),
                f"of {len(swaps)} planted, q ≤ 0.05": detected.isin(swaps).sum(),
                "others": " ".join(detected[~detected.isin(swaps)]) or "none",
            }
        )
    _common.print_table(rows)


def rank_fixed_phrases(nltk_data: Path) -> None:
    """Print the ranks of words that really changed, and of words that occur in a fixed phrase."""
    addresses = _corpora.load_addresses(nltk_data, "state_union")[["year", "text"]]
    table = cb.contrast(addresses, by="year", min_count=50).table
    ranks = (
        table[["change", "distance"]]
        .rank(ascending=False)
        .assign(word=table["word"], of=len(table))
    )
    _common.print_table(
        ranks.query("word in ('nuclear', 'soviet', 'joint', 'session')").to_dict("records")
    )


def measure_costs(nltk_data: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        reviews = nltk_data / "corpora/movie_reviews/*/*.txt"
        plain = (
            *("contrast", "--corpus", reviews, "--by", "folder", "--word", *FILM_WORDS.split()),
            *("--vectors", nltk_data / _common.NEWS_VECTORS, "--out", out),
        )
        runs = {"plain": plain, "with both": (*plain, "--near", *CONCEPTS, "--axis", AXIS.name)}
        _common.print_table(
            [
                {"command": name} | _common.measure_command(_common.ROOT / "src", *runs[name])
                for name in ("plain", "with both") * 3
            ]
        )


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    nltk_data = parser.parse_args().nltk_data
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    frame = read_paragraphs(nltk_data)
    # A placebo corpus holds the occurrences of only one word, so it has no baseline words.
    with (
        one_blas_thread(),
        patch("countbridge._contrast.direction.select_baseline_words", lambda _: []),
    ):
        run_placebos(frame, cb.read_vectors(nltk_data / _common.NEWS_VECTORS))
    evaluate_film_reviews(nltk_data)
    evaluate_planted_interaction(frame)
    rank_fixed_phrases(nltk_data)
    measure_costs(nltk_data)


if __name__ == "__main__":
    main()
