"""Rows of C for groups of context words: Figures 8 and 9, and a test of what they seem to show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._counting.normalize import normalize_word
from countbridge._evaluation.likeness import Likeness, group_likeness
from countbridge._report.mapping.files import FIRST_GROUP_FIGURE
from countbridge._report.mapping.paper import Pair, featured_pair, in_order
from countbridge._space import unit_rows
from countbridge._storage.atomic import StrPath
from countbridge._storage.fits import read_fit
from countbridge._storage.tables import write_table
from countbridge._storage.vocab import read_vocab

_FEWEST_WORDS = 3

_TEST_COLUMNS = "source target group words listed cosine chance chance_high p"
_ROW_COLUMNS = "figure source target group word position dimension weight unit_weight"

_Rows = NDArray[np.int64]


def write_group_tables(
    vocab: StrPath,
    fits: Mapping[Pair, StrPath],
    groups: Mapping[str, Sequence[str]],
    figures: Sequence[Sequence[str]],
    seed: int,
    tables: StrPath,
) -> None:
    """Write group_tests.tsv for every pair, and group_rows.tsv for the featured one."""
    vocabulary = read_vocab(vocab)
    rows = {name: _known_rows(words, vocabulary.index) for name, words in groups.items()}
    tests, drawn = [], []
    for pair in in_order(fits):
        weights = read_fit(fits[pair]).weights()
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
    for name, records, columns in ("tests", tests, _TEST_COLUMNS), ("rows", drawn, _ROW_COLUMNS):
        write_table(
            Path(tables, f"group_{name}.tsv"), pd.DataFrame(records, columns=columns.split())
        )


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
