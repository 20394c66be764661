"""Helpers for dense and CSR matrices, which may be larger than memory or than 32 bits index."""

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


def is_sparse(matrix: Any) -> bool:
    """Whether this is a scipy sparse matrix, told without the cost of importing scipy."""
    return hasattr(matrix, "tocsr")


def dense(matrix: Any) -> NDArray[Any]:
    """A dense or sparse matrix as a numpy array."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def row_norms(matrix: Any) -> NDArray[np.float64]:
    """Euclidean lengths of the rows of a dense or CSR matrix."""
    if not is_sparse(matrix):
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)))
    squares = np.zeros(matrix.shape[0])
    for rows, block in row_blocks(matrix, 1 << 17):
        filled = np.flatnonzero(np.diff(block.indptr))
        values = np.square(block.data, dtype=np.float64)
        squares[rows][filled] = np.add.reduceat(values, block.indptr[filled])
    return np.sqrt(squares)


def unit_rows(matrix: Any) -> Any:
    """A float32 copy of a dense or CSR matrix with rows of length 1. Zero rows stay zero."""
    norms = row_norms(matrix)
    scale = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)
    if not is_sparse(matrix):
        return np.multiply(matrix, scale[:, None], dtype=np.float32)
    data = np.repeat(scale, np.diff(matrix.indptr))
    data *= matrix.data
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)
