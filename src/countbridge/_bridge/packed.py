"""A map's large matrices, at one byte a value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Packed:
    """Each row is its `values` times its scale. Without `scales`, the values are the matrix."""

    values: NDArray[Any]
    scales: NDArray[np.float32] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the matrix."""
        return self.values.shape

    def take(self, rows: Any, columns: slice = slice(None)) -> NDArray[np.float32]:
        """A float32 copy of these rows and columns."""
        taken = self.values[rows, columns].astype(np.float32)
        if self.scales is not None:
            taken *= self.scales[rows, None]
        return taken

    def after(self, source: sparse.csr_array) -> NDArray[np.float32]:
        """`source` times the matrix. Only the rows that it uses are unpacked."""
        used = np.unique(source.indices)
        return np.asarray(source[:, used] @ self.take(used), np.float32)

    def times(self, square: NDArray[np.float32]) -> "Packed":
        """The matrix times a square one."""
        product = np.empty(self.shape, np.float16)
        for start in range(0, len(product), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            product[rows] = self.take(rows) @ square
        return pack(product)


def pack(matrix: NDArray[np.floating]) -> Packed:
    """Round each row to 255 levels, which turns it by about half a degree."""
    values, scales = np.empty(matrix.shape, np.int8), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = matrix[rows].astype(np.float32)
        scales[rows] = np.abs(block).max(axis=1) / 127
        values[rows] = np.rint(block / np.where(scales[rows] > 0, scales[rows], 1)[:, None])
    return Packed(values, scales)
