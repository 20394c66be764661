"""A sparse or dense matrix times a dense one, with the same bits for any number of threads.

In the kernels, `starts[panel, row]` is where a row's entries in a panel begin, and those of the
last panel end. Every sum runs in the order of the entries, whatever the panels.
"""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    TILE,
    Width,
    aligned_empty,
    as_tile,
    fetch_entries,
    fma,
    load_row,
    splat,
    store_row,
    width_of,
)
from countbridge._native.matrices import is_sparse, row_spans
from countbridge._native.threads import run_in_threads, spans, thread_count
from countbridge._solvers.tall import each_block

_RUN = 64  # values of a row in a panel, on average; fewer do not repay the visit
_VALUES_PER_JOB = 1 << 21
_SAMPLING, _SAMPLED_ROWS = 16, 2000
_MIN_ENTRIES = 1 << 19

_AHEAD, _FETCHED = 6, 256  # so many rows ahead, up to so many entries are prefetched

_Floats = NDArray[np.float32]
_Indices = NDArray[np.integer]
_Starts = NDArray[np.uint64]


class Panels:
    """A sparse matrix, or some of its `rows`, read in bands of columns that suit the cache.

    A float32 CSR matrix is not copied, so it may be mapped. Make one to multiply by it many times.
    """

    def __init__(
        self, matrix: Any, rows: NDArray[np.int64] | None = None, threads: int = 1
    ) -> None:
        """It is cut finely enough to keep so many `threads` busy."""
        matrix = matrix.tocsr()
        if not matrix.has_sorted_indices:
            matrix = matrix.sorted_indices()
        rows = np.arange(matrix.shape[0]) if rows is None else rows
        self.shape: tuple[int, int] = len(rows), matrix.shape[1]
        self._entries = matrix.indices, matrix.data.astype(np.float32, copy=False)
        self._flipped = False
        offsets = np.append(0, np.cumsum(np.diff(matrix.indptr)[rows]))
        entries = np.cumsum(_sampled_entries(matrix, rows))
        panels = max(offsets[-1] // (_RUN * len(rows) + 1) + 1, threads)
        edges = np.searchsorted(entries, np.linspace(0, entries[-1], panels, False))
        self._edges = np.unique([0, *edges, matrix.shape[1]]).astype(np.int64)
        self._spans = list(row_spans(offsets, min(_VALUES_PER_JOB, offsets[-1] // (4 * threads))))
        self._starts = np.empty((len(self._edges), len(rows)), np.uint64)
        cut = partial(cut_rows, matrix.indptr, matrix.indices, rows, self._edges, self._starts)
        run_in_threads(lambda span: cut(span.start, span.stop), self._spans, threads)

    @property
    def T(self) -> Self:
        """The transpose, on the same memory."""
        flipped = copy(self)
        flipped.shape, flipped._flipped = self.shape[::-1], not self._flipped
        return flipped

    def row_norms(self, threads: int) -> NDArray[np.float64]:
        """The lengths of its rows, before any transposing."""
        squares = np.zeros(self._starts.shape[1])

        def add(rows: slice) -> None:
            _add_squares(self._starts, self._entries[1], rows.start, rows.stop, squares)

        run_in_threads(add, self._spans, threads)
        return np.sqrt(squares)

    def times_tile(self, dense: NDArray[Any], threads: int) -> NDArray[np.float32]:
        """The product with up to TILE dense columns."""
        tile = as_tile(dense)
        sums, width = aligned_empty(self.shape[0], tile.shape[1]), width_of(tile)

        def sum_rows(rows: slice) -> None:
            sums[rows] = 0
            gather(self._starts, *self._entries, tile, rows.start, rows.stop, sums, width)

        def sum_columns(panel: int) -> None:
            sums[self._edges[panel] : self._edges[panel + 1]] = 0
            scatter(self._starts[panel : panel + 2], *self._entries, tile, sums, width)

        if self._flipped:  # the last panels are the widest, and so the slowest
            run_in_threads(sum_columns, reversed(range(len(self._edges) - 1)), threads)
        else:
            run_in_threads(sum_rows, self._spans, threads)
        return sums[:, : dense.shape[1]]


def _sampled_entries(matrix: Any, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each column's number of entries, in enough of these rows to cut even panels by."""
    sample = rows[:: max(_SAMPLING, len(rows) // _SAMPLED_ROWS)]
    columns = [matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]] for row in sample]
    return np.bincount(np.concatenate([np.zeros(0, np.int32), *columns]), minlength=matrix.shape[1])


def for_products(matrix: Any, rows: NDArray[np.int64] | None = None, threads: int = 1) -> Any:
    """These rows of a sparse matrix, in the form in which `multiply` takes them best.

    scipy is done with a small one before our kernels would be compiled.
    """
    if matrix.nnz >= _MIN_ENTRIES:
        return Panels(matrix, rows, threads)
    return (matrix if rows is None else matrix[rows]).astype(np.float32, copy=False)


def multiply(matrix: Any, dense: NDArray[Any], threads: int | None = None) -> NDArray[np.float32]:
    """`matrix @ dense` in float32. A dense `matrix` is left to BLAS and its own threads."""
    if matrix.shape[1] != dense.shape[0]:
        raise ValueError(f"cannot multiply shapes {matrix.shape} and {dense.shape}")
    workers = thread_count(threads)
    if is_sparse(matrix):
        matrix = for_products(matrix, threads=workers)
    if not isinstance(matrix, Panels):
        left = matrix if is_sparse(matrix) else np.asarray(matrix, np.float32)
        return np.ascontiguousarray(left @ np.asarray(dense, np.float32))
    if 0 < dense.shape[1] <= TILE:
        return np.ascontiguousarray(matrix.times_tile(dense, workers))
    product = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    for columns in column_tiles(dense.shape[1]):
        tile = aligned_empty(len(dense), -(-(columns.stop - columns.start) // LANES) * LANES)
        _copy(tile, dense[:, columns], workers)
        _copy(product[:, columns], matrix.times_tile(tile, workers), workers)
    return product


def _copy(target: _Floats, source: NDArray[Any], threads: int) -> None:
    """As many columns as both have. Any others of the target become zeros."""
    width = min(target.shape[1], source.shape[1])

    def copy_rows(rows: slice) -> None:
        target[rows, :width], target[rows, width:] = source[rows, :width], 0

    each_block(copy_rows, len(target), threads)


def column_tiles(columns: int) -> list[slice]:
    """So many columns, in runs of TILE."""
    return spans(columns, TILE)


@kernel(allocates=False)
def cut_rows(
    indptr: _Indices,
    indices: _Indices,
    rows: NDArray[np.int64],
    edges: NDArray[np.int64],
    starts: _Starts,
    first: int,
    last: int,
) -> None:
    """Note where these rows' entries begin in each panel, for panels between column `edges`."""
    for at in range(first, last):
        # Plain loops, since numba takes seconds to compile the same with arrays.
        entry, end = indptr[rows[at]], indptr[rows[at] + 1]
        for panel in range(len(edges)):
            while entry < end and indices[entry] < edges[panel]:
                entry += 1
            starts[panel, at] = entry


@kernel(allocates=False)
def gather(
    starts: _Starts,
    indices: _Indices,
    values: _Floats,
    tile: _Floats,
    first: int,
    last: int,
    sums: _Floats,
    width: Width,
) -> None:
    """Add the rows from `first` up to `last`, times `tile`, to the same rows of `sums`."""
    for panel in range(len(starts) - 1):
        for row in range(first, last):
            _fetch_run(starts, indices, values, panel, min(row + _AHEAD, last - 1))
            a, b, c, d = load_row(sums, width, row)
            for position in range(starts[panel, row], starts[panel + 1, row]):
                x = splat(values[position])
                e, f, g, h = load_row(tile, width, indices[position])
                a, b, c, d = fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)
            store_row(sums, width, row, (a, b, c, d))


@kernel(allocates=False)
def scatter(
    starts: _Starts, indices: _Indices, values: _Floats, tile: _Floats, sums: _Floats, width: Width
) -> None:
    """Add the transpose of the first panel, times `tile`, to `sums`."""
    for row in range(len(tile)):
        _fetch_run(starts, indices, values, 0, min(row + _AHEAD, len(tile) - 1))
        e, f, g, h = load_row(tile, width, row)
        for position in range(starts[0, row], starts[1, row]):
            x, column = splat(values[position]), indices[position]
            a, b, c, d = load_row(sums, width, column)
            store_row(sums, width, column, (fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)))


@kernel(allocates=False, fastmath={"reassoc"})
def _add_squares(
    starts: _Starts, values: _Floats, first: int, last: int, squares: NDArray[np.float64]
) -> None:
    for row in range(first, last):
        total = 0.0
        for position in range(starts[0, row], starts[-1, row]):
            total += np.float64(values[position]) ** 2
        squares[row] = total


@kernel(inline="always")
def _fetch_run(starts: _Starts, indices: _Indices, values: _Floats, panel: int, row: int) -> None:
    length = np.int64(starts[panel + 1, row] - starts[panel, row])
    fetch_entries(indices, values, starts[panel, row], min(length + LANES - 1, _FETCHED))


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
