"""CSR matrices that may be larger than memory, or than 32 bits can index."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def row_offsets(lengths: NDArray[np.integer]) -> NDArray[np.signedinteger[Any]]:
    """CSR's `indptr`, in the type that scipy also wants of `indices`: 32 bits if they suffice."""
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)


def row_spans(offsets: NDArray[np.integer], budget: int) -> Iterator[slice]:
    """Runs of rows whose offsets span at most `budget`. A longer row stands alone."""
    ends = np.asarray(offsets, np.int64)
    start = 0
    while start < len(ends) - 1:
        stop = max(start + 1, int(np.searchsorted(ends, ends[start] + budget, side="right")) - 1)
        yield slice(start, stop)
        start = stop


def row_blocks(matrix: Any, entries: int) -> Iterator[tuple[slice, Any]]:
    """Runs of rows with about so many entries, each as a view of the matrix."""
    for rows in row_spans(matrix.indptr, entries):
        offsets = matrix.indptr[rows.start : rows.stop + 1]
        # scipy's slices and its constructor would both copy.
        block = type(matrix)((len(offsets) - 1, matrix.shape[1]), dtype=matrix.dtype)
        block.indptr = offsets - offsets[0]
        block.indices = matrix.indices[offsets[0] : offsets[-1]]
        block.data = matrix.data[offsets[0] : offsets[-1]]
        yield rows, block
