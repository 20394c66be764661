"""Corpora whose text is a field of each record: JSON Lines, CSV, TSV and DataFrames."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import isnan
from typing import Any

from countbridge._errors import CountbridgeError, warn
from countbridge._io.spreadsheets import Cells, Line, Row, Sheet, trimmed
from countbridge._text.covariates import FILE, Covariates
from countbridge._text.spec import TextSpec, option

MAX_RECORD_CHARACTERS = 50_000_000

_TITLE_ROWS = 20
_NUMBER = re.compile(r"[\d\s.,+-]*")
_decode_json = json.JSONDecoder(strict=False, parse_int=str, parse_float=str).decode


def json_texts(
    name: str, lines: Iterable[Line], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """The text of each record, with the number of its line."""
    keys: dict[str, None] = {}  # of all records, since some may lack a covariate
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
        key = spec.field
        if key not in record:
            key = list(record)[_field_position(f"{name}, line {number}", list(record), key)]
        text = _as_text(record[key], f"{name}, line {number}", spec)
        if covariates:
            keys |= dict.fromkeys(record)
            positions = _positions(name, list(record), covariates)
            cells = _picked(name, list(record.values()), positions, covariates)
            if not covariates.admits(name, number, cells, text):
                continue
        yield number, text
    if covariates and keys:
        found = [each for each in covariates.names if _named(list(keys), each)]
        covariates.require(name, found, list(keys))


def frame_texts(
    name: str, frame: Any, spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """The text of each row of a DataFrame, with the row's number from 1."""
    names = list(map(str, frame.columns))
    position = _field_position(name, names, spec.field)
    positions = _required_positions(name, names, covariates)
    needed = frame.iloc[:, [*positions.values(), position]]
    positions = {each: at for at, each in enumerate(positions)}
    for number, cells in enumerate(needed.astype(object).where(needed.notna(), None).values, 1):
        text = _as_text(cells[-1], f"{name}, row {number}", spec)
        if not covariates or covariates.admits(
            name, number, _picked(name, cells, positions, covariates), text
        ):
            yield number, text


def _as_text(value: object, place: str, spec: TextSpec) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = " ".join(value)
    if value is None or (isinstance(value, float) and isnan(value)):
        return ""
    if not isinstance(value, str):
        raise CountbridgeError(f"{place}: {spec.field!r} is not text; choose another field")
    return value.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")


def table_texts(
    name: str, lines: Iterable[Line], spec: TextSpec, covariates: Covariates | None = None
) -> Iterator[Line]:
    """The text of each row, with the number of the line on which it starts."""

    def merit(separator: str, top: Iterator[Cells]) -> tuple[int, ...]:
        rows = [[cell.strip() for cell in cells] for cells in islice(top, _TITLE_ROWS)]
        number, header = _header(rows, spec.field)
        if number or not _column(spec):
            return number > 0, -number, len(header)
        # With no header, text has commas of its own, so the most regular division wins.
        widths = {len(cells) for cells in rows if any(cells)}
        return False, min(widths, default=0) > 1, separator == "\t", -len(widths)

    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    separators = "\t,;|" if ".tsv" in name.lower() else ",;\t|"  # the first serves a lone column
    sheet = Sheet(name, lines, merit, separators)
    if not any(map(trimmed, sheet.top())):
        return
    top = [[cell.strip() for cell in cells] for cells in islice(sheet.top(), _TITLE_ROWS)]
    skipped, header = _header(top, spec.field)
    width, column = len(header), 0 if skipped else _column(spec)
    if column > width:
        raise CountbridgeError(f"{name}: has no column {column}, only {width}; choose another")
    position = column - 1 if column else _field_position(name, header, spec.field)
    title = None if column else header[position]
    names = [str(at + 1) for at in range(width)] if column else header
    positions = _required_positions(name, names, covariates)
    for number, cells in sheet.records(skipped, width):
        text = cells[position] if position < len(cells) else ""
        if text.strip() in ("", title):
            stripped = [cell.strip() for cell in cells]
            if not any(stripped) or (title and stripped == header):  # `cat` repeats the header
                continue
            if position >= len(cells):
                field = title or column
                warn(f"{name}, line {number}: ends before the field {field!r}, and is left out")
        if not covariates or covariates.admits(
            name, number, _picked(name, cells, positions, covariates), text
        ):
            yield number, text


def _positions(place: str, names: list[str], covariates: Covariates) -> dict[str, int]:
    found = (each for each in covariates.names if _named(names, each))
    return {each: _field_position(place, names, each) for each in found}


def _required_positions(
    place: str, names: list[str], covariates: Covariates | None
) -> dict[str, int]:
    if not covariates:
        return {}
    positions = _positions(place, names, covariates)
    covariates.require(place, positions, names)
    return positions


def _picked(
    file: str, cells: Sequence[object], positions: dict[str, int], covariates: Covariates
) -> list[object]:
    found = {FILE: file} | {
        each: cells[at] if at < len(cells) else None for each, at in positions.items()
    }
    return [found.get(each) for each in covariates.names]


def _column(spec: TextSpec) -> int:
    """The column, from 1, that is meant if no header names the field. 0 if there is none."""
    if spec.field is None:
        return spec.column or 0
    return int(spec.field) if re.fullmatch(r"\d{1,6}", spec.field) else 0


def _header(rows: list[Cells], field: str | None) -> Row:
    """The first row that names the field. Failing that, the likeliest one, with the number 0."""
    for number, cells in enumerate(rows, 1):
        for at in _named(cells, field):
            # A number may name a column of text, but in any other place it is a mere cell.
            others = (row[at] for row in rows if at < len(row))
            is_first = all(len(trimmed(row)) < len(trimmed(cells)) for row in rows[: number - 1])
            if not cells[at].isdecimal() or (is_first and not all(map(_NUMBER.fullmatch, others))):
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
            f"{place}: {fault}; name the one that holds the text with {option('field')}, or number "
            f"it with --column in a table that has no header. Its fields are {listed}"
        )
    return found[0]
