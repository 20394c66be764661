"""Append rows to a vector file in place, preserving its format and its existing rows' bytes."""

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

    def append(self, new: Space, filled: Space, taken: Container[str]) -> None:
        """Append the rows of `new`, and overwrite the rows of the words in `filled`.

        `filled` holds vectors for words whose rows in the file are all zeros. `taken` holds the
        file's existing words, so that writing `new york` as `new_york` cannot create a duplicate.
        """
        if filled.words and self.format == "binary":
            cause = f"the all-zero row of {filled.words[0]!r:.40} would have to be overwritten"
            raise _append_error(self.path, cause)
        blocks = read_blocks(self.path)
        head = next(blocks)
        if self.format == "binary":
            head = re.sub(rb"\d+", lambda match: b"%d" % (int(match[0]) + len(new)), head, count=1)
        elif self.format == "text":
            # Count the rows, because Stanford GloVe's header does not count its <unk> row.
            n_rows = sum(map(bool, map(bytes.strip, _split_lines(read_blocks(self.path))))) - 1
            head = re.sub(rb"\d+", b"%d" % (n_rows + len(new)), head, count=1)
        old_blocks = chain([head], blocks)
        with write_compressed(self.path) as out:
            out.writelines(
                old_blocks
                if self.format == "binary"
                else self._fill_zero_rows(_split_lines(old_blocks), filled)
            )
            out.writelines(self._encode_rows(new, taken))
            if _file_signature(self.path) != self.signature:
                raise _append_error(self.path, "another program has changed it since it was read")

    def _fill_zero_rows(self, lines: Iterable[bytes], filled: Space) -> Iterator[bytes]:
        """Yield each line with a line ending. A word in `filled` gets its new vector."""
        rows = b"".join(self._encode_rows(filled, ())).splitlines(keepends=True)
        replacements = dict(zip((word.encode() for word in filled.words), rows, strict=True))
        for line in lines:
            if replacements and line.strip():
                line = replacements.pop(self._parse_word(line, filled.vectors.shape[1]), line)
            yield line if line.endswith(b"\n") else line + self.line_end

    def _parse_word(self, line: bytes, width: int) -> bytes:
        if self.format != "csv":
            return line.rsplit(None, width)[0]
        return next(csv.reader([line.decode()]))[0].encode()

    def _encode_rows(self, space: Space, taken: Container[str]) -> Iterator[bytes]:
        words = writable_words(space, self.path, self.format, taken) if len(space) else []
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
    """Detect the file's format, and reject any variant that `write_vectors` cannot produce."""
    with path.open("rb") as file:
        is_compressed = file.read(16) != head[:16]
    if is_compressed != (strip_compression_suffix(path) != path) or {".tar", ".zip"} & set(
        path.suffixes
    ):
        raise _append_error(path, "its compression or archive format cannot be reproduced")
    if TextDecoder().detect_encoding(head).startswith("utf-8") and not head.startswith(
        b"\x93NUMPY"
    ):
        if table := sniff_table(head):
            is_plain = table.column_kinds[1:] == ["number"] * (table.width - 1)
            if table.separator == "," and is_plain:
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
