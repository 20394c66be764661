"""The one reader of tables as people type or save them: any separator, quotes, titles, gaps."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, Literal, TypeVar

from countbridge._errors import CountbridgeError, warn
from countbridge._io.cells import MISSING, is_number, mostly
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import Decoding, line_batches
from countbridge._io.paths import StrPath

MAX_SMALL_BYTES = 1 << 25
MAX_SMALL_LINE = 100_000

Cells = list[str]
Line = tuple[int, str]  # its number in the file, from 1, and its text
Row = tuple[int, Cells]  # the number of the line on which it starts, and its cells
Kind = Literal["text", "number", "empty"]
_Row = TypeVar("_Row", bound=tuple[int, Any])

MAX_TITLE_LINES = 5  # above a list of pairs or questions that has no header

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1 << 16
_TITLE_ROWS = 20
_QUOTING_LINES = 10  # so many sound quotes show that a program wrote the file
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_INVISIBLE = " \t\xa0\u200b"
_DECORATION = re.compile(r'```\w*|"?sep=.?"?')  # a code fence, or a hint for Excel
_NAME = re.compile(r"[^\d#?-]{1,50}")  # of a column of numbers; `#REF!` and `?` are none
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_PROSE_MARK = re.compile(r"[,;|] |\d,\d{3}(?![\d,])")


@dataclass(frozen=True)
class Sheet:
    """A table that is being read. Its rows can be passed over once."""

    name: str
    separator: str  # the space stands for any run of white space
    header: Cells  # empty if there is none
    kinds: list[Kind]  # of each column that most rows have
    top: list[Cells]  # the first rows, for a look ahead
    lines: Iterable[Line]  # those below any title and header

    @property
    def width(self) -> int:
        """The number of columns: that of the header, or else that of most rows."""
        return len(self.header or self.kinds)

    def line_rows(self) -> list[Row]:
        """A row for each line that has a cell. A quote that its line does not close is text."""
        rows = ((number, _trimmed(_cells(line, self.separator))) for number, line in self.lines)
        return [row for row in rows if row[1] and row[1] != self.header]  # `cat` repeats a header

    def rows(self) -> Iterator[Row]:
        """Stream the rows by CSV's rules, under which a quoted cell may span lines."""
        width = self.width
        rows = self._tsv_rows() if self.separator == "\t" else self._csv_rows()
        for row in below_import_ids(rows):
            if len(row[1]) > width and any(map(str.strip, row[1][width:])):
                raise self._invalid(row[0], f"{len(row[1])} fields in a table of {width}")
            if len(row[1]) != 1 or not _DECORATION.fullmatch(row[1][0]):
                yield row

    def require_values(self, columns: Collection[int]) -> None:
        """Refuse a formula with no stored value in these columns. Only Excel has such cells."""

    def _csv_rows(self) -> Iterator[Row]:
        lines = iter(self.lines)
        sample = list(islice(lines, _SAMPLE_LINES))
        is_quoted = sum(line.count('"') in (2, 4, 6) for _, line in sample) >= _QUOTING_LINES
        is_spaced = mostly(line.partition(self.separator)[2][:1] == " " for _, line in sample)
        reader = _reader((line + "\n" for _, line in chain(sample, lines)), self.separator)
        first = number = sample[0][0] if sample else 1
        try:
            for cells in reader:
                following = first + reader.line_num
                if following > number + 1 and self._swallows_rows(cells, is_quoted, is_spaced):
                    raise CountbridgeError(
                        f"{self.name}, line {number}: a quote opens here and closes only on line "
                        f"{following - 1}, but the lines look like rows of their own; remove the "
                        "stray quote, or if they are one text, save the table as JSON Lines"
                    )
                yield number, cells
                number = following
        except csv.Error as error:
            raise self._invalid(number, error) from None

    def _tsv_rows(self) -> Iterator[Row]:
        """Some programs quote as in CSV, and most do not. So each quote is judged where it stands.

        It is text if it breaks CSV's rules, or if it would swallow cells or whole rows.
        """
        lines, width = iter(self.lines), self.width
        put_back: list[Line] = []
        taken: list[Line] = []  # the lines of the row in hand
        has_warned = False

        def take() -> str | None:
            if line := put_back.pop() if put_back else next(lines, None):
                taken.append(line)
            return line and line[1] + "\n"

        reader = _reader(iter(take, None), "\t")
        while line := put_back.pop() if put_back else next(lines, None):
            if '"' not in line[1] and "\t " not in line[1]:
                yield line[0], line[1].split("\t")
                continue
            put_back.append(line)
            taken.clear()
            try:
                cells, fault = next(reader), None
            except csv.Error as error:
                cells, fault, reader = [], error, _reader(iter(take, None), "\t")
            number, first = taken[0]
            if len(taken) > 1 or len(cells) != width:
                bare = first.split("\t")
                if fault and len(taken) > 1 and len(bare) != width:
                    raise self._invalid(number, fault)
                swallows_rows = len(bare) == len(cells) == width and self._swallows_rows(cells)
                if swallows_rows and not has_warned:
                    has_warned = True
                    warn(
                        f"{self.name}, line {number}: a quote closes only on line {taken[-1][0]}, "
                        "but each line up to there is read as the row that it looks like"
                    )
                if fault or swallows_rows or len(bare) == width != len(cells):
                    cells = bare
                    put_back += taken[:0:-1]
            yield number, cells

    def _swallows_rows(
        self, cells: Cells, is_quoted: bool = False, is_spaced: bool = False
    ) -> bool:
        """Whether the lines of a row would be sound rows if its quotes were mere text.

        That takes more proof in a file that `is_quoted` soundly elsewhere, where a text may well
        span lines. In one that `is_spaced`, a space after a comma is no sign of prose.
        """
        spanning = next((at for at, cell in enumerate(cells) if "\n" in cell), None)
        kinds = [*self.kinds, *["text"] * self.width][: self.width]
        others = [(at, kind) for at, kind in enumerate(kinds) if at != spanning]

        def is_row(line: str) -> bool:
            bare = [cell.strip() for cell in line.split(self.separator)]
            is_prose = not bare[0] if self.separator == "\t" else _PROSE_MARK.search(line)
            if len(bare) != self.width or (is_prose and not is_spaced):
                return False
            return all(
                self._fits(bare[at], at, kind, is_quoted or is_spaced) for at, kind in others
            )

        first, *later = self.separator.join(cells).split("\n")
        later = list(filter(str.strip, later))
        is_plain = not is_quoted or len(later) > 1 or any(kind == "text" for _, kind in others)
        return self.width > 1 and is_plain and is_row(first) and mostly(map(is_row, later))

    def _fits(self, cell: str, column: int, kind: str, must_recur: bool) -> bool:
        if kind == "number":
            return is_number(cell) or (column > 0 and cell.lower() in MISSING)
        return not must_recur or sum(row[column : column + 1] == [cell] for row in self.top) > 1

    def _invalid(self, number: int, fault: object) -> CountbridgeError:
        return CountbridgeError(
            f"{self.name}, line {number}: is not valid CSV ({fault}); put text that holds "
            f"{self.separator!r} or a quote within quotes, and double its own quotes"
        )


