"""The one reader of tables as people type or save them: any separator, quotes, titles, gaps."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from countbridge._errors import CountbridgeError, warn
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import Decoding, line_batches
from countbridge._io.paths import StrPath

MAX_SMALL_BYTES = 1 << 25
MAX_SMALL_LINE = 100_000
SEPARATORS = "\t;,| "  # the space stands for any run of white space

Cells = list[str]
Line = tuple[int, str]  # its number in the file, from 1, and its text
Row = tuple[int, Cells]  # the number of the line on which it starts, and its cells

_SAMPLE_LINES, _SAMPLE_CHARACTERS = 10_000, 1 << 22
_GUESSING_LINES = 500
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_INVISIBLE = " \t\xa0\u200b"
_CODE_FENCE = re.compile(r"```\w*")


class Sheet:
    """Lines cut into cells, at the separator under which the first of them have the most merit.

    `merit` takes a separator and those lines' cells, and the first separator wins a tie.
    """

    def __init__(
        self,
        name: str,
        lines: Iterable[Line],
        merit: Callable[[str, Iterator[Cells]], Any],
        separators: str = SEPARATORS,
    ) -> None:
        self._name, self._rest = name, iter(lines)
        self._sample: list[Line] = []
        size = 0
        for line in islice(self._rest, _SAMPLE_LINES):
            self._sample.append(line)
            if (size := size + len(line[1])) > _SAMPLE_CHARACTERS:
                break
        self.separator = max(separators, key=lambda mark: merit(mark, self._top(mark)))

    def top(self) -> Iterator[Cells]:
        """The cells of each of the first lines. This uses none of them up."""
        return self._top(self.separator)

    def short_rows(self) -> list[Row]:
        """A row for each line that has a cell. A quote that its line does not close is text."""
        lines = chain(self._sample, self._rest)
        rows = ((number, trimmed(_cells(line, self.separator))) for number, line in lines)
        return [row for row in rows if row[1]]

    def records(self, skipped: int, width: int) -> Iterator[Row]:
        """Stream the rows below `skipped` lines, by CSV's rules: a quoted cell may span lines."""
        lines = chain(self._sample[skipped:], self._rest)
        is_tsv = self.separator == "\t"
        for row in self._tsv_rows(lines, width) if is_tsv else self._csv_rows(lines, skipped + 1):
            if len(row[1]) > width and any(map(str.strip, row[1][width:])):
                raise self._invalid(row[0], f"{len(row[1])} fields in a table of {width}")
            yield row

    def _csv_rows(self, lines: Iterable[Line], first: int) -> Iterator[Row]:
        reader, number = _reader((line + "\n" for _, line in lines), self.separator), first
        try:
            for cells in reader:
                yield number, cells
                number = first + reader.line_num
        except csv.Error as error:
            raise self._invalid(number, error) from None

    def _tsv_rows(self, lines: Iterator[Line], width: int) -> Iterator[Row]:
        """Some programs quote as in CSV, and most do not. So each quote is judged where it stands.

        It is text if it breaks CSV's rules, or if it would swallow cells or whole rows.
        """
        put_back: list[Line] = []
        taken: list[Line] = []  # the lines of the row in hand
        has_warned = False

        def take() -> str | None:
            if line := put_back.pop() if put_back else next(lines, None):
                taken.append(line)
            return line and line[1] + "\n"

        reader = _reader(iter(take, None), "\t")
        while True:
            taken.clear()
            try:
                cells, fault = next(reader), None
            except StopIteration:
                return
            except csv.Error as error:
                cells, fault, reader = [], error, _reader(iter(take, None), "\t")
            number, first = taken[0]
            if len(taken) > 1 or len(cells) != width:
                bare = first.split("\t")
                if fault and len(taken) > 1 and len(bare) != width:
                    raise self._invalid(number, fault)
                whole = [text.count("\t") == width - 1 for _, text in taken[1:] if text.strip()]
                swallows_rows = len(cells) == width > 1 and mostly(whole)
                if fault or (len(bare) == width and (swallows_rows or len(cells) != width)):
                    if swallows_rows and not has_warned:
                        has_warned = True
                        warn(
                            f"{self._name}, line {number}: a quote closes only on line "
                            f"{taken[-1][0]}, but each line up to there is read as the row that "
                            "it looks like"
                        )
                    cells = bare
                    put_back += taken[:0:-1]
            yield number, cells

    def _invalid(self, number: int, fault: object) -> CountbridgeError:
        return CountbridgeError(
            f"{self._name}, line {number}: is not valid CSV ({fault}); put text that holds "
            f"{self.separator!r} or a quote within quotes, and double its own quotes"
        )

    def _top(self, separator: str) -> Iterator[Cells]:
        lines = self._sample[:_GUESSING_LINES]
        return (_cells(line[:MAX_SMALL_LINE], separator) for _, line in lines)


def small_file_lines(path: StrPath) -> Iterator[Line]:
    """The lines of a benchmark or a word list that are not blank."""
    content = bytearray()
    for block in read_blocks(path):
        content += block
        if len(content) > MAX_SMALL_BYTES:
            raise CountbridgeError(
                f"{path}: has over {MAX_SMALL_BYTES >> 20} MiB, the limit for a benchmark or word "
                "list; check that it is the right file, or split it"
            )
    # Spreadsheets save Western text so. A file with any sound UTF-8 in it is damaged instead.
    western = "cp1252" if content.decode(errors="ignore").isascii() else None
    text = "".join(Decoding(western=western).text(str(path), [bytes(content)]))
    text = text.rstrip("\x1a")  # DOS's end of file
    batches = line_batches(str(path), [text], MAX_SMALL_LINE, "give one item a line")
    for number, line in enumerate(chain.from_iterable(batches), 1):
        if control := _CONTROLS.search(line):
            raise CountbridgeError(
                f"{path}, line {number}: has the control character {control[0]!r}; "
                "remove it, or save the file as CSV or plain UTF-8 text"
            )
        if line.strip(_INVISIBLE) and not _CODE_FENCE.fullmatch(line):
            yield number, line


def mostly(flags: Iterable[object]) -> bool:
    """Whether more than half of these are true."""
    values = list(map(bool, flags))
    return 2 * sum(values) > len(values)


def trimmed(cells: Cells) -> Cells:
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
