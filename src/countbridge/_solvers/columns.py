"""Statistics of a CSR matrix's columns, with no copy of the matrix."""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel


@kernel()
def column_statistics(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    rows: NDArray[np.int64],
    columns: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Over `rows`: each column's number of entries, largest magnitude and sum of squares."""
    entries = np.zeros(columns, np.int64)
    largest, squares = np.zeros(columns), np.zeros(columns)
    for row in rows:
        for k in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            column, value = np.uintp(indices[k]), np.float64(values[k])
            entries[column] += 1
            largest[column] = max(largest[column], abs(value))
            squares[column] += value * value
    return entries, largest, squares
