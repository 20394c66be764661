"""A table of word pairs with scores, or of analogy questions, however it was typed or saved."""

import re
from bisect import bisect
from functools import cache
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from countbridge._benchmarks.items import Analogies, Similarity
from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number, read_numbers
from countbridge._io.spreadsheets import Cells, Row, Sheet, open_sheet, small_file_lines
from countbridge._text.normalize import normalize_word

_SECTION = re.compile(r'\s*+"?:(?:[ \t,;]++|(?=\w))([^\t,;"]*+)["\s,;]*+')
_COMMENT = re.compile(r'[ \t"]*+#++(?: |$)')  # `#tag` may be a word
_SYNTACTIC_SECTION = re.compile(r"gram\d", re.IGNORECASE)
_WORD_NAME = re.compile(r"(word|w|term|item|concept|lemma)[1-4a-d]|[a-d]|left|right|first|second")
_ANSWER_NAMES = ("answer", "expected", "target")
_SCORE_NAMES = (  # the likeliest first
    *("score", "simlex999", "similarity", "sim", "humanmean", "gold", "mean", "rating"),
    *("relatedness", "human", "average", "avg", "value"),
)
_TAG = re.compile(r"[ANV]|noun|verb|adj|adjective|adv", re.IGNORECASE)


def read_benchmark_table(path: Path, name: str) -> Similarity | Analogies:
    """Read a file of pairs or of analogies; its content tells which."""
    lines, sections = [], {}
    for number, line in small_file_lines(path):
        section = _SECTION.fullmatch(line) if ":" in line else None
        if section and not is_number(line.split()[-1]):
            sections[number] = section[1].rstrip()
        elif line.strip(' \t,;|"') and not ("#" in line and _COMMENT.match(line)):
            lines.append((number, line))
    sheet = open_sheet(str(path), lines, "\t;,| ", _is_header)
    words, score = _columns(sheet)
    rows = [row for row in sheet.line_rows() if _is_item(row[1], sheet, words, score)]
    items = _words(sheet, rows, words)
    if score is None:
        parts = _parts([number for number, _ in rows], sections)
        return Analogies(name, [(a, b, c, d) for a, b, c, d in items], parts)
    return Similarity(name, [(a, b) for a, b in items], _scores(path, rows, score))


def _is_header(cells: Cells) -> bool:
    names = list(map(_key, cells))
    words = sum(bool(_WORD_NAME.fullmatch(name)) or name in _ANSWER_NAMES for name in names)
    is_scored = any(name in _SCORE_NAMES for name in names)
    if any(map(is_number, cells)):  # WordSim-353 numbers its raters
        return words >= 2 and is_scored
    return words >= 4 or (len(cells) >= 3 and is_scored and (words >= 2 or len(cells) != 4))


def _columns(sheet: Sheet) -> tuple[list[int], int | None]:
    """The columns of the two or four words, and that of the score, which analogies lack."""
    width = len(sheet.kinds)
    columns = list(zip(*(cells for cells in sheet.top if len(cells) == width), strict=True))
    if width < 3:
        raise CountbridgeError(
            f"{sheet.name}: holds no benchmark items; give two words and a score on each line, "
            "or four words for an analogy"
        )
    names = list(map(_key, sheet.header))
    if len(names) == width - 1 and _is_index(columns[0]):  # R leaves the index unnamed
        names.insert(0, "")
    texts = [at for at, kind in enumerate(sheet.kinds) if kind == "text"]
    if width == 3 and len(texts) < 2:  # words that are numerals
        return [0, 1], 2
    scores = [at for at, kind in enumerate(sheet.kinds) if kind == "number"]
    scores = [at for at in scores if not (texts and at < texts[0] and _is_index(columns[at]))]
    named = [at for at, name in enumerate(names) if _WORD_NAME.fullmatch(name)]
    named.sort(key=lambda at: names[at][-1] if names[at][-1] in "1234abcd" else "")
    named += [at for at, name in enumerate(names) if name in _ANSWER_NAMES]
    if len(named) == (2 if scores else 4):
        texts = named
    elif scores and len(texts) > 2:
        texts = [at for at in texts if not all(map(_TAG.fullmatch, columns[at]))]
        before = [at for at in texts if at < scores[0]]  # SimVerb has a relation after its score
        texts = before if len(before) == 2 else texts
    if len(texts) != (2 if scores else 4):
        raise CountbridgeError(
            f"{sheet.name}: has {len(texts)} columns of words and {len(scores)} of scores; add a "
            "header that names word1, word2 and score, or word1 to word4 for analogies"
        )
    if len(scores) < 2:
        return texts, next(iter(scores), None)
    for name in _SCORE_NAMES:
        if names.count(name) == 1 and names.index(name) in scores:
            return texts, names.index(name)
    raise CountbridgeError(
        f"{sheet.name}: columns {', '.join(str(at + 1) for at in scores[:8])} all hold numbers; "
        "add a header that calls the right one `score`"
    )


def _is_item(cells: Cells, sheet: Sheet, words: list[int], score: int | None) -> bool:
    """False for a bare index, and for a comment: a row that starts with `#` and is no item."""
    if cells[0].startswith("#"):
        return len(cells) == len(sheet.kinds) and (score is None or is_number(cells[score]))
    return len(cells) > min(words) or not cells[0].isdecimal()


def _words(sheet: Sheet, rows: list[Row], columns: list[int]) -> list[tuple[str, ...]]:
    least, width = max(columns) + 1, max(len(sheet.header), len(sheet.kinds))
    pick, normalize = itemgetter(*columns), cache(normalize_word)
    for number, cells in rows:
        if not (least <= len(cells) <= width and all(pick(cells))):
            wanted = "four words" if len(columns) == 4 else "two words and a score"
            raise CountbridgeError(
                f"{sheet.name}, line {number}: expected {wanted} in {width} columns, and found "
                f"{' '.join(cells)[:60]!r}; mend the line, or start it with `# `"
            )
    return [tuple(map(normalize, pick(cells))) for _, cells in rows]


def _scores(path: Path, rows: list[Row], column: int) -> NDArray[np.float64]:
    texts = [cells[column] if column < len(cells) else "" for _, cells in rows]
    scores = np.array(read_numbers(texts, lambda at: f"{path}, line {rows[at][0]}"))
    if not np.isfinite(scores).all():
        at = np.isfinite(scores).argmin()
        fault = f"the score {texts[at][:40]!r} is not a number" if texts[at] else "has no score"
        raise CountbridgeError(
            f"{path}, line {rows[at][0]}: {fault}; mend the line, or start it with `# `"
        )
    return scores


def _parts(numbers: list[int], sections: dict[int, str]) -> dict[str, list[int]]:
    """Google's halves, in any file that names its syntactic sections as Google's does."""
    starts, names = list(sections), ["", *sections.values()]
    parts: dict[str, list[int]] = {"semantic": [], "syntactic": []}
    for position, number in enumerate(numbers):
        syntactic = _SYNTACTIC_SECTION.match(names[bisect(starts, number)])
        parts["syntactic" if syntactic else "semantic"].append(position)
    return parts if all(parts.values()) else {}


def _is_index(column: tuple[str, ...]) -> bool:
    """Whole numbers that rise from 0 or 1, though rows may have been dropped."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in column):
        return False
    numbers = [int(cell) for cell in column]
    return numbers[0] <= 1 and numbers == sorted(set(numbers))


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())
