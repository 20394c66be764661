"""Finds the unit of analysis among the columns that the user did not name.

If speakers are nested in groups and each gave many speeches, then a test that takes speeches as
independent finds differences between any two groups of speakers (pseudoreplication).
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.labels import Labels, labels_of, read_times
from countbridge._errors import CountbridgeError

_MIN_REPEATED = 3  # values in each group, for a column to be a candidate
_MIN_VALUES = 10  # to a group, for a candidate to be taken without asking
_NESTED_SHARE = 0.95

_Codes = NDArray[np.intp]


def infer_unit(
    columns: Mapping[str, list[str]], groups: Labels, is_trend: bool, counted: NDArray[np.bool_]
) -> tuple[str, Labels] | None:
    """The column that is nested in the groups, if there is one. An unclear choice is refused.

    A trend's `groups` are its periods, but it needs only as many values as two groups do.
    Only the `counted` documents are evidence, since copies repeat every value.
    """
    candidates, in_group = {}, groups.codes[counted]
    for name, cells in columns.items():
        if len(set(cells)) > len(cells) - _MIN_REPEATED:  # such as an id, which is slow to label
            continue
        # A document with an empty cell is a unit of its own.
        labels = labels_of([cell or f"(document {at})" for at, cell in enumerate(cells, 1)])
        repeated, is_nested = _repeated_values(codes := labels.codes[counted], in_group)
        pairs = np.unique((codes * len(groups.names) + in_group)[repeated[codes]])
        fewest = np.bincount(pairs % len(groups.names), minlength=len(groups.names)).min()
        if fewest >= _MIN_REPEATED and is_nested and read_times(cells) is None:
            candidates[name] = labels
    if not candidates:
        return None
    sizes = {name: len(np.unique(each.codes[counted])) for name, each in candidates.items()}
    coarsest = min(sizes, key=sizes.__getitem__)
    outer = candidates[coarsest].codes[counted]
    if sizes[coarsest] >= _MIN_VALUES * (2 if is_trend else len(groups.names)) and all(
        _repeated_values(each.codes[counted], outer)[1] for each in candidates.values()
    ):
        return coarsest, candidates[coarsest]
    listed = ", ".join(f"{name!r:.40} ({size:,} values)" for name, size in list(sizes.items())[:10])
    raise CountbridgeError(
        f"documents in the same group share values of {listed}, so they may not be independent; "
        "name the unit with --unit COLUMN, or give --unit line if every row is independent (--unit "
        "file for whole files)"
    )


def _repeated_values(inner: _Codes, outer: _Codes) -> tuple[NDArray[np.bool_], bool]:
    """Which values of `inner` are repeated, and whether nearly all of those have one `outer`."""
    repeated, size = np.bincount(inner) > 1, outer.max() + 1
    homes = np.bincount(np.unique(inner * size + outer) // size)
    return repeated, bool(np.sum(homes[repeated] == 1) >= _NESTED_SHARE * repeated.sum())
