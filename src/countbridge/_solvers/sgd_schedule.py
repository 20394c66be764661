"""SGD's step sizes: AdaGrad's, with a typical error in place of each column's own.

They depend on the source alone, so all columns share them, and a weight needs no step beside it.
The constants are free of units: features are measured by their largest value, targets by their RMS.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import row_norms
from countbridge._solvers.columns import column_statistics

_FIRST_STEP = 0.1  # the share of its error that the first update removes from an average row
_PATIENCE = 40.0  # a feature's sum of squared values starts at the square of this
_EVEN = 0.2  # the median row's length over the RMS length, below which patience is cut


class Schedule:
    """The steps for these `rows` of a source."""

    def __init__(self, source: sparse.csr_array, rows: NDArray[np.int64], l2: float) -> None:
        entries, largest, squares = column_statistics(
            source.indptr, source.indices, source.data, rows, source.shape[1]
        )
        largest[largest == 0] = 1
        scaled_squares, shift = squares / largest**2, len(rows) * l2
        mean_square_length = scaled_squares.sum() / len(rows) or 1
        # A feature meets the penalty only in its own rows, so each of those carries a share of it.
        self._penalties = shift / np.maximum(entries, 1)
        # Under a strong penalty, one pass must not undo more than the whole of a weight.
        self._first = 1 / np.maximum(mean_square_length * largest**2 / _FIRST_STEP, shift + 1e-30)
        self._wear = scaled_squares / _patience(row_norms(source)[rows]) ** 2

    def features(self, current_pass: int) -> NDArray[np.float32]:
        """Each feature's step, and the share of a weight that its penalty leaves at an update."""
        steps = self._first / np.sqrt(1 + (current_pass - 0.5) * self._wear)
        return np.column_stack([steps, 1 - steps * self._penalties]).astype(np.float32)


def _patience(lengths: NDArray[np.float64]) -> float:
    """Steps shrink sooner where a few rows dwarf the rest, as in RAW.

    Weights that suit the short rows would otherwise be magnified by a long row not yet seen.
    """
    lengths = lengths[lengths > 0]
    evenness = np.median(lengths) / np.sqrt(np.mean(lengths**2)) if len(lengths) else 1.0
    return _PATIENCE * min(1.0, float(evenness) / _EVEN) ** 2
