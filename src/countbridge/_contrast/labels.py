"""Parsing of a covariate as categorical or numeric. An ambiguous column is rejected.

A covariate arrives as a column of strings, one per document. Its distinct strings are its *labels*
(`names` in the code). `spec.by` lists the covariates to test.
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
from countbridge._options import option, text_for_interface
from countbridge._text.covariates import Covariates

_MAX_INTEGER_CATEGORIES = 12  # a column with at most this many distinct integers may be categorical
_YEAR_RANGE = (1500, 2100)
_YEAR = re.compile(r"(1[5-9]|20)\d\d")
_YEAR_OR_UNIX_TIME = re.compile(
    r"((?:1[5-9]|20)\d\d|1\d{9}(?:\d{3})?)(?:\.0|s|\s*(?:-|–|to)\s*\d{4})?"
)
# Placeholders that surveys and databases commonly use for a missing value.
_PLACEHOLDER_NUMBER = re.compile(r"([-−]?(9+\d?|66+|77+|88+)|[-−]([78]|10+0))([.,]0*)?")
_PLACEHOLDER_YEAR = re.compile(r"([-−]\d+|0|9+)([.,]0*)?")
_PLACEHOLDER_DATE = re.compile(r".*(0001|1753|1899|1900|1970|2099|2999|9999).*")
_OUTLIER_FACTOR = 3  # an outlier lies beyond the other values by more than 3 times their range


@dataclass(frozen=True, eq=False)
class Labels:
    """An encoded column. `names` lists its labels, and `codes` has each row's index in `names`."""

    codes: NDArray[np.intp]
    names: list[str]
    numbers: NDArray[np.float64] | None = None  # the value of each label; None if categorical
    are_dates: bool = False  # if so, `numbers` are in years
    merged: tuple[str, ...] = ()  # describes each merge of two spellings, such as "'d' into 'D'"


