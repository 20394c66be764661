"""Rows of C for groups of context words: Figures 8 and 9, and a test of what they seem to show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._native.matrices import unit_rows
from countbridge._solvers.stored import Fit
from countbridge._stats.permutation import Likeness, group_likeness
from countbridge._studies.bollegala.outputs import FIRST_GROUP_FIGURE
from countbridge._studies.bollegala.paper import Pair, featured_pair, in_order
from countbridge._text.normalize import normalize_word
from countbridge._text.vocabulary import Vocabulary

_FEWEST_WORDS = 3

_TEST_COLUMNS = "source target group words listed cosine chance chance_high p"
_ROW_COLUMNS = "figure source target group word position dimension weight unit_weight"

_Rows = NDArray[np.int64]


def group_tables(
    vocabulary: Vocabulary,
    fits: Mapping[Pair, Fit],
    groups: Mapping[str, Sequence[str]],
    figures: Sequence[Sequence[str]],
    seed: int,
) -> dict[str, pd.DataFrame]:
    """`group_tests` for every pair, and `group_rows` for the featured one."""
    rows = {name: _known_rows(words, vocabulary.index) for name, words in groups.items()}
    tests, drawn = [], []
    for pair in in_order(fits):
        weights = fits[pair].weights()
        for name, members in rows.items():
            likeness = Likeness(np.nan, np.nan, np.nan, np.nan)
            if len(members) >= _FEWEST_WORDS:
                likeness = group_likeness(weights, members, seed)
            tests.append((*pair, name, len(members), len(set(groups[name])), *astuple(likeness)))
        if pair == featured_pair(fits):
            for number, names in enumerate(figures, start=FIRST_GROUP_FIGURE):
                shown = {name: rows[name] for name in names}
                cells = ordered_cells(weights, shown, vocabulary.words)
                drawn += [(number, *pair, *cell) for cell in cells]
    return {
        "group_tests": pd.DataFrame(tests, columns=_TEST_COLUMNS.split()),
        "group_rows": pd.DataFrame(drawn, columns=_ROW_COLUMNS.split()),
    }


def ordered_cells(
    weights: NDArray[Any], groups: Mapping[str, _Rows], words: Sequence[str]
) -> Iterator[tuple[str, str, int, int, float, float]]:
    """Two groups' rows, with dimensions from the most to the least in favour of the first group."""
    units = {name: unit_rows(weights[rows]) for name, rows in groups.items()}
    first, *others = (block.sum(axis=0) / max(len(block), 1) for block in units.values())
    order = np.argsort(sum(others) - first, kind="stable").tolist()
    for name, rows in groups.items():
        for row, unit in zip(rows, units[name], strict=True):
            for position, dimension in enumerate(order):
                values = float(weights[row, dimension]), float(unit[dimension])
                yield name, words[row], position, dimension, *values


def _known_rows(words: Sequence[str], index: Mapping[str, int]) -> _Rows:
    rows = (index.get(word, index.get(normalize_word(word))) for word in words)
    return np.array([row for row in dict.fromkeys(rows) if row is not None], dtype=np.int64)
