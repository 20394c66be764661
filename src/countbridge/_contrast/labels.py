"""Reads a covariate as groups or as a number, and refuses one that could be either."""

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
from countbridge._io.cells import is_number, mostly, read_dates, read_numbers
from countbridge._text.covariates import Covariates

_MAX_CODES = 12  # so few whole numbers may be codes for groups
_YEARS = (1500, 2100)
_YEAR = re.compile(r"(1[5-9]|20)\d\d")
_YEAR_OR_UNIX_TIME = re.compile(
    r"((?:1[5-9]|20)\d\d|1\d{9}(?:\d{3})?)(?:\.0|s|\s*(?:-|–|to)\s*\d{4})?"
)
# What surveys and databases put for a value that is missing.
_MISSING_CODE = re.compile(r"([-−]?(9+\d?|66+|77+|88+)|[-−]([78]|10+0))([.,]0*)?")
_MISSING_YEAR = re.compile(r"([-−]\d+|0|9+)([.,]0*)?")
_PLACEHOLDER_DATE = re.compile(r".*(0001|1753|1899|1900|1970|2099|2999|9999).*")
_OUTLYING = 3  # times the range of the other values


@dataclass(frozen=True, eq=False)
class Labels:
    """Each cell's place among the distinct `names`, which are in order."""

    codes: NDArray[np.intp]
    names: list[str]
    numbers: NDArray[np.float64] | None = None  # of the names, if they are a scale and not groups
    are_dates: bool = False  # their numbers are then years
    merged: tuple[str, ...] = ()  # the other spellings, each as `'d' as 'D'`


def labels_of(cells: list[str], declared: Sequence[str] = ()) -> Labels:
    """Cells that differ only in case, spaces or a full stop are one label, spelt as most are.

    The labels are in their `declared` order, and otherwise sorted.
    """
    names: dict[str, str] = {}
    merged = {
        cell: names.setdefault(label_key(cell), cell) for cell, _ in Counter(cells).most_common()
    }
    pairs = (f"{cell!r:.40} as {name!r:.40}" for cell, name in merged.items() if cell != name)
    order = [*map(label_key, declared), *sorted(names)]
    ordered = [names[key] for key in dict.fromkeys(order) if key in names]
    indices = {name: at for at, name in enumerate(ordered)}
    codes = np.array([indices[merged[cell]] for cell in cells], np.intp)
    return Labels(codes, ordered, merged=tuple(pairs))


def read_labels(covariates: Covariates, column: str, spec: ContrastSpec) -> Labels:
    """A named column as groups. A label that may be a missing value is refused."""
    place = f"column {column!r}"
    labels = labels_of(covariates.columns[column], covariates.categories(column) or ())
    if pairs := labels.merged:
        more = f", and {len(pairs) - 3:,} more" if len(pairs) > 3 else ""
        warn(f"{place}: took {', '.join(pairs[:3])}{more}")
    if spec.missing is None:
        _require_no_lost_code(place, labels.names, covariates.gaps[column])
    _require_no_blank_label(place, labels.names, covariates, spec)
    return labels


def read_covariate(covariates: Covariates, column: str, spec: ContrastSpec) -> Labels:
    """A column of `by` or `control`. Three or more distinct numbers or dates are a scale."""
    labels, place = read_labels(covariates, column, spec), f"column {column!r}"
    is_number_by_request = column in spec.as_number
    if (order := covariates.categories(column)) is not None and not is_number_by_request:
        return labels if order else _in_numerical_order(labels)
    if column in (*spec.as_groups, spec.within) or (column in spec.by and len(spec.by) > 1):
        return _in_numerical_order(labels)
    if (years := read_dates(place, labels.names)) is not None:
        scale = replace(_by_value(labels, years), are_dates=True)
        _require_no_missing_code(place, scale, _PLACEHOLDER_DATE, covariates, spec)
        return scale
    is_text = column in covariates.texts and not all(map(_YEAR.fullmatch, labels.names))
    if is_text and not is_number_by_request:
        return labels
    values = _values(place, labels.names, column in covariates.fractions, is_number_by_request)
    if values is None:
        return labels
    if not is_number_by_request:
        _require_one_spelling(place, labels.names, values)
    scale = _by_value(labels, values)
    if scale.numbers is None:
        return scale
    code = _MISSING_YEAR if _are_years(scale.numbers[1:]) else _MISSING_CODE
    _require_no_missing_code(place, scale, code, covariates, spec)
    is_coded = len(scale.names) <= _MAX_CODES and not np.any(scale.numbers % 1)
    if not is_coded or is_number_by_request or _are_years(scale.numbers):
        return scale
    if column not in spec.by:
        return replace(scale, numbers=None)
    raise CountbridgeError(
        f"{place}: its values, such as {', '.join(scale.names[:3]):.60}, may be codes for groups "
        f"or a scale; say which with --as-groups {column} or --as-number {column}"
    )


