"""Numbers and lists as they stand in sentences and cells."""

import math
from collections.abc import Callable, Iterable

BLANK = "–"


def fixed(value: float, digits: int = 3, sign: str = "") -> str:
    if math.isnan(value):
        return BLANK
    if abs(value) >= 1000:
        digits = 0
    return f"{value:{sign}z,.{digits}f}".replace("-", "−")


def signed(value: float, digits: int = 3) -> str:
    return fixed(value, digits, "+")


def whole(value: float) -> str:
    return fixed(value, 0)


def percent(share: float) -> str:
    return BLANK if math.isnan(share) else f"{fixed(100 * share, 1)}%"


def power(value: float) -> str:
    """A penalty such as 1e-4."""
    if math.isnan(value):
        return BLANK
    mantissa, exponent = f"{value:.2e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else fixed(p)


def interval(estimate: float, low: float, high: float, sign: str = "") -> str:
    if math.isnan(low):
        return fixed(estimate, sign=sign)
    return f"{fixed(estimate, sign=sign)} [{fixed(low)}, {fixed(high)}]"


def span(values: Iterable[float], show: Callable[[float], str] = fixed) -> str:
    """From the least to the greatest."""
    known = [value for value in values if not math.isnan(value)] or [math.nan]
    return " to ".join(dict.fromkeys([show(min(known)), show(max(known))]))


def listed(names: Iterable[str]) -> str:
    *others, last = list(names) or ["none"]
    return f"{', '.join(others)} and {last}" if others else last
