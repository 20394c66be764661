"""One row of the table: a word's effect for a term, or the reason that there is none."""

import math
import zlib
from dataclasses import dataclass, replace

import numpy as np

from countbridge._contrast.design import FEWEST_UNITS, Term
from countbridge._contrast.permutation import permutation_test
from countbridge._contrast.regression import (
    Rows,
    estimate,
    partial_out,
    serial_inflation,
    squares,
    unit_means,
)
from countbridge._contrast.study import Sample, Study

_FARTHEST = 4.0  # the squared distance between opposite vectors of length 1
_UNSEEN_INFLATION = 1.5  # even where neighbouring stretches show no likeness


@dataclass(frozen=True)
class Measurement:
    """A `note` says why any value is nan."""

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
    noise: float = math.nan  # what sampling adds to Σβ²
    variance: float = math.nan  # of the distance


def measure(
    study: Study,
    word: str,
    sample: Sample,
    term: Term,
    shuffles: int | None = None,
    most_inflation: float = math.inf,
) -> Measurement:
    """The shuffles depend on the seed and the word, and not on what else is measured.

    Stretches that resemble their neighbours inflate the noise. A document that spans several
    inflates it by more than can be seen, and that is allowed for up to `most_inflation`.
    """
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
    for value, group in enumerate(() if term.group is None else (term.reference, term.group)):
        if (count := len(np.unique(units[x == value]))) < FEWEST_UNITS:
            name = design.group_names[group]
            return replace(
                found, note=f"too few units: {count} in {name}, of {FEWEST_UNITS} needed"
            )
    rows = unit_means(sample.means[kept], sample.counts[kept], units, x, design.controls[documents])
    model = partial_out(_over_own_span(rows) if term.group is None else rows)
    if not model.is_estimable:
        return replace(found, note="too few units differ in this term, given any controls")
    effect, inflation = estimate(model), 1.0
    if design.has_stretches:
        stretches, firsts = np.unique(units, return_index=True)
        follows = (np.diff(stretches) == 1) & (np.diff(x[firsts]) == 0)
        seen = serial_inflation(model, follows)
        unseen = min(_UNSEEN_INFLATION * seen**2, most_inflation) if design.has_cut_texts else 1
        inflation = max(seen, unseen)
    rng = np.random.default_rng([study.spec.seed, zlib.crc32(word.encode(errors="replace"))])
    test = permutation_test(model, effect, rng, shuffles, inflation)
    distance, low, high = np.clip([effect.distance, test.low, test.high], -_FARTHEST, _FARTHEST)
    return replace(
        found,
        distance=distance,
        low=low,
        high=high,
        p=test.p,
        error=test.error,
        likeness=likeness(rows),
        noise=effect.noise,
        variance=effect.variance,
    )


def _over_own_span(rows: Rows) -> Rows:
    """A trend's step is two standard deviations of the word's own years, and not the corpus's.

    That is the gap between two equal groups, and it never leads past the years of its uses.
    """
    weights = rows.weights[: rows.units]
    x = rows.x.copy()
    x[: rows.units] -= np.average(x[: rows.units], weights=weights)
    spread = np.sqrt(rows.weights @ x**2 / weights.sum())
    return replace(rows, x=x / (2 * spread) if spread > 1e-9 else 0 * x)


def likeness(rows: Rows) -> float:
    """The mean cosine between two uses in different units."""
    means = rows.vectors[: rows.units]
    total = means.sum(axis=0, dtype=np.float64)
    return float(total @ total - squares(means).sum()) / (rows.units * (rows.units - 1))
