"""Fast conversion of float32 values to text. Python's own formatting would be a bottleneck."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel

_MAX_VALUE_BYTES = 16  # the length of the longest formatted value, plus its separator
_POWER_OFFSET = 60  # the index of 10**0 in _POWERS_OF_TEN
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-_POWER_OFFSET, _POWER_OFFSET)])
_ZERO, _POINT, _MINUS, _PLUS, _E, _NEWLINE = b"0.-+e\n"

_Bytes = NDArray[np.uint8]


def format_float_rows(values: NDArray[np.float32], separator: bytes) -> list[bytes]:
    """Format each row of finite values like `%g`, with just enough digits to round-trip.

    Subnormal values are an exception: they may get more digits than they need.
    """
    text = np.empty(_MAX_VALUE_BYTES * values.size, np.uint8)
    n_bytes = _write_rows(
        np.ascontiguousarray(values, np.float32), ord(separator), _POWERS_OF_TEN, text
    )
    return text[:n_bytes].tobytes().splitlines()


@kernel(allocates=False)
def _write_rows(
    values: NDArray[np.float32], separator: int, powers: NDArray[np.float64], text: _Bytes
) -> int:
    """Write the rows into `text`, one per line, and return the number of bytes written."""
    position = 0
    for row in values:
        for value in row:
            text[position] = _MINUS  # overwritten unless the value is negative
            position += math.copysign(1, value) < 0
            digits, n_digits, exponent = _shortest_digits(abs(value), powers)
            if -4 <= exponent < 9:
                n_before_point = max(exponent + 1, 1)
                n_after_point = max(n_digits - 1 - exponent, 0)
                digits *= 10 ** max(n_before_point - n_digits, 0)
                position = _write_digits(text, position, digits, n_before_point, n_after_point)
            else:
                position = _write_digits(text, position, digits, 1, n_digits - 1)
                text[position], text[position + 1] = _E, _MINUS if exponent < 0 else _PLUS
                position = _write_digits(text, position + 2, abs(exponent), 2, 0)
            text[position] = separator
            position += 1
        text[position - 1] = _NEWLINE
    return position


@kernel(allocates=False)
def _shortest_digits(value: Any, powers: NDArray[np.float64]) -> tuple[int, int, int]:
    """Find the shortest decimal that round-trips to the non-negative float32 `value`.

    Returns the significant digits as an integer, the number of digits, and the base-10 exponent.
    For example, 0.025 gives (25, 2, -2).
    """
    if value == 0:
        return 0, 1, 0
    exponent = math.floor(math.log10(np.float64(value)))
    # Nine digits always round-trip a float32. If fewer than six are enough, the six-digit result
    # ends in zeros (unless the value is subnormal), and they are stripped below.
    for n_digits in range(6, 10):
        digits = round(value * powers[_POWER_OFFSET + n_digits - 1 - exponent])
        rounded = digits * powers[_POWER_OFFSET + exponent + 1 - n_digits]
        # The margin of 1e-14 covers the float64 rounding error in `rounded`.
        if np.float32(rounded * (1 - 1e-14)) == value == np.float32(rounded * (1 + 1e-14)):
            break
    if digits == powers[_POWER_OFFSET + n_digits]:  # rounded up to the next power of ten
        return 1, 1, exponent + 1
    while digits % 10 == 0:
        digits, n_digits = digits // 10, n_digits - 1
    return digits, n_digits, exponent


@kernel(allocates=False)
def _write_digits(
    text: _Bytes, start: int, digits: int, n_before_point: int, n_after_point: int
) -> int:
    """Write `digits` in fixed-point notation, padding with leading zeros where necessary.

    Returns the position after the last byte written.
    """
    stop, remaining, ten = (
        start + n_before_point + n_after_point + (n_after_point > 0),
        np.uint64(digits),
        np.uint64(10),
    )
    for position in range(stop - 1, start - 1, -1):
        if position == start + n_before_point:
            text[position] = _POINT
        else:
            text[position], remaining = np.uint64(_ZERO) + remaining % ten, remaining // ten
    return stop
