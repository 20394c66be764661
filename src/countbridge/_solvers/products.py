"""A sparse or dense matrix times a dense one, with the same bits for any number of threads."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, aligned_zeros, fma, load, splat, store
from countbridge._native.matrices import is_sparse, row_blocks
from countbridge._native.threads import map_in_threads, thread_count

TILE = 4 * LANES  # dense columns summed at once, in registers
_PANEL_COLUMNS = 4096  # this many rows of a tile fill a megabyte, about a core's own cache
_SHORTEST_RUN = 16  # values of a row in a panel, on average; fewer do not repay the visit
_VALUES_PER_JOB = 1 << 20
_VALUES_IN_MEMORY = 1 << 26  # panels are a copy, so a mapped matrix is cut this much at a time


class Panels:
    """A sparse matrix cut into bands of columns. Make one to multiply by it many times."""

    def __init__(self, matrix: Any) -> None:
        rows = matrix.tocsr()
        self.shape: tuple[int, int] = rows.shape
        width = _PANEL_COLUMNS
        while width < rows.shape[1] and (
            rows.nnz * width < _SHORTEST_RUN * rows.shape[0] * rows.shape[1]
        ):
            width *= 2
        self._starts = np.zeros(-(-rows.shape[1] // width) * rows.shape[0] + 1, np.uint64)
        self._indices = np.empty(rows.nnz, np.uint32)
        self._values = np.empty(rows.nnz, np.float32)
        _cut_panels(
            rows.indptr,
            rows.indices,
            rows.data.astype(np.float32, copy=False),
            width.bit_length() - 1,
            self._starts,
            self._indices,
            self._values,
        )
        cuts = np.searchsorted(rows.indptr, np.arange(_VALUES_PER_JOB, rows.nnz, _VALUES_PER_JOB))
        self._spans = list(pairwise([0, *cuts.tolist(), rows.shape[0]]))

    def times_tile(self, dense: NDArray[Any], threads: int) -> NDArray[np.float32]:
        """The product with up to TILE dense columns."""
        tile = aligned_zeros(len(dense), TILE)
        tile[:, : dense.shape[1]] = dense
        sums = aligned_zeros(self.shape[0], TILE)

        def run(span: tuple[int, int]) -> None:
            _sum_rows(self._starts, self._indices, self._values, tile, span[0], span[1], sums)

        if self.shape[0]:
            list(map_in_threads(run, self._spans, min(threads, len(self._spans))))
        return sums[:, : dense.shape[1]]


def multiply(matrix: Any, dense: NDArray[Any], threads: int | None = None) -> NDArray[np.float32]:
    """`matrix @ dense` in float32. A dense `matrix` is left to BLAS and its own threads."""
    if matrix.shape[1] != dense.shape[0]:
        raise ValueError(f"cannot multiply shapes {matrix.shape} and {dense.shape}")
    if is_sparse(matrix):
        if matrix.nnz > _VALUES_IN_MEMORY:
            product = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
            for rows, block in row_blocks(matrix.tocsr(), _VALUES_IN_MEMORY):
                product[rows] = multiply(Panels(block), dense, threads)
            return product
        matrix = Panels(matrix)
    if not isinstance(matrix, Panels):
        return np.asarray(np.asarray(matrix, np.float32) @ np.asarray(dense, np.float32))
    if dense.shape[1] == TILE:
        return matrix.times_tile(dense, thread_count(threads))
    product = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    for columns in column_tiles(dense.shape[1]):
        product[:, columns] = matrix.times_tile(dense[:, columns], thread_count(threads))
    return product


def column_tiles(columns: int) -> list[slice]:
    """So many columns, in runs of TILE."""
    return [slice(start, min(start + TILE, columns)) for start in range(0, columns, TILE)]


@kernel()
def _cut_panels(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    width_bits: int,
    starts: NDArray[np.uint64],
    panel_indices: NDArray[np.uint32],
    panel_values: NDArray[np.float32],
) -> None:
    """A counting sort of the entries by panel, then row."""
    rows = len(indptr) - 1
    for row in range(rows):
        for position in range(indptr[row], indptr[row + 1]):
            starts[(indices[position] >> width_bits) * rows + row + 1] += np.uint64(1)
    for run in range(1, len(starts)):
        starts[run] += starts[run - 1]
    cursors = starts.copy()
    for row in range(rows):
        for position in range(indptr[row], indptr[row + 1]):
            run = (indices[position] >> width_bits) * rows + row
            panel_indices[cursors[run]] = indices[position]
            panel_values[cursors[run]] = values[position]
            cursors[run] += np.uint64(1)


@kernel()
def _sum_rows(
    starts: NDArray[np.uint64],
    indices: NDArray[np.uint32],
    values: NDArray[np.float32],
    tile: NDArray[np.float32],
    first: int,
    last: int,
    sums: NDArray[np.float32],
) -> None:
    for panel in range((len(starts) - 1) // len(sums)):
        for row in range(first, last):
            run, at = panel * len(sums) + row, row * TILE
            a, b = load(sums, at), load(sums, at + LANES)
            c, d = load(sums, at + 2 * LANES), load(sums, at + 3 * LANES)
            for position in range(starts[run], starts[run + 1]):
                value, offset = splat(values[position]), np.int64(indices[position]) * TILE
                a = fma(value, load(tile, offset), a)
                b = fma(value, load(tile, offset + LANES), b)
                c = fma(value, load(tile, offset + 2 * LANES), c)
                d = fma(value, load(tile, offset + 3 * LANES), d)
            store(sums, at, a)
            store(sums, at + LANES, b)
            store(sums, at + 2 * LANES, c)
            store(sums, at + 3 * LANES, d)
