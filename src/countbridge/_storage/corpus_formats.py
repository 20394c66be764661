"""The running text within vertical, JSON Lines and CSV files."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import PurePath

from countbridge._errors import CountbridgeError, warn
from countbridge._specs import TextFormat, TextSpec

BREAK = "\n\n"  # ends a line even where single newlines are joined
MAX_RECORD_CHARACTERS = 50_000_000

_FIELD_OPTION = "--field (`field` in Python and in the config)"
_AS_TEXT = "--corpus-format text"
_SUFFIXES: dict[str, TextFormat] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".vert": "vertical",
    ".vrt": "vertical",
}
_TAG = re.compile(r"\s*<[/?!]?[A-Za-z_-][^\t]*>\s*")
_STRUCTURE = re.compile(r"\s*</?(s|p|text|doc|corpus|sentence)[\s>]")
_VERTICAL_ROW = re.compile(r"\S+(\t.*| *)")
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20


def detect_format(name: str, preview: str, spec: TextSpec) -> TextFormat:
    if spec.format != "auto":
        return spec.format
    suffix = PurePath(re.sub(r"\.(gz|bz2|xz)$", "", name.lower())).suffix
    if suffix in _SUFFIXES:
        return _SUFFIXES[suffix]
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


def vertical_text(name: str, blocks: Iterable[str], column: int) -> Iterator[str]:
    """Tags are not parsed as XML, which ukWaC is not: any tag or blank line ends a sentence."""
    number = 0
    for lines in _line_batches(name, blocks):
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


def jsonl_text(name: str, blocks: Iterable[str], field: str | None) -> Iterator[str]:
    for number, line in enumerate(chain.from_iterable(_line_batches(name, blocks)), 1):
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
        position = _find_field(place, keys, field)
        if position is None:
            raise _field_error(place, keys, field)
        value = record[keys[position]]
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            value = " ".join(value)
        if isinstance(value, str):
            yield value.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ") + BREAK
        elif value is not None and value == value:  # null and NaN are missing text
            raise CountbridgeError(f"{place}: {field!r} is not text; choose another field")


def csv_text(name: str, blocks: Iterable[str], field: str | None) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = (line + "\n" for batch in _line_batches(name, blocks) for line in batch)
    head = _head(lines)
    if not any(line.strip() for line in head):
        return
    skipped, delimiter, header, position = _find_header(name, head, field)
    body = head[skipped:]
    quoted = delimiter != "\t" or not _has_bare_quotes(body)
    reader = csv.reader(
        chain(body, lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = skipped + 1
    try:
        for row in reader:
            if any(map(str.strip, row[len(header) :])):
                raise csv.Error(f"{len(row)} fields under a header of {len(header)}")
            if position < len(row):
                if row != header:  # files joined by `cat` repeat their header
                    yield row[position] + BREAK
            elif any(map(str.strip, row)):
                warn(f"{name}, line {number}: ends before the field {field!r}, and is left out")
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise CountbridgeError(
            f"{name}, line {number}: is not valid CSV ({error}); put text that holds "
            f"{delimiter!r} or a quote within quotes, and double its own quotes"
        ) from None


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, 10_000):
        head.append(line)
        if (size := size + len(line)) > 1 << 22:
            break
    return head


def _find_header(name: str, head: list[str], field: str | None) -> tuple[int, str, list[str], int]:
    """The header's line number, its delimiter, its names and the field's position among them."""
    widest: list[str] = []
    lone = None
    for number, line in enumerate(head[:_TITLE_ROWS], 1):
        splits = {
            delimiter: next(
                csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
            )
            for delimiter in _DELIMITERS
        }
        for delimiter, names in sorted(splits.items(), key=lambda split: -len(split[1])):
            position = _find_field(f"{name}, line {number}", names, field)
            if position is not None and len(names) > 1:
                if lone is None:
                    return number, delimiter, names, position
            elif position is not None and lone is None:
                lone = number, "\t" if ".tsv" in name.lower() else delimiter, names, position
            if sum(map(bool, widest)) < 2 <= sum(map(bool, names)) or not widest:
                widest = names
    if lone is None:
        raise _field_error(name, widest, field)
    return lone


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


def _find_field(place: str, names: list[str], field: str | None) -> int | None:
    if field is None:
        return None
    found = [at for at, name in enumerate(names) if name == field] or [
        at for at, name in enumerate(names) if name.strip().lower() == field.strip().lower()
    ]
    if len(found) > 1:
        raise CountbridgeError(f"{place}: has {len(found)} fields named {field!r}; rename one")
    return found[0] if found else None


def _field_error(place: str, names: list[str], field: str | None) -> CountbridgeError:
    listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
    fault = "has fields" if field is None else f"has no field {field!r}"
    return CountbridgeError(
        f"{place}: {fault}; name the one that holds the text with {_FIELD_OPTION}. "
        f"Its fields are {listed}"
    )


def _line_batches(name: str, blocks: Iterable[str]) -> Iterator[list[str]]:
    unfinished: list[str] = []
    number = 1
    for block in blocks:
        *lines, rest = block.split("\n")
        if lines:
            lines[0] = "".join([*unfinished, lines[0]])
            unfinished = []
            number += len(lines)
            yield lines
        unfinished.append(rest)
        if sum(map(len, unfinished)) > MAX_RECORD_CHARACTERS:
            raise CountbridgeError(
                f"{name}, line {number}: is over {MAX_RECORD_CHARACTERS:,} characters long, the "
                f"limit for a record; split it, or read plain text with {_AS_TEXT}"
            )
    if last := "".join(unfinished):
        yield [last]
