"""Inference of the unit of analysis from the columns that the user did not name.

The unit is the cluster in the cluster-robust errors and permutation tests. If speakers are nested
in groups and each gave many speeches, a test that treats speeches as independent finds spurious
differences between any two groups of speakers (pseudoreplication).
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.labels import Labels, encode_labels, read_times
from countbridge._errors import CountbridgeError
from countbridge._options import option

# A value is repeated if several documents have it. To be a candidate for the unit, a column needs
# this many repeated values in every group.
_MIN_REPEATED_VALUES = 3
# If the coarsest candidate has fewer distinct values per group, the user must choose the unit.
_MIN_VALUES_PER_GROUP = 10
# A column is nested in the groups if this fraction of its repeated values occur in only one group.
_MIN_NESTED_FRACTION = 0.95

_Codes = NDArray[np.intp]


def infer_unit(
    columns: Mapping[str, list[str]], groups: Labels, is_trend: bool, is_original: NDArray[np.bool_]
) -> tuple[str, Labels] | None:
    """Return the name and labels of the coarsest column that is nested in the groups, or None.

    The coarsest column is the one with the fewest distinct values. Raise if the choice is
    ambiguous. For a trend, `groups` are the periods, and they count as just two groups when
    `_MIN_VALUES_PER_GROUP` is applied. Duplicate documents are ignored, because they would make
    all their values look repeated.
    """
    candidates, group_codes = {}, groups.codes[is_original]
    for name, values in columns.items():
        # Skip nearly unique columns, such as ids, which are slow to encode.
        if len(set(values)) > len(values) - _MIN_REPEATED_VALUES:
            continue
        # Each document with an empty value forms a separate unit.
        labels = encode_labels(
            [value or f"(document {number})" for number, value in enumerate(values, 1)]
        )
        is_repeated, is_nested = _measure_nesting(codes := labels.codes[is_original], group_codes)
        pairs = np.unique((codes * len(groups.names) + group_codes)[is_repeated[codes]])
        min_repeated = np.bincount(pairs % len(groups.names), minlength=len(groups.names)).min()
        if min_repeated >= _MIN_REPEATED_VALUES and is_nested and read_times(values) is None:
            candidates[name] = labels
    if not candidates:
        return None
    n_values = {
        name: len(np.unique(candidate.codes[is_original])) for name, candidate in candidates.items()
    }
    coarsest = min(n_values, key=n_values.__getitem__)
    coarsest_codes = candidates[coarsest].codes[is_original]
    if n_values[coarsest] >= _MIN_VALUES_PER_GROUP * (2 if is_trend else len(groups.names)) and all(
        _measure_nesting(candidate.codes[is_original], coarsest_codes)[1]
        for candidate in candidates.values()
    ):
        return coarsest, candidates[coarsest]
    choices = ", ".join(
        f"{name!r:.40} ({count:,} values)" for name, count in list(n_values.items())[:10]
    )
    raise CountbridgeError(
        f"documents in the same group share values of {choices}, so they may not be independent; "
        f"set {option('unit')} to the column that identifies independent units, or use "
        f"{option('unit', 'line')} if every row is independent ({option('unit', 'file')} for "
        "whole files)"
    )


def _measure_nesting(inner: _Codes, outer: _Codes) -> tuple[NDArray[np.bool_], bool]:
    """Return a mask of the repeated `inner` values, and whether they are nested in `outer`.

    They count as nested if nearly all of them occur with a single `outer` value.
    """
    is_repeated, n_outer = np.bincount(inner) > 1, outer.max() + 1
    n_parents = np.bincount(np.unique(inner * n_outer + outer) // n_outer)
    return is_repeated, bool(
        np.sum(n_parents[is_repeated] == 1) >= _MIN_NESTED_FRACTION * is_repeated.sum()
    )