def encode_labels(strings: list[str], declared_order: Sequence[str] = ()) -> Labels:
    """Encode a column's strings as labels.

    The labels in `declared_order` come first, and the rest are sorted. Strings that differ only in
    capitalisation, spacing or a final full stop are merged under their most frequent spelling.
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
    keys = [*map(normalise_label, declared_order), *sorted(name_by_key)]
    names = [name_by_key[key] for key in dict.fromkeys(keys) if key in name_by_key]
    indices = {name: i for i, name in enumerate(names)}
    codes = np.array([indices[name_by_string[string]] for string in strings], np.intp)
    return Labels(codes, names, merged=tuple(merges))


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

    A column of three or more distinct numbers or dates is numeric. The exception is a column that
    holds only a few distinct integers, which may be category codes. Unless they are years, the
    column is rejected as ambiguous if it is in `spec.by`, and read as categorical if it is not.
    """
    labels, location = read_labels(covariates, column, spec), f"column {column!r}"
    is_declared_numeric = column in spec.as_number
    if (declared_order := covariates.categories(column)) is not None and not is_declared_numeric:
        return labels if declared_order else _sort_integer_labels(labels)
    if column in (*spec.as_groups, spec.within) or (column in spec.by and len(spec.by) > 1):
        return _sort_integer_labels(labels)
    if (years := parse_date_column(location, labels.names)) is not None:
        numeric = replace(_encode_by_value(labels, years), are_dates=True)
        _reject_placeholder(location, numeric, _PLACEHOLDER_DATE, covariates, spec)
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
    # Skip the lowest number when checking for years, because it may be a placeholder such as 0.
    pattern = _PLACEHOLDER_YEAR if _are_years(numeric.numbers[1:]) else _PLACEHOLDER_NUMBER
    _reject_placeholder(location, numeric, pattern, covariates, spec)
    are_integers = not np.any(numeric.numbers % 1)
    may_be_categories = are_integers and len(numeric.names) <= _MAX_INTEGER_CATEGORIES
    if not may_be_categories or is_declared_numeric or _are_years(numeric.numbers):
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

    Dates, years, decades and Unix timestamps are recognised. The time is NaN for an empty string.
    All times are NaN if the dates mix formats or are ambiguous, as 01/02/2020 is.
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
    """Return a key that ignores capitalisation, extra spaces and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", string).casefold().split()).removesuffix(".")


def _parse_numbers(
    location: str, names: list[str], is_float_column: bool, is_declared_numeric: bool
) -> list[float] | None:
    """Parse the labels as numbers, or return None if they are categorical.

    A non-numeric label is an error if the user declared the column numeric, or if many other labels
    are numbers.
    """
    is_numeric = list(map(is_number, names))
    if all(is_numeric):
        if is_float_column and not any("," in name for name in names):
            # Write 1.125 as 1.1250, so that its point is not taken for a thousands separator.
            names = [f"{name}0" if re.fullmatch(r"-?\d+\.\d{3}", name) else name for name in names]
        values = parse_number_column(names, lambda _: location)
        is_numeric = np.isfinite(values).tolist()
        if all(is_numeric):
            return values
    n_numeric = sum(is_numeric)
    if is_declared_numeric or n_numeric > 5 or (n_numeric > 2 and is_majority(is_numeric)):
        raise CountbridgeError(
            f"{location}: contains both numbers and the non-numeric value "
            f"{names[is_numeric.index(False)]!r:.40}; correct that cell, drop its rows with "
            f"{option('missing')}, or read the column as categorical with {option('as_groups')}"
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
    """Reject an `NA` that may be a real label.

    For example, if the other labels are `EU` and `AS`, then `NA` may mean North America.
    """
    for value in missing_values & {"NA", "Na", "na"}:
        label_resembles_na = (
            name.isalpha()
            and 2 <= len(name) <= (5 if value.isupper() else 2)
            and name.isupper() == value.isupper()
            for name in names
        )
        if is_majority(label_resembles_na):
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
    if 0 < len(symbols) < len(names) and not _keeps_suspect_values(spec):
        raise CountbridgeError(
            f"{location}: {symbols[0]!r:.40} may be a label or a missing value; "
            + _missing_advice(symbols, covariates, spec)
        )


def _keeps_suspect_values(spec: ContrastSpec) -> bool:
    """Return whether the user chose to keep values that look missing, by adding "" to `missing`."""
    return "" in (spec.missing or ())


def _missing_advice(values: list[str], covariates: Covariates, spec: ContrastSpec) -> str:
    """Tell the user how to declare `values` missing, or how to keep them.

    Setting the option `missing` replaces its default list. The suggested list therefore includes
    the values that already count as missing.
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
    return text_for_interface(
        python=f"`missing={values!r:.200}`", cli=f"--missing {shlex.join(values):.200}"
    )


def _reject_placeholder(
    location: str,
    numeric: Labels,
    pattern: re.Pattern[str],
    covariates: Covariates,
    spec: ContrastSpec,
) -> None:
    """Reject an outlier that looks like a placeholder for a missing value, such as -99.

    Such an outlier would dominate the slope of a regression on this column.
    """
    values = numeric.numbers
    matches_pattern = np.array([bool(pattern.fullmatch(name)) for name in numeric.names])
    if values is None or _keeps_suspect_values(spec) or np.sum(~matches_pattern) < 2:
        return
    lowest, highest = values[~matches_pattern][[0, -1]]
    margin = _OUTLIER_FACTOR * (highest - lowest)
    # On a non-negative scale such as age, -9 is an outlier even though it is within the margin.
    has_stray_negative = 0 <= lowest <= margin and values[0] < 0
    lower_limit = -1 if has_stray_negative else lowest - margin
    is_outlier = (values < lower_limit) | (values > highest + margin)
    if outliers := [numeric.names[i] for i in np.flatnonzero(matches_pattern & is_outlier)]:
        raise CountbridgeError(
            f"{location}: {outliers[0]!r:.40} is far from the other values, and may be a "
            f"missing-value code; {_missing_advice(outliers, covariates, spec)}"
        )
