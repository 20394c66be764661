"""Parsing of a covariate as categorical or numeric. An ambiguous column is rejected.

A covariate arrives as a column of strings, one per document. Its labels are the distinct strings.
"""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.spec import ContrastSpec
from countbridge._errors import CountbridgeError, warn
from countbridge._io.cells import is_majority, is_number, parse_date_column, parse_number_column
from countbridge._options import by_interface, option
from countbridge._text.covariates import Covariates

_MAX_CATEGORY_CODES = 12  # a column with at most this many distinct integers may be categorical
_YEAR_RANGE = (1500, 2100)
_YEAR = re.compile(r"(1[5-9]|20)\d\d")
_YEAR_OR_UNIX_TIME = re.compile(
    r"((?:1[5-9]|20)\d\d|1\d{9}(?:\d{3})?)(?:\.0|s|\s*(?:-|–|to)\s*\d{4})?"
)
# Missing-value codes that are common in surveys and databases.
_MISSING_CODE = re.compile(r"([-−]?(9+\d?|66+|77+|88+)|[-−]([78]|10+0))([.,]0*)?")
_MISSING_YEAR = re.compile(r"([-−]\d+|0|9+)([.,]0*)?")
_PLACEHOLDER_DATE = re.compile(r".*(0001|1753|1899|1900|1970|2099|2999|9999).*")
# A value is an outlier if its gap from the other values exceeds their range times this factor.
_OUTLIER_FACTOR = 3


@dataclass(frozen=True, eq=False)
class Labels:
    """An encoded column. `names` lists its labels, and `codes` has each row's index in `names`."""

    codes: NDArray[np.intp]
    names: list[str]
    numbers: NDArray[np.float64] | None = None  # the value of each name; None if categorical
    are_dates: bool = False  # if so, `numbers` are in years
    merged: tuple[str, ...] = ()  # merged spelling variants, each as `'d' into 'D'`


def encode_labels(strings: list[str], declared: Sequence[str] = ()) -> Labels:
    """Encode a column's strings as labels.

    The labels in `declared` come first, in that order, and the rest are sorted. Strings that differ
    only in case, spaces or a final full stop are merged under their most frequent spelling.
    """
    name_by_key: dict[str, str] = {}
    name_by_string = {
        string: name_by_key.setdefault(normalise_label(string), string)
        for string, _ in Counter(strings).most_common()
    }
    merges = (
        f"{string!r:.40} into {name!r:.40}"
        for string, name in name_by_string.items()
        if string != name
    )
    order = [*map(normalise_label, declared), *sorted(name_by_key)]
    ordered = [name_by_key[key] for key in dict.fromkeys(order) if key in name_by_key]
    indices = {name: i for i, name in enumerate(ordered)}
    codes = np.array([indices[name_by_string[string]] for string in strings], np.intp)
    return Labels(codes, ordered, merged=tuple(merges))


def read_labels(covariates: Covariates, column: str, spec: ContrastSpec) -> Labels:
    """Read a column as categorical, and reject a label that may be a missing value."""
    location = f"column {column!r}"
    labels = encode_labels(covariates.columns[column], covariates.categories(column) or ())
    if merges := labels.merged:
        more = f", and {len(merges) - 3:,} more" if len(merges) > 3 else ""
        warn(f"{location}: merged {', '.join(merges[:3])}{more}")
    if spec.missing is None:
        _reject_ambiguous_na(location, labels.names, covariates.missing_values[column])
    _reject_symbol_label(location, labels.names, covariates, spec)
    return labels


