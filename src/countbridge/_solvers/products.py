"""A sparse or dense matrix times a dense one, with the same bits for any number of threads.

In the kernels, `starts[panel, row]` is where a row's entries in a panel begin, and those of the
last panel end. Every sum runs in the order of the entries, whatever the panels.
"""

from copy import copy
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    TILE,
    Width,
    aligned_zeros,
    fetch_entries,
    fma,
    load_row,
    splat,
    store_row,
    width_of,
)
from countbridge._native.matrices import is_sparse, row_spans
from countbridge._native.threads import map_in_threads, thread_count

_RUN = 64  # values of a row in a panel, on average; fewer do not repay the visit
_VALUES_PER_JOB = 1 << 21

_AHEAD, _FETCHED = 6, 256  # so many rows ahead, up to so many entries are prefetched

_Floats = NDArray[np.float32]
_Indices = NDArray[np.integer]
_Starts = NDArray[np.uint64]


class Panels:
    """A sparse matrix, or some of its `rows`, read in bands of columns that suit the cache.

    A float32 CSR matrix is not copied, so it may be mapped. Make one to multiply by it many times.
    """

    def __init__(self, matrix: Any, rows: NDArray[np.int64] | None = None) -> None:
        matrix = matrix.tocsr()
        if not matrix.has_sorted_indices:
            matrix = matrix.sorted_indices()
        rows = np.arange(matrix.shape[0]) if rows is None else rows
        self.shape: tuple[int, int] = len(rows), matrix.shape[1]
        self._entries = matrix.indices, matrix.data.astype(np.float32, copy=False)
        self._flipped = False
        offsets = np.append(0, np.cumsum(np.diff(matrix.indptr)[rows]))
        entries = column_statistics(matrix.indptr, *self._entries, rows, matrix.shape[1])[0]
        shares = np.linspace(0, offsets[-1], offsets[-1] // (_RUN * len(rows) + 1) + 1, False)
        edges = np.append(np.unique(np.searchsorted(np.cumsum(entries), shares)), matrix.shape[1])
        self._starts = cut_rows(matrix.indptr, matrix.indices, rows, edges)
        self._spans = list(row_spans(offsets, _VALUES_PER_JOB))

    @property
    def T(self) -> Self:
        """The transpose, on the same memory."""
        flipped = copy(self)
        flipped.shape, flipped._flipped = self.shape[::-1], not self._flipped
        return flipped

    def times_tile(self, dense: NDArray[Any], threads: int) -> NDArray[np.float32]:
        """The product with up to TILE dense columns."""
        width = -(-dense.shape[1] // LANES) * LANES
        tile = aligned_zeros(len(dense), width)
        tile[:, : dense.shape[1]] = dense
        sums = aligned_zeros(self.shape[0], width)

        def sum_rows(rows: slice) -> None:
            gather(self._starts, *self._entries, tile, rows.start, rows.stop, sums, width_of(tile))

        def sum_columns(panels: tuple[int, int]) -> None:
            starts = self._starts[panels[0] : panels[1] + 1]
            for rows in self._spans:
                scatter(starts, *self._entries, tile, rows.start, rows.stop, sums, width_of(tile))

        if self._flipped:
            cuts = np.linspace(0, len(self._starts) - 1, threads + 1).astype(int)
            list(map_in_threads(sum_columns, pairwise(cuts), threads))
        else:
            list(map_in_threads(sum_rows, self._spans, max(min(threads, len(self._spans)), 1)))
        return sums[:, : dense.shape[1]]


def multiply(matrix: Any, dense: NDArray[Any], threads: int | None = None) -> NDArray[np.float32]:
    """`matrix @ dense` in float32. A dense `matrix` is left to BLAS and its own threads."""
    if matrix.shape[1] != dense.shape[0]:
        raise ValueError(f"cannot multiply shapes {matrix.shape} and {dense.shape}")
    if is_sparse(matrix):
        matrix = Panels(matrix)
    if not isinstance(matrix, Panels):
        return np.asarray(np.asarray(matrix, np.float32) @ np.asarray(dense, np.float32))
    if 0 < dense.shape[1] <= TILE:
        return np.ascontiguousarray(matrix.times_tile(dense, thread_count(threads)))
    product = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    for columns in column_tiles(dense.shape[1]):
        product[:, columns] = matrix.times_tile(dense[:, columns], thread_count(threads))
    return product


def column_tiles(columns: int) -> list[slice]:
    """So many columns, in runs of TILE."""
    return [slice(start, min(start + TILE, columns)) for start in range(0, columns, TILE)]


@kernel()
def cut_rows(
    indptr: _Indices, indices: _Indices, rows: NDArray[np.int64], edges: NDArray[np.int64]
) -> _Starts:
    """Where each row's entries begin in each panel, for panels between these column `edges`."""
    starts = np.empty((len(edges), len(rows)), np.uint64)
    for at, row in enumerate(rows):
        # Plain loops, since numba takes seconds to compile the same with arrays.
        entry = indptr[row]
        for panel, edge in enumerate(edges):
            while entry < indptr[row + 1] and indices[entry] < edge:
                entry += 1
            starts[panel, at] = entry
    return starts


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
    starts: _Starts,
    indices: _Indices,
    values: _Floats,
    tile: _Floats,
    first: int,
    last: int,
    sums: _Floats,
    width: Width,
) -> None:
    """Add the transpose of those rows, times the same rows of `tile`, to `sums`."""
    for panel in range(len(starts) - 1):
        for row in range(first, last):
            _fetch_run(starts, indices, values, panel, min(row + _AHEAD, last - 1))
            e, f, g, h = load_row(tile, width, row)
            for position in range(starts[panel, row], starts[panel + 1, row]):
                x, column = splat(values[position]), indices[position]
                a, b, c, d = load_row(sums, width, column)
                added = fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)
                store_row(sums, width, column, added)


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