def open_sheet(
    name: str, lines: Iterable[Line], separators: str, is_header: Callable[[Cells], bool]
) -> Sheet:
    """Tell a table's layout from its first lines.

    `is_header` knows the names that the caller looks for. The first of `separators` wins a tie.
    """
    rest, sample, size = iter(lines), [], 0
    for line in islice(rest, _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line[1])) > _SAMPLE_CHARACTERS and len(sample) > _TITLE_ROWS:
            break
    readings = (_reading(name, sample, separator, is_header) for separator in separators)
    _, sheet = max(readings, key=lambda reading: reading[0])
    return replace(sheet, lines=chain(sheet.lines, rest))


@dataclass(frozen=True)
class _CutSheet(Sheet):
    body: list[Row]
    formulas: Mapping[int, str]

    def rows(self) -> Iterator[Row]:
        return below_import_ids(self.body)

    def require_values(self, columns: Collection[int]) -> None:
        if cells := [self.formulas[at] for at in columns if at in self.formulas]:
            raise CountbridgeError(
                f"{self.name}: cell {cells[0]} has a formula with no stored value; open the file "
                "in a spreadsheet program, and save it again"
            )


def sheet_of_rows(
    name: str, rows: Iterable[Row], is_header: Callable[[Cells], bool], formulas: Mapping[int, str]
) -> Sheet:
    """Like `open_sheet`, for rows that are already cut into cells.

    `formulas` gives, by column, the first cell whose formula has no stored value.
    """
    filled = [(number, cells) for number, row in rows if (cells := _trimmed(row))]
    start, header = _find_header(filled[:_SAMPLE_LINES], is_header)
    top = [cells for _, cells in filled[start:_SAMPLE_LINES]]
    width = max(len(header), len(kinds := _kinds(top)))
    body = [(number, cells + [""] * (width - len(cells))) for number, cells in filled[start:]]
    return _CutSheet(name, "", header, kinds, top, (), body, formulas)


