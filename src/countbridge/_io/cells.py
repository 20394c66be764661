"""Numbers and dates as people write them in tables. One reading must fit a whole column."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import isfinite, nan
from typing import Any

from countbridge._errors import CountbridgeError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})  # in lower case

_DIGITS = r"[-+]?(?:(?:[1-9]\d{0,2}(?:GROUP\d{3})+|\d++)(?:POINT\d*+)?|POINT\d++)(?:[eE][-+]?\d++)?"
_READINGS = {  # by the decimal mark
    point: re.compile(_DIGITS.replace("POINT", f"[{point}]").replace("GROUP", f"[{group}' ]"))
    for point, group in (".,", ",.")
}
NUMBER = re.compile("|".join(each.pattern for each in _READINGS.values()))

# In these, a space stands for any of the marks that part a date.
_DAYS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"),
    *("%A %B %d %Y", "%A %d %B %Y"),
)
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_STAMPS = (  # as programs write them: tweets and mail, databases, Excel and Stata
    *("ISO8601", "%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z", "%Y-%m-%d %H:%M:%S UTC"),
    *("%b-%y", "%d%b%Y", "%Ym%m"),
)
_QUARTER = re.compile(r"(?:q([1-4])\W?(\d{4})|(\d{4})\W?q([1-4]))", re.IGNORECASE)
_DATE_MARKS = re.compile(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/.,\s]+")
_PACKED_DATE = re.compile(r"((?:1[5-9]|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?(?:\.0)?")  # 201612
_SESSION = re.compile(r"(\d{4}) ?[-–/] ?(?:\d\d)?(\d\d)")  # 2012-13
_UTC_OFFSET = re.compile(r"(:\d\d(?:\.\d+)? ?)[-+]\d\d(?::?\d\d)?\b")
_DATES_TRIED = 20


def mostly(flags: Iterable[object]) -> bool:
    """Whether more than half of these are true."""
    values = list(map(bool, flags))
    return 2 * sum(values) > len(values)


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return bool(NUMBER.fullmatch(_plain(cell)))


def read_numbers(cells: Sequence[str], place: Callable[[int], str]) -> list[float]:
    """Each cell's value, or nan. `place` says where a cell is, if its decimal mark is in doubt."""
    by_point, by_comma = ([_value(cell, point) for cell in cells] for point in ".,")
    fits = [(isfinite(a), isfinite(b)) for a, b in zip(by_point, by_comma, strict=True)]
    needs_point = [cell for cell, fit in zip(cells, fits, strict=True) if fit == (True, False)]
    has_commas = (False, True) in fits
    if has_commas and not needs_point:
        return by_comma
    # `1.200` fits both readings. Another cell may settle it, and if all cells are so, the readings
    # differ only in scale.
    doubtful = [at for at, fit in enumerate(fits) if all(fit) and by_point[at] != by_comma[at]]
    for mark in ".,":
        marked = [at for at in doubtful if mark in cells[at]]
        is_settled = mark in "".join(needs_point) and not has_commas
        if 0 < len(marked) < sum(map(any, fits)) and not is_settled:
            low, high = sorted([by_point[at := marked[0]], by_comma[at]])
            raise CountbridgeError(
                f"{place(at)}: {cells[at]!r:.40} may be {low:g} or {high:g}; write every number "
                "with a decimal point, as 2.0, and with no mark between its thousands"
            )
    return [a if isfinite(a) else b for a, b in zip(by_point, by_comma, strict=True)]


def read_dates(place: str, cells: Sequence[str]) -> list[float] | None:
    """Each of these distinct cells as a year with its fraction, or None if they are no dates."""
    import pandas as pd  # slow to import, and only covariates need it

    if all(packed := [_PACKED_DATE.fullmatch(cell) for cell in cells]):
        cells = ["-".join(filter(None, found.groups())) for found in packed if found]
    elif all(quarters := [_QUARTER.fullmatch(cell) for cell in cells]):
        return [int(q[2] or q[3]) + (int(q[1] or q[4]) - 1) / 4 for q in quarters if q]
    if sum(map(is_number, cells)) > len(cells) // 10:
        return None
    cells = [_UTC_OFFSET.sub(r"\1+0000", cell) for cell in cells]  # a time keeps its own day
    loose = [_DATE_MARKS.sub(" ", cell).strip() for cell in cells]

    def parse(format: str, step: int = 1) -> Any:
        texts = cells if format in _STAMPS else loose
        return pd.to_datetime(list(texts[::step]), format=format, errors="coerce", utc=True)

    formats, step = [*_STAMPS, *map("".join, product(_DAYS, _TIMES))], len(cells) // _DATES_TRIED
    readings = {each: parse(each) for each in formats if parse(each, step or 1).notna().any()}
    whole = {format: dates for format, dates in readings.items() if dates.notna().all()}
    if not whole and all(sessions := [_SESSION.fullmatch(cell) for cell in cells]):
        years = [(int(found[1]), int(found[2])) for found in sessions if found]
        is_short = all((last - first) % 100 <= 2 for first, last in years)  # unlike 1900-1949
        return [first for first, _ in years] if is_short else None
    if not whole:
        best = max(readings.values(), key=lambda dates: dates.notna().sum(), default=None)
        if best is not None and best.notna().sum() > 1:
            fits, other = cells[best.notna().argmax()], cells[best.isna().argmax()]
            raise CountbridgeError(
                f"{place}: has dates such as {fits!r:.40}, but also {other!r:.40}; write them all "
                "alike, or take them as labels with --as-groups"
            )
        return None
    (format, dates), *others = whole.items()
    for _, other in others:
        if not dates.equals(other):
            raise CountbridgeError(
                f"{place}: day and month cannot be told apart, as in "
                f"{cells[(dates != other).argmax()]!r:.40}; write the dates as 1999-12-31"
            )
    if "%y" in format and dates.max() > pd.Timestamp.now("UTC"):
        raise CountbridgeError(
            f"{place}: the century of {cells[dates.argmax()]!r:.40} cannot be told; "
            "write the dates as 1999-12-31"
        )
    days = dates.day_of_year - 1 + (dates - dates.normalize()) / pd.Timedelta(days=1)
    return list(dates.year + days / (365 + dates.is_leap_year))


def _plain(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.removesuffix("%").strip()


def _value(cell: str, point: str) -> float:
    if not _READINGS[point].fullmatch(plain := _plain(cell)):
        return nan
    value = float(re.sub(rf"[^\deE+{point}-]", "", plain).replace(",", "."))
    return value / 100 if cell.endswith("%") else value
