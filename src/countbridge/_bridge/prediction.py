"""From what contexts and spelling say about words, to vectors in the user's space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.evidence import Evidence, gather
from countbridge._bridge.fitted import Band, FittedMap
from countbridge._bridge.forecast import expected_cosines, foresee, spelling_trust
from countbridge._bridge.placing import place, step_sizes
from countbridge._bridge.source_rows import with_fading

_SLOPES = ("context_slope", "spelling_slope", "agreement_slope")


@dataclass(frozen=True, eq=False)
class Prediction:
    """A vector is length × centre + context_scale × context + spelling_scale × spelling."""

    evidence: Evidence
    vectors: NDArray[np.float32]
    context_scale: NDArray[np.float64]
    spelling_scale: NDArray[np.float64]
    expected_cosine: NDArray[np.float64]


def predict(
    fitted: FittedMap, forms: Sequence[str], rows: sparse.csr_array, occurrences: NDArray[np.int64]
) -> Prediction:
    """Vectors for these words, from their source rows and their numbers of occurrences."""
    context = fitted.weights.after(with_fading(rows, occurrences, fitted.features))
    evidence = gather(context, occurrences, fitted.spelling, forms)
    seen, strengths, placement = evidence.occurrences, evidence.strengths(), fitted.placement
    weights = np.where(seen > 0, np.nan_to_num(_at(fitted.bands, "spelling_weight", seen)), 1)
    expected = _at(fitted.bands, "intercept", seen)
    if fitted.forecast is None:
        slopes = np.column_stack([_at(fitted.bands, name, seen) for name in _SLOPES])
        expected += np.sum(slopes * strengths, axis=1)
    else:
        outcomes = foresee(fitted.forecast, evidence, placement.centre)
        weights *= spelling_trust(evidence, outcomes)
        expected += expected_cosines(evidence, outcomes, weights, placement)
    mixed = evidence.mixed(weights)
    scale = step_sizes(mixed, placement)
    return Prediction(
        evidence,
        place(mixed, placement),
        scale / np.where(strengths[:, 0] > 0, strengths[:, 0], np.inf),
        scale * weights,
        np.clip(expected, -1, 1),
    )


def without_spelling(fitted: FittedMap) -> FittedMap:
    """The map of contexts alone. An old map learnt what to expect only together with spelling."""
    knows_what_to_expect = fitted.forecast or not fitted.spelling
    return replace(fitted, spelling=None, bands=fitted.bands if knows_what_to_expect else [])


def _at(bands: Sequence[Band], name: str, occurrences: NDArray[np.int64]) -> NDArray[np.float64]:
    """A band's field, interpolated on a log scale. Below the first band, nothing is known."""
    if not bands:
        return np.full(len(occurrences), np.nan)
    knots = np.log1p([band.occurrences for band in bands])
    values = [getattr(band, name) for band in bands]
    return np.asarray(np.interp(np.log1p(occurrences), knots, values, left=np.nan))