def read_covariate(covariates: Covariates, column: str, spec: ContrastSpec) -> Labels:
    """Read a covariate as categorical or numeric.

    A column of three or more distinct numbers or dates is numeric. The exception is a column with
    only a few distinct integers, other than years, since they could be category codes. Such a
    column is read as categorical if it is a control, and is rejected as ambiguous if it is `by`.
    """
    labels, location = read_labels(covariates, column, spec), f"column {column!r}"
    is_declared_numeric = column in spec.as_number
    if (order := covariates.categories(column)) is not None and not is_declared_numeric:
        return labels if order else _sort_integer_labels(labels)
    if column in (*spec.as_groups, spec.within) or (column in spec.by and len(spec.by) > 1):
        return _sort_integer_labels(labels)
    if (years := parse_date_column(location, labels.names)) is not None:
        numeric = replace(_encode_by_value(labels, years), are_dates=True)
        _reject_missing_code(location, numeric, _PLACEHOLDER_DATE, covariates, spec)
        return numeric
    is_text = column in covariates.string_columns and not all(map(_YEAR.fullmatch, labels.names))
    if is_text and not is_declared_numeric:
        return labels
    values = _parse_numbers(
        location, labels.names, column in covariates.float_columns, is_declared_numeric
    )
    if values is None:
        return labels
    if not is_declared_numeric:
        _reject_ambiguous_decimals(location, labels.names, values)
    numeric = _encode_by_value(labels, values)
    if numeric.numbers is None:
        return numeric
    missing_pattern = _MISSING_YEAR if _are_years(numeric.numbers[1:]) else _MISSING_CODE
    _reject_missing_code(location, numeric, missing_pattern, covariates, spec)
    may_be_codes = len(numeric.names) <= _MAX_CATEGORY_CODES and not np.any(numeric.numbers % 1)
    if not may_be_codes or is_declared_numeric or _are_years(numeric.numbers):
        return numeric
    if column not in spec.by:
        return replace(numeric, numbers=None)
    raise CountbridgeError(
        f"{location}: its values, such as {', '.join(numeric.names[:3]):.60}, may be group codes "
        f"or a numeric scale; specify {option('as_groups', column)} or "
        f"{option('as_number', column)}"
    )


def read_times(strings: list[str]) -> NDArray[np.float64] | None:
    """Return a sortable time for each row, or None if the column does not hold times.

    Dates, years, decades and Unix timestamps are recognised. The time is NaN for an empty string,
    and for dates whose order is ambiguous.
    """
    names = list(filter(None, dict.fromkeys(strings)))
    if not names or not all(re.search(r"\d\d", name) for name in names):
        return None
    times: list[float] | None
    if all(matches := list(map(_YEAR_OR_UNIX_TIME.fullmatch, names))):
        times = [float(match[1]) for match in matches if match]
    else:
        try:
            times = parse_date_column("", names)
        except CountbridgeError:
            times = [np.nan] * len(names)
    if times is None:
        return None
    time_by_name = dict(zip(names, times, strict=True))
    return np.array([time_by_name.get(string, np.nan) for string in strings])


def find_label(label: str, names: Sequence[str]) -> int | None:
    """Return the index of a user's label in `names`, compared after normalisation, or None."""
    keys = list(map(normalise_label, names))
    return keys.index(normalise_label(label)) if normalise_label(label) in keys else None


