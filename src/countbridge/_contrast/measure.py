"""One row of the table: a word's effect for a term, or the reason that there is none."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np

from countbridge._contrast.design import FEWEST_UNITS, Term
from countbridge._contrast.permutation import permutation_test
from countbridge._contrast.regression import Rows, estimate, partial_out, squares, unit_means
from countbridge._contrast.study import Sample, Study


@dataclass(frozen=True)
class Measurement:
    """With a `note`, only the counts are known."""

    word: str
    term: Term
    occurrences: int
    units: int
    note: str = ""
    distance: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    error: float = math.nan  # of the distance, if there is no effect
    likeness: float = math.nan  # the mean cosine between uses in different units
    shuffles: int = 0


def measure(study: Study, word: str, sample: Sample, term: Term, shuffles: int) -> Measurement:
    """The shuffles depend on the seed and the word, and not on what else is measured."""
    design = study.design
    x = design.predictor(term, sample.documents)
    kept = slice(None) if np.isfinite(x).all() else np.isfinite(x)
    documents, x = sample.documents[kept], x[kept]
    units, occurrences = design.units[documents], np.isfinite(design.predictor(term, sample.homes))
    found = Measurement(word, term, int(occurrences.sum()), len(np.unique(units)))
    if not len(sample.uses):
        return replace(found, note="not in the corpus")
    if term.group is None and found.units < 2 * FEWEST_UNITS:
        return replace(found, note=f"too few units: {2 * FEWEST_UNITS} are needed")
    for value, group in enumerate((0, term.group) if term.group else ()):
        if (count := len(np.unique(units[x == value]))) < FEWEST_UNITS:
            name = design.group_names[group]
            return replace(
                found, note=f"too few units: {count} in {name}, of {FEWEST_UNITS} needed"
            )
    rows = unit_means(sample.means[kept], sample.counts[kept], units, x, design.controls[documents])
    model = partial_out(rows)
    if not model.is_estimable:
        return replace(found, note="too few units differ in this term, given any controls")
    effect = estimate(model)
    rng = np.random.default_rng([study.spec.seed, zlib.crc32(word.encode(errors="replace"))])
    test = permutation_test(model, effect, shuffles, rng)
    return replace(
        found, **vars(test), distance=effect.distance, likeness=likeness(rows), shuffles=shuffles
    )


def likeness(rows: Rows) -> float:
    """The mean cosine between two uses in different units."""
    means = rows.vectors[: rows.units]
    total = means.sum(axis=0, dtype=np.float64)
    return float(total @ total - squares(means).sum()) / (rows.units * (rows.units - 1))