def below_import_ids(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Skip the further header rows of a Qualtrics export: the questions, and their `ImportId`s."""
    rest = iter(rows)
    first = list(islice(rest, 2))
    for at, (_, row) in enumerate(first):
        cells = row.values() if isinstance(row, Mapping) else row
        if mostly(_IMPORT_ID.match(cell) for cell in cells if isinstance(cell, str) and cell[1:]):
            return chain(first[at + 1 :], rest)
    return chain(first, rest)


def small_file_lines(path: StrPath, blocks: Iterable[bytes] | None = None) -> Iterator[Line]:
    """The lines of a benchmark or a word list that are not blank. `blocks` has its content."""
    content = bytearray()
    for block in read_blocks(path) if blocks is None else blocks:
        content += block
        if len(content) > MAX_SMALL_BYTES:
            raise CountbridgeError(
                f"{path}: has over {MAX_SMALL_BYTES >> 20} MiB, the limit for a benchmark or word "
                "list; check that it is the right file, or split it"
            )
    text = "".join(Decoding().text(str(path), [bytes(content)]))
    text = text.rstrip("\x1a")  # DOS's end of file
    batches = line_batches(str(path), [text], MAX_SMALL_LINE, "give one item a line")
    for number, line in enumerate(chain.from_iterable(batches), 1):
        if control := _CONTROLS.search(line):
            raise CountbridgeError(
                f"{path}, line {number}: has the control character {control[0]!r}; "
                "remove it, or save the file as CSV or plain UTF-8 text"
            )
        if line.strip(_INVISIBLE) and not _DECORATION.fullmatch(line):
            yield number, line


def _reading(
    name: str, sample: list[Line], separator: str, is_header: Callable[[Cells], bool]
) -> tuple[tuple[int, ...], Sheet]:
    """The table under one separator, and its merit: a known header first, and then regular rows."""
    cut = ((number, _trimmed(_cells(line, separator))) for number, line in sample)
    rows = [row for row in cut if row[1]]
    start, header = _find_header(rows, is_header)
    top = [cells for _, cells in rows[start:]]
    kinds = _kinds(top)
    above = rows[start - 1][0] if start else 0
    lines = [line for line in sample if line[0] > above]
    sheet = Sheet(name, separator, header, kinds, top, lines)
    if header and is_header(header):
        return (2, -above, len(header)), sheet
    regular = sum(len(cells) == len(kinds) > 1 for cells in top)
    if 2 * regular < len(top):
        return (0,), sheet
    # Text has commas and spaces of its own, but no tabs.
    return (1, separator == "\t", "number" in kinds, regular, len(kinds)), sheet


def _find_header(rows: list[Row], is_header: Callable[[Cells], bool]) -> tuple[int, Cells]:
    """The number of rows above the body, and the header if one of them is that."""
    kinds = _kinds([cells for _, cells in rows])
    numeric = [at for at, kind in enumerate(kinds) if kind == "number"]

    def is_body(cells: Cells) -> bool:
        is_whole = len(cells) == len(kinds) and (numeric or len(kinds) == 1)
        return bool(is_whole) and all(is_number(cells[at]) for at in numeric)

    for at, (number, cells) in enumerate(rows[:_TITLE_ROWS]):
        follows_body = at and rows[at - 1][0] == number - 1 and is_body(rows[at - 1][1])
        if not (follows_body and len(cells) == len(kinds)) and is_header(cells):
            below = [other for _, other in rows[at + 1 : at + _TITLE_ROWS] if other != cells]
            if not mostly(map(is_header, below)):  # or else the items look like that
                return at + 1, cells
    # Names that the caller does not know are a header only above columns of numbers.
    titles = next((at for at, row in enumerate(rows) if len(row[1]) >= min(2, len(kinds))), 0)
    first = rows[titles][1] if rows else []
    names = [first[at] for at in numeric if at < len(first)]
    if len(first) == len(kinds) > 1 and names and all(map(_is_name, names)):
        return titles + 1, first
    return (titles if numeric else 0), []


def _is_name(cell: str) -> bool:
    return bool(_NAME.fullmatch(cell)) and cell.lower() not in {*MISSING, "inf", "infinity"}


def _kinds(rows: list[Cells]) -> list[Kind]:
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda size: (widths[size], size), default=0)
    kinds: list[Kind] = []
    for column in zip(*(cells for cells in rows if len(cells) == width), strict=True):
        filled = [cell for cell in column[-_TITLE_ROWS:] if cell.lower() not in MISSING]
        kinds.append(
            "number" if mostly(map(is_number, filled)) else "text" if any(column) else "empty"
        )
    return kinds


def _trimmed(cells: Cells) -> Cells:
    """Cells without white space around them, and without the empty ones at the end."""
    cells = [cell.strip(_INVISIBLE) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _cells(line: str, separator: str) -> Cells:
    cells = line.split(None if separator == " " else separator)
    if '"' not in line:
        return cells
    quoted = " ".join(cells) if separator == " " else line.strip(" ")
    try:
        return list(next(_reader([quoted], separator)))
    except csv.Error:  # not CSV's quoting, so a lone quotation mark is a word
        return [re.sub(r'^\s*"(.+)"\s*$', r"\1", cell) for cell in cells]
