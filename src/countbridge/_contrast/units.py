"""Infer the unit of analysis for `contrast`, when the user does not set one.

A unit is an independent source of text, such as a speaker. Standard errors and permutation tests
treat each unit as one cluster. Suppose that each speaker belongs to one group and gave many
speeches. A test that treats speeches as independent would then find spurious differences between
any two groups (pseudoreplication). To prevent this, the corpus's unused metadata columns are
searched for one that identifies the units.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.labels import Labels, encode_labels, read_times
from countbridge._errors import CountbridgeError
from countbridge._options import option

# A column is a candidate for identifying the units only if every group has at least this many
# "repeated" values: values that occur in more than one document.
_MIN_REPEATED_VALUES = 3
# A candidate is chosen automatically only if it averages this many distinct values per group.
_MIN_VALUES_PER_GROUP = 10
# A column is nested in the groups if at least this fraction of its repeated values are each
# confined to one group.
_MIN_NESTED_FRACTION = 0.95

_Codes = NDArray[np.intp]


def infer_unit(
    columns: Mapping[str, list[str]], groups: Labels, is_trend: bool, is_original: NDArray[np.bool_]
) -> tuple[str, Labels] | None:
    """Return the name and labels of the coarsest column that is nested in the groups, or None.

    The candidates are the nested columns with enough repeated values, and the coarsest is the one
    with the fewest distinct values. Raise if another candidate cuts across it instead of
    subdividing it, or if it averages fewer than `_MIN_VALUES_PER_GROUP` distinct values per group.
    For a trend, `groups` holds the periods, and the minimum is `2 * _MIN_VALUES_PER_GROUP` values
    in all, however many periods there are.

    `is_original` is False for duplicate documents. Duplicates are ignored, because each metadata
    value of a duplicated document would otherwise count as repeated.
    """
    candidates, group_codes, n_groups = {}, groups.codes[is_original], len(groups.names)
    for name, values in columns.items():
        # Skip nearly unique columns, such as ids, which are slow to encode.
        if len(set(values)) > len(values) - _MIN_REPEATED_VALUES:
            continue
        # Each document with an empty value forms a separate unit.
        labels = encode_labels(
            [value or f"(document {number})" for number, value in enumerate(values, 1)]
        )
        is_repeated, is_nested = _measure_nesting(codes := labels.codes[is_original], group_codes)
        value_group_pairs = np.unique((codes * n_groups + group_codes)[is_repeated[codes]])
        n_repeated_by_group = np.bincount(value_group_pairs % n_groups, minlength=n_groups)
        has_enough_repeats = n_repeated_by_group.min() >= _MIN_REPEATED_VALUES
        if has_enough_repeats and is_nested and read_times(values) is None:
            candidates[name] = labels
    if not candidates:
        return None
    n_values = {
        name: len(np.unique(candidate.codes[is_original])) for name, candidate in candidates.items()
    }
    coarsest_name = min(n_values, key=n_values.__getitem__)
    coarsest_codes = candidates[coarsest_name].codes[is_original]
    min_values = _MIN_VALUES_PER_GROUP * (2 if is_trend else n_groups)
    if n_values[coarsest_name] >= min_values and all(
        _measure_nesting(candidate.codes[is_original], coarsest_codes)[1]
        for candidate in candidates.values()
    ):
        return coarsest_name, candidates[coarsest_name]
    choices = ", ".join(
        f"{name!r:.40} ({count:,} values)" for name, count in list(n_values.items())[:10]
    )
    raise CountbridgeError(
        f"documents in the same group share values of {choices}, so they may not be independent; "
        f"set {option('unit')} to the column that identifies independent units, or use "
        f"{option('unit', 'line')} if every row is independent, or {option('unit', 'file')} if "
        "every file is independent"
    )


def _measure_nesting(inner: _Codes, outer: _Codes) -> tuple[NDArray[np.bool_], bool]:
    """Return a mask of the repeated `inner` values, and whether they are nested in `outer`.

    They count as nested if nearly all of them occur with a single `outer` value.
    """
    is_repeated, n_outer = np.bincount(inner) > 1, outer.max() + 1
    n_outer_by_inner = np.bincount(np.unique(inner * n_outer + outer) // n_outer)
    return is_repeated, bool(
        np.sum(n_outer_by_inner[is_repeated] == 1) >= _MIN_NESTED_FRACTION * is_repeated.sum()
    )
