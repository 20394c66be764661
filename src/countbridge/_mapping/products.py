"""A sparse or dense matrix times a dense one, with the same bits for any number of threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from countbridge._jit import kernel
from countbridge._space import is_sparse
from countbridge._threads import map_in_threads, thread_count

TILE = 64  # columns summed at once: they stay in registers, and a tile of all rows in the cache
_VALUES_PER_JOB = 1 << 20


def multiply(matrix: Any, dense: NDArray[Any], threads: int | None = None) -> NDArray[np.float32]:
    """`matrix @ dense` in float32. A dense `matrix` is left to BLAS and its own threads."""
    if matrix.shape[1] != dense.shape[0]:
        raise ValueError(f"cannot multiply shapes {matrix.shape} and {dense.shape}")
    if not is_sparse(matrix):
        return np.asarray(np.asarray(matrix, np.float32) @ np.asarray(dense, np.float32))
    rows = matrix.tocsr()
    product = np.empty((rows.shape[0], dense.shape[1]), np.float32)
    for columns in column_tiles(dense.shape[1]):
        _multiply_tile(rows, dense[:, columns], product[:, columns], thread_count(threads))
    return product


def column_tiles(columns: int) -> list[slice]:
    return [slice(start, min(start + TILE, columns)) for start in range(0, columns, TILE)]


def _multiply_tile(rows: Any, dense: NDArray[Any], out: NDArray[np.float32], threads: int) -> None:
    tile = _aligned_tile(len(dense))
    tile[:, : dense.shape[1]] = dense
    values = np.ascontiguousarray(rows.data, np.float32)
    indices = np.ascontiguousarray(rows.indices)

    def run(span: tuple[int, int]) -> None:
        _sum_rows(rows.indptr, indices, values, tile, span[0], span[1], out)

    cuts = np.searchsorted(rows.indptr, np.arange(_VALUES_PER_JOB, rows.nnz, _VALUES_PER_JOB))
    spans = list(pairwise([0, *cuts.tolist(), rows.shape[0]]))
    list(map_in_threads(run, spans, min(threads, len(spans))))


def _aligned_tile(rows: int) -> NDArray[np.float32]:
    """Zeros whose rows start on cache lines; a load across two lines costs double."""
    buffer = np.zeros(rows * TILE + 16, np.float32)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + rows * TILE].reshape(rows, TILE)


@intrinsic  # type: ignore[untyped-decorator]
def _weighted_sum(
    _: Any, indices: Any, values: Any, tile: Any, total: Any
) -> tuple[Any, Callable[..., None]]:
    """total = values @ tile[indices]. Written as a loop, the sum would not stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        index_array, value_array, tile_array, total_array = (
            context.make_array(kind)(context, builder, argument)
            for kind, argument in zip(signature.args, arguments, strict=True)
        )
        lanes = ir.VectorType(ir.FloatType(), TILE)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), TILE), None)
        tile_rows = builder.bitcast(tile_array.data, lanes.as_pointer())
        running = cgutils.alloca_once_value(builder, ir.Constant(lanes, None))
        with cgutils.for_range(builder, index_array.nitems) as loop:
            index = builder.load(builder.gep(index_array.data, [loop.index]))
            value = builder.load(builder.gep(value_array.data, [loop.index]))
            spread = builder.insert_element(ir.Constant(lanes, None), value, ir.IntType(32)(0))
            spread = builder.shuffle_vector(spread, spread, first_lane)
            row = builder.load(builder.gep(tile_rows, [index]), align=4)
            term = builder.fmul(spread, row, flags=["contract"])
            builder.store(builder.fadd(builder.load(running), term, flags=["contract"]), running)
        target = builder.bitcast(total_array.data, lanes.as_pointer())
        builder.store(builder.load(running), target, align=4)

    return types.void(indices, values, tile, total), generate


@kernel()
def _sum_rows(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    tile: NDArray[np.float32],
    first: int,
    last: int,
    out: NDArray[np.float32],
) -> None:
    total = np.empty(TILE, np.float32)
    for row in range(first, last):
        start, stop = indptr[row], indptr[row + 1]
        _weighted_sum(indices[start:stop], values[start:stop], tile, total)
        for column in range(out.shape[1]):
            out[row, column] = total[column]
