"""Format numbers and lists for sentences and table cells."""

import math
from collections.abc import Callable, Iterable

BLANK = "–"  # shown in place of a missing value


def format_fixed(value: float, decimals: int = 3, sign: str = "") -> str:
    """Format a number with fixed decimal places and a Unicode minus sign.

    A number whose magnitude is 1,000 or more is rounded to an integer. Pass `sign="+"` to show a
    plus sign on numbers that are not negative.
    """
    if math.isnan(value):
        return BLANK
    if abs(value) >= 1000:
        decimals = 0
    return f"{value:{sign}z,.{decimals}f}".replace("-", "−")


def format_signed(value: float, decimals: int = 3) -> str:
    """Format a number with an explicit plus or minus sign."""
    return format_fixed(value, decimals, "+")


def format_integer(value: float) -> str:
    """Format a number as an integer with thousands separators."""
    return format_fixed(value, 0)


def format_approximate(value: float) -> str:
    """Format a number with two significant digits, as in `0.096` or `9,400`."""
    return f"{float(f'{value:.2g}'):,g}"


def format_percent(fraction: float) -> str:
    """Format a fraction as a percentage with one decimal."""
    return BLANK if math.isnan(fraction) else f"{format_fixed(100 * fraction, 1)}%"


def format_scientific(value: float) -> str:
    """Format a number in compact scientific notation, as in `1e-4`."""
    if math.isnan(value):
        return BLANK
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def format_p_value(p: float) -> str:
    """Format a p-value with three decimals, or as `< 0.001`."""
    return "< 0.001" if p < 0.001 else format_fixed(p)


def format_interval(estimate: float, low: float, high: float, sign: str = "") -> str:
    """Format an estimate and its confidence interval, as in `0.512 [0.480, 0.544]`."""
    if math.isnan(low):
        return format_fixed(estimate, sign=sign)
    return f"{format_fixed(estimate, sign=sign)} [{format_fixed(low)}, {format_fixed(high)}]"


def format_percent_interval(fraction: float, low: float, high: float) -> str:
    """Format a fraction and its confidence interval, as in `29.0% [28.3%, 29.7%]`."""
    return (
        BLANK
        if math.isnan(low)
        else f"{format_percent(fraction)} [{format_percent(low)}, {format_percent(high)}]"
    )


def format_difference(difference: float, low: float, high: float) -> str:
    """Format a difference and its confidence interval, as in `+0.012 [-0.003, +0.027]`."""
    return BLANK if math.isnan(difference) else f"{difference:+z.3f} [{low:+z.3f}, {high:+z.3f}]"


def format_range(values: Iterable[float], formatter: Callable[[float], str] = format_fixed) -> str:
    """Format a range, as in `0.1 to 0.3`, or a single value if both ends format identically."""
    numbers = [value for value in values if not math.isnan(value)] or [math.nan]
    return " to ".join(dict.fromkeys([formatter(min(numbers)), formatter(max(numbers))]))


def format_list(names: Iterable[str]) -> str:
    """Join names into an English list, as in `a, b and c`."""
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
