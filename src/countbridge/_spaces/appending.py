"""Append rows to a vector file, keeping its format and copying the existing rows byte for byte."""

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
from countbridge._io.compression import read_blocks, strip_compression_suffix, write_compressed
from countbridge._io.decoding import TextDecoder
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import (
    VectorFormat,
    encode_rows,
    first_lines,
    sniff_layout,
    sniff_table,
    writable_words,
)

# A word followed by space-separated numbers, as in word2vec text and GloVe files.
_PLAIN_ROW = re.compile(rb"[^\t\r]+( [-+.\deE]+) ?\r?")


@dataclass(frozen=True)
class AppendableFile:
    """A vector file that is locked against changes by other countbridge processes."""

    path: Path
    format: VectorFormat
    line_end: bytes
    # The inode, size and modification time, which reveal changes made by other programs.
    signature: tuple[int, int, int]

    def append(self, additions: Space, replacements: Space, existing_words: Container[str]) -> None:
        """Append the `additions`, and overwrite all-zero rows with their `replacements`.

        A phrase such as `new york` may have to be written as `new_york`. The rewritten form is
        checked against `existing_words`, so that it does not duplicate a word in the file.
        """
        if replacements.words and self.format == "binary":
            cause = (
                f"the all-zero row of {replacements.words[0]!r:.40} would have to be overwritten"
            )
            raise _append_error(self.path, cause)
        blocks = read_blocks(self.path)
        head = next(blocks)
        if self.format == "binary":
            head = re.sub(
                rb"\d+", lambda match: b"%d" % (int(match[0]) + len(additions)), head, count=1
            )
        elif self.format == "text":
            # The header's row count may be wrong: Stanford GloVe leaves out its <unk> row.
            n_rows = sum(map(bool, map(bytes.strip, _split_lines(read_blocks(self.path))))) - 1
            head = re.sub(rb"\d+", b"%d" % (n_rows + len(additions)), head, count=1)
        old_blocks = chain([head], blocks)
        with write_compressed(self.path) as out:
            out.writelines(
                old_blocks
                if self.format == "binary"
                else self._fill_zero_rows(_split_lines(old_blocks), replacements)
            )
            out.writelines(self._encode_rows(additions, existing_words))
            if _file_signature(self.path) != self.signature:
                raise _append_error(self.path, "another program has changed it since it was read")

    def _fill_zero_rows(self, lines: Iterable[bytes], replacements: Space) -> Iterator[bytes]:
        """Yield the lines with the `replacements` applied, adding a final newline if needed."""
        rows = b"".join(self._encode_rows(replacements, ())).splitlines(keepends=True)
        row_by_word = dict(zip((word.encode() for word in replacements.words), rows, strict=True))
        for line in lines:
            if row_by_word and line.strip():
                line = row_by_word.pop(self._parse_word(line, replacements.vectors.shape[1]), line)
            yield line if line.endswith(b"\n") else line + self.line_end

    def _parse_word(self, line: bytes, width: int) -> bytes:
        if self.format != "csv":
            return line.rsplit(None, width)[0]
        return next(csv.reader([line.decode()]))[0].encode()

    def _encode_rows(self, space: Space, existing_words: Container[str]) -> Iterator[bytes]:
        words = writable_words(space, self.path, self.format, existing_words) if len(space) else []
        for rows in encode_rows(words, space.vectors, self.format):
            yield rows if self.format == "binary" else rows.replace(b"\n", self.line_end)


@contextmanager
def open_for_appending(path: Path, format: VectorFormat | None) -> Iterator[AppendableFile]:
    """Lock a vector file for the whole cycle of reading it and appending to it.

    Raises CountbridgeError if the file is already locked, or if its format cannot be preserved.
    """
    with ExitStack() as stack:
        if sys.platform != "win32" and path.is_file():  # Windows cannot replace an open file
            handle = stack.enter_context(path.open("rb"))
            try:
                lock(handle)
            except BlockingIOError:
                raise CountbridgeError(
                    f"{path}: another run is extending it; try again when that run has finished"
                ) from None
            except OSError:  # no locks on this file system; `append` still checks for changes
                pass
        head = next(read_blocks(path), b"")
        detected = _detect_format(path, head)
        if format not in (None, detected):
            raise _append_error(path, f"its format is {detected}, not {format}")
        line_end = b"\r\n" if head.partition(b"\n")[0].endswith(b"\r") else b"\n"
        yield AppendableFile(path, detected, line_end, _file_signature(path))


def _detect_format(path: Path, head: bytes) -> VectorFormat:
    """Detect the file's format, and reject any variant that appending cannot preserve."""
    with path.open("rb") as file:
        is_compressed = file.read(16) != head[:16]
    has_compression_suffix = strip_compression_suffix(path) != path
    is_archive = ".tar" in path.suffixes or ".zip" in path.suffixes
    if is_archive or is_compressed != has_compression_suffix:
        raise _append_error(path, "its compression or archive format cannot be reproduced")
    is_utf8 = TextDecoder().detect_encoding(head).startswith("utf-8")
    if is_utf8 and not head.startswith(b"\x93NUMPY"):
        if table := sniff_table(head):
            are_values_numeric = table.column_kinds[1:] == ["number"] * (table.width - 1)
            if table.separator == "," and are_values_numeric:
                return "csv"
        elif (layout := sniff_layout(path, head.removeprefix(b"\xef\xbb\xbf"))).binary:
            return "binary"
        elif all(map(_PLAIN_ROW.fullmatch, first_lines(head[layout.start :])[-1:])):
            return "text" if layout.header else "glove"
    raise _append_error(path, "it is not a plain word2vec, GloVe or CSV file")


def _split_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    remainder = b""
    for block in blocks:
        *lines, remainder = (remainder + block).split(b"\n")
        yield from (line + b"\n" for line in lines)
    if remainder := remainder.rstrip(b"\x1a"):  # the DOS end-of-file marker
        yield remainder


def _file_signature(path: Path) -> tuple[int, int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _append_error(path: Path, cause: str) -> CountbridgeError:
    return CountbridgeError(
        f"{path}: cannot be extended in place, because {cause}; pass another path to --out"
    )
