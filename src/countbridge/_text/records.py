"""Corpora of records with a text and its covariates: JSON Lines, CSV, TSV, and frames."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from math import isnan
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.cells import MISSING
from countbridge._io.spreadsheets import Cells, Line, open_sheet
from countbridge._text.spec import TextSpec, option

# Columns that every document has, unless its table has one of that name.
BUILT_IN = FILE, LINE, FOLDER = "file", "line", "folder"

_NOTHING = ("None", "nan", "<NA>", "NaT")  # as Python, numpy and pandas print it
_ZEROS = re.compile(r"(?<=\d)[.,]0+$")

MAX_RECORD_CHARACTERS = 50_000_000

Record = tuple[int, Mapping[Any, Any]]  # its line or its number, from 1, and its fields

_ABSENT = object()
_decode_json = json.JSONDecoder(strict=False).decode


class Covariates:
    """Collects the named columns as a corpus is read: a cell of each for each document.

    `missing` has the values that stand for an empty cell, if they are not the usual ones.
    """

    def __init__(self, names: Sequence[str], missing: Collection[str] | None = None) -> None:
        self.names = list(names)
        self.columns: dict[str, list[str]] = {name: [] for name in names}
        self.categories: dict[str, list[str]] = {}  # of the columns that pandas holds as such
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

    def _is_missing(self, name: str, cell: str) -> bool:
        """By default, a category's own label `NA` is not."""
        if _key(cell) not in self._missing:
            return False
        return not cell or self._missing is not MISSING or cell not in self.categories.get(name, ())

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
        if isinstance(cell, float):
            self.fractions.add(name)
        return "" if str(cell) in _NOTHING else str(cell)


def _key(cell: str) -> str:
    """The same for `NA` and `na`, and for `-99` and `−99.00`."""
    plain = cell.strip().lower().replace("−", "-")
    return _ZEROS.sub("", plain) if plain.endswith("0") else plain


def json_texts(
    name: str, lines: Iterable[Line], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """The text of each record, with the number of its line."""
    return record_texts(name, _json_records(name, lines), spec, covariates)


def frame_records(
    name: str, frame: Any, spec: TextSpec, covariates: Covariates | None
) -> Iterator[Record]:
    """The rows of a DataFrame, in the columns that are asked for."""
    names = list(map(str, frame.columns))
    wanted = [spec.field, *(covariates.names if covariates else ())]
    found = [column_position(name, names, each) for each in wanted]
    for at, each in enumerate(wanted):
        if each and found[at] is None:  # `user.id` lies within the column `user`
            found[at] = column_position(name, names, each.partition(".")[0])
    if found[0] is None:
        raise _no_field(name, names, spec.field)
    columns = {each: at for each, at in zip(wanted, found, strict=True) if each and at is not None}
    if covariates:
        covariates.require(name, columns, names)
        for each, at in columns.items():
            if frame.dtypes.iloc[at].name == "category":
                covariates.categories[each] = list(map(str, frame.dtypes.iloc[at].categories))
    needed = frame.iloc[:, list(columns.values())]
    keys = [names[at] for at in columns.values()]
    for number, cells in enumerate(needed.astype(object).where(needed.notna(), None).values, 1):
        yield number, dict(zip(keys, cells, strict=True))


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


def table_texts(
    name: str, lines: Iterable[Line], spec: TextSpec, covariates: Covariates | None = None
) -> Iterator[Line]:
    """The text of each row, with the number of the line on which it starts."""
    field = spec.field or ""
    column = int(field) if field.isdecimal() and len(field) < 7 else spec.column or 0

    def names_field(cells: Cells) -> bool:
        # A small number is a mere cell, except among the numbers that pandas gives to columns.
        is_place = field.isdecimal() and column <= len(cells) and not "".join(cells).isdecimal()
        return bool(field) and not is_place and field.strip().lower() in map(str.lower, cells)

    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    separators = "\t,;|" if ".tsv" in name.lower() else ",;\t|"  # the first serves a lone column
    sheet = open_sheet(name, lines, separators, names_field)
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


def _json_records(name: str, lines: Iterable[Line]) -> Iterator[Record]:
    for number, line in lines:
        if not line or line.isspace():
            continue
        try:
            record = _decode_json(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise CountbridgeError(
                f"{name}, line {number}: is not one whole JSON object; write an object a line, as "
                "`jq -c '.[]'` does for a list, or read plain text with --corpus-format text"
            )
        yield number, record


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
