"""The hot loops of a sparse matrix, or its transpose, times a tile of dense columns.

`starts[panel, row]` is where a row's entries in a panel begin, and those of the last panel end. A
tile is one to four vectors wide. Every sum runs in the order of the entries, whatever the panels.
"""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, fma, splat
from countbridge._native.tiles import Width, fetch_entries, load_row, store_row

_AHEAD, _FETCHED = 6, 256  # so many rows ahead, up to so many entries are prefetched

_Floats = NDArray[np.float32]
_Indices = NDArray[np.integer]
_Starts = NDArray[np.uint64]


@kernel()
def cut_rows(
    indptr: _Indices, indices: _Indices, rows: NDArray[np.int64], edges: NDArray[np.int64]
) -> _Starts:
    """`starts`, for panels between these `edges`."""
    starts = np.empty((len(edges), len(rows)), np.uint64)
    for at, row in enumerate(rows):
        starts[:, at] = indptr[row] + np.searchsorted(indices[indptr[row] : indptr[row + 1]], edges)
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
