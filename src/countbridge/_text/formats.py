"""The formats of a corpus's files. Each has a reader that finds the documents and their text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from countbridge._errors import CountbridgeError, warn
from countbridge._io.compression import Member, plain_name
from countbridge._io.decoding import Decoding, line_batches
from countbridge._io.spreadsheets import Cells, Line, Row, Sheet, trimmed
from countbridge._text.spec import TextFormat, TextSpec

BREAK = "\n\n"  # ends a line even where single newlines are joined
MAX_RECORD_CHARACTERS = 50_000_000
BLOCK_BYTES = 1 << 18

Document = tuple[int, Iterable[str]]  # the line of its file on which it starts, and its text

_FIELD_OPTION = "--field (`field` in Python and in the config)"
_NAME_THE_ENCODING = (
    "name the file's encoding, such as cp1252 or latin-1, with --encoding (`encoding` in Python "
    "and in the config)"
)
_AS_TEXT = "--corpus-format text"
_TAG = re.compile(r"\s*<[/?!]?[A-Za-z_-][^\t]*>\s*")
_STRUCTURE = re.compile(r"\s*</?(s|p|text|doc|corpus|sentence)[\s>]")
_VERTICAL_ROW = re.compile(r"\S+(\t.*| *)")
_TITLE_ROWS = 20


def documents_in(member: Member, spec: TextSpec) -> Iterable[Document]:
    """The rows or records of a file, or else the whole file as one document."""
    blocks = member.blocks(BLOCK_BYTES)
    first = next(blocks, b"")
    decoding = Decoding(spec.encoding, remedy=_NAME_THE_ENCODING)
    format = _FORMATS[_format_of(member.name, decoding.preview(first), spec)]
    text = replace(decoding, western=format.western).text(member.name, chain([first], blocks))
    return format.read(member.name, text, spec)


def _format_of(name: str, preview: str, spec: TextSpec) -> TextFormat:
    if spec.format != "auto":
        return spec.format
    suffix = plain_name(Path(name.lower())).suffix
    for known, format in _FORMATS.items():
        if suffix in format.suffixes:
            return known
    if re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', preview):
        return "jsonl"
    if spec.field is not None:
        return "csv"
    lines = preview.split("\n")
    rows = [line for line in lines if line.strip() and not _TAG.fullmatch(line)]
    has_structure = any(_STRUCTURE.match(line) and _TAG.fullmatch(line) for line in lines)
    if has_structure and sum(bool(_VERTICAL_ROW.fullmatch(row)) for row in rows) >= 0.9 * len(rows):
        return "vertical"
    return "text" if spec.column == 1 else "vertical"


def _read_plain(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    yield 1, text


def _read_vertical(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    yield 1, _vertical_text(name, text, spec.column)


def _vertical_text(name: str, text: Iterable[str], column: int) -> Iterator[str]:
    """Tags are not parsed as XML, which ukWaC is not: any tag or blank line ends a sentence."""
    number = 0
    for lines in _line_batches(name, text):
        tokens = []
        for line in lines:
            number += 1
            if not line or line.isspace():
                tokens.append(BREAK)
            elif "<" in line and _TAG.fullmatch(line):
                if line.strip() != "<g/>":  # Sketch Engine's glue only says "no space here"
                    tokens.append(BREAK)
            elif len(cells := line.split("\t", column)) >= column:
                tokens.append(cells[column - 1])
            else:
                raise CountbridgeError(
                    f"{name}, line {number}: has no column {column}, only {len(cells)} between "
                    "tabs; mend the line or choose another with --column"
                )
        yield " ".join([*tokens, ""])


def _read_json_lines(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    for number, line in _lines(name, text):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        try:
            record = json.loads(line, strict=False, parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise CountbridgeError(
                f"{place}: is not one whole JSON object; write an object a line, as "
                f"`jq -c '.[]'` does for a list, or read plain text with {_AS_TEXT}"
            )
        keys = list(record)
        value = record[keys[_field_position(place, keys, spec.field)]]
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = " ".join(value)
        if value is None or value != value:  # null and NaN are missing text
            value = ""
        if not isinstance(value, str):
            raise CountbridgeError(f"{place}: {spec.field!r} is not text; choose another field")
        yield number, [value.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")]


def _read_table(name: str, text: Iterable[str], spec: TextSpec) -> Iterator[Document]:
    def header_merit(_: str, top: Iterator[Cells]) -> tuple[bool, int, int]:
        number, header = _header(top, spec.field)
        return number > 0, -number, len(header)

    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    separators = "\t,;|" if ".tsv" in name.lower() else ",;\t|"  # the first serves a lone column
    sheet = Sheet(name, _lines(name, text), header_merit, separators)
    skipped, header = _header(sheet.top(), spec.field)
    if not any(map(trimmed, sheet.top())):
        return
    position = _field_position(name, header, spec.field)
    for number, cells in sheet.records(skipped, len(header)):
        stripped = [cell.strip() for cell in cells]
        if not any(stripped) or stripped == header:  # files joined by `cat` repeat their header
            continue
        if position >= len(cells):
            warn(f"{name}, line {number}: ends before the field {spec.field!r}, and is left out")
        yield number, cells[position : position + 1]


def _header(top: Iterator[Cells], field: str | None) -> Row:
    """The first line that names the field. Failing that, the likeliest one, with the number 0."""
    rows = [[cell.strip() for cell in cells] for cells in islice(top, _TITLE_ROWS)]
    for number, cells in enumerate(rows, 1):
        if _named(cells, field):
            return number, cells
    return 0, max(rows, key=lambda cells: min(2, sum(map(bool, cells))), default=[])


def _named(names: list[str], field: str | None) -> list[int]:
    if field is None:
        return []
    return [at for at, name in enumerate(names) if name == field] or [
        at for at, name in enumerate(names) if name.strip().lower() == field.strip().lower()
    ]


def _field_position(place: str, names: list[str], field: str | None) -> int:
    found = _named(names, field)
    if len(found) > 1:
        raise CountbridgeError(f"{place}: has {len(found)} fields named {field!r}; rename one")
    if not found:
        listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
        fault = "has fields" if field is None else f"has no field {field!r}"
        raise CountbridgeError(
            f"{place}: {fault}; name the one that holds the text with {_FIELD_OPTION}. "
            f"Its fields are {listed}"
        )
    return found[0]


def _line_batches(name: str, text: Iterable[str]) -> Iterator[list[str]]:
    remedy = f"split the record, or read plain text with {_AS_TEXT}"
    return line_batches(name, text, MAX_RECORD_CHARACTERS, remedy)


def _lines(name: str, text: Iterable[str]) -> Iterator[Line]:
    return enumerate(chain.from_iterable(_line_batches(name, text)), 1)


class _Format(NamedTuple):
    read: Callable[[str, Iterable[str], TextSpec], Iterator[Document]]
    suffixes: tuple[str, ...] = ()
    western: str | None = None


# To add a format, add its name to TextFormat and its reader here.
_FORMATS: dict[TextFormat, _Format] = {
    "text": _Format(_read_plain),
    "vertical": _Format(_read_vertical, (".vert", ".vrt"), western="latin_1"),  # as ukWaC is
    "jsonl": _Format(_read_json_lines, (".json", ".jsonl", ".ndjson")),
    "csv": _Format(_read_table, (".csv", ".tsv")),
}
