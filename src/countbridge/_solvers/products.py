"""Sparse-by-dense matrix products that are bitwise identical for any number of threads.

Both matrices are split into ranges of consecutive columns: the sparse matrix into *panels*, for
cache blocking, and the dense matrix into *tiles* of at most MAX_TILE_COLUMNS columns, for SIMD.

An *entry* is a stored value of the sparse matrix. The kernels find entries through an array
`starts` of offsets into the CSR arrays: a row's entries in a panel run from `starts[panel, row]` to
`starts[panel + 1, row]`. Entries are always summed in their stored order, so the choice of panels
does not affect the result.
"""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    MAX_TILE_COLUMNS,
    Width,
    aligned_empty,
    as_tile,
    fma,
    load_row,
    prefetch_entries,
    splat,
    store_row,
    tile_width,
)
from countbridge._native.matrices import is_sparse, row_spans
from countbridge._native.threads import batch_slices, run_in_threads, thread_count
from countbridge._solvers.tall import map_row_blocks

# Panels are sized so that a row has about this many entries in each, unless more panels are needed
# to occupy the threads. With fewer entries, per-row overhead dominates.
_TARGET_PANEL_ROW_ENTRIES = 64
_ENTRIES_PER_TASK = 1 << 21
# Panel boundaries are chosen from an evenly spaced sample of the rows.
_MIN_SAMPLE_STRIDE, _TARGET_SAMPLE_ROWS = 16, 2000
_MIN_ENTRIES = 1 << 19  # smaller sparse matrices are multiplied by scipy, not by the kernels

# The prefetch distance in rows, and the maximum number of entries prefetched per row.
_PREFETCH_ROWS, _MAX_PREFETCH_ENTRIES = 6, 256

_Floats = NDArray[np.float32]
_Indices = NDArray[np.integer]
_Starts = NDArray[np.uint64]


