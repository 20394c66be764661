"""What kind of vector file this is, from its first bytes."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._io.compression import read_blocks
from countbridge._io.spreadsheets import Sheet
from countbridge._spaces.row_collector import FORMS, MAX_ROWS, MAX_WIDTH, Header, shown
from countbridge._spaces.table_rows import table_in
from countbridge._spaces.text_rows import (
    MAX_LINE_BYTES,
    trailing_numbers,
    usual_width,
)

_HEADER = re.compile(rb"\s*+([-+]?\d++)[ \t]++([-+]?\d++)[ \t\r]*+(?:\n|\Z)")
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_SAMPLE_BYTES = 1 << 16
_WEB_PAGE = re.compile(rb"\s*<(?i:!doctype html|html)")


@dataclass(frozen=True)
class Shape:
    """How a vector file is laid out."""

    binary: bool
    width: int
    header: Header | None = None
    start: int = 0  # of the first row


def table_at(head: bytes) -> Sheet | None:
    """The table of vectors that starts so, if it is one. No table has word2vec's header."""
    is_word2vec = _HEADER.match(head) and not head.startswith((b"\t0", b" 0"))  # as pandas' starts
    if is_word2vec or _CONTROLS.search(head[:64]):
        return None
    end = head.find(b"\n", _SAMPLE_BYTES)
    text = head[: None if end < 0 else end].decode(errors="replace")
    return table_in(text.replace("\r\n", "\n").split("\n"))


def sniff(path: Path, head: bytes) -> Shape:
    """Tell the layout from the first block, or say what else the file seems to be."""
    if match := _HEADER.match(head):
        header = _header(path, *match.groups())
        return Shape(
            _is_binary(head[match.end() :], header.width), header.width, header, match.end()
        )
    lines = first_lines(head)
    if not lines:
        raise CountbridgeError(f"{path}: is empty; give word2vec, GloVe or fastText vectors")
    width = usual_width(lines)
    if _WEB_PAGE.match(head):
        raise CountbridgeError(f"{path}: is a web page; download the vectors again")
    if not width:
        raise CountbridgeError(f"{path}: {_why_no_vectors(lines[0])}")
    if width > MAX_WIDTH:
        raise CountbridgeError(
            f"{path}: has vectors of {width:,} values; the limit is {MAX_WIDTH:,}"
        )
    if all(b"[" in line or b"," in line.strip() for line in lines) and width == 1:
        raise CountbridgeError(f"{path}: {_why_no_vectors(lines[0])}")
    return Shape(False, width)


def is_vector_file(path: Path) -> bool:
    """Whether this file starts as one that `write_vectors` wrote."""
    try:
        head = next(read_blocks(path), b"") if path.is_file() else b""
        if head.startswith(b"word,0"):
            return True
        shape = sniff(path, head)
    except CountbridgeError:
        return False
    lines = first_lines(head[shape.start :])
    is_regular = all(trailing_numbers(line) == shape.width == line.count(b" ") for line in lines)
    return shape.binary or (is_regular and any(line.count(b".") > 1 for line in lines))


def _header(path: Path, rows: bytes, width: bytes) -> Header:
    if (
        max(len(rows), len(width)) < 20
        and 0 <= int(rows) <= MAX_ROWS
        and 0 < int(width) <= MAX_WIDTH
    ):
        return Header(int(rows), int(width))
    raise CountbridgeError(
        f"{path}, line 1: the header {shown(rows + b' ' + width)} is past the limits of "
        f"{MAX_ROWS:,} rows and 1 to {MAX_WIDTH:,} values in a row; correct it"
    )


def first_lines(head: bytes) -> list[bytes]:
    """Some whole lines that are not blank: at least one, however long."""
    head = head.lstrip()
    end = head.find(b"\n", _SAMPLE_BYTES)
    return [line for line in (head if end < 0 else head[:end]).split(b"\n")[:200] if line.strip()]


def _is_binary(body: bytes, width: int) -> bool:
    sample = body[:4096]
    controls = bool(_CONTROLS.search(sample))
    if (width > 1 or not controls) and usual_width(first_lines(body)[:3]) >= width:
        return False
    if controls:
        return True
    # Text with a faulty first row, or values whose bytes happen to look like text.
    values = body.partition(b" ")[2][: 4 * width]
    if re.fullmatch(rb"[-+\d.,eE \t\r]+", values.partition(b"\n")[0]):
        return False
    try:
        codecs.utf_8_decode(sample, "strict", len(sample) == len(body))
    except UnicodeDecodeError:
        return True
    return len(values) == 4 * width and values.split() == [values]


def _why_no_vectors(line: bytes) -> str:
    if len(line) >= MAX_LINE_BYTES:
        return f"line 1 is over the limit of {MAX_LINE_BYTES >> 20} MiB; give one vector a line"
    if _CONTROLS.search(line):
        return "is binary, but does not start with word2vec's header; export word2vec text"
    fault = "looks like JSON" if line.startswith((b"{", b"[")) else "holds no vectors"
    return f"{fault}: its first line is {shown(line)}, and {FORMS}"
