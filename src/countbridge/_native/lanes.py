"""Sixteen float32 values as one numba value, with `+ - * /`, for kernels that must vectorise.

LLVM's loop vectoriser gives up on short loops and leaves scalar remainders that round differently.
An explicit vector type maps onto whatever SIMD the machine has, and treats every lane alike.
Offsets count elements of a C-contiguous float32 array, and are not checked.

This is the only module that reaches below `numba.njit`. pyproject.toml caps numba's version for
its sake, and tests/native/test_lanes.py fails if what it uses has moved.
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
TOTALS = 8  # values that `store_totals` writes
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_CACHE_LINE_BYTES = 64
# Tuned as a set: g = root_guess(x) becomes 1 / sqrt(x), to 0.07%, as g·(OFFSET + SLOPE·x·g²).
_ROOT_BITS, ROOT_SLOPE, ROOT_OFFSET = 0x5F1FFFF9, -0.703952253, 1.68191409

TILE = 4 * LANES  # the widest row

Width = tuple[int, ...]
_Floats = NDArray[np.float32]


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no load of lanes straddles two."""
    return _aligned(np.zeros, shape)


def aligned_empty(*shape: int) -> NDArray[np.float32]:
    """The same, for threads that fill it themselves."""
    return _aligned(np.empty, shape)


def _aligned(allocate: Callable[..., _Floats], shape: tuple[int, ...]) -> _Floats:
    size = math.prod(shape)
    buffer = allocate(size + _CACHE_LINE_BYTES // 4, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // 4
    return buffer[start : start + size].reshape(shape)


def as_tile(dense: NDArray[Any]) -> NDArray[np.float32]:
    """Aligned rows of whole vectors, padded with zeros. It is copied unless it is that already."""
    is_whole = dense.dtype == np.float32 and dense.flags.c_contiguous and not dense.shape[1] % LANES
    if is_whole and not dense.ctypes.data % _CACHE_LINE_BYTES:
        return dense
    tile = aligned_zeros(len(dense), -(-dense.shape[1] // LANES) * LANES)
    tile[:, : dense.shape[1]] = dense
    return tile


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _call(builder: Any, name: str, *operands: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands)


def _load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), generate


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), generate


def _prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, signature, arguments), pointer)
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), generate


def _splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), generate


def _sqrt(_: Any, value: Any) -> Any:
    return _lanes(_lanes), lambda _c, builder, _s, operands: _call(builder, "sqrt", *operands)


def _maximum(_: Any, left: Any, right: Any) -> Any:
    signature = _lanes(_lanes, _lanes)
    return signature, lambda _c, builder, _s, operands: _call(builder, "maxnum", *operands)


def _fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    signature = _lanes(_lanes, _lanes, _lanes)
    return signature, lambda _c, builder, _s, operands: _call(builder, "fmuladd", *operands)


def _total(_: Any, value: Any) -> Any:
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


def _store_totals(_: Any, array: Any, offset: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def halve(left: Any, right: Any, run: int) -> Any:
            """Add neighbouring runs of lanes: `left`'s sums, then `right`'s, in each four."""
            starts = [at for at in range(2 * LANES) if not at & run]
            if run < 4:
                starts.sort(key=lambda at: at % LANES // 4)
            masks = ([at + shift for at in starts] for shift in (0, run))
            kind = ir.VectorType(ir.IntType(32), LANES)
            return builder.fadd(*(builder.shuffle_vector(left, right, kind(m)) for m in masks))

        parts = cgutils.unpack_tuple(builder, arguments[2])
        parts += parts[-2:] * ((TOTALS - len(parts)) // 2)
        for _ in range(2):
            parts = [halve(*pair, 1) for pair in zip(parts[::2], parts[1::2], strict=True)]
        folded = [halve(part, part, 8) for part in parts]
        kind = ir.VectorType(ir.IntType(32), TOTALS)
        masks = ([at + shift for at in (0, 1, 2, 3, 16, 17, 18, 19)] for shift in (0, 4))
        sums = builder.fadd(*(builder.shuffle_vector(*folded, kind(mask)) for mask in masks))
        address = _address(context, builder, signature, arguments)
        builder.store(sums, builder.bitcast(address, sums.type.as_pointer()), align=4)

    return types.void(array, types.intp, values), generate


def _root_guess(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = ir.VectorType(ir.IntType(32), LANES)
        halved = builder.lshr(builder.bitcast(arguments[0], words), words([1] * LANES))
        return builder.bitcast(builder.sub(words([_ROOT_BITS] * LANES), halved), _VECTOR)

    return _lanes(_lanes), generate


def _trailing_zeros(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _c, builder, _s, operands: builder.cttz(*operands, ir.IntType(1)(0))


load: Callable[[Any, Any], Any] = intrinsic(_load)
store: Callable[[Any, Any, Any], None] = intrinsic(_store)
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
splat: Callable[[Any], Any] = intrinsic(_splat)  # one number in every lane
sqrt: Callable[[Any], Any] = intrinsic(_sqrt)
maximum: Callable[[Any, Any], Any] = intrinsic(_maximum)
fma: Callable[[Any, Any, Any], Any] = intrinsic(_fma)  # left * right + addend
total: Callable[[Any], Any] = intrinsic(_total)  # the sum of the lanes
store_totals: Callable[[Any, Any, Any], None] = intrinsic(_store_totals)  # of a tuple of 6 or 8
root_guess: Callable[[Any], Any] = intrinsic(_root_guess)  # a first guess at 1 / sqrt(x)
trailing_zeros: Callable[[Any], Any] = intrinsic(_trailing_zeros)  # of one integer, not of lanes


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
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


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def width_of(tile: _Floats) -> Width:
    """An item for each vector of a row. Being a type, it gives each width a kernel of its own."""
    return tuple(range(tile.shape[1] // LANES))


@kernel(inline="always")
def load_row(tile: _Floats, width: Width, row: Any) -> tuple[Any, Any, Any, Any]:
    """Four vectors. Those beyond the width are copies of the first, and cost nothing."""
    at = np.int64(row) * (len(width) * LANES)
    a = b = c = d = load(tile, at)
    if len(width) > 1:
        b = load(tile, at + LANES)
    if len(width) > 2:
        c = load(tile, at + 2 * LANES)
    if len(width) > 3:
        d = load(tile, at + 3 * LANES)
    return a, b, c, d


@kernel(inline="always")
def store_row(tile: _Floats, width: Width, row: Any, vectors: tuple[Any, Any, Any, Any]) -> None:
    """Store as many of the vectors as the width holds."""
    at = np.int64(row) * (len(width) * LANES)
    store(tile, at, vectors[0])
    if len(width) > 1:
        store(tile, at + LANES, vectors[1])
    if len(width) > 2:
        store(tile, at + 2 * LANES, vectors[2])
    if len(width) > 3:
        store(tile, at + 3 * LANES, vectors[3])


@kernel(inline="always")
def fetch_entries(indices: NDArray[np.integer], values: _Floats, start: Any, count: Any) -> None:
    """Start to read so many entries of a CSR matrix."""
    for at in range(0, np.int64(count), LANES):
        prefetch(indices, np.int64(start) + at)
        prefetch(values, np.int64(start) + at)


@kernel(inline="always")
def fetch_row(tile: _Floats, width: Width, row: Any) -> None:
    """Start to read what `load_row` will."""
    for vector in range(len(width)):
        prefetch(tile, (np.int64(row) * len(width) + vector) * LANES)