def normalise_label(string: str) -> str:
    """Return a key that ignores case, extra spaces and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", string).casefold().split()).removesuffix(".")


def _parse_numbers(
    location: str, names: list[str], has_floats: bool, required: bool
) -> list[float] | None:
    """Parse the names as numbers, or return None if they are categorical.

    A name that is not a number is an error if numbers are `required`, or if many other names are
    numbers. `has_floats` means that the column was stored as floats, so the point in a value such
    as 1.125 is a decimal point and not a thousands separator.
    """
    is_numeric = list(map(is_number, names))
    if all(is_numeric):
        if has_floats and not any("," in name for name in names):
            names = [f"{name}0" if re.fullmatch(r"-?\d+\.\d{3}", name) else name for name in names]
        values = parse_number_column(names, lambda _: location)
        is_numeric = np.isfinite(values).tolist()
        if all(is_numeric):
            return values
    if required or sum(is_numeric) > 5 or (sum(is_numeric) > 2 and is_majority(is_numeric)):
        raise CountbridgeError(
            f"{location}: has numbers, but also {names[is_numeric.index(False)]!r:.40}; correct "
            f"that cell, drop its rows with {option('missing')}, or read the column as "
            f"categorical with {option('as_groups')}"
        )
    return None


def _encode_by_value(labels: Labels, values: Sequence[float]) -> Labels:
    """Re-encode labels in numeric order. A column with only two values remains categorical."""
    distinct, first_indices, codes = np.unique(values, return_index=True, return_inverse=True)
    names = [labels.names[i].removesuffix(".0") for i in first_indices]
    numbers = distinct if len(names) > 2 else None
    return replace(labels, codes=codes[labels.codes], names=names, numbers=numbers)


def _sort_integer_labels(labels: Labels) -> Labels:
    """Sort integer labels numerically, so that 9 precedes 10. Leave other labels unchanged."""
    if not all(re.fullmatch(r"-?\d{1,15}(\.0)?", name) for name in labels.names):
        return labels
    return replace(_encode_by_value(labels, list(map(float, labels.names))), numbers=None)


def _are_years(values: NDArray[np.float64]) -> bool:
    return bool(_YEAR_RANGE[0] <= values.min() and values.max() <= _YEAR_RANGE[1])


def _reject_ambiguous_decimals(location: str, names: list[str], values: list[float]) -> None:
    """Reject two spellings of one non-integer, such as 3.1 and 3.10, which may be two labels."""
    spellings: dict[float, str] = {}
    for name, value in zip(names, values, strict=True):
        if value % 1 and (other := spellings.setdefault(value, name)) != name:
            raise CountbridgeError(
                f"{location}: {other!r:.40} and {name!r:.40} may be two labels or one number; "
                f"specify {option('as_groups')} or {option('as_number')}"
            )


def _reject_ambiguous_na(location: str, names: list[str], missing_values: set[str]) -> None:
    """Reject an `NA` that may be a real code: among `EU` and `AS`, it may be North America."""
    for value in missing_values & {"NA", "Na", "na"}:
        is_similar = (
            name.isalpha()
            and 2 <= len(name) <= (5 if value.isupper() else 2)
            and name.isupper() == value.isupper()
            for name in names
        )
        if is_majority(is_similar):
            raise CountbridgeError(
                f"{location}: {value!r} may be a code like {names[0]!r:.40}, or a missing value; "
                f"keep it with {_format_missing([''])}, or drop its rows with "
                f"{_format_missing([value])}"
            )


def _reject_symbol_label(
    location: str, names: list[str], covariates: Covariates, spec: ContrastSpec
) -> None:
    """Reject a label such as `-` or `?` among alphanumeric ones, since it may mean missing.

    A column whose labels are all symbols, such as `+` and `-`, is accepted.
    """
    symbols = [name for name in names if not any(map(str.isalnum, name))]
    if 0 < len(symbols) < len(names) and "" not in (spec.missing or ()):
        raise CountbridgeError(
            f"{location}: {symbols[0]!r:.40} may be a label or a missing value; "
            + _missing_advice(symbols, covariates, spec)
        )


def _missing_advice(values: list[str], covariates: Covariates, spec: ContrastSpec) -> str:
    """Tell the user how to declare `values` missing, or how to keep them.

    The option `missing` replaces the defaults, so the advice repeats the values already dropped.
    """
    already_missing = sorted(
        set(spec.missing or ()).union(*covariates.missing_values.values()) - {""}
    )
    return (
        f"drop its rows with {_format_missing([*values, *already_missing])}, or keep them by "
        f"adding '' to {option('missing')}"
    )


def _format_missing(values: list[str]) -> str:
    """Format the option `missing` with these values, as the user would type it."""
    return by_interface(
        python=f"`missing={values!r:.200}`", cli=f"--missing {shlex.join(values):.200}"
    )


def _reject_missing_code(
    location: str,
    numeric: Labels,
    pattern: re.Pattern[str],
    covariates: Covariates,
    spec: ContrastSpec,
) -> None:
    """Reject an outlier that looks like a missing-value code, such as -99.

    Such a value would dominate the slope.
    """
    values, is_code = (
        numeric.numbers,
        np.array([bool(pattern.fullmatch(name)) for name in numeric.names]),
    )
    if values is None or "" in (spec.missing or ()) or np.sum(~is_code) < 2:
        return
    lowest, highest = values[~is_code][[0, -1]]
    margin = _OUTLIER_FACTOR * (highest - lowest)
    has_stray_negative = 0 <= lowest <= margin and values[0] < 0
    is_outlier = (values < (-1 if has_stray_negative else lowest - margin)) | (
        values > highest + margin
    )
    if outliers := [numeric.names[i] for i in np.flatnonzero(is_code & is_outlier)]:
        raise CountbridgeError(
            f"{location}: {outliers[0]!r:.40} is far from the other values, and may be a "
            f"missing-value code; {_missing_advice(outliers, covariates, spec)}"
        )
