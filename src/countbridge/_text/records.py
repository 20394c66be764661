"""Corpora of records with a text and its covariates: JSON, sheets and frames."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import chain
from math import isnan
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.cells import MISSING
from countbridge._io.frames import Column, Frame
from countbridge._io.spreadsheets import Cells, Line, Sheet, open_sheet
from countbridge._text.spec import TextSpec, option

# Columns that every document has, unless its table has one of that name.
BUILT_IN = FILE, LINE, FOLDER = "file", "line", "folder"

_NOTHING = ("None", "nan", "<NA>", "NaT")  # as Python, numpy and pandas print it
_ZEROS = re.compile(r"(?<=\d)[.,]0+$")

MAX_RECORD_CHARACTERS = 50_000_000

Record = tuple[int, Mapping[Any, Any]]  # its line or its number, from 1, and its fields

_ABSENT = object()
_JSON = json.JSONDecoder(strict=False)
_BEFORE_ITEM = re.compile(r"\s*+([\[,])\s*+")


class Covariates:
    """Collects the named columns as a corpus is read: a cell of each for each document.

    `missing` has the values that stand for an empty cell, if they are not the usual ones.
    """

    def __init__(self, names: Sequence[str], missing: Collection[str] | None = None) -> None:
        self.names = list(names)
        self.columns: dict[str, list[str]] = {name: [] for name in names}
        self.categories: dict[str, list[str]] = {}  # of the columns whose type is groups
        self.texts: set[str] = set()  # the columns whose type is text
        self.fractions: set[str] = set()  # the columns that came with floats, and not as text
        self.gaps: dict[str, set[str]] = defaultdict(set)  # the values that were taken as missing
        self.left_out = 0  # documents with an empty cell
        self.first_gap = ""  # where the first such cell is
        self.has_lines = False  # whether some documents are mere lines of a file
        self.of_files: Mapping[str, Mapping[str, object]] = {}  # the cells that metadata gives
        self._missing = MISSING if missing is None else {"", *map(_key, missing)}

    @property
    def takes_whole_files(self) -> bool:
        """Whether a plain file is one document, and not one for each line."""
        return bool(self.of_files or FOLDER in self.names) and LINE not in self.names

    def admits(self, file: str, line: int, cells: Mapping[str, object], text: str) -> bool:
        """Whether a document has text and every covariate. If so, its cells are kept."""
        if not text or text.isspace():
            return False
        cells = {
            FILE: file,
            LINE: f"{file}:{line}",
            FOLDER: file,
            **cells,
            **self.of_files.get(file, {}),
        }
        row = [self._as_text(file, line, name, cells.get(name)) for name in self.names]
        gaps = [at for at, cell in enumerate(row) if self._is_missing(self.names[at], cell)]
        for at in gaps:
            self.gaps[self.names[at]].add(row[at])
            self.first_gap = self.first_gap or f"{self.names[at]!r} in {file}, line {line}"
        if gaps:
            self.left_out += 1
            return False
        for column, cell in zip(self.columns.values(), row, strict=True):
            column.append(cell)
        return True

    def require(self, place: str, found: Collection[str], columns: Sequence[str]) -> None:
        """Refuse a file in which a name was not found among these columns."""
        known = {*found, *BUILT_IN, *self.of_files.get(place, ())}
        if absent := [name for name in self.names if name not in known]:
            listed = ", ".join(repr(column[:40]) for column in columns[:30])
            raise CountbridgeError(
                f"{place}: has no column {absent[0]!r}; "
                + (
                    f"its columns are {listed}"
                    if columns
                    else "it is read as plain text. Give a table with --field or --metadata, or "
                    "compare whole files with --by file, or subfolders with --by folder"
                )
            )

    def note_type(self, name: str, column: Column) -> None:
        """Believe a frame's type of a column. Each batch of rows may bring more categories."""
        if column.categories is not None and column.categories != self.categories.get(name):
            known = self.categories.get(name, [])
            merged = list(dict.fromkeys([*known, *column.categories]))
            is_sorted = all(each == sorted(each) for each in (known, column.categories))
            self.categories[name] = sorted(merged) if is_sorted else merged
        if column.is_text:
            self.texts.add(name)

    def _is_missing(self, name: str, cell: str) -> bool:
        """By default, `NA` is not in a column of text, nor as a category's own label."""
        if _key(cell) not in self._missing:
            return False
        is_label = name in self.texts or cell in self.categories.get(name, ())
        return not cell or self._missing is not MISSING or not is_label

    def _as_text(self, file: str, line: int, name: str, cell: object) -> str:
        if isinstance(cell, str):
            return cell.strip()
        if isinstance(cell, Sized):
            remedy = "choose a field with one value"
            if isinstance(cell, Mapping) and cell:
                remedy = f"name a field within it, such as {name}.{next(iter(cell))}"
            raise CountbridgeError(
                f"{file}, line {line}: {name!r} is an object or a list; {remedy:.200}"
            )
        if isinstance(cell, float | Decimal):
            self.fractions.add(name)
        if isinstance(cell, datetime):
            cell = str(cell).removesuffix(" 00:00:00")
        return "" if str(cell) in _NOTHING else str(cell)


