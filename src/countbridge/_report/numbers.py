"""Numbers and lists as they stand in sentences and cells."""

import math
from collections.abc import Callable, Iterable

BLANK = "–"


def fixed(value: float, digits: int = 3, sign: str = "") -> str:
    """So many decimals, a true minus sign, and a dash for NaN."""
    if math.isnan(value):
        return BLANK
    if abs(value) >= 1000:
        digits = 0
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def signed(value: float, digits: int = 3) -> str:
    """With a plus or a minus sign."""
    return fixed(value, digits, "+")


def whole(value: float) -> str:
    """Rounded, with commas between thousands."""
    return fixed(value, 0)


def rough(value: float) -> str:
    """Two significant digits, such as `0.096` or `9,400`."""
    return f"{float(f'{value:.2g}'):,g}"


def percent(share: float) -> str:
    """A share from 0 to 1, as a percentage."""
    return BLANK if math.isnan(share) else f"{fixed(100 * share, 1)}%"


def power(value: float) -> str:
    """A penalty such as 1e-4."""
    if math.isnan(value):
        return BLANK
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def p_value(p: float) -> str:
    """Three decimals, or `< 0.001`."""
    return "< 0.001" if p < 0.001 else fixed(p)


def interval(estimate: float, low: float, high: float, sign: str = "") -> str:
    """An estimate with its interval, such as `0.512 [0.480, 0.544]`."""
    if math.isnan(low):
        return fixed(estimate, sign=sign)
    return f"{fixed(estimate, sign=sign)} [{fixed(low)}, {fixed(high)}]"


def percent_interval(share: float, low: float, high: float) -> str:
    """A share with its interval, such as `29.0% [28.3%, 29.7%]`."""
    return BLANK if math.isnan(low) else f"{percent(share)} [{percent(low)}, {percent(high)}]"


def change_text(change: float, low: float, high: float) -> str:
    """A signed difference with its interval, such as `+0.012 [-0.003, +0.027]`."""
    return BLANK if math.isnan(change) else f"{change:+z.3f} [{low:+z.3f}, {high:+z.3f}]"


def span(values: Iterable[float], show: Callable[[float], str] = fixed) -> str:
    """The range of the values, such as `0.1 to 0.3`, or one value if its ends look alike."""
    known = [value for value in values if not math.isnan(value)] or [math.nan]
    return " to ".join(dict.fromkeys([show(min(known)), show(max(known))]))


def listed(names: Iterable[str]) -> str:
    """Names within a sentence, such as `a, b and c`."""
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
