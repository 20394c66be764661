"""Vectors as a table, as pandas, R and spreadsheets save them, with any header and index."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from countbridge._io.spreadsheets import Cells, Line, Sheet, mostly, trimmed
from countbridge._spaces.row_collector import RowCollector, shown
from countbridge._spaces.text_rows import shortest

_VALUE = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?|[-+]?inf|nan?|", re.IGNORECASE)
_ENDS_IN_A_VALUE = re.compile(r"\s[-+.\[]*+\d[\d.e+-]*+$")
_LETTER = re.compile("[A-Za-z]")
_QUOTED_WORD = re.compile(r'".+"\s')
_WORD_NAMES = ("word", "words", "token", "term", "key", "name", "label", "lemma")
_INDEX_NAMES = ("", "id", "index", "unnamed: 0", "...1")  # the last two after a second save
_SAMPLE_ROWS = 50
_TITLE_ROWS = 5
_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Table:
    """Where a table has its words and its values. Columns count from 0."""

    separator: str
    skipped: int  # lines of title and header
    columns: int
    word: int
    values: list[int]


def find_table(lines: list[str]) -> Table | None:
    """The layout of these first lines, unless they are no table or plain text would do."""
    for separator in ",;\t ":
        sheet = Sheet("", enumerate(lines[:_SAMPLE_ROWS], 1), lambda *_: 0, separator)
        if table := _layout(separator, lines, [list(map(str.strip, row)) for row in sheet.top()]):
            return table
    return None


def read_table_rows(lines: Iterable[Line], table: Table, collector: RowCollector) -> None:
    """Parse a table's rows into `collector`."""
    sheet = Sheet(str(collector.path), lines, lambda *_: 0, table.separator)
    rows = (row for row in sheet.records(table.skipped, table.columns) if any(row[1]))
    while batch := list(islice(rows, max(1, _VALUES_AT_ONCE // table.columns))):
        values = np.empty((len(batch), len(table.values)), np.float32)
        for at, (line, cells) in enumerate(batch):
            texts = [cells[column] for column in table.values if column < len(cells)]
            try:
                with np.errstate(over="ignore"):
                    values[at] = _numbers(texts, len(table.values) + (table.word >= len(cells)))
            except ValueError as error:
                fault = f"{error}; mend the row, or copy the file again"
                raise collector.error(collector.rows + at + 1, line, fault) from None
        words = [cells[table.word].encode(errors="replace") for _, cells in batch]
        collector.add(words, values, [line for line, _ in batch])


def csv_header(width: int) -> bytes:
    """The first line of the CSV that is written."""
    return ",".join(["word", *map(str, range(width))]).encode() + b"\n"


def csv_rows(words: Sequence[bytes], values: NDArray[np.float32]) -> bytes:
    """The lines of these words. Every word is quoted, so that none passes for a number."""
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for word, row in zip(words, shortest(values).tolist(), strict=True):
        writer.writerow([word.decode(), *(float(f"{value:.9g}") for value in row)])
    return text.getvalue().encode()


def _numbers(texts: Cells, width: int) -> list[float]:
    if len(texts) < width:
        raise ValueError(f"expected a word and {width} values but found {len(texts)}")
    try:
        return list(map(float, texts))
    except ValueError:
        for text in texts:
            if not _VALUE.fullmatch(text.strip()):
                raise ValueError(f"{shown(text.encode())} is not a number") from None
    plain = (text.strip().upper().replace(",", ".") for text in texts)
    return [np.nan if text in ("", "NA") else float(text) for text in plain]


def _layout(separator: str, lines: list[str], rows: list[Cells]) -> Table | None:
    widths = Counter(len(cells) for cells in rows[1:] if any(cells))
    size = max(widths, key=lambda width: (widths[width], width), default=len(rows[0]))
    if size < 2:
        return None
    header, skipped = _header(separator, lines, rows, size)
    body = [cells for cells in rows[skipped:] if len(cells) == size and any(cells)]
    if not header:
        is_quoted = len(body) > 1 and all(map(_QUOTED_WORD.match, filter(None, lines[: len(rows)])))
        is_plain_text = separator in "\t " and not is_quoted
        if is_plain_text or not body or not any(map(_VALUE.fullmatch, body[0][1:])):
            return None
        if mostly(_ENDS_IN_A_VALUE.search(row[0]) for row in body):  # as in `cat 1,0.1`
            return None
    columns = list(zip(*body, strict=True)) or [("0",)] * size
    texts = [at for at, cells in enumerate(columns) if not mostly(map(_VALUE.fullmatch, cells))]
    named = [at for at, name in enumerate(header) if name.lower() in _WORD_NAMES]
    word = [*named[::-1], *texts, 0][0]
    has_index = word > 0 and header and header[0].lower() in _INDEX_NAMES
    filled = [at for at in range(size) if any(columns[at]) or any(header[at : at + 1])]
    values = [at for at in filled if at != word and (at or not has_index)]
    is_sound = values and (header or len(texts) < 2)
    return Table(separator, skipped, size, word, values) if is_sound else None


def _header(separator: str, lines: list[str], rows: list[Cells], size: int) -> tuple[Cells, int]:
    """The header, if there is one, and the number of lines above the rows, with any title."""
    for number, cells in enumerate(rows[:_TITLE_ROWS]):
        # R gives the words' column no name, and pandas an empty one.
        is_short = len(cells) == size - 1
        is_word_unnamed = is_short and (separator != " " or not lines[number][:1].isalnum())
        names = ["", *cells] if is_word_unnamed else cells
        if len(names) in (size, size - 1) and _is_header(names, separator):
            return [""] * (size - len(names)) + names, number + 1
        if (
            separator in ",;"
            and len(cells) == size > 4
            and _is_header(["word", *cells[1:]], separator)
        ):
            return cells, number + 1  # whatever it calls the words
        if len(trimmed(cells)) >= size or any(map(_VALUE.fullmatch, trimmed(cells)[1:])):
            return [], number
    return [], 0


def _is_header(cells: Cells, separator: str) -> bool:
    """Names that count up, as 0 1 2, V1 V2 V3 or x y z, beside those of an index and the words."""
    names = [name for name in cells if name.lower() not in (*_WORD_NAMES, *_INDEX_NAMES)]
    if not names or len(names) < len(cells) - 2:
        return False
    if len(names) < len(cells) and len(names) > 1 and all(map(_LETTER.fullmatch, names)):
        return True
    stem = names[0].rstrip("0123456789")
    numbers = [name.removeprefix(stem) for name in names]
    if not all(number.isdecimal() and len(number) < 9 for number in numbers):
        return False
    first = int(numbers[0])
    if first > 1 or list(map(int, numbers)) != list(range(first, first + len(names))):
        return False
    # In plain text, `word 0 1` may as well be the vector of `word`.
    is_plain = separator in ",;" or not cells[0] or (first == 0 and len(names) > 2)
    return bool(stem) or (len(names) < len(cells) and is_plain)
