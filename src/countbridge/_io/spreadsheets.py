"""A tolerant reader of delimited tables, which detects the separator, quoting, title and header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, Literal, TypeVar

from countbridge._errors import CountbridgeError, warn
from countbridge._io.cells import MISSING, is_majority, is_number
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import TextDecoder, line_batches
from countbridge._io.paths import StrPath

MAX_SMALL_FILE_BYTES = 1 << 25
MAX_SMALL_FILE_LINE_LENGTH = 100_000

Cells = list[str]
Line = tuple[int, str]  # line number (from 1) and text
Row = tuple[int, Cells]  # number of the row's first line, and its cells
ColumnKind = Literal["text", "number", "empty"]
_Row = TypeVar("_Row", bound=tuple[int, Any])

# The number of title lines allowed above a list of word pairs or analogies that has no header.
MAX_TITLE_LINES = 5

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 1 << 16
_MAX_HEADER_SEARCH_ROWS = 20
_KIND_SAMPLE_ROWS = 20  # the number of rows that decide whether a column is numeric
# A file is assumed to use CSV quoting if at least this many sampled lines contain paired quotes.
_MIN_QUOTED_LINES = 10
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_BLANK_CHARACTERS = " \t\xa0\u200b"
_IGNORED_LINE = re.compile(r'```\w*|"?sep=.?"?')  # a code fence, or Excel's separator hint
# A plausible name for a numeric column. Placeholder values such as `#REF!` and `?` do not match.
_COLUMN_NAME = re.compile(r"[^\d#?-]{1,50}")
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']""")
_PROSE_PUNCTUATION = re.compile(r"[,;|] |\d,\d{3}(?![\d,])")


