"""Corpora of records with a text and its covariates: JSON, sheets and frames."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, repeat
from math import isnan
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.decoding import Decoding
from countbridge._io.frames import Frame, rows_of
from countbridge._io.spreadsheets import Cells, Line, Sheet, below_import_ids, open_sheet
from countbridge._text.covariates import Covariates, column_position
from countbridge._text.spec import TextSpec, text_option

MAX_RECORD_CHARACTERS = 50_000_000

Record = tuple[int, Mapping[Any, Any]]  # its line or its number, from 1, and its fields

_JSON = json.JSONDecoder(strict=False)
_BEFORE_ITEM = re.compile(r"\s*+([\[,])\s*+")


def frame_records(
    name: str, frame: Frame, field: str | None, covariates: Covariates | None
) -> Iterator[Record]:
    """The rows of a frame. Without `covariates`, only the column `field` is read."""
    header = frame.header
    at = column_position(name, header, field)
    if at is None and field:  # `user.bio` may lie within a column of dictionaries
        at = column_position(name, header, field.partition(".")[0])
    if at is None:
        raise _no_field(name, header, field)
    wanted = {at}
    if covariates:
        wanted |= set(range(len(header))) - set(frame.nested)
        named = (column_position(name, header, each) for each in covariates.names)
        wanted |= {each for each in named if each is not None}
    keys, columns = [header[at] for at in sorted(wanted)], frame.columns(sorted(wanted))
    for key, column in zip(keys, columns, strict=True):
        if covariates:
            covariates.note_type(key, column)
    return enumerate((dict(zip(keys, row, strict=True)) for row in rows_of(columns)), 1)


def record_texts(
    name: str, records: Iterable[Record], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """The text of each record, with its number."""
    field, keys = spec.field, dict[str, Any]()  # of all records, since some may lack a covariate
    if covariates and field:
        covariates.note_texts(field)
    if field and "." in field:
        records = _listed_records(records, field.lower())
    for number, record in below_import_ids(records):
        if covariates or not isinstance(text := record.get(field), str):
            record = flattened(record)
            text = _text_of(f"{name}, line {number}", record, spec)
        if "\r" in text or "\0" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
        if covariates:
            keys.update(record)
            if not covariates.admits(name, number, record, text):
                continue
        yield number, text
    if covariates and keys:
        covariates.require(name, list(keys))


def flattened(record: Mapping[Any, Any]) -> dict[str, Any]:
    """A record's fields, and those of the objects within it under names such as `user.id`."""
    fields = [(str(key), value) for key, value in record.items()]
    for key, value in fields:
        if isinstance(value, dict):
            fields += [(f"{key}.{inner}", each) for inner, each in value.items()]
    return dict(fields)


def _listed_records(records: Iterable[Record], field: str) -> Iterator[Record]:
    """If the field lies within a list, as `data.text` may, each item is a numbered record."""
    count = 0
    for number, record in records:
        lists = [
            (key, value)
            for key, value in flattened(record).items()
            if isinstance(value, list) and field.startswith(f"{key.lower()}.")
        ]
        if not lists:
            yield number, record
        for key, items in lists[-1:]:
            if not all(isinstance(item, dict) for item in items):
                yield number, record  # it is refused for lack of the field
            within = ((0, {**record, key: item}) for item in items)
            for _, each in _listed_records(within, field):
                yield (count := count + 1), each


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
    used = [position]
    if covariates:
        covariates.require(name, names)
        covariates.note_texts(names[position])
        found = (column_position(name, names, each) for each in covariates.names)
        used += [at for at in found if at is not None]
    sheet.require_values(used)
    for number, cells in sheet.rows():
        text = cells[position] if position < len(cells) else ""
        if text.strip() in ("", names[position]):
            filled = list(filter(None, map(str.strip, cells)))
            if not filled or filled == list(filter(None, sheet.header)):  # `cat` repeats a header
                continue
            if position >= len(cells):
                raise CountbridgeError(
                    f"{name}, line {number}: ends before the field {names[position]!r}; correct "
                    "or delete the line, and put a text that spans lines within quotes"
                )
        if covariates:
            row = dict(zip(names, chain(cells, repeat("")), strict=False))
            if not covariates.admits(name, number, row, text):
                continue
        yield number, text


def json_lines(name: str, lines: Iterable[Line]) -> Iterator[Record]:
    """The object on each line, or one object that spans all the lines."""
    filled = (line for line in lines if line[1] and not line[1].isspace())
    for at, (number, line) in enumerate(filled):
        record = _json_object(line)
        if record is None and not at:
            size, parts = 0, [line]
            while size <= MAX_RECORD_CHARACTERS and (following := next(filled, None)):
                parts.append(following[1])
                size += len(following[1])
            record = _json_object("\n".join(parts))
        if record is None:
            raise CountbridgeError(
                f"{name}, line {number}: is not one whole JSON object; write an object a line, "
                "or one array of objects, or read plain text with --corpus-format text"
            )
        yield number, record


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = _JSON.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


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


def _text_of(place: str, record: dict[str, Any], spec: TextSpec) -> str:
    if (key := spec.field) not in record:
        if (at := column_position(place, keys := list(record), key)) is None:
            raise _no_field(place, keys, key)
        key = keys[at]
    value = record[key]
    if value is None or (isinstance(value, float) and isnan(value)):
        return ""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, bytes):
        return "".join(decoding_for(spec).text(place, [value] if value else []))
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    raise CountbridgeError(f"{place}: {key!r} is not text; choose another field")


def decoding_for(spec: TextSpec) -> Decoding:
    """How a corpus's bytes become text."""
    return Decoding(
        spec.encoding,
        remedy=f"name the file's encoding, such as cp1252 or latin-1, with {text_option('encoding')}",
        skip_option=text_option("skip_bad_bytes"),
        skips=spec.skip_bad_bytes,
    )


def _no_field(place: str, names: list[str], field: str | None) -> CountbridgeError:
    listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
    fault = "has fields" if field is None else f"has no field {field!r}"
    return CountbridgeError(
        f"{place}: {fault}; name the one that holds the text with {text_option('field')}, or number "
        f"it with --column in a table that has no header. Its fields are {listed}"
    )