class Panels:
    """A cache-blocked view of a sparse matrix, or of some of its `rows`, for repeated products.

    A float32 CSR matrix is not copied, so it may be memory-mapped. The work is split finely enough
    to keep `threads` threads busy.
    """

    def __init__(
        self, matrix: Any, rows: NDArray[np.int64] | None = None, threads: int = 1
    ) -> None:
        matrix = matrix.tocsr()
        if not matrix.has_sorted_indices:
            matrix = matrix.sorted_indices()
        rows = np.arange(matrix.shape[0]) if rows is None else rows
        self.shape: tuple[int, int] = len(rows), matrix.shape[1]
        self._entries = matrix.indices, matrix.data.astype(np.float32, copy=False)
        self._transposed = False
        offsets = np.append(0, np.cumsum(np.diff(matrix.indptr)[rows]))
        cumulative_entries = np.cumsum(_sample_column_counts(matrix, rows))
        n_panels = max(offsets[-1] // (_TARGET_PANEL_ROW_ENTRIES * len(rows) + 1) + 1, threads)
        edges = np.searchsorted(
            cumulative_entries, np.linspace(0, cumulative_entries[-1], n_panels, False)
        )
        self._edges = np.unique([0, *edges, matrix.shape[1]]).astype(np.int64)
        self._row_slices = list(
            row_spans(offsets, min(_ENTRIES_PER_TASK, offsets[-1] // (4 * threads)))
        )
        self._starts = np.empty((len(self._edges), len(rows)), np.uint64)
        find_starts = partial(
            _find_panel_starts, matrix.indptr, matrix.indices, rows, self._edges, self._starts
        )
        run_in_threads(lambda span: find_starts(span.start, span.stop), self._row_slices, threads)

    @property
    def T(self) -> Self:
        """The transpose, which shares memory with this matrix."""
        transposed = copy(self)
        transposed.shape, transposed._transposed = self.shape[::-1], not self._transposed
        return transposed

    def row_norms(self, threads: int) -> NDArray[np.float64]:
        """Return the L2 norm of each row of the untransposed matrix."""
        squared_norms = np.zeros(self._starts.shape[1])

        def fill(rows: slice) -> None:
            _squared_row_norms(self._starts, self._entries[1], rows.start, rows.stop, squared_norms)

        run_in_threads(fill, self._row_slices, threads)
        return np.sqrt(squared_norms)

    def multiply_tile(self, dense: NDArray[Any], threads: int) -> NDArray[np.float32]:
        """Multiply by a dense matrix of at most MAX_TILE_COLUMNS columns."""
        tile = as_tile(dense)
        sums, width = aligned_empty(self.shape[0], tile.shape[1]), tile_width(tile)

        def multiply_rows(rows: slice) -> None:
            sums[rows] = 0
            _multiply_gather(self._starts, *self._entries, tile, rows.start, rows.stop, sums, width)

        def multiply_transposed_panel(panel: int) -> None:
            sums[self._edges[panel] : self._edges[panel + 1]] = 0
            _multiply_scatter(self._starts[panel : panel + 2], *self._entries, tile, sums, width)

        if self._transposed:
            # Start from the last panel. Columns are usually sorted by frequency, which makes the
            # last panels the widest and slowest.
            run_in_threads(
                multiply_transposed_panel, reversed(range(len(self._edges) - 1)), threads
            )
        else:
            run_in_threads(multiply_rows, self._row_slices, threads)
        return sums[:, : dense.shape[1]]


def _sample_column_counts(matrix: Any, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Count the non-zeros per column in a sample of `rows`, in order to balance the panels."""
    sample = rows[:: max(_MIN_SAMPLE_STRIDE, len(rows) // _TARGET_SAMPLE_ROWS)]
    columns = [matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]] for row in sample]
    return np.bincount(np.concatenate([np.zeros(0, np.int32), *columns]), minlength=matrix.shape[1])


def prepare_for_multiply(
    matrix: Any, rows: NDArray[np.int64] | None = None, threads: int = 1
) -> Any:
    """Return the given rows of a sparse matrix in the fastest form for `multiply`.

    A small matrix stays in scipy's format, because compiling the kernels would take longer than
    scipy takes to multiply it.
    """
    if matrix.nnz >= _MIN_ENTRIES:
        return Panels(matrix, rows, threads)
    return (matrix if rows is None else matrix[rows]).astype(np.float32, copy=False)


def multiply(matrix: Any, dense: NDArray[Any], threads: int | None = None) -> NDArray[np.float32]:
    """Compute `matrix @ dense` in float32.

    If `matrix` is dense too, the product uses BLAS and its threads.
    """
    if matrix.shape[1] != dense.shape[0]:
        raise ValueError(f"cannot multiply shapes {matrix.shape} and {dense.shape}")
    workers = thread_count(threads)
    if is_sparse(matrix):
        matrix = prepare_for_multiply(matrix, threads=workers)
    if not isinstance(matrix, Panels):
        left = matrix if is_sparse(matrix) else np.asarray(matrix, np.float32)
        return np.ascontiguousarray(left @ np.asarray(dense, np.float32))
    if 0 < dense.shape[1] <= MAX_TILE_COLUMNS:
        return np.ascontiguousarray(matrix.multiply_tile(dense, workers))
    product = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    for columns in column_tiles(dense.shape[1]):
        tile = aligned_empty(len(dense), -(-(columns.stop - columns.start) // LANES) * LANES)
        _copy_padded(tile, dense[:, columns], workers)
        _copy_padded(product[:, columns], matrix.multiply_tile(tile, workers), workers)
    return product


def _copy_padded(target: _Floats, source: NDArray[Any], threads: int) -> None:
    """Copy the columns that both arrays have, and zero any remaining columns of `target`."""
    width = min(target.shape[1], source.shape[1])

    def copy_rows(rows: slice) -> None:
        target[rows, :width], target[rows, width:] = source[rows, :width], 0

    map_row_blocks(copy_rows, len(target), threads)


def column_tiles(n_columns: int) -> list[slice]:
    """Split `range(n_columns)` into slices of at most MAX_TILE_COLUMNS columns."""
    return batch_slices(n_columns, MAX_TILE_COLUMNS)


@kernel(allocates=False)
def _find_panel_starts(
    indptr: _Indices,
    indices: _Indices,
    rows: NDArray[np.int64],
    edges: NDArray[np.int64],
    starts: _Starts,
    first_row: int,
    end_row: int,
) -> None:
    """Fill `starts[:, first_row:end_row]` with the offset at which each row enters each panel.

    `edges` holds the column boundaries of the panels.
    """
    for i in range(first_row, end_row):
        # Explicit loops, because numba takes seconds to compile the equivalent array operations.
        entry, end = indptr[rows[i]], indptr[rows[i] + 1]
        for panel in range(len(edges)):
            while entry < end and indices[entry] < edges[panel]:
                entry += 1
            starts[panel, i] = entry


@kernel(allocates=False)
def _multiply_gather(
    starts: _Starts,
    indices: _Indices,
    values: _Floats,
    tile: _Floats,
    first_row: int,
    end_row: int,
    sums: _Floats,
    width: Width,
) -> None:
    """Compute `sums += A @ tile` for the rows `first_row:end_row`, where A is the sparse matrix.

    `load_row` returns a row as four SIMD vectors: a to d for `sums`, and e to h for `tile`.
    """
    for panel in range(len(starts) - 1):
        for row in range(first_row, end_row):
            _prefetch_panel_row(
                starts, indices, values, panel, min(row + _PREFETCH_ROWS, end_row - 1)
            )
            a, b, c, d = load_row(sums, width, row)
            for position in range(starts[panel, row], starts[panel + 1, row]):
                x = splat(values[position])
                e, f, g, h = load_row(tile, width, indices[position])
                a, b, c, d = fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)
            store_row(sums, width, row, (a, b, c, d))


@kernel(allocates=False)
def _multiply_scatter(
    starts: _Starts, indices: _Indices, values: _Floats, tile: _Floats, sums: _Floats, width: Width
) -> None:
    """Compute `sums += Aᵀ @ tile`, where A is the panel between `starts[0]` and `starts[1]`."""
    for row in range(len(tile)):
        _prefetch_panel_row(starts, indices, values, 0, min(row + _PREFETCH_ROWS, len(tile) - 1))
        e, f, g, h = load_row(tile, width, row)
        for position in range(starts[0, row], starts[1, row]):
            x, column = splat(values[position]), indices[position]
            a, b, c, d = load_row(sums, width, column)
            store_row(sums, width, column, (fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)))


@kernel(allocates=False, fastmath={"reassoc"})
def _squared_row_norms(
    starts: _Starts,
    values: _Floats,
    first_row: int,
    end_row: int,
    squared_norms: NDArray[np.float64],
) -> None:
    for row in range(first_row, end_row):
        total = 0.0
        for position in range(starts[0, row], starts[-1, row]):
            total += np.float64(values[position]) ** 2
        squared_norms[row] = total


@kernel(inline="always")
def _prefetch_panel_row(
    starts: _Starts, indices: _Indices, values: _Floats, panel: int, row: int
) -> None:
    length = np.int64(starts[panel + 1, row] - starts[panel, row])
    prefetch_entries(
        indices, values, starts[panel, row], min(length + LANES - 1, _MAX_PREFETCH_ENTRIES)
    )


@kernel()
def column_statistics(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    rows: NDArray[np.int64],
    n_columns: int,
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Return each column's non-zero count, maximum magnitude and sum of squares over `rows`."""
    n_entries = np.zeros(n_columns, np.int64)
    max_abs, sum_squares = np.zeros(n_columns), np.zeros(n_columns)
    for row in rows:
        for k in range(np.uintp(indptr[row]), np.uintp(indptr[row + 1])):
            column, value = np.uintp(indices[k]), np.float64(values[k])
            n_entries[column] += 1
            max_abs[column] = max(max_abs[column], abs(value))
            sum_squares[column] += value * value
    return n_entries, max_abs, sum_squares
