"""Measure the false positive rate and power of the tests for steps and word sets.

Pass --un to add the UN General Debate to the State of the Union addresses.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import _common
import _corpora
import numpy as np
import pandas as pd
from contrast_direction import AXIS, label_documents, make_unit_labeller, read_paragraphs

import countbridge as cb
from countbridge._contrast.concepts import build_axis, build_concepts
from countbridge._contrast.direction import word_set_table
from countbridge._native.threads import one_blas_thread

N_PLACEBOS, N_PERMUTATIONS, N_PLANTED, N_TESTED = 1000, 3, 10, 300
DECADE, EDGES = 1980, range(1950, 2020, 10)
SETS = {
    "economy": ["economy", "jobs", "tax", "budget", "business", "trade"],
    "defence": ["defense", "military", "war", "forces", "weapons", "security"],
}


def evaluate_steps(name: str, frame: pd.DataFrame, unit: str) -> dict[str, object]:
    """Test a sample of frequent words with permuted years, and with a change in one decade."""
    frame, rng = frame.astype({"year": int}), np.random.default_rng(0)
    embedded = cb.contrast(frame, by="year", unit=unit, words=["peace"])._embedded
    options = {"by": "year", "unit": unit, "periods": EDGES, "vectors": embedded.overlap.space}
    frequent = [word for word, _ in embedded.counts.most_common(1000) if word.isalpha()]
    words = rng.choice(frequent, N_TESTED, replace=False).tolist()
    false_positive_rates = []
    for _ in range(N_PERMUTATIONS):
        shuffled = frame.assign(year=rng.permutation(frame["year"]))
        q = cb.contrast(shuffled, words=words, **options)._steps["step_excess_q"].dropna()
        false_positive_rates.append((q <= 0.05).mean())

    planted = rng.choice(frequent[100:400], N_PLANTED, replace=False).tolist()  # no function words
    partner = dict(zip(planted, planted[::-1], strict=True))
    swapped = frame.loc[frame["year"] // 10 * 10 == DECADE, "text"].str.replace(
        rf"(?i)\b({'|'.join(partner)})\b", lambda match: partner[match[0].lower()], regex=True
    )
    changed = frame.assign(text=swapped.reindex(frame.index).fillna(frame["text"]))
    result = cb.contrast(changed, words=sorted({*planted, *words}), **options)
    boundary_steps = result._steps.query("word in @planted and step_excess_q <= 0.05")
    boundary_steps = boundary_steps[
        boundary_steps["group"].str[:4].astype(int).isin([DECADE, DECADE + 10])
    ]
    return {
        "corpus": name,
        "placebo steps above the baseline, at worst": max(false_positive_rates),
        f"of {N_PLANTED} planted, at both ends": (boundary_steps["word"].value_counts() == 2).sum(),
        "at either": boundary_steps["word"].nunique(),
        "by the trend": len(result.table.query("word in @planted and excess_q <= 0.05")),
    }


def run_set_placebos(frame: pd.DataFrame, vectors: cb.Space) -> list[dict[str, object]]:
    """Label units at random, and count how often a set or a difference of two has p ≤ 0.05."""
    options = {"by": "half", "words": ["government"], "vectors": vectors}
    by_paragraph, by_address = (
        cb.contrast(frame, unit=unit, **options)._embedded for unit in ("line", "address")
    )
    cases = {
        "paragraphs, half and half": (by_paragraph, make_unit_labeller(0.5)),
        "addresses, half and half": (by_address, make_unit_labeller(0.5)),
        "addresses, one in five": (by_address, make_unit_labeller(0.2)),
        "varying within addresses": (by_address, label_documents),
    }
    rows, rng = [], np.random.default_rng(0)
    for name, (corpus, label) in cases.items():
        directions = {
            "axis": [build_axis(corpus, AXIS)],
            "cosine": build_concepts(corpus, ["freedom"]),
        }
        tables = []
        for _ in range(N_PLACEBOS):
            groups = label(rng, corpus.design.unit_ids).astype(np.intp)
            placebo = replace(corpus, design=replace(corpus.design, groups=groups))
            for kind, kind_directions in directions.items():
                tables.append(
                    word_set_table(placebo, SETS, kind_directions, kind)[["word", "p"]].assign(
                        kind=kind
                    )
                )
        results = pd.concat(tables).dropna()
        rates = (results["p"] <= 0.05).groupby([results["kind"], results["word"]]).mean()
        rows.append({"labels": name} | {": ".join(key): rate for key, rate in rates.items()})
    return rows


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--un", type=Path, help="the folder of the UN General Debate's speeches")
    arguments = parser.parse_args()
    nltk_data = arguments.nltk_data
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    addresses = _corpora.load_addresses(nltk_data, "state_union")[["year", "text"]]
    rows = [evaluate_steps("State of the Union", addresses, "line")]
    if arguments.un:
        speeches = _corpora.general_debate(arguments.un)
        rows.append(evaluate_steps("UN General Debate", speeches, "country"))
    _common.print_table(rows)
    vectors = cb.read_vectors(nltk_data / _common.NEWS_VECTORS)
    # Only `p` is used, so the baseline words need not be measured.
    with (
        one_blas_thread(),
        patch("countbridge._contrast.direction.select_baseline_words", lambda _: []),
    ):
        _common.print_table(run_set_placebos(read_paragraphs(nltk_data), vectors))


if __name__ == "__main__":
    main()
