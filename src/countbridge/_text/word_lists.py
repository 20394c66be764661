"""Lists of words that users give. An entry may be a phrase, or variants as `colour|color`."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product, takewhile
from math import prod

from countbridge._errors import CountbridgeError, warn
from countbridge._io.cells import is_number
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import Cells, Line, Row, Sheet, open_sheet, small_file_lines

MAX_WORD_CHARACTERS = 1000

_HEADERS = {"word", "words", "term", "terms", "token", "tokens", "lemma", "lemmas"}
_COMMENT = re.compile(r'\s*+"?(?:(?:#++|;++|%++|//++)(?:\s|$)|#.*\w \w)')  # `#tag` is a word
_MIN_COUNTED = 5
_MAX_VARIANTS = 1000


def read_word_list(path: StrPath) -> list[str]:
    """The distinct words, in their order and as they are written."""
    lines = [each for each in small_file_lines(path) if not _COMMENT.match(each[1])]
    has_commas = any("," in line and not is_number(line) for _, line in lines)  # unlike 5,000
    separators = " " if _has_numbers_beside(path, lines) else "\t;" + "," * has_commas
    sheet = open_sheet(str(path), lines, separators, _is_header)
    if len(sheet.header) == 1 and not _is_below_titles(sheet.header[0], lines):
        sheet = open_sheet(str(path), lines, separators, lambda _: False)
    rows, column = sheet.line_rows(), _word_column(sheet)
    if len(sheet.header) == 1:
        warn(f"{path}: {sheet.header[0]!r} was taken as a header, so the words start below it")
    words = []
    for number, cells in _above_total(rows, column):
        word = cells[column] if column < len(cells) else ""
        if sheet.width == 1 and word.strip(",;"):  # so a comma is part of the entry
            word = sheet.separator.join(cells).rstrip(",;")
        elif re.fullmatch(r"[,;]{2,}", word):
            continue
        if sheet.width > 1 and re.fullmatch(r'"\w[^"]*', word):
            raise CountbridgeError(
                f"{path}, line {number}: a quoted cell runs past the line's end; close the quote"
            )
        if not word or len(word) > MAX_WORD_CHARACTERS:
            raise CountbridgeError(
                f"{path}, line {number}: needs a word of 1 to {MAX_WORD_CHARACTERS:,} characters "
                f"in column {column + 1}"
            )
        words.append(word)
    if not words:
        raise CountbridgeError(f"{path}: holds no words; give one word a line")
    return list(dict.fromkeys(words))


def _is_header(cells: Cells) -> bool:
    return not _HEADERS.isdisjoint(map(str.lower, cells)) and not any(map(is_number, cells))


def _is_below_titles(header: str, lines: list[Line]) -> bool:
    """`term` in the middle of a list is a word, and so are those above it."""
    above = takewhile(lambda line: line[1].strip(' \t",;') != header, lines)
    return all(" " in line.strip() for _, line in above)


def _word_column(sheet: Sheet) -> int:
    named = [at for at, name in enumerate(sheet.header) if name.lower() in _HEADERS]
    texts = named or [at for at, kind in enumerate(sheet.kinds) if kind == "text"]
    if named or len(texts) == 1:
        return texts[0]
    if sheet.width > 1:
        raise CountbridgeError(
            f"{sheet.name}: has several columns; give one word a line, "
            "or add a header that calls one column `word`"
        )
    numeric = [is_number(cells[0]) for cells in sheet.top]
    if len(numeric) > 3 and all(numeric[1:]) and not numeric[0]:
        raise CountbridgeError(f"{sheet.name}: has a header over numbers, and no words")
    return 0


def _has_numbers_beside(path: StrPath, lines: list[Line]) -> bool:
    """`covid 19` is a phrase, and `the 1042` a word with its count. Only order tells them apart."""
    rows = [line.strip().split(" ") for _, line in lines]
    has_header = bool(rows) and len(rows[0]) > 1 and _is_header(rows[0])
    body = rows[1:] if has_header else rows
    if not body or not all(len(row) > 1 and any(map(is_number, row)) for row in body):
        return False
    if any(re.search(r"[\t;]|,(?!\d{3})", line) for _, line in lines):
        return False
    is_numbered = [row[0].rstrip(".") for row in body] == [str(at + 1) for at in range(len(body))]
    counts = [float(row[-1]) for row in body if re.fullmatch(r"\d++\.?\d*+", row[-1])]
    is_falling = len(counts) == len(body) >= _MIN_COUNTED and counts == sorted(counts)[::-1]
    is_regular = len({row[0] for row in body}) == len(body) > 1 and {*map(len, body)} == {2}
    if has_header or (is_regular and is_numbered):
        return True
    place = f"{path}, line {lines[0][0]}: {lines[0][1][:40]!r}"
    if not (is_regular and is_falling):
        raise CountbridgeError(
            f"{place} may be a phrase, or a word with a number beside it; add a first line that "
            "says `word` for phrases, or `word count` for words with numbers"
        )
    warn(f"{place} is read as a word and a number; if it is a phrase, add the header `word`")
    return True


def _above_total(rows: list[Row], column: int) -> list[Row]:
    """Without a spreadsheet's last row, if it says `Total` and holds the sum of a column."""
    last = rows[-1][1] if len(rows) > 2 else []
    if column < len(last) and last[column].lower() == "total":
        for at in range(len(last)):
            counts = [cells[at] for _, cells in rows if at < len(cells)]
            whole = all(count.isdecimal() and len(count) < 20 for count in counts)
            if whole and sum(map(int, counts[:-1])) == int(counts[-1]):
                return rows[:-1]
    return rows