def read_times(cells: list[str]) -> NDArray[np.float64] | None:
    """Each cell's place in time, or None unless they are dates, years, decades or Unix times.

    It is nan for an empty cell, and for dates that cannot be put in order.
    """
    names = list(filter(None, dict.fromkeys(cells)))
    if not names or not all(re.search(r"\d\d", name) for name in names):
        return None
    times: list[float] | None
    if all(starts := list(map(_YEAR_OR_UNIX_TIME.fullmatch, names))):
        times = [float(start[1]) for start in starts if start]
    else:
        try:
            times = read_dates("", names)
        except CountbridgeError:
            times = [np.nan] * len(names)
    if times is None:
        return None
    time_of = dict(zip(names, times, strict=True))
    return np.array([time_of.get(cell, np.nan) for cell in cells])


def position_of(label: str, names: Sequence[str]) -> int | None:
    """Where a label that the user typed is among these names."""
    keys = list(map(label_key, names))
    return keys.index(label_key(label)) if label_key(label) in keys else None


def label_key(cell: str) -> str:
    """What is the same for labels that differ only in case, spaces or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).removesuffix(".")


def _values(place: str, names: list[str], is_typed: bool, is_needed: bool) -> list[float] | None:
    """The number of each name, or None if they are labels."""
    numeric = list(map(is_number, names))
    if all(numeric):
        if is_typed and not any("," in name for name in names):
            names = [f"{name}0" if re.fullmatch(r"-?\d+\.\d{3}", name) else name for name in names]
        values = read_numbers(names, lambda _: place)
        numeric = np.isfinite(values).tolist()
        if all(numeric):
            return values
    if is_needed or sum(numeric) > 5 or (sum(numeric) > 2 and mostly(numeric)):
        raise CountbridgeError(
            f"{place}: has numbers, but also {names[numeric.index(False)]!r:.40}; correct that "
            "cell, leave its rows out with --missing, or take all as labels with --as-groups"
        )
    return None


def _by_value(labels: Labels, values: Sequence[float]) -> Labels:
    """Two values are two groups."""
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    names = [labels.names[at].removesuffix(".0") for at in first]
    numbers = distinct if len(names) > 2 else None
    return replace(labels, codes=codes[labels.codes], names=names, numbers=numbers)


def _in_numerical_order(labels: Labels) -> Labels:
    """Whole numbers are put in order, 9 before 10. Other labels stay as they are."""
    if not all(re.fullmatch(r"-?\d{1,15}(\.0)?", name) for name in labels.names):
        return labels
    return replace(_by_value(labels, list(map(float, labels.names))), numbers=None)


def _are_years(values: NDArray[np.float64]) -> bool:
    return bool(_YEARS[0] <= values.min() and values.max() <= _YEARS[1])


def _require_one_spelling(place: str, names: list[str], values: list[float]) -> None:
    spellings: dict[float, str] = {}
    for name, value in zip(names, values, strict=True):
        if value % 1 and (other := spellings.setdefault(value, name)) != name:
            raise CountbridgeError(
                f"{place}: {other!r:.40} and {name!r:.40} may be two labels or one number; say "
                "which with --as-groups or --as-number"
            )


def _require_no_lost_code(place: str, names: list[str], gaps: set[str]) -> None:
    """Among `EU` and `AS`, `NA` may be North America."""
    for gap in gaps & {"NA", "Na", "na"}:
        alike = (
            name.isalpha()
            and 2 <= len(name) <= (5 if gap.isupper() else 2)
            and name.isupper() == gap.isupper()
            for name in names
        )
        if mostly(alike):
            raise CountbridgeError(
                f"{place}: {gap!r} may be a code like {names[0]!r:.40}, or a missing value; keep "
                f"it with --missing '', or leave its rows out with --missing {gap}"
            )


def _require_no_blank_label(
    place: str, names: list[str], covariates: Covariates, spec: ContrastSpec
) -> None:
    """Beside real labels, `-` or `?` may be a missing value. `+` beside `-` is a group."""
    blank = [name for name in names if not any(map(str.isalnum, name))]
    if 0 < len(blank) < len(names) and "" not in (spec.missing or ()):
        raise CountbridgeError(
            f"{place}: {blank[0]!r:.40} may be a label or a missing value; "
            + _missing_advice(blank, covariates, spec)
        )


def _missing_advice(values: list[str], covariates: Covariates, spec: ContrastSpec) -> str:
    gaps = sorted(set(spec.missing or ()).union(*covariates.gaps.values()) - {""})
    return (
        f"leave its rows out with --missing {shlex.join([*values, *gaps]):.200}, or keep them by "
        "adding '' to --missing"
    )


def _require_no_missing_code(
    place: str, scale: Labels, code: re.Pattern[str], covariates: Covariates, spec: ContrastSpec
) -> None:
    """A value such as -99, far from all others, would alone decide the slope."""
    values, is_code = scale.numbers, np.array([bool(code.fullmatch(name)) for name in scale.names])
    if values is None or "" in (spec.missing or ()) or np.sum(~is_code) < 2:
        return
    least, greatest = values[~is_code][[0, -1]]
    reach = _OUTLYING * (greatest - least)
    is_never_negative = 0 <= least <= reach and values[0] < 0
    is_far = (values < (-1 if is_never_negative else least - reach)) | (values > greatest + reach)
    if far := [scale.names[at] for at in np.flatnonzero(is_code & is_far)]:
        raise CountbridgeError(
            f"{place}: {far[0]!r:.40} lies far from its other values, as a code for a missing one "
            f"does; {_missing_advice(far, covariates, spec)}"
        )
