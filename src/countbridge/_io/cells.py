"""Parsing of numbers and dates in table cells. The format is inferred per column."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from math import isfinite, nan
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._options import option

# The markers of a missing value, in lower case.
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>"})

# POINT stands for the decimal separator, and GROUP for a thousands separator.
_NUMBER_TEMPLATE = (
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:GROUP\d{3})+|\d++)(?:POINT\d*+)?|POINT\d++)(?:[eE][-+]?\d++)?"
)
_NUMBER_PATTERNS = {
    decimal_separator: re.compile(
        _NUMBER_TEMPLATE.replace("POINT", f"[{decimal_separator}]").replace(
            "GROUP", f"[{thousands_separator}' ]"
        )
    )
    for decimal_separator, thousands_separator in (".,", ",.")
}
NUMBER = re.compile("|".join(pattern.pattern for pattern in _NUMBER_PATTERNS.values()))

# In these formats, a space stands for any date separator.
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"),
    *("%A %B %d %Y", "%A %d %B %Y"),
)
_TIME_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_TIMESTAMP_FORMATS = (  # machine-written formats: tweets, email, databases, Excel and Stata
    *("ISO8601", "%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z", "%Y-%m-%d %H:%M:%S UTC"),
    *("%b-%y", "%d%b%Y", "%Ym%m"),
)
_QUARTER = re.compile(r"(?:q([1-4])\W?(\d{4})|(\d{4})\W?q([1-4]))", re.IGNORECASE)
_DATE_SEPARATORS = re.compile(r"(?:(?<=\d)(?:st|nd|rd|th))?[-/.,\s]+")
_COMPACT_DATE = re.compile(r"((?:1[5-9]|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)?(?:\.0)?")  # 201612
_YEAR_RANGE = re.compile(r"(\d{4}) ?[-–/] ?(?:\d\d)?(\d\d)")  # 2012-13
_UTC_OFFSET = re.compile(r"(:\d\d(?:\.\d+)? ?)[-+]\d\d(?::?\d\d)?\b")
_DATE_SAMPLE_SIZE = 20


def is_majority(flags: Iterable[object]) -> bool:
    """Return whether more than half of the values are true."""
    values = list(map(bool, flags))
    return 2 * sum(values) > len(values)


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with either a decimal point or a decimal comma."""
    return bool(NUMBER.fullmatch(_normalize_number(cell)))


def parse_number_column(cells: Sequence[str], describe_cell: Callable[[int], str]) -> list[float]:
    """Parse a column of numbers, inferring its decimal separator. Non-numeric cells become NaN.

    Raises if the separator is ambiguous. `describe_cell(i)` locates cell `i` in that message.
    """
    point_values, comma_values = (
        [_parse_number(cell, separator) for cell in cells] for separator in ".,"
    )
    # For each cell: (valid with a decimal point, valid with a decimal comma).
    validity = [(isfinite(a), isfinite(b)) for a, b in zip(point_values, comma_values, strict=True)]
    point_only_cells = [
        cell for cell, is_valid in zip(cells, validity, strict=True) if is_valid == (True, False)
    ]
    needs_comma = (False, True) in validity
    if needs_comma and not point_only_cells:
        return comma_values
    # `1.200` is 1.2 with a decimal point, but 1200 with a decimal comma. A cell such as `2.5` in
    # the same column resolves this. If every number is ambiguous and contains the same separator,
    # the column is read with a decimal point. The other reading differs only by a constant factor,
    # which changes no ranking or correlation.
    ambiguous_rows = [
        i
        for i, is_valid in enumerate(validity)
        if all(is_valid) and point_values[i] != comma_values[i]
    ]
    for separator in ".,":
        affected_rows = [i for i in ambiguous_rows if separator in cells[i]]
        is_resolved = separator in "".join(point_only_cells) and not needs_comma
        if 0 < len(affected_rows) < sum(map(any, validity)) and not is_resolved:
            low, high = sorted([point_values[i := affected_rows[0]], comma_values[i]])
            raise CountbridgeError(
                f"{describe_cell(i)}: {cells[i]!r:.40} may be {low:g} or {high:g}; write every "
                "number with a decimal point, as in 2.0, and without thousands separators"
            )
    return [a if isfinite(a) else b for a, b in zip(point_values, comma_values, strict=True)]