def _key(cell: str) -> str:
    """The same for `NA` and `na`, and for `-99` and `−99.00`."""
    plain = cell.strip().lower().replace("−", "-")
    return _ZEROS.sub("", plain) if plain.endswith("0") else plain


def frame_records(
    name: str, frame: Frame, spec: TextSpec, covariates: Covariates | None
) -> Iterator[Record]:
    """The rows of a frame, in the columns that are asked for."""
    names = frame.header
    wanted = [spec.field, *(covariates.names if covariates else ())]
    found = [column_position(name, names, each) for each in wanted]
    for at, each in enumerate(wanted):
        if each and found[at] is None:  # `user.id` lies within the column `user`
            found[at] = column_position(name, names, each.partition(".")[0])
    if found[0] is None:
        raise _no_field(name, names, spec.field)
    positions = {
        each: at for each, at in zip(wanted, found, strict=True) if each and at is not None
    }
    if covariates:
        covariates.require(name, positions, names)
    needed, rows = sorted(set(positions.values())), 0
    keys = [names[at] for at in needed]
    for columns in frame.batches(needed):
        for each, at in positions.items():
            if covariates:
                covariates.note_type(each, columns[needed.index(at)])
        for cells in zip(*(column.cells for column in columns), strict=True):
            rows += 1
            yield rows, dict(zip(keys, cells, strict=True))


