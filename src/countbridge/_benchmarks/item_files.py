"""A table of word pairs with scores, or of analogy questions, however it was typed or saved."""

import re
from bisect import bisect
from collections import Counter
from pathlib import Path

import numpy as np

from countbridge._benchmarks.item_columns import (
    NO_SCORE,
    NUMBER,
    Layout,
    count_items,
    find_layout,
    is_column_name,
    is_header,
    is_item,
    names_columns,
)
from countbridge._benchmarks.items import Analogies, Similarity
from countbridge._errors import CountbridgeError, warn
from countbridge._io.spreadsheets import Cells, Sheet, mostly, small_file_lines
from countbridge._text.normalize import normalize_word

_SAMPLE_LINES = 500
_PREAMBLE_LINES = 10
_SECTION = re.compile(r'\s*+"?:(?:[ \t,;]++|(?=\w))([^\t,;"]*+)["\s,;]*+')
_COMMENT = re.compile(r'[ \t"]*+#++(?: |$)')  # `#tag` may be a word
_SYNTACTIC_SECTION = re.compile(r"gram\d", re.IGNORECASE)

_Rows = list[tuple[int, Cells]]


def read_benchmark_table(path: Path, name: str) -> Similarity | Analogies:
    """Read a file of pairs or of analogies; its content tells which."""
    lines, sections = [], {}
    for number, line in small_file_lines(path):
        if "#" in line and _COMMENT.match(line):
            continue
        if (
            ":" in line
            and (section := _SECTION.fullmatch(line))
            and not NUMBER.fullmatch(line.split()[-1])
        ):
            sections[number] = section[1].rstrip()
        elif line.strip(' \t,;|"'):
            lines.append((number, line))
    rows = _without_bare_comments(Sheet(str(path), lines, count_items).short_rows())
    header, rows = _below_header(rows)
    layout = find_layout(path, [cells for _, cells in rows[:_SAMPLE_LINES]], header)
    if first := min(layout.words):  # a row may hold nothing but its index
        rows = [row for row in rows if len(row[1]) > first or not row[1][0].isdecimal()]
    opens_section = layout.score is None and min(sections, default=np.inf) < rows[0][0]
    if header is None and not opens_section:
        rows = _below_titles(path, rows, layout)
    items = [_words(path, number, cells, layout) for number, cells in rows]
    if layout.score is None:
        parts = _parts([number for number, _ in rows], sections)
        return Analogies(name, [(a, b, c, d) for a, b, c, d in items], parts)
    return Similarity(name, [(a, b) for a, b in items], np.array(_scores(path, rows, layout.score)))


def _without_bare_comments(rows: _Rows) -> _Rows:
    """A row that starts with `#` is an item if it has words and numbers just where items do."""

    def shape(cells: Cells) -> tuple[bool, ...]:
        return tuple(bool(NUMBER.fullmatch(cell)) for cell in cells)

    items = [cells for _, cells in rows[:_SAMPLE_LINES] if is_item(cells)]
    plain = [cells for cells in items if not cells[0].startswith("#")]
    shapes = Counter(map(shape, plain or items))
    usual = max(shapes, key=shapes.__getitem__, default=())
    return [row for row in rows if not row[1][0].startswith("#") or shape(row[1]) == usual]


def _below_header(rows: _Rows) -> tuple[Cells | None, _Rows]:
    """A header that is known by its names, and the rows under it."""
    sample = [cells for _, cells in rows[:_SAMPLE_LINES]]
    scored = 2 * sum(any(map(NUMBER.fullmatch, cells[1:])) for cells in sample) >= len(sample)
    for at, cells in enumerate(sample[:_PREAMBLE_LINES]):
        if scored:
            found = is_header(cells)
        else:
            # `a b c d` is a question where other words look like that too.
            others = (cell for other in sample[at + 1 :] for cell in other)
            found = len(cells) >= 3 and (names_columns(cells) or _names_words(cells))
            found = found and len(sample) > at + 1 and not mostly(map(is_column_name, others))
        if found:
            titles = [above for above in sample[:at] if len(above) != len(sample[-1])]
            if len(titles) < at and scored and any(map(NUMBER.fullmatch, sample[at - 1])):
                break  # items stand above it, so this is a row without a score
            return cells, [row for row in rows[at + 1 :] if row[1] != cells]
    return None, rows


def _names_words(cells: Cells) -> bool:
    return sum(is_column_name(cell) and len(cell) > 1 for cell in cells) >= 2


def _below_titles(path: Path, rows: _Rows, layout: Layout) -> _Rows:
    """Drop the rows above the first item, unless one of them could be a broken item."""
    for at, (number, cells) in enumerate(rows[:_PREAMBLE_LINES]):
        if layout.score is None:
            fits = len(cells) == layout.width
        else:
            score = _cell(cells, layout.score)
            has_words = all(_cell(cells, column) for column in layout.words)
            scoreless = has_words and score.lower() in NO_SCORE
            fits = scoreless or (len(cells) <= layout.width and bool(re.match(r"\W?\d", score)))
        if fits:
            return rows[at:]
        if len(cells) > 1:
            warn(f"{path}, line {number}: {' '.join(cells)[:40]!r} was taken as a title or header")
    return rows


def _words(path: Path, number: int, cells: Cells, layout: Layout) -> list[str]:
    words = [normalize_word(_cell(cells, column)) for column in layout.words]
    if len(cells) > layout.width or not all(words):
        wanted = "four words" if layout.score is None else "two words and a score"
        raise CountbridgeError(
            f"{path}, line {number}: expected {wanted} in {layout.width} columns, and found "
            f"{' '.join(cells)[:60]!r}; mend the line, or start it with `# `"
        )
    return words


def _scores(path: Path, rows: _Rows, column: int) -> list[float]:
    texts = [_cell(cells, column) for _, cells in rows]
    has_points = any("." in text for text in texts)
    scores = []
    for (number, _), text in zip(rows, texts, strict=True):
        place = f"{path}, line {number}"
        if has_points and re.fullmatch(r"\W?[1-9]\d{0,2},\d{3}", text):
            raise CountbridgeError(
                f"{place}: the comma in {text!r} may mark decimals or thousands; "
                "write every score with a decimal point alone"
            )
        score = _number(text)
        if not np.isfinite(score):
            fault = f"the score {text[:40]!r} is not a number" if text else "has no score"
            raise CountbridgeError(f"{place}: {fault}; mend the line, or start it with `# `")
        scores.append(score)
    return scores


def _number(text: str) -> float:
    if not NUMBER.fullmatch(text):
        return np.nan
    if "," in text and "." in text:  # the first of the two groups thousands
        text = text.replace(min(",.", key=text.index), "")
    try:
        value = float(text.replace(",", ".").replace("−", "-").removesuffix("%"))
    except ValueError:
        return np.nan
    return value / 100 if text.endswith("%") else value


def _parts(numbers: list[int], sections: dict[int, str]) -> dict[str, list[int]]:
    """Google's halves, in any file that names its syntactic sections as Google's does."""
    starts, names = list(sections), ["", *sections.values()]
    parts: dict[str, list[int]] = {"semantic": [], "syntactic": []}
    for position, number in enumerate(numbers):
        syntactic = _SYNTACTIC_SECTION.match(names[bisect(starts, number)])
        parts["syntactic" if syntactic else "semantic"].append(position)
    return parts if all(parts.values()) else {}


def _cell(cells: Cells, column: int) -> str:
    return cells[column] if column < len(cells) else ""
