"""Which lines and columns of a user's benchmark hold the words and the scores."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import Cells, mostly, trimmed

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*+|[.,]\d++)([eE][-+]?\d++)? ?%?")
NO_SCORE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "inf", "-inf"}

_WORD_NAME = re.compile(r"(word|w|term|item|concept|lemma)[1-4a-d]|[a-d]|left|right|first|second")
_ANSWER_NAMES = {"answer", "expected", "target"}
# The likeliest first.
_SCORE_NAMES = ("score", "simlex999", "similarity", "sim", "humanmean", "gold", "mean", "rating")
_MORE_SCORE_NAMES = ("relatedness", "human", "average", "avg", "value")
_TAG = re.compile(r"[ANV]|noun|verb|adj|adjective|adv", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The columns, from 0, that hold a table's words and its score. Analogies have no score."""

    words: tuple[int, ...]  # two columns for pairs, four for analogies
    score: int | None
    width: int


def count_items(_separator: str, rows: Iterator[Cells]) -> int:
    """How many of these rows look like a pair with its score, or like an analogy."""
    return sum(is_item(trimmed(cells)) for cells in rows)


def is_header(cells: Cells) -> bool:
    """Whether these cells name the columns of a table of pairs."""
    names = [_key(cell) for cell in cells]
    words = sum(bool(_WORD_NAME.fullmatch(name)) and len(name) > 1 for name in names)
    scored = any(name in _SCORE_NAMES + _MORE_SCORE_NAMES for name in names)
    if any(map(NUMBER.fullmatch, cells)):  # WordSim-353 numbers its raters
        return words >= 2 and scored
    return (words >= 2 or scored) and len(cells) >= 3


def names_columns(cells: Cells) -> bool:
    """Whether every cell could be a column's name in a table of analogies."""
    return all(is_column_name(cell) for cell in cells if cell)


def is_column_name(cell: str) -> bool:
    """Whether a cell is a usual name for one of an analogy's four words."""
    name = _key(cell)
    return bool(re.fullmatch(r"(word|w|term)[\da-d]+|[a-z]", name)) or name in _ANSWER_NAMES


def find_layout(path: StrPath, rows: Sequence[Cells], header: Cells | None) -> Layout:
    """Tell the columns from a sample of rows, and from the header if there is one."""
    items = [cells for cells in rows if is_item(cells)]
    items = items or [cells for cells in rows if len(cells) == 3]  # words that are numerals
    if not items:
        raise CountbridgeError(
            f"{path}: holds no benchmark items; give two words and a score on each line, "
            "or four words for an analogy"
        )
    widths = Counter(map(len, items))
    width = max(widths, key=lambda size: (widths[size], -size))
    columns = list(zip_longest(*(cells for cells in items if len(cells) == width), fillvalue=""))
    names = [_key(cell) for cell in header or []]
    if len(names) == width - 1 and _is_index(columns[0]):  # R leaves the index unnamed
        names.insert(0, "")
    numeric = [at for at, column in enumerate(columns) if _mostly_numbers(column)]
    texts = [at for at, column in enumerate(columns) if any(column) and at not in numeric]
    if width == 3 and len(texts) < 2:
        return Layout((0, 1), 2, width)
    scores = [at for at in numeric if not (texts and at < texts[0] and _is_index(columns[at]))]
    words = _word_columns(texts, columns, names, scores)
    width = max(width, len(names))
    if len(words) == 4 and not scores:
        return Layout(words, None, width)
    if len(words) != 2 or not scores:
        raise CountbridgeError(
            f"{path}: has {len(texts)} columns of words and {len(scores)} of scores; add a header "
            "that names word1, word2 and score, or word1 to word4 for analogies"
        )
    return Layout(words, _score_column(path, scores, names), width)


def _word_columns(
    texts: list[int], columns: list[tuple[str, ...]], names: list[str], scores: list[int]
) -> tuple[int, ...]:
    named = [at for at in texts if at < len(names) and _WORD_NAME.fullmatch(names[at])]
    named.sort(key=lambda at: names[at][-1] if names[at][-1] in "1234abcd" else "")
    named += [at for at in texts if at < len(names) and names[at] in _ANSWER_NAMES]
    if len(named) == (2 if scores else 4):
        return tuple(named)
    if scores and len(texts) > 2:
        texts = [at for at in texts if not all(map(_TAG.fullmatch, columns[at]))]
        before = [at for at in texts if at < scores[0]]  # SimVerb has a relation after its score
        return tuple(before if len(before) == 2 else texts)
    return tuple(texts)


def _score_column(path: StrPath, scores: list[int], names: list[str]) -> int:
    if len(scores) == 1:
        return scores[0]
    for name in _SCORE_NAMES + _MORE_SCORE_NAMES:
        if names.count(name) == 1 and names.index(name) in scores:
            return names.index(name)
    listed = ", ".join(str(at + 1) for at in scores[:8])
    raise CountbridgeError(
        f"{path}: columns {listed} all hold numbers; add a header that calls the right one `score`"
    )


def is_item(cells: Cells) -> bool:
    """Whether these cells could be a pair with its score, or an analogy."""
    numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
    words = sum(map(bool, cells)) - numbers
    return words >= 4 or (words >= 2 and numbers >= 1) or (words == 1 and numbers == 2)


def _mostly_numbers(column: Sequence[str]) -> bool:
    filled = [cell for cell in column if cell.lower() not in NO_SCORE]
    return mostly(map(NUMBER.fullmatch, filled))


def _is_index(column: Sequence[str]) -> bool:
    """Whole numbers that rise from 0 or 1, though rows may have been dropped."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in column):
        return False
    numbers = [int(cell) for cell in column]
    return numbers[0] <= 1 and numbers == sorted(set(numbers))


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())