@dataclass(frozen=True)
class Sheet:
    """A delimited table whose layout has been detected. Its rows can be iterated only once."""

    name: str
    separator: str  # " " means any run of whitespace
    header: Cells  # empty if there is none
    column_kinds: list[ColumnKind]  # inferred from the rows with the most common number of cells
    first_rows: list[Cells]  # a preview of the first data rows
    lines: Iterable[Line]  # the lines below any title and header

    @property
    def width(self) -> int:
        """The number of columns in the header or, without a header, in most rows."""
        return len(self.header or self.column_kinds)

    def single_line_rows(self) -> list[Row]:
        """Parse each non-empty line as one row. An unclosed quote is treated as literal text."""
        rows = (
            (number, _trim_cells(_split_line(line, self.separator))) for number, line in self.lines
        )
        # Concatenated files repeat the header.
        return [row for row in rows if row[1] and row[1] != self.header]

    def rows(self) -> Iterator[Row]:
        """Stream the rows using CSV quoting rules, so a quoted cell may span several lines."""
        width = self.width
        rows = self._tsv_rows() if self.separator == "\t" else self._csv_rows()
        for row in skip_qualtrics_headers(rows):
            if len(row[1]) > width and any(map(str.strip, row[1][width:])):
                raise self._invalid_csv_error(row[0], f"{len(row[1])} fields instead of {width}")
            if len(row[1]) != 1 or not _IGNORED_LINE.fullmatch(row[1][0]):
                yield row

    def reject_unevaluated_formulas(self, columns: Collection[int]) -> None:
        """Raise if any of these columns has an Excel formula with no stored value.

        A text file has no formulas, so this does nothing unless it is overridden.
        """

    def _csv_rows(self) -> Iterator[Row]:
        lines = iter(self.lines)
        sample = list(islice(lines, _SAMPLE_LINES))
        n_quoted_lines = sum(line.count('"') in (2, 4, 6) for _, line in sample)
        file_uses_quotes = n_quoted_lines >= _MIN_QUOTED_LINES
        has_space_after_separator = is_majority(
            line.partition(self.separator)[2][:1] == " " for _, line in sample
        )
        reader = _csv_reader((line + "\n" for _, line in chain(sample, lines)), self.separator)
        table_start = row_start = sample[0][0] if sample else 1  # line numbers
        try:
            for cells in reader:
                row_end = table_start + reader.line_num - 1
                if row_end > row_start and self._has_stray_quote(
                    cells, file_uses_quotes, has_space_after_separator
                ):
                    raise CountbridgeError(
                        f"{self.name}, line {row_start}: a quote opens here and closes only on "
                        f"line {row_end}, but the lines look like separate rows; remove the stray "
                        "quote, or save the table as JSON Lines if the lines really are one text"
                    )
                yield row_start, cells
                row_start = row_end + 1
        except csv.Error as error:
            raise self._invalid_csv_error(row_start, error) from None

    def _tsv_rows(self) -> Iterator[Row]:
        """Stream TSV rows, deciding for each row whether its quotes are CSV quoting or text.

        Some programs quote TSV fields, but most do not. A quote is treated as literal text if it
        violates the CSV rules, or if it would merge several cells or rows.
        """
        lines, width = iter(self.lines), self.width
        pushed_back: list[Line] = []
        row_lines: list[Line] = []  # the lines consumed for the current row
        has_warned = False

        def next_line() -> str | None:
            if line := pushed_back.pop() if pushed_back else next(lines, None):
                row_lines.append(line)
            return line and line[1] + "\n"

        reader = _csv_reader(iter(next_line, None), "\t")
        while line := pushed_back.pop() if pushed_back else next(lines, None):
            if '"' not in line[1] and "\t " not in line[1]:
                yield line[0], line[1].split("\t")
                continue
            pushed_back.append(line)
            row_lines.clear()
            try:
                cells, csv_error = next(reader), None
            except csv.Error as error:
                cells, csv_error, reader = [], error, _csv_reader(iter(next_line, None), "\t")
            line_number, first_line = row_lines[0]
            if len(row_lines) > 1 or len(cells) != width:
                raw_cells = first_line.split("\t")
                if csv_error and len(row_lines) > 1 and len(raw_cells) != width:
                    raise self._invalid_csv_error(line_number, csv_error)
                has_full_width = len(raw_cells) == len(cells) == width
                has_stray_quote = has_full_width and self._has_stray_quote(cells)
                if has_stray_quote and not has_warned:
                    has_warned = True
                    warn(
                        f"{self.name}, line {line_number}: a quote closes only on line "
                        f"{row_lines[-1][0]}, but the lines look like separate rows, so the quote "
                        "is read as ordinary text"
                    )
                if csv_error or has_stray_quote or len(raw_cells) == width != len(cells):
                    cells = raw_cells
                    pushed_back += row_lines[:0:-1]
            yield line_number, cells

    def _has_stray_quote(
        self, cells: Cells, file_uses_quotes: bool = False, has_space_after_separator: bool = False
    ) -> bool:
        """Return whether a multi-line row looks like several rows merged by a stray quote.

        The test is whether its lines would be valid rows if the quotes were read as text.

        `file_uses_quotes` means that the file is correctly quoted elsewhere, so stronger evidence
        is required. `has_space_after_separator` describes most lines of the file. In such a file, a
        comma followed by a space is not a sign that the line is prose.
        """
        multiline_column = next((i for i, cell in enumerate(cells) if "\n" in cell), None)
        kinds = [*self.column_kinds, *["text"] * self.width][: self.width]
        other_columns = [(i, kind) for i, kind in enumerate(kinds) if i != multiline_column]

        def is_row(line: str) -> bool:
            raw_cells = [cell.strip() for cell in line.split(self.separator)]
            is_prose = (
                not raw_cells[0] if self.separator == "\t" else _PROSE_PUNCTUATION.search(line)
            )
            if len(raw_cells) != self.width or (is_prose and not has_space_after_separator):
                return False
            must_recur = file_uses_quotes or has_space_after_separator
            return all(
                self._fits_column(raw_cells[i], i, kind, must_recur) for i, kind in other_columns
            )

        first_line, *later_lines = self.separator.join(cells).split("\n")
        later_lines = list(filter(str.strip, later_lines))
        has_enough_evidence = (
            not file_uses_quotes
            or len(later_lines) > 1
            or any(kind == "text" for _, kind in other_columns)
        )
        return (
            self.width > 1
            and has_enough_evidence
            and is_row(first_line)
            and is_majority(map(is_row, later_lines))
        )

    def _fits_column(self, cell: str, column: int, kind: str, must_recur: bool) -> bool:
        """Return whether a cell is plausible in a column.

        With `must_recur`, a text value must also occur more than once in the column's first rows.
        """
        if kind == "number":
            return is_number(cell) or (column > 0 and cell.lower() in MISSING)
        return (
            not must_recur or sum(row[column : column + 1] == [cell] for row in self.first_rows) > 1
        )

    def _invalid_csv_error(self, line_number: int, cause: object) -> CountbridgeError:
        return CountbridgeError(
            f"{self.name}, line {line_number}: invalid CSV ({cause}); quote any text that "
            f"contains {self.separator!r} or a quote, and double the quotes inside it"
        )


