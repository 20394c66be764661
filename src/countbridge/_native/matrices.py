"""Helpers for dense and CSR matrices, which may be memory-mapped or need 64-bit indices."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def row_offsets(lengths: NDArray[np.integer]) -> NDArray[np.signedinteger[Any]]:
    """Return the CSR `indptr` for the given row lengths, as int32 if it fits and int64 otherwise.

    scipy requires `indices` to have the same dtype.
    """
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)


def row_spans(offsets: NDArray[np.integer], max_entries: int) -> Iterator[slice]:
    """Split the rows into consecutive slices, with at most `max_entries` entries per slice.

    `offsets` is a CSR `indptr`. A row that exceeds the limit gets a slice to itself.
    """
    indptr = np.asarray(offsets, np.int64)
    start = 0
    while start < len(indptr) - 1:
        stop = max(
            start + 1, int(np.searchsorted(indptr, indptr[start] + max_entries, side="right")) - 1
        )
        yield slice(start, stop)
        start = stop


def row_blocks(matrix: Any, max_entries: int) -> Iterator[tuple[slice, Any]]:
    """Split a CSR matrix with `row_spans`, and yield each slice with a view of its rows."""
    for rows in row_spans(matrix.indptr, max_entries):
        offsets = matrix.indptr[rows.start : rows.stop + 1]
        # Assign the arrays directly: `matrix[rows]` and scipy's constructor would both copy them.
        block = type(matrix)((len(offsets) - 1, matrix.shape[1]), dtype=matrix.dtype)
        block.indptr = offsets - offsets[0]
        block.indices = matrix.indices[offsets[0] : offsets[-1]]
        block.data = matrix.data[offsets[0] : offsets[-1]]
        yield rows, block


def is_sparse(matrix: Any) -> bool:
    """Return whether `matrix` is a scipy sparse matrix, without the cost of importing scipy."""
    return hasattr(matrix, "tocsr")


def to_dense(matrix: Any) -> NDArray[Any]:
    """Convert a dense or sparse matrix to a numpy array."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def row_norms(matrix: Any) -> NDArray[np.float64]:
    """Return the L2 norm of each row of a dense or CSR matrix."""
    if not is_sparse(matrix):
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)))
    squared_norms = np.zeros(matrix.shape[0])
    for rows, block in row_blocks(matrix, 1 << 17):
        non_empty = np.flatnonzero(np.diff(block.indptr))
        squares = np.square(block.data, dtype=np.float64)
        squared_norms[rows][non_empty] = np.add.reduceat(squares, block.indptr[non_empty])
    return np.sqrt(squared_norms)


def inverse_norms(norms: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return 1 / norm for each norm, or 1 where the norm is zero."""
    return (1 / np.where(norms > 0, norms, 1)).astype(np.float32)


def unit_rows(matrix: Any) -> Any:
    """Return a float32 copy of a dense or CSR matrix with L2-normalised rows.

    All-zero rows stay zero.
    """
    scale = inverse_norms(row_norms(matrix))
    if not is_sparse(matrix):
        return np.multiply(matrix, scale[:, None], dtype=np.float32)
    data = np.repeat(scale, np.diff(matrix.indptr))
    data *= matrix.data
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)
