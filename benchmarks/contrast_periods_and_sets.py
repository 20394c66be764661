"""Whether `contrast`'s steps and word sets find what is there, and nothing else.

Give --un to add the UN General Debate to the State of the Union addresses.
"""

import warnings
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import _common
import _corpora
import numpy as np
import pandas as pd
from contrast_direction import AXIS, by_document, by_unit, paragraphs

import countbridge as cb
from countbridge._contrast.concepts import axis_for, concepts_for
from countbridge._contrast.direction import set_table
from countbridge._native.threads import one_blas_thread

PLACEBOS, SHUFFLES, PLANTED, TESTED = 1000, 3, 10, 300
DECADE, EDGES = 1980, range(1950, 2020, 10)
SETS = {
    "economy": ["economy", "jobs", "tax", "budget", "business", "trade"],
    "defence": ["defense", "military", "war", "forces", "weapons", "security"],
}


def steps(name: str, frame: pd.DataFrame, unit: str) -> dict[str, object]:
    """Test a sample of common words under shuffled years, and then with a change in one decade."""
    frame, rng = frame.astype({"year": int}), np.random.default_rng(0)
    first = cb.contrast(frame, by="year", unit=unit, words=["peace"])._embedded
    options = {"by": "year", "unit": unit, "periods": EDGES, "vectors": first.overlap.space}
    common = [word for word, _ in first.counts.most_common(1000) if word.isalpha()]
    words = rng.choice(common, TESTED, replace=False).tolist()
    false_alarms = []
    for _ in range(SHUFFLES):
        shuffled = frame.assign(year=rng.permutation(frame["year"]))
        q = cb.contrast(shuffled, words=words, **options)._steps["step_excess_q"].dropna()
        false_alarms.append((q <= 0.05).mean())

    planted = rng.choice(common[100:400], PLANTED, replace=False).tolist()  # no function words
    other = dict(zip(planted, planted[::-1], strict=True))
    swapped = frame.loc[frame["year"] // 10 * 10 == DECADE, "text"].str.replace(
        rf"(?i)\b({'|'.join(other)})\b", lambda use: other[use[0].lower()], regex=True
    )
    changed = frame.assign(text=swapped.reindex(frame.index).fillna(frame["text"]))
    result = cb.contrast(changed, words=sorted({*planted, *words}), **options)
    ends = result._steps.query("word in @planted and step_excess_q <= 0.05")
    ends = ends[ends["group"].str[:4].astype(int).isin([DECADE, DECADE + 10])]
    return {
        "corpus": name,
        "placebo steps that stand out, at worst": max(false_alarms),
        f"of {PLANTED} planted, at both ends": (ends["word"].value_counts() == 2).sum(),
        "at either": ends["word"].nunique(),
        "by the trend": len(result.table.query("word in @planted and excess_q <= 0.05")),
    }


def set_placebos(frame: pd.DataFrame, vectors: cb.Space) -> list[dict[str, object]]:
    """Label units at random, and count how often a set or a difference of two has p ≤ 0.05."""
    asked = {"by": "half", "words": ["government"], "vectors": vectors}
    single, grouped = (
        cb.contrast(frame, unit=unit, **asked)._embedded for unit in ("line", "address")
    )
    cases = {
        "paragraphs, half and half": (single, by_unit(0.5)),
        "addresses, half and half": (grouped, by_unit(0.5)),
        "addresses, one in five": (grouped, by_unit(0.2)),
        "varying within addresses": (grouped, by_document),
    }
    rows, rng = [], np.random.default_rng(0)
    for name, (corpus, label) in cases.items():
        directions = {"axis": [axis_for(corpus, AXIS)], "cosine": concepts_for(corpus, ["freedom"])}
        tables = []
        for _ in range(PLACEBOS):
            groups = label(rng, corpus.design.units).astype(np.intp)
            placebo = replace(corpus, design=replace(corpus.design, groups=groups))
            for kind, each in directions.items():
                tables.append(set_table(placebo, SETS, each, kind)[["word", "p"]].assign(kind=kind))
        found = pd.concat(tables).dropna()
        shares = (found["p"] <= 0.05).groupby([found["kind"], found["word"]]).mean()
        rows.append({"labels": name} | {": ".join(key): share for key, share in shares.items()})
    return rows


def main() -> None:
    parser = _common.parser(__doc__)
    _common.add_nltk_data(parser)
    parser.add_argument("--un", type=Path, help="the folder of the UN General Debate's speeches")
    arguments = parser.parse_args()
    nltk_data = arguments.nltk_data
    warnings.simplefilter("ignore", cb.CountbridgeWarning)
    addresses = _corpora.dated(nltk_data, "state_union")[["year", "text"]]
    rows = [steps("State of the Union", addresses, "line")]
    if arguments.un:
        speeches = _corpora.general_debate(arguments.un)
        rows.append(steps("UN General Debate", speeches, "country"))
    _common.show(rows)
    vectors = cb.read_vectors(nltk_data / _common.NEWS_VECTORS)
    # Only p is counted, so the ordinary words need not be measured.
    with one_blas_thread(), patch("countbridge._contrast.direction.ordinary_words", lambda _: []):
        _common.show(set_placebos(paragraphs(nltk_data), vectors))


if __name__ == "__main__":
    main()