def open_sheet(
    name: str, lines: Iterable[Line], separators: str, is_header: Callable[[Cells], bool]
) -> Sheet:
    """Open a table, detecting its separator and header from the first lines.

    `is_header` recognises a row with the column names that the caller expects. If several
    of the `separators` fit equally well, the first of them is used.
    """
    unread_lines, sample, n_characters = iter(lines), [], 0
    for line in islice(unread_lines, _SAMPLE_LINES):
        sample.append(line)
        n_characters += len(line[1])
        if n_characters > _SAMPLE_CHARACTERS and len(sample) > _MAX_HEADER_SEARCH_ROWS:
            break
    candidates = (_try_separator(name, sample, separator, is_header) for separator in separators)
    _, sheet = max(candidates, key=lambda candidate: candidate[0])
    return replace(sheet, lines=chain(sheet.lines, unread_lines))


@dataclass(frozen=True)
class _ParsedSheet(Sheet):
    """A sheet whose rows are already split into cells, as in an Excel workbook."""

    body: list[Row]
    formulas: Mapping[int, str]

    def rows(self) -> Iterator[Row]:
        return skip_qualtrics_headers(self.body)

    def reject_unevaluated_formulas(self, columns: Collection[int]) -> None:
        if cells := [self.formulas[i] for i in columns if i in self.formulas]:
            raise CountbridgeError(
                f"{self.name}: cell {cells[0]} has a formula with no stored value; open the file "
                "in a spreadsheet program, and save it again"
            )


def sheet_from_rows(
    name: str, rows: Iterable[Row], is_header: Callable[[Cells], bool], formulas: Mapping[int, str]
) -> Sheet:
    """Build a sheet from rows that are already split into cells, detecting its header.

    `formulas` locates the formulas that have no stored value. It maps a column index to the address
    of the first such formula in that column, for example `B7`.
    """
    trimmed_rows = [(number, cells) for number, row in rows if (cells := _trim_cells(row))]
    start, header = _find_header(trimmed_rows[:_SAMPLE_LINES], is_header)
    first_rows = [cells for _, cells in trimmed_rows[start:_SAMPLE_LINES]]
    width = max(len(header), len(kinds := _infer_column_kinds(first_rows)))
    body = [(number, cells + [""] * (width - len(cells))) for number, cells in trimmed_rows[start:]]
    return _ParsedSheet(name, "", header, kinds, first_rows, (), body, formulas)


