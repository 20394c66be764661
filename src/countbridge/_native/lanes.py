"""An explicit SIMD vector type for numba kernels: 16 float32 lanes that support `+ - * /`.

LLVM's loop vectoriser skips short loops, and its scalar remainder loops round differently. An
explicit vector type compiles to the SIMD instructions available and rounds identically in every
lane. Offsets index the elements of a C-contiguous float32 array, with no bounds checks.

A *tile* is an aligned float32 matrix whose row length is a multiple of 16.

This module uses numba's code generation internals, so pyproject.toml caps the numba version, and
tests/native/test_lanes.py fails if those internals change.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from countbridge._native.jit import kernel

LANES = 16
SUMS_PER_STORE = 8  # number of floats that `store_horizontal_sums` writes
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_CACHE_LINE_BYTES = 64
# Constants of the fast inverse square root, which were tuned together. With g = rsqrt_estimate(x),
# g·(RSQRT_OFFSET + RSQRT_SLOPE·x·g²) approximates 1 / sqrt(x) to within 0.07%.
_RSQRT_MAGIC, RSQRT_SLOPE, RSQRT_OFFSET = 0x5F1FFFF9, -0.703952253, 1.68191409

MAX_TILE_COLUMNS = 4 * LANES  # the widest tile that `load_row` and `store_row` support, in columns

Width = tuple[int, ...]  # its length is the number of SIMD vectors per row (see `tile_width`)
_Floats = NDArray[np.float32]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Return float32 zeros aligned to a cache line, so that no vector load spans two lines."""
    return _allocate_aligned(np.zeros, shape)


def aligned_empty(*shape: int) -> NDArray[np.float32]:
    """Return an uninitialised float32 array aligned to a cache line."""
    return _allocate_aligned(np.empty, shape)


