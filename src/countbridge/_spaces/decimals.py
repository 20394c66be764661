"""Write float32 values as text, which Python's own formatting makes a bottleneck."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel

_MAX_BYTES = 16  # of a value and its separator
_OFFSET = 60
_POWERS = np.array([float(f"1e{power}") for power in range(-_OFFSET, _OFFSET)])
_ZERO, _POINT, _MINUS, _PLUS, _E, _NEWLINE = b"0.-+e\n"

_Bytes = NDArray[np.uint8]


def decimal_rows(values: NDArray[np.float32], separator: bytes) -> list[bytes]:
    """Format each row of finite values as `%g` would, with the fewest digits that read back."""
    text = np.empty(_MAX_BYTES * values.size, np.uint8)
    size = _write_rows(np.ascontiguousarray(values, np.float32), ord(separator), _POWERS, text)
    return text[:size].tobytes().splitlines()


@kernel(allocates=False)
def _write_rows(
    values: NDArray[np.float32], separator: int, powers: NDArray[np.float64], text: _Bytes
) -> int:
    at = 0
    for row in values:
        for value in row:
            text[at] = _MINUS
            at += math.copysign(1, value) < 0
            digits, count, exponent = _shortest(abs(value), powers)
            if -4 <= exponent < 9:
                whole = max(exponent + 1, 1)
                decimals = max(count - 1 - exponent, 0)
                digits *= 10 ** max(whole - count, 0)
                at = _write_digits(text, at, digits, whole, decimals)
            else:
                at = _write_digits(text, at, digits, 1, count - 1)
                text[at], text[at + 1] = _E, _MINUS if exponent < 0 else _PLUS
                at = _write_digits(text, at + 2, abs(exponent), 2, 0)
            text[at] = separator
            at += 1
        text[at - 1] = _NEWLINE
    return at


@kernel(allocates=False)
def _shortest(value: Any, powers: NDArray[np.float64]) -> tuple[int, int, int]:
    """Return the significant digits as an integer, their number, and the first one's exponent."""
    if value == 0:
        return 0, 1, 0
    exponent = math.floor(math.log10(np.float64(value)))
    for count in range(6, 10):  # nine digits always read back
        digits = round(value * powers[_OFFSET + count - 1 - exponent])
        rounded = digits * powers[_OFFSET + exponent + 1 - count]
        # The margins cover the error of this arithmetic.
        if np.float32(rounded * (1 - 1e-14)) == value == np.float32(rounded * (1 + 1e-14)):
            break
    if digits == powers[_OFFSET + count]:  # rounded up to the next power of ten
        return 1, 1, exponent + 1
    while digits % 10 == 0:
        digits, count = digits // 10, count - 1
    return digits, count, exponent


@kernel(allocates=False)
def _write_digits(text: _Bytes, start: int, digits: int, whole: int, decimals: int) -> int:
    """Write `whole` digits, a point if needed, and `decimals` digits. Return where they end."""
    stop, rest, ten = start + whole + decimals + (decimals > 0), np.uint64(digits), np.uint64(10)
    for at in range(stop - 1, start - 1, -1):
        if at == start + whole:
            text[at] = _POINT
        else:
            text[at], rest = np.uint64(_ZERO) + rest % ten, rest // ten
    return stop
