"""A list of words, one a line, alone or as a column of a table."""

import re
from collections.abc import Iterator

from countbridge._errors import CountbridgeError, warn
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import Cells, Row, Sheet, mostly, small_file_lines

MAX_WORD_CHARACTERS = 1000

_HEADERS = {"word", "words", "term", "terms", "token", "tokens", "lemma", "lemmas"}
_COMMENT = re.compile(r'\s*+"?#++(\s|.*\w \w)|"?sep=.?"?$')  # `#` and `#tag` are words
_NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")
_HEADER_SEARCH_ROWS = 6
_FEWEST_COUNTED = 5

_Rows = list[Row]


def read_word_list(path: StrPath) -> list[str]:
    """The distinct words, in their order and as they are written."""
    lines = (each for each in small_file_lines(path) if not _COMMENT.match(each[1]))
    sheet = Sheet(str(path), lines, _divides_most_lines)
    found = [row for row in sheet.short_rows() if not re.fullmatch(r"[,;]{2,}", row[1][0])]
    column, rows = _word_column(path, found)
    if sheet.separator == " " and len(rows) == len(found):  # so there is no header
        _require_counts(path, rows, column)
    words = []
    for number, cells in _above_total(rows, column):
        word = cells[column] if column < len(cells) else ""
        if re.fullmatch(r'"\w[^"]*', word) and any(len(other) > 1 for _, other in rows[:9]):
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


def _divides_most_lines(separator: str, top: Iterator[Cells]) -> bool:
    """If none does, the tab wins, which no word holds. Spaces part only a word from a number."""
    rows = list(top)
    divided = [len(cells) > 1 and not _NUMBER.fullmatch(separator.join(cells)) for cells in rows]
    if separator != " ":
        return mostly(divided)
    numbered = [
        is_so and any(map(_NUMBER.fullmatch, cells))
        for is_so, cells in zip(divided, rows, strict=True)
    ]
    if not any(numbered):
        return False
    first = numbered.index(True)
    header = [cell.lower() for cell in rows[first - 1]] if first else []
    has_header = len(header) == len(rows[first]) and not _HEADERS.isdisjoint(header)
    return all(numbered[first:]) and (has_header or not first)


def _require_counts(path: StrPath, rows: _Rows, column: int) -> None:
    """`covid 19` is a phrase, and `the 1042` a word with its count. Only order tells them apart."""
    counts = [cell for _, cells in rows for at, cell in enumerate(cells) if at != column]
    numbers = [float(count) for count in counts if re.fullmatch(r"\d++\.?\d*+", count)]
    number, cells = next(row for row in rows if len(row[1]) > 1)
    place = f"{path}, line {number}: {' '.join(cells)[:40]!r}"
    if column and len(rows) > 1 and numbers == list(range(1, len(rows) + 1)):
        return  # a numbered list
    is_falling = len(numbers) == len(rows) and numbers == sorted(numbers, reverse=True)
    if len(rows) < _FEWEST_COUNTED or not is_falling:
        raise CountbridgeError(
            f"{place} may be a phrase, or a word with a number beside it; add a first line that "
            "says `word` for phrases, or `word count` for words with numbers"
        )
    warn(f"{place} is read as a word and a number; if it is a phrase, add the header `word`")


def _word_column(path: StrPath, rows: _Rows) -> tuple[int, _Rows]:
    """The column of the words, and the rows below any title and header."""
    for at, (number, cells) in enumerate(rows[:_HEADER_SEARCH_ROWS]):
        named = [column for column, cell in enumerate(cells) if cell.lower() in _HEADERS]
        titled = all(" " in "".join(above) or len(cells) > 1 for _, above in rows[:at])
        titled = titled and not any(_NUMBER.fullmatch(above[-1]) for _, above in rows[:at])
        if named and titled and rows[at + 1 :] and not any(map(_NUMBER.fullmatch, cells)):
            if len(cells) == 1:
                warn(f"{path}, line {number}: {cells[0]!r} was taken as a header, not as a word")
            return named[0], rows[at + 1 :]
    sample = [cells for _, cells in rows[:1000]]
    if all(len(cells) == 1 for _, cells in rows):
        numeric = [bool(_NUMBER.fullmatch(cell)) for [cell] in sample]
        if len(numeric) > 3 and all(numeric[1:]) and not numeric[0]:
            raise CountbridgeError(f"{path}: has a header over numbers, and no words")
        return 0, _below_title(path, rows)
    texts = {
        column
        for cells in sample[1:] or sample
        for column, cell in enumerate(cells)
        if cell and not _NUMBER.fullmatch(cell)
    }
    if len(texts) != 1:
        number = next(number for number, cells in rows if len(cells) > 1)
        raise CountbridgeError(
            f"{path}, line {number}: has several columns; give one word a line, "
            "or add a header that calls one column `word`"
        )
    return texts.pop(), _below_title(path, rows)


def _above_total(rows: _Rows, column: int) -> _Rows:
    """Without a spreadsheet's last row, if it says `Total` and holds the sum of a column."""
    last = rows[-1][1] if len(rows) > 2 else []
    if column < len(last) and last[column].lower() == "total":
        for at in range(len(last)):
            counts = [cells[at] for _, cells in rows if at < len(cells)]
            whole = all(count.isdecimal() and len(count) < 20 for count in counts)
            if whole and sum(map(int, counts[:-1])) == int(counts[-1]):
                return rows[:-1]
    return rows


def _below_title(path: StrPath, rows: _Rows) -> _Rows:
    """A phrase above a list of single words is its title."""
    first = next((at for at, (_, cells) in enumerate(rows) if " " not in "".join(cells)), 0)
    if not 0 < first <= 3 or any(" " in "".join(cells) for _, cells in rows[first:]):
        return rows
    if len(" ".join(rows[0][1]).split()) < 3 and rows[first][0] == rows[first - 1][0] + 1:
        return rows  # likelier a name, such as `new york`
    warn(f"{path}, line {rows[0][0]}: {' '.join(rows[0][1])[:40]!r} was taken as a title")
    return rows[first:]