def record_texts(
    name: str, records: Iterable[Record], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """The text of each record, with its number."""
    keys: dict[Any, Any] = {}  # of all records, since some may lack a covariate
    found: set[str] = set()
    for number, record in records:
        if not isinstance(text := record.get(spec.field), str):
            text = _text_of(f"{name}, line {number}", record, spec.field)
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
        if covariates:
            keys.update(record)
            values = ((each, _field(name, record, each)) for each in covariates.names)
            cells = {each: value for each, value in values if value is not _ABSENT}
            found.update(cells)
            if not covariates.admits(name, number, cells, text):
                continue
        yield number, text
    if covariates and keys:
        covariates.require(name, found, list(map(str, keys)))


def names_field(spec: TextSpec) -> Callable[[Cells], bool]:
    """What knows a table's header, by the name of its texts."""
    field, column = spec.field or "", _numbered_column(spec)

    def is_header(cells: Cells) -> bool:
        # A small number is a mere cell, except among the numbers that pandas gives to columns.
        is_place = field.isdecimal() and column <= len(cells) and not "".join(cells).isdecimal()
        return bool(field) and not is_place and field.strip().lower() in map(str.lower, cells)

    return is_header


def _numbered_column(spec: TextSpec) -> int:
    field = spec.field or ""
    return int(field) if field.isdecimal() and len(field) < 7 else spec.column or 0


def open_csv(name: str, lines: Iterable[Line], spec: TextSpec) -> Sheet:
    """A corpus in CSV or TSV."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    separators = "\t,;|" if ".tsv" in name.lower() else ",;\t|"  # the first serves a lone column
    return open_sheet(name, lines, separators, names_field(spec))


def sheet_texts(sheet: Sheet, spec: TextSpec, covariates: Covariates | None) -> Iterator[Line]:
    """The text of each row, with the number of the line on which it starts."""
    name, field, column = sheet.name, spec.field or "", _numbered_column(spec)
    names = sheet.header or next(iter(sheet.top), [])
    if not names:
        return
    position = column_position(name, sheet.header, spec.field)
    if position is None:
        if not column or (field and not field.isdecimal()):
            raise _no_field(name, names, spec.field)
        if column > sheet.width:
            raise CountbridgeError(f"{name}: has no column {column}, only {sheet.width}")
        position, names = column - 1, [str(at + 1) for at in range(sheet.width)]
    positions = {}
    if covariates:
        found = ((each, column_position(name, names, each)) for each in covariates.names)
        positions = {each: at for each, at in found if at is not None}
        covariates.require(name, positions, names)
    for number, cells in sheet.rows():
        text = cells[position] if position < len(cells) else ""
        if text.strip() in ("", names[position]):
            filled = list(filter(None, map(str.strip, cells)))
            if not filled or filled == list(filter(None, sheet.header)):  # `cat` repeats a header
                continue
            if position >= len(cells):
                raise CountbridgeError(
                    f"{name}, line {number}: ends before the field {names[position]!r}; mend or "
                    "delete the line, and put a text that spans lines within quotes"
                )
        if covariates:
            row = {each: cells[at] if at < len(cells) else "" for each, at in positions.items()}
            if not covariates.admits(name, number, row, text):
                continue
        yield number, text


def json_lines(name: str, lines: Iterable[Line]) -> Iterator[Record]:
    """The object on each line."""
    for number, line in lines:
        if not line or line.isspace():
            continue
        try:
            record = _JSON.decode(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise CountbridgeError(
                f"{name}, line {number}: is not one whole JSON object; write an object a line, "
                "or one array of objects, or read plain text with --corpus-format text"
            )
        yield number, record


def json_array(name: str, text: Iterable[str]) -> Iterator[Record]:
    """The objects of one array, which is never held whole."""
    rest, number, tried = "", 0, 0
    for block in chain(text, [None]):
        rest += block or ""
        if block is not None and len(rest) < 2 * tried:  # or a long item would take square time
            continue
        end = 0
        with suppress(ValueError, RecursionError):  # the item may go on in the next block
            while (mark := _BEFORE_ITEM.match(rest, end)) and (mark[1] == ",") == bool(number):
                record, following = _JSON.raw_decode(rest, mark.end())
                if not isinstance(record, dict):
                    break
                number, end = number + 1, following
                yield number, record
        rest = rest[end:]
        if (tried := len(rest)) > MAX_RECORD_CHARACTERS:
            break
    if "".join(rest[:1000].split()) != ("]" if number else "[]"):
        raise CountbridgeError(
            f"{name}, item {number + 1}: is cut short, or is not a JSON object of up to "
            f"{MAX_RECORD_CHARACTERS:,} characters; give an array of objects, such as "
            '[{"text": "..."}]'
        )


def _text_of(place: str, record: Mapping[Any, Any], field: str | None) -> str:
    value = _ABSENT if field is None else _field(place, record, field)
    if value is _ABSENT:
        raise _no_field(place, list(map(str, record)), field)
    if value is None or (isinstance(value, float) and isnan(value)):
        return ""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    raise CountbridgeError(f"{place}: {field!r} is not text; choose another field")


def _field(place: str, record: Mapping[Any, Any], name: str) -> Any:
    """The value of this name, in any letter case. `user.id` is `id` within the object `user`."""
    if name in record:
        return record[name]
    if (at := column_position(place, list(map(str, record)), name)) is not None:
        return list(record.values())[at]
    outer, dot, inner = name.rpartition(".")
    within = _field(place, record, outer) if dot else None
    return _field(place, within, inner) if isinstance(within, Mapping) else _ABSENT


def column_position(place: str, names: list[str], field: str | None) -> int | None:
    """Where a column is among these names, in any letter case."""
    if field is None:
        return None
    found = [at for at, name in enumerate(names) if name == field] or [
        at for at, name in enumerate(names) if name.strip().lower() == field.strip().lower()
    ]
    if len(found) > 1:
        raise CountbridgeError(f"{place}: has {len(found)} fields named {field!r}; rename one")
    return found[0] if found else None


def _no_field(place: str, names: list[str], field: str | None) -> CountbridgeError:
    listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
    fault = "has fields" if field is None else f"has no field {field!r}"
    return CountbridgeError(
        f"{place}: {fault}; name the one that holds the text with {option('field')}, or number "
        f"it with --column in a table that has no header. Its fields are {listed}"
    )
