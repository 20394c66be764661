"""From what contexts and spelling each say about words, to vectors in the user's space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import with_fading
from countbridge._bridge.model import (
    Bin,
    Evidence,
    FittedMap,
    Spelling,
    from_contexts,
    rescale,
    step_sizes,
)
from countbridge._bridge.spelling import SIGNS, spelling_part
from countbridge._native.matrices import row_norms

_Matrix = NDArray[np.float32]


def gather_evidence(
    context: _Matrix, occurrences: Any, spelling: Spelling | None, words: Sequence[str]
) -> Evidence:
    """Add what spelling says, if there is a map of it. Of an empty word it says nothing."""
    seen = np.where(context.any(axis=1), occurrences, 0)
    if spelling is None:
        return Evidence(seen, context, np.zeros_like(context), np.zeros((len(context), SIGNS)))
    return Evidence(seen, context, *spelling_part(words, spelling))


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
    source = with_fading(rows, occurrences, fitted.features)
    context = from_contexts(fitted.weights, fitted.offset, source)
    evidence = gather_evidence(context, occurrences, fitted.spelling, forms)
    usual_weights = interpolated(fitted.bins, "spelling_weight", evidence.occurrences)
    weights = np.where(evidence.occurrences > 0, np.nan_to_num(usual_weights), 1)
    expected = np.full(len(weights), np.nan)
    if fitted.calibrator:
        weights, expected = fitted.calibrator.predict(evidence, weights, fitted.scale)
    expected[np.isnan(usual_weights)] = np.nan  # no held-out word was so rare
    mixed, lengths = evidence.mixed(weights), row_norms(evidence.context)
    steps = step_sizes(mixed, fitted.scale)
    return Prediction(
        evidence,
        vectors=rescale(mixed, fitted.scale),
        context_scale=steps / np.where(lengths > 0, lengths, np.inf),
        spelling_scale=steps * weights,
        expected_cosine=np.clip(expected, -1, 1),
    )


def interpolated(
    bins: Sequence[Bin], name: str, occurrences: NDArray[np.int64]
) -> NDArray[np.float64]:
    """A field of the bins at these occurrences, on a log scale. Below the first bin it is nan."""
    if not bins:
        return np.full(len(occurrences), np.nan)
    knots = np.log1p([each.occurrences for each in bins])
    values = [getattr(each, name) for each in bins]
    return np.asarray(np.interp(np.log1p(occurrences), knots, values, left=np.nan))