def skip_qualtrics_headers(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Skip the extra header rows of a Qualtrics survey: the question texts and `ImportId`s."""
    unread_rows = iter(rows)
    first_rows = list(islice(unread_rows, 2))
    for i, (_, row) in enumerate(first_rows):
        cells = row.values() if isinstance(row, Mapping) else row
        if is_majority(
            _IMPORT_ID.match(cell) for cell in cells if isinstance(cell, str) and cell[1:]
        ):
            return chain(first_rows[i + 1 :], unread_rows)
    return chain(first_rows, unread_rows)


def read_small_file_lines(path: StrPath, blocks: Iterable[bytes] | None = None) -> Iterator[Line]:
    """Yield the numbered, non-blank lines of a small file, such as a benchmark or word list.

    The content is taken from `blocks` if given, and otherwise read from `path`.
    """
    content = bytearray()
    for block in read_blocks(path) if blocks is None else blocks:
        content += block
        if len(content) > MAX_SMALL_FILE_BYTES:
            raise CountbridgeError(
                f"{path}: is larger than {MAX_SMALL_FILE_BYTES >> 20} MiB, the limit for a "
                "benchmark or word list; check that it is the right file, or split it"
            )
    text = "".join(TextDecoder().decode(str(path), [bytes(content)]))
    text = text.rstrip("\x1a")  # DOS end-of-file marker
    batches = line_batches(
        str(path), [text], MAX_SMALL_FILE_LINE_LENGTH, "put one item on each line"
    )
    for number, line in enumerate(chain.from_iterable(batches), 1):
        if control := _CONTROL_CHARACTERS.search(line):
            raise CountbridgeError(
                f"{path}, line {number}: has the control character {control[0]!r}; "
                "remove it, or save the file as CSV or plain UTF-8 text"
            )
        if line.strip(_BLANK_CHARACTERS) and not _IGNORED_LINE.fullmatch(line):
            yield number, line


def _try_separator(
    name: str, sample: list[Line], separator: str, is_header: Callable[[Cells], bool]
) -> tuple[tuple[int, ...], Sheet]:
    """Parse the sample with one separator, and return a score and the resulting sheet.

    The score is a tuple. Its first item is 2 if the header is recognised, 1 if at least half of the
    rows split into the same number of cells (two or more), and otherwise 0. Later items break ties.
    """
    split_rows = ((number, _trim_cells(_split_line(line, separator))) for number, line in sample)
    rows = [row for row in split_rows if row[1]]
    start, header = _find_header(rows, is_header)
    first_rows = [cells for _, cells in rows[start:]]
    kinds = _infer_column_kinds(first_rows)
    header_line = rows[start - 1][0] if start else 0
    lines = [line for line in sample if line[0] > header_line]
    sheet = Sheet(name, separator, header, kinds, first_rows, lines)
    if header and is_header(header):
        return (2, -header_line, len(header)), sheet
    n_full_width_rows = sum(len(cells) == len(kinds) > 1 for cells in first_rows)
    if 2 * n_full_width_rows < len(first_rows):
        return (0,), sheet
    # Prefer tabs, because ordinary text contains commas and spaces but no tabs.
    return (1, separator == "\t", "number" in kinds, n_full_width_rows, len(kinds)), sheet


def _find_header(rows: list[Row], is_header: Callable[[Cells], bool]) -> tuple[int, Cells]:
    """Return the index of the first data row, and the header (empty if there is none)."""
    kinds = _infer_column_kinds([cells for _, cells in rows])
    numeric_columns = [i for i, kind in enumerate(kinds) if kind == "number"]

    def is_data_row(cells: Cells) -> bool:
        if not numeric_columns:
            return len(cells) == len(kinds) == 1
        return len(cells) == len(kinds) and all(is_number(cells[i]) for i in numeric_columns)

    for i, (number, cells) in enumerate(rows[:_MAX_HEADER_SEARCH_ROWS]):
        follows_data_row = i and rows[i - 1][0] == number - 1 and is_data_row(rows[i - 1][1])
        if not (follows_data_row and len(cells) == len(kinds)) and is_header(cells):
            rows_below = [
                row for _, row in rows[i + 1 : i + _MAX_HEADER_SEARCH_ROWS] if row != cells
            ]
            # If most rows below also look like a header, this row is just data.
            if not is_majority(map(is_header, rows_below)):
                return i + 1, cells
    # A row of unrecognised names counts as a header only if it is above numeric columns.
    n_title_rows = next((i for i, row in enumerate(rows) if len(row[1]) >= min(2, len(kinds))), 0)
    top_row = rows[n_title_rows][1] if rows else []
    names = [top_row[i] for i in numeric_columns if i < len(top_row)]
    if len(top_row) == len(kinds) > 1 and names and all(map(_is_column_name, names)):
        return n_title_rows + 1, top_row
    return (n_title_rows if numeric_columns else 0), []


def _is_column_name(cell: str) -> bool:
    return bool(_COLUMN_NAME.fullmatch(cell)) and cell.lower() not in {*MISSING, "inf", "infinity"}


def _infer_column_kinds(rows: list[Cells]) -> list[ColumnKind]:
    """Classify each column as numeric, text or empty, using the rows of the most common width."""
    width_counts = Counter(map(len, rows))
    width = max(width_counts, key=lambda n_cells: (width_counts[n_cells], n_cells), default=0)
    kinds: list[ColumnKind] = []
    for column in zip(*(cells for cells in rows if len(cells) == width), strict=True):
        values = [cell for cell in column[-_KIND_SAMPLE_ROWS:] if cell.lower() not in MISSING]
        kinds.append(
            "number" if is_majority(map(is_number, values)) else "text" if any(column) else "empty"
        )
    return kinds


def _trim_cells(cells: Cells) -> Cells:
    """Strip whitespace from each cell, and drop trailing empty cells."""
    cells = [cell.strip(_BLANK_CHARACTERS) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _csv_reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _split_line(line: str, separator: str) -> Cells:
    """Split one line into cells, using CSV quoting if it is valid."""
    cells = line.split(None if separator == " " else separator)
    if '"' not in line:
        return cells
    quoted = " ".join(cells) if separator == " " else line.strip(" ")
    try:
        return list(next(_csv_reader([quoted], separator)))
    except csv.Error:  # invalid quoting: keep unpaired quotes as text
        return [re.sub(r'^\s*"(.+)"\s*$', r"\1", cell) for cell in cells]
