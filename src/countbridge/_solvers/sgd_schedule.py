"""SGD's step sizes: AdaGrad's, with a typical error in place of each column's own.

They depend on the source alone, so all columns share them, and a weight needs no step beside it.
The constants are free of the units of S and T.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import row_norms
from countbridge._solvers.columns import column_statistics

_FIRST_STEP = 0.1  # the share of its error that the first update removes from an average row
_PATIENCE = 40.0  # a feature's sum of squared values starts at the square of this
_EVEN = 0.2  # the median row's length over the RMS length, below which rows are uneven
_UNEVEN_STEP, _UNEVEN_WEAR = 0.06, 2.0


class Schedule:
    """The steps for these `rows` of a source."""

    def __init__(self, source: sparse.csr_array, rows: NDArray[np.int64], l2: float) -> None:
        entries, largest, squares = column_statistics(
            source.indptr, source.indices, source.data, rows, source.shape[1]
        )
        entries, shift = np.maximum(entries, 1), len(rows) * l2
        if _is_uneven(row_norms(source)[rows]):
            # In RAW, a feature whose values have all been small may be huge in a row not yet seen.
            # So its step must not grow with their smallness, and it shrinks from the start.
            first, sizes, self._wear = _UNEVEN_STEP, entries, np.full(len(entries), _UNEVEN_WEAR)
        else:
            first, sizes = _FIRST_STEP, np.where(largest > 0, largest, 1) ** 2
            self._wear = squares / sizes / _PATIENCE**2
        mean_square_length = np.sum(squares / sizes) / len(rows) or 1
        # A feature meets the penalty only in its own rows, so each of those carries a share of it.
        self._penalties = shift / entries
        # Under a strong penalty, one pass must not undo more than the whole of a weight.
        self._first = 1 / np.maximum(mean_square_length * sizes / first, shift + 1e-30)

    def features(self, current_pass: int) -> NDArray[np.float32]:
        """Each feature's step, and the share of a weight that its penalty leaves at an update."""
        steps = self._first / np.sqrt(1 + (current_pass - 0.5) * self._wear)
        return np.column_stack([steps, 1 - steps * self._penalties]).astype(np.float32)


def _is_uneven(lengths: NDArray[np.float64]) -> bool:
    """Whether a few rows dwarf the rest."""
    lengths = lengths[lengths > 0]
    return bool(len(lengths) and np.median(lengths) < _EVEN * np.sqrt(np.mean(lengths**2)))
