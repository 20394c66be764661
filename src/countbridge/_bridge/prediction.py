"""From what contexts and spelling say about words, to vectors in the user's space."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.fitted import Band, FittedMap, Placement
from countbridge._bridge.spelling import spelling_part
from countbridge._native.matrices import row_norms, unit_rows

_Matrix = NDArray[np.float32]
_SLOPES = ("context_slope", "spelling_slope", "agreement_slope")


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two predictions for each word. A row of zeros says nothing."""

    context: _Matrix
    spelling: _Matrix

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(self.context[rows], self.spelling[rows])

    def mixed(self, spelling_weight: Any) -> _Matrix:
        """The context's prediction at unit length, plus so much of the spelling's."""
        weights = np.reshape(spelling_weight, (-1, 1)).astype(np.float32)
        return np.asarray(unit_rows(self.context) + weights * self.spelling)

    def signals(self) -> NDArray[np.float64]:
        """What the expected cosine is read from, in the order of a band's slopes."""
        agreement = np.einsum("ij,ij->i", unit_rows(self.context), unit_rows(self.spelling))
        return np.column_stack([row_norms(self.context), row_norms(self.spelling), agreement])


@dataclass(frozen=True, eq=False)
class Prediction:
    """A vector is length × centre + context_scale × context + spelling_scale × spelling."""

    evidence: Evidence
    vectors: _Matrix
    context_scale: NDArray[np.float64]
    spelling_scale: NDArray[np.float64]
    expected_cosine: NDArray[np.float64]


def predict(
    fitted: FittedMap, forms: Sequence[str], rows: Any, occurrences: NDArray[np.int64]
) -> Prediction:
    """Vectors for these words, from their source rows and their numbers of occurrences."""
    context = np.asarray(rows @ fitted.weights, np.float32)
    spelled = spelling_part(forms, fitted.spelling) if fitted.spelling else np.zeros_like(context)
    evidence = Evidence(context, spelled)
    signals = evidence.signals()
    seen = np.where(signals[:, 0] > 0, occurrences, 0)
    weight = np.where(
        signals[:, 0] > 0, np.nan_to_num(_at(fitted.bands, "spelling_weight", seen)), 1
    )
    slopes = np.column_stack([_at(fitted.bands, name, seen) for name in _SLOPES])
    expected = _at(fitted.bands, "intercept", seen) + np.sum(slopes * signals, axis=1)
    mixed = evidence.mixed(weight)
    scale = _scale(mixed, fitted.placement)
    return Prediction(
        evidence,
        place(mixed, fitted.placement),
        scale / np.where(signals[:, 0] > 0, signals[:, 0], np.inf),
        scale * weight,
        np.clip(expected, -1, 1),
    )


def place(directions: _Matrix, placement: Placement) -> _Matrix:
    """Go from the centre along each direction, out to the typical length.

    A regression's own output is short, and so would be everybody's neighbour.
    """
    steps = _scale(directions, placement).astype(np.float32)[:, None] * directions
    return np.asarray(np.float32(placement.length) * placement.centre + steps)


def _scale(directions: _Matrix, placement: Placement) -> NDArray[np.float64]:
    """The s ≥ 0 for which length × centre + s × direction has that length."""
    norms = row_norms(directions)
    norms[norms == 0] = np.inf
    along = np.einsum("ij,j->i", directions, placement.centre) / norms
    room = max(0.0, 1 - float(np.sum(placement.centre**2)))
    return np.asarray(placement.length * (np.sqrt(along**2 + room) - along) / norms)


def _at(bands: Sequence[Band], name: str, occurrences: NDArray[np.int64]) -> NDArray[np.float64]:
    """A band's field, interpolated on a log scale. Below the first band, nothing is known."""
    if not bands:
        return np.full(len(occurrences), np.nan)
    knots = np.log1p([band.occurrences for band in bands])
    values = [getattr(band, name) for band in bands]
    return np.asarray(np.interp(np.log1p(occurrences), knots, values, left=np.nan))
