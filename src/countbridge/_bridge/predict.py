"""Combine the context and subword predictions into vectors in the target (pretrained) space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import downweight_adjacent
from countbridge._bridge.model import (
    BinScores,
    Evidence,
    FittedMap,
    SubwordModel,
    predict_from_contexts,
    rescale,
    rescaling_factors,
)
from countbridge._bridge.subword_model import N_SUBWORD_SIGNALS, predict_from_subwords
from countbridge._native.matrices import row_norms

_Matrix = NDArray[np.float32]


def gather_evidence(
    context: _Matrix, occurrences: Any, subword_model: SubwordModel | None, words: Sequence[str]
) -> Evidence:
    """Pair the context predictions with subword predictions for the same words.

    The subword prediction is zero if there is no subword model, or if the word is an empty string.
    """
    n_occurrences = np.where(context.any(axis=1), occurrences, 0)
    if subword_model is None:
        return Evidence(
            n_occurrences,
            context,
            np.zeros_like(context),
            np.zeros((len(context), N_SUBWORD_SIGNALS)),
        )
    return Evidence(n_occurrences, context, *predict_from_subwords(words, subword_model))


@dataclass(frozen=True, eq=False)
class Prediction:
    """Predicted vectors, with a scale factor for each of their two parts: context and subword.

    With `context` and `subword` from `evidence`, and `median_norm` and `centre` from the map:

        vector = median_norm * centre + context_scale * context + subword_scale * subword
    """

    evidence: Evidence
    vectors: NDArray[np.float32]
    context_scale: NDArray[np.float64]
    subword_scale: NDArray[np.float64]
    expected_cosine: NDArray[np.float64]


def predict(
    fitted: FittedMap,
    words: Sequence[str],
    context_counts: sparse.csr_array,
    occurrences: NDArray[np.int64],
) -> Prediction:
    """Predict each word's vector from its spelling and its row of weighted context counts."""
    source = downweight_adjacent(context_counts, occurrences, fitted.feature_spec)
    context = predict_from_contexts(fitted.weights, fitted.offset, source)
    evidence = gather_evidence(context, occurrences, fitted.subword_model, words)
    interpolated_weights = interpolate_bins(fitted.bins, "spelling_weight", evidence.occurrences)
    subword_weights = np.where(evidence.occurrences > 0, np.nan_to_num(interpolated_weights), 1)
    expected_cosine = np.full(len(subword_weights), np.nan)
    if fitted.calibrator:
        subword_weights, expected_cosine = fitted.calibrator.predict(
            evidence, subword_weights, fitted.scale
        )
    # There is no estimate for a word that has fewer occurrences than any held-out word had.
    expected_cosine[np.isnan(interpolated_weights)] = np.nan
    mixed, context_norms = evidence.mix(subword_weights), row_norms(evidence.context)
    factors = rescaling_factors(mixed, fitted.scale)
    return Prediction(
        evidence,
        vectors=rescale(mixed, fitted.scale),
        context_scale=factors / np.where(context_norms > 0, context_norms, np.inf),
        subword_scale=factors * subword_weights,
        expected_cosine=np.clip(expected_cosine, -1, 1),
    )


def interpolate_bins(
    bins: Sequence[BinScores], field: str, occurrences: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Estimate the value of `field` at each count in `occurrences`, from the held-out bins.

    Each bin was measured at one occurrence count. Interpolation between bins is linear in
    log(1 + count). The result is NaN for a count that is lower than every bin's count.
    """
    if not bins:
        return np.full(len(occurrences), np.nan)
    knots = np.log1p([scores.occurrences for scores in bins])
    values = [getattr(scores, field) for scores in bins]
    return np.asarray(np.interp(np.log1p(occurrences), knots, values, left=np.nan))
