"""The one reader of tables as people type or save them: any separator, quotes, titles, gaps."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import StrPath
from countbridge._io.compression import read_blocks
from countbridge._io.decoding import Decoding, line_batches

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
        self._separator = max(separators, key=lambda mark: merit(mark, self._top(mark)))

    def top(self) -> Iterator[Cells]:
        """The cells of each of the first lines. This uses none of them up."""
        return self._top(self._separator)

    def short_rows(self) -> list[Row]:
        """A row for each line that has a cell. A quote that its line does not close is text."""
        lines = chain(self._sample, self._rest)
        rows = ((number, trimmed(_cells(line, self._separator))) for number, line in lines)
        return [row for row in rows if row[1]]

    def records(self, skipped: int, width: int) -> Iterator[Row]:
        """Stream the rows below `skipped` lines, by CSV's rules: a quoted cell may span lines."""
        body = [line + "\n" for _, line in self._sample[skipped:]]
        quoted = self._separator != "\t" or not _has_bare_quotes(body)
        reader = csv.reader(
            chain(body, (line + "\n" for _, line in self._rest)),
            delimiter=self._separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )
        number = skipped + 1
        try:
            for cells in reader:
                if any(map(str.strip, cells[width:])):
                    raise csv.Error(f"{len(cells)} fields under a header of {width}")
                yield number, cells
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise CountbridgeError(
                f"{self._name}, line {number}: is not valid CSV ({error}); put text that holds "
                f"{self._separator!r} or a quote within quotes, and double its own quotes"
            ) from None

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


def without_comments(lines: Iterable[Line]) -> Iterator[Line]:
    """The lines that do not start with `#`."""
    return (line for line in lines if not line[1].lstrip(' \t"').startswith("#"))


def trimmed(cells: Cells) -> Cells:
    """Cells without white space around them, and without the empty ones at the end."""
    cells = [cell.strip(_INVISIBLE) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _cells(line: str, separator: str) -> Cells:
    cells = line.split(None if separator == " " else separator)
    if '"' not in line:
        return cells
    quoted = " ".join(cells) if separator == " " else line.strip(" ")
    try:
        return next(csv.reader([quoted], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:  # not CSV's quoting, so a lone quotation mark is a word
        return [re.sub(r'^\s*"(.+)"\s*$', r"\1", cell) for cell in cells]


def _has_bare_quotes(lines: list[str]) -> bool:
    """Whether tab-separated lines use quotes as ordinary characters, as most programs write."""
    if len({line.count("\t") for line in lines if line.strip()}) != 1:
        return False
    reader = csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True)
    try:
        rows = sum(1 for _ in reader)
    except csv.Error:
        return True
    return rows < len(lines) and "\t" in "".join(lines)