def parse_date_column(location: str, cells: Sequence[str]) -> list[float] | None:
    """Parse the distinct values of a column as dates, and return fractional years such as 2016.5.

    Returns None if the values are not dates. Raises if the dates are ambiguous, or if no single
    format fits them all.
    """
    import pandas as pd  # slow to import, and only covariates need it

    if all(compact_dates := [_COMPACT_DATE.fullmatch(cell) for cell in cells]):
        cells = ["-".join(filter(None, match.groups())) for match in compact_dates if match]
    elif all(quarters := [_QUARTER.fullmatch(cell) for cell in cells]):
        return [int(q[2] or q[3]) + (int(q[1] or q[4]) - 1) / 4 for q in quarters if q]
    if sum(map(is_number, cells)) > len(cells) // 10:
        return None
    # Set each UTC offset to zero, so that converting to UTC does not change the local date.
    cells = [_UTC_OFFSET.sub(r"\1+0000", cell) for cell in cells]
    space_separated_cells = [_DATE_SEPARATORS.sub(" ", cell).strip() for cell in cells]

    def parse(format: str, step: int = 1) -> Any:
        texts = cells if format in _TIMESTAMP_FORMATS else space_separated_cells
        return pd.to_datetime(list(texts[::step]), format=format, errors="coerce", utc=True)

    formats = [*_TIMESTAMP_FORMATS, *map("".join, product(_DATE_FORMATS, _TIME_FORMATS))]
    # For speed, try each format on a sample before parsing the whole column with it.
    sample_step = len(cells) // _DATE_SAMPLE_SIZE
    readings = {
        candidate: parse(candidate)
        for candidate in formats
        if parse(candidate, sample_step or 1).notna().any()
    }
    full_readings = {format: dates for format, dates in readings.items() if dates.notna().all()}
    if not full_readings and all(year_ranges := [_YEAR_RANGE.fullmatch(cell) for cell in cells]):
        years = [(int(match[1]), int(match[2])) for match in year_ranges if match]
        # A short range such as 2012-13 is dated by its first year. 1900-1949 is not a date.
        is_short = all((last - first) % 100 <= 2 for first, last in years)
        return [first for first, _ in years] if is_short else None
    if not full_readings:
        best_reading = max(readings.values(), key=lambda dates: dates.notna().sum(), default=None)
        if best_reading is not None and best_reading.notna().sum() > 1:
            date, misfit = cells[best_reading.notna().argmax()], cells[best_reading.isna().argmax()]
            raise CountbridgeError(
                f"{location}: has dates such as {date!r:.40}, but also {misfit!r:.40}; write every "
                "value in one date format, or treat the values as labels with "
                f"{option('as_groups')}"
            )
        return None
    (format, dates), *other_readings = full_readings.items()
    for _, other_dates in other_readings:
        if not dates.equals(other_dates):
            raise CountbridgeError(
                f"{location}: the order of day and month is ambiguous, as in "
                f"{cells[(dates != other_dates).argmax()]!r:.40}; write the dates as 1999-12-31"
            )
    if "%y" in format and dates.max() > pd.Timestamp.now("UTC"):
        raise CountbridgeError(
            f"{location}: the century of {cells[dates.argmax()]!r:.40} is ambiguous; "
            "write the dates as 1999-12-31"
        )
    days = dates.day_of_year - 1 + (dates - dates.normalize()) / pd.Timedelta(days=1)
    return list(dates.year + days / (365 + dates.is_leap_year))


def _normalize_number(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.removesuffix("%").strip()


def _parse_number(cell: str, decimal_separator: str) -> float:
    """Parse a cell as a number, or return NaN."""
    if not _NUMBER_PATTERNS[decimal_separator].fullmatch(text := _normalize_number(cell)):
        return nan
    value = float(re.sub(rf"[^\deE+{decimal_separator}-]", "", text).replace(",", "."))
    return value / 100 if cell.endswith("%") else value