def _allocate_aligned(allocate: Callable[..., _Floats], shape: tuple[int, ...]) -> _Floats:
    size = math.prod(shape)
    buffer = allocate(size + _CACHE_LINE_BYTES // 4, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // 4
    return buffer[start : start + size].reshape(shape)


def as_tile(dense: NDArray[Any]) -> NDArray[np.float32]:
    """Return `dense` as an aligned float32 array, zero-padded to a multiple of LANES columns.

    The input is returned without a copy if it already has that layout.
    """
    has_tile_layout = (
        dense.dtype == np.float32 and dense.flags.c_contiguous and not dense.shape[1] % LANES
    )
    if has_tile_layout and not dense.ctypes.data % _CACHE_LINE_BYTES:
        return dense
    tile = aligned_zeros(len(dense), -(-dense.shape[1] // LANES) * LANES)
    tile[:, : dense.shape[1]] = dense
    return tile


def _vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit a pointer to the SIMD vector at the (array, offset) given by the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    function_type = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(
        builder.module, function_type, f"llvm.{name}.v{LANES}f32"
    )
    return builder.call(function, operands)


def _load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_vector_pointer(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), generate


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _vector_pointer(context, builder, signature, arguments), align=4
        )

    return types.void(array, types.intp, _lanes), generate


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        int32, pointer = ir.IntType(32), cgutils.voidptr_t
        function_type = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        address = builder.bitcast(_vector_pointer(context, builder, signature, arguments), pointer)
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return types.void(array, types.intp), generate


def _splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), generate


def _sqrt(_: Any, value: Any) -> Any:
    return _lanes(_lanes), lambda _c, builder, _s, operands: _call_llvm(builder, "sqrt", *operands)


def _maximum(_: Any, left: Any, right: Any) -> Any:
    signature = _lanes(_lanes, _lanes)
    return signature, lambda _c, builder, _s, operands: _call_llvm(builder, "maxnum", *operands)


def _fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    signature = _lanes(_lanes, _lanes, _lanes)
    return signature, lambda _c, builder, _s, operands: _call_llvm(builder, "fmuladd", *operands)


def _horizontal_sum(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, width = arguments[0], LANES
        while width > 1:
            width //= 2
            mask = ir.VectorType(ir.IntType(32), width)
            low = builder.shuffle_vector(vector, vector, mask(list(range(width))))
            high = builder.shuffle_vector(vector, vector, mask(list(range(width, 2 * width))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), generate


def _store_horizontal_sums(_: Any, array: Any, offset: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def add_pairwise(left: Any, right: Any, group_size: int) -> Any:
            """Within each input, add adjacent groups of `group_size` lanes (0 + 1, 2 + 3, ...).

            The two half-length results are packed into one vector. If `group_size` < 4, their lanes
            are interleaved in pairs: left, left, right, right, and so on.
            """
            starts = [lane for lane in range(2 * LANES) if not lane & group_size]
            if group_size < 4:
                starts.sort(key=lambda lane: lane % LANES // 4)
            masks = ([lane + shift for lane in starts] for shift in (0, group_size))
            mask_type = ir.VectorType(ir.IntType(32), LANES)
            return builder.fadd(*(builder.shuffle_vector(left, right, mask_type(m)) for m in masks))

        partial_sums = cgutils.unpack_tuple(builder, arguments[2])
        partial_sums += partial_sums[-2:] * ((SUMS_PER_STORE - len(partial_sums)) // 2)
        for _ in range(2):
            partial_sums = [
                add_pairwise(*pair, 1)
                for pair in zip(partial_sums[::2], partial_sums[1::2], strict=True)
            ]
        folded = [add_pairwise(vector, vector, 8) for vector in partial_sums]
        mask_type = ir.VectorType(ir.IntType(32), SUMS_PER_STORE)
        masks = ([lane + shift for lane in (0, 1, 2, 3, 16, 17, 18, 19)] for shift in (0, 4))
        sums = builder.fadd(*(builder.shuffle_vector(*folded, mask_type(mask)) for mask in masks))
        address = _vector_pointer(context, builder, signature, arguments)
        builder.store(sums, builder.bitcast(address, sums.type.as_pointer()), align=4)

    return types.void(array, types.intp, values), generate


def _rsqrt_estimate(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        int_vector = ir.VectorType(ir.IntType(32), LANES)
        halved = builder.lshr(builder.bitcast(arguments[0], int_vector), int_vector([1] * LANES))
        return builder.bitcast(builder.sub(int_vector([_RSQRT_MAGIC] * LANES), halved), _VECTOR)

    return _lanes(_lanes), generate


def _trailing_zeros(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _c, builder, _s, operands: builder.cttz(*operands, ir.IntType(1)(0))


load: Callable[[Any, Any], Any] = intrinsic(_load)
store: Callable[[Any, Any, Any], None] = intrinsic(_store)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
splat: Callable[[Any], Any] = intrinsic(_splat)  # broadcast a scalar to all lanes
sqrt: Callable[[Any], Any] = intrinsic(_sqrt)
maximum: Callable[[Any, Any], Any] = intrinsic(_maximum)
fma: Callable[[Any, Any, Any], Any] = intrinsic(_fma)  # left * right + addend
horizontal_sum: Callable[[Any], Any] = intrinsic(_horizontal_sum)  # sum of the 16 lanes
# Stores the horizontal sum of each vector in a tuple of 6 or 8 vectors.
store_horizontal_sums: Callable[[Any, Any, Any], None] = intrinsic(_store_horizontal_sums)
rsqrt_estimate: Callable[[Any], Any] = intrinsic(_rsqrt_estimate)  # rough 1 / sqrt(x)
trailing_zeros: Callable[[Any], Any] = intrinsic(_trailing_zeros)  # takes a scalar integer


def _overload_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Overload a Python binary operator for SIMD vectors with the given LLVM instruction."""

    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _c, builder, _s, operands: getattr(
            builder, instruction
        )(*operands)

    compiled = intrinsic(apply)
    overload(operation)(
        lambda left, right: (
            (lambda left, right: compiled(left, right)) if left == right == _lanes else None
        )
    )


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")


def tile_width(tile: _Floats) -> Width:
    """Return a tuple with one item per SIMD vector in a row of `tile`.

    A tuple's length is part of its numba type, so kernels are specialised for each width.
    """
    return tuple(range(tile.shape[1] // LANES))


@kernel(inline="always")
def load_row(tile: _Floats, width: Width, row: Any) -> tuple[Any, Any, Any, Any]:
    """Load a row of a tile as four SIMD vectors.

    If the row has fewer than four vectors, the first vector fills the spare places. The compiler
    optimises those duplicates away.
    """
    offset = np.int64(row) * (len(width) * LANES)
    a = b = c = d = load(tile, offset)
    if len(width) > 1:
        b = load(tile, offset + LANES)
    if len(width) > 2:
        c = load(tile, offset + 2 * LANES)
    if len(width) > 3:
        d = load(tile, offset + 3 * LANES)
    return a, b, c, d


@kernel(inline="always")
def store_row(tile: _Floats, width: Width, row: Any, vectors: tuple[Any, Any, Any, Any]) -> None:
    """Store the first `len(width)` of four SIMD vectors in a row of a tile."""
    offset = np.int64(row) * (len(width) * LANES)
    store(tile, offset, vectors[0])
    if len(width) > 1:
        store(tile, offset + LANES, vectors[1])
    if len(width) > 2:
        store(tile, offset + 2 * LANES, vectors[2])
    if len(width) > 3:
        store(tile, offset + 3 * LANES, vectors[3])


@kernel(inline="always")
def prefetch_entries(indices: NDArray[np.integer], values: _Floats, start: Any, count: Any) -> None:
    """Prefetch `count` entries of a CSR matrix, beginning at entry `start`."""
    for offset in range(0, np.int64(count), LANES):
        prefetch(indices, np.int64(start) + offset)
        prefetch(values, np.int64(start) + offset)


@kernel(inline="always")
def prefetch_row(tile: _Floats, width: Width, row: Any) -> None:
    """Prefetch a row of a tile."""
    for vector in range(len(width)):
        prefetch(tile, (np.int64(row) * len(width) + vector) * LANES)
