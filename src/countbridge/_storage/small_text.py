"""Text files that are read whole: benchmarks and word lists."""

import csv
import re
from collections.abc import Iterator

from countbridge._errors import CountbridgeError, warn
from countbridge._storage.atomic import StrPath
from countbridge._storage.byte_streams import read_blocks
from countbridge._storage.unicode_marks import marked_encoding

MAX_BYTES = 1 << 25
MAX_LINE_CHARACTERS = 100_000

_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_INVISIBLE = " \t\xa0\ufeff\u200b"
_CODE_FENCE = re.compile(r"```\w*")
_LINE = re.compile(r"[^\n]+")


def numbered_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, each with its number."""
    text = _decode(path, _content(path)).replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\x1a")  # DOS's end of file
    if text.startswith("%PDF-"):
        raise CountbridgeError(f"{path}: is a PDF; save it as CSV or plain text")
    if control := _CONTROLS.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise CountbridgeError(
            f"{path}, line {line}: has the control character {control[0]!r}; "
            "remove it, or save the file as CSV or plain text"
        )
    number, position = 1, 0
    for match in _LINE.finditer(text):
        number += match.start() - position
        position = match.end()
        if match.end() - match.start() > MAX_LINE_CHARACTERS:
            raise CountbridgeError(
                f"{path}, line {number}: has over {MAX_LINE_CHARACTERS:,} characters; "
                "give one item a line"
            )
        if match[0].strip(_INVISIBLE) and not _CODE_FENCE.fullmatch(match[0]):
            yield number, match[0].lstrip("\ufeff")


def content_lines(path: StrPath) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor `#` comments."""
    return (each for each in numbered_lines(path) if not each[1].lstrip(' \t"').startswith("#"))


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """Trimmed cells, without empty ones at the end. The delimiter None is any white space."""
    cells = line.split(delimiter)
    if '"' in line:
        quoted = " ".join(cells) if delimiter is None else line.strip(" ")
        reader = csv.reader(
            [quoted], delimiter=delimiter or " ", skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:  # not CSV's quoting, so a lone quotation mark is a word
            cells = [re.sub(r'^\s*"(.+)"\s*$', r"\1", cell) for cell in cells]
    cells = [cell.strip(_INVISIBLE) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _content(path: StrPath) -> bytearray:
    content = bytearray()
    for block in read_blocks(path):
        content += block
        if len(content) > MAX_BYTES:
            raise CountbridgeError(
                f"{path}: has over {MAX_BYTES >> 20} MiB, the limit for a benchmark or word list; "
                "check that it is the right file, or split it"
            )
    return content


def _decode(path: StrPath, content: bytearray) -> str:
    encoding = marked_encoding(bytes(content[:8]))
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "ignore").count("\n") + 1
    fault = f"{path}, line {line}: is not valid {encoding.removesuffix('-sig').upper()}"
    # Spreadsheets save Western text so. A file with any sound UTF-8 in it is damaged instead.
    if encoding == "utf-8-sig" and content.decode("utf-8", "ignore").isascii():
        text = content.decode("cp1252", "replace")
        if "\ufffd" not in text and not _CONTROLS.search(text):
            warn(
                f"{fault}, so the file was read as Windows-1252; if that is wrong, save it as UTF-8"
            )
            return text
    raise CountbridgeError(f"{fault}; save the file as UTF-8 text")