def variants_of(
    form: str, folded: bool, social: bool, counts: Counter[str]
) -> list[tuple[str, ...]]:
    """The words of each variant that an entry lists. A star stands for any letters.

    `counts` has the words of the text. If that is `folded`, it was cut by the default tokeniser.
    """
    from countbridge._text.tokenizer import tokenize  # it loads numba, unlike a plain list

    variants: list[tuple[str, ...]] = []
    for variant in form.split("|"):
        choices = []
        for word in variant.split():
            if _has_star(word, counts):
                choices.append(sorted(fnmatch.filter(counts, word), key=lambda w: (-counts[w], w)))
            elif folded and word not in counts:  # as `U.S.`, which the text has as `u s`
                choices += [[part] for part in tokenize(word, social=social)]
            else:
                choices.append([word])
        if prod(map(len, choices)) > _MAX_VARIANTS:
            raise CountbridgeError(
                f"{form!r:.60} stands for over {_MAX_VARIANTS:,} variants; give more letters"
            )
        variants += product(*choices)
    return list(filter(None, dict.fromkeys(variants)))


def stands_for(form: str, variants: Sequence[tuple[str, ...]], counts: Counter[str]) -> str:
    """What was looked for, if the entry does not show it: as for `immigr*`, or `c` for `C++`."""
    is_cut_down = len(variants) == 1 and len(variants[0]) == 1 and variants[0][0] != form
    is_hidden = _has_star(form, counts) or (is_cut_down and "|" not in form)
    return ", ".join(map(" ".join, variants)) if is_hidden else ""


def _has_star(word: str, counts: Counter[str]) -> bool:
    return "*" in word and word not in counts and bool(word.strip("*"))


def word_list(words: Iterable[str]) -> list[str]:
    """A caller's words, each once. A bare string would be read letter by letter, and is refused."""
    listed = [None] if isinstance(words, str | os.PathLike) else list(words)
    if not all(isinstance(word, str) for word in listed):
        raise CountbridgeError("words must be a list of strings, such as ['one', 'two']")
    return list(dict.fromkeys(map(str, listed)))
