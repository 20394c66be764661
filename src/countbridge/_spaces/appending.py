"""Adds rows to a vector file in place. Its old rows keep their bytes, and the file its form."""

import csv
import os
import re
import sys
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import lock
from countbridge._io.compression import plain_name, read_blocks, write_compressed
from countbridge._io.decoding import Decoding
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import (
    VectorFormat,
    encoded_rows,
    first_lines,
    sniff,
    table_at,
    writable_words,
)

_PLAIN_ROW = re.compile(rb"[^\t\r]+( [-+.\deE]+) ?\r?")


@dataclass(frozen=True)
class GrowingFile:
    """A vector file that no other run of ours may change."""

    path: Path
    format: VectorFormat
    line_end: bytes
    version: tuple[int, int, int]

    def append(self, new: Space, filled: Space, taken: Container[str]) -> None:
        """Add the rows of `new`. Those of `filled` take the place of rows of zeros.

        `taken` has the file's words, which no new one may be written as.
        """
        if filled.words and self.format == "binary":
            raise _refusal(self.path, f"its row of zeros for {filled.words[0]!r:.40} would change")
        blocks = read_blocks(self.path)
        head = next(blocks)
        if self.format == "binary":
            head = re.sub(rb"\d+", lambda rows: b"%d" % (int(rows[0]) + len(new)), head, count=1)
        elif self.format == "text":  # Stanford's header is one short
            rows = sum(map(bool, map(bytes.strip, _lines(read_blocks(self.path))))) - 1
            head = re.sub(rb"\d+", b"%d" % (rows + len(new)), head, count=1)
        old = chain([head], blocks)
        with write_compressed(self.path) as out:
            out.writelines(
                old if self.format == "binary" else self._with_filled(_lines(old), filled)
            )
            out.writelines(self._rows(new, taken))
            if _version(self.path) != self.version:
                raise _refusal(self.path, "another program has changed it meanwhile")

    def _with_filled(self, lines: Iterable[bytes], filled: Space) -> Iterator[bytes]:
        """The old lines, each with a line end."""
        rows = b"".join(self._rows(filled, ())).splitlines(keepends=True)
        waiting = dict(zip((word.encode() for word in filled.words), rows, strict=True))
        for line in lines:
            if waiting and line.strip():
                line = waiting.pop(self._word_of(line, filled.vectors.shape[1]), line)
            yield line if line.endswith(b"\n") else line + self.line_end

    def _word_of(self, line: bytes, width: int) -> bytes:
        if self.format != "csv":
            return line.rsplit(None, width)[0]
        return next(csv.reader([line.decode()]))[0].encode()

    def _rows(self, space: Space, taken: Container[str]) -> Iterator[bytes]:
        words = writable_words(space, self.path, self.format, taken) if len(space) else []
        for rows in encoded_rows(words, space.vectors, self.format):
            yield rows if self.format == "binary" else rows.replace(b"\n", self.line_end)


@contextmanager
def growing(path: Path, format: VectorFormat | None) -> Iterator[GrowingFile]:
    """Hold a file from before it is read until it is written. Refuse a form that we cannot keep."""
    with ExitStack() as stack:
        if sys.platform != "win32" and path.is_file():  # Windows cannot replace an open file
            handle = stack.enter_context(path.open("rb"))
            try:
                lock(handle)
            except BlockingIOError:
                raise CountbridgeError(
                    f"{path}: another run is extending it; try again when that has ended"
                ) from None
            except OSError:  # the file system has no locks, so `append` must notice a change
                pass
        head = next(read_blocks(path), b"")
        found = _format_of(path, head)
        if format not in (None, found):
            raise _refusal(path, f"its format is {found}, and not {format}")
        line_end = b"\r\n" if head.partition(b"\n")[0].endswith(b"\r") else b"\n"
        yield GrowingFile(path, found, line_end, _version(path))


def _format_of(path: Path, head: bytes) -> VectorFormat:
    with path.open("rb") as file:
        is_packed = file.read(16) != head[:16]
    if is_packed != (plain_name(path) != path) or {".tar", ".zip"} & set(path.suffixes):
        raise _refusal(path, "it could not be packed again in the same way")
    if Decoding().encoding_of(head).startswith("utf-8") and not head.startswith(b"\x93NUMPY"):
        if table := table_at(head):
            is_plain = table.kinds[1:] == ["number"] * (table.width - 1)
            if table.separator == "," and is_plain:
                return "csv"
        elif (shape := sniff(path, head.removeprefix(b"\xef\xbb\xbf"))).binary:
            return "binary"
        elif all(map(_PLAIN_ROW.fullmatch, first_lines(head[shape.start :])[-1:])):
            return "text" if shape.header else "glove"
    raise _refusal(path, "it is not word2vec, GloVe or CSV in the form that countbridge writes")


def _lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        *lines, rest = (rest + block).split(b"\n")
        yield from (line + b"\n" for line in lines)
    if rest := rest.rstrip(b"\x1a"):  # DOS's end of file
        yield rest


def _version(path: Path) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _refusal(path: Path, cause: str) -> CountbridgeError:
    return CountbridgeError(
        f"{path}: cannot be extended in place, as {cause}; give --out a new name"
    )
