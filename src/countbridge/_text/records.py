"""Readers for corpora of records (JSON, CSV, spreadsheets and data frames) with a text field.

Throughout, `name` is the name of the file or frame, for use in error messages.
"""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, repeat
from math import isnan
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.decoding import TextDecoder
from countbridge._io.frames import Frame, iter_rows
from countbridge._io.spreadsheets import Cells, Line, Sheet, open_sheet, skip_qualtrics_headers
from countbridge._text.covariates import Covariates, column_position
from countbridge._text.spec import TextSpec, text_option

MAX_RECORD_CHARACTERS = 50_000_000

# (number, fields). The number counts from 1: lines in a file, or items in an array or frame.
Record = tuple[int, Mapping[Any, Any]]

_JSON_DECODER = json.JSONDecoder(strict=False)
_ITEM_START = re.compile(r"\s*+([\[,])\s*+")


def frame_records(
    name: str, frame: Frame, field: str | None, covariates: Covariates | None
) -> Iterator[Record]:
    """Stream the rows of a frame as records. Without `covariates`, only `field` is read."""
    header = frame.header
    position = column_position(name, header, field)
    if position is None and field:  # `user.bio` may be a key in a column of dictionaries
        position = column_position(name, header, field.partition(".")[0])
    if position is None:
        raise _missing_field_error(name, header, field)
    positions = {position}
    if covariates:
        positions |= set(range(len(header))) - set(frame.nested)
        covariate_positions = (column_position(name, header, key) for key in covariates.names)
        positions |= {i for i in covariate_positions if i is not None}
    keys, columns = [header[i] for i in sorted(positions)], frame.columns(sorted(positions))
    for key, column in zip(keys, columns, strict=True):
        if covariates:
            covariates.record_column_type(key, column)
    return enumerate((dict(zip(keys, row, strict=True)) for row in iter_rows(columns)), 1)


def texts_from_records(
    name: str, records: Iterable[Record], spec: TextSpec, covariates: Covariates | None
) -> Iterator[Line]:
    """Yield the number and text of each record, and add its other fields to `covariates`."""
    # Collect the keys of all records, because a covariate may be missing from some of them.
    field, seen_keys = spec.field, dict[str, Any]()
    if covariates and field:
        covariates.exclude_text_column(field)
    if field and "." in field:
        records = _explode_lists(records, field.lower())
    for number, record in skip_qualtrics_headers(records):
        if covariates or not isinstance(text := record.get(field), str):
            record = flatten_record(record)
            text = _extract_text(f"{name}, line {number}", record, spec)
        if "\r" in text or "\0" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", " ")
        if covariates:
            seen_keys.update(record)
            if not covariates.add_document(name, number, record, text):
                continue
        yield number, text
    if covariates and seen_keys:
        covariates.require_columns(name, list(seen_keys))


def flatten_record(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Return a record's fields, adding nested fields under dotted names such as `user.id`."""
    fields = [(str(key), value) for key, value in record.items()]
    for key, value in fields:
        if isinstance(value, dict):
            fields += [(f"{key}.{subkey}", subvalue) for subkey, subvalue in value.items()]
    return dict(fields)


def _explode_lists(records: Iterable[Record], field: str) -> Iterator[Record]:
    """If the dotted name `field` leads through a list, yield a separate record for each list item.

    For example, `data.text` selects the `text` of each object in the list `data`. The new records
    are numbered consecutively.
    """
    n_new_records = 0
    for number, record in records:
        lists_on_path = [
            (key, value)
            for key, value in flatten_record(record).items()
            if isinstance(value, list) and field.startswith(f"{key.lower()}.")
        ]
        if not lists_on_path:
            yield number, record
        for key, items in lists_on_path[-1:]:  # the most deeply nested list, if any
            if not all(isinstance(item, dict) for item in items):
                yield number, record  # the caller will report the missing field
            item_records = ((0, {**record, key: item}) for item in items)
            for _, item_record in _explode_lists(item_records, field):
                yield (n_new_records := n_new_records + 1), item_record


def build_header_predicate(spec: TextSpec) -> Callable[[Cells], bool]:
    """Return a predicate that recognises the header row by the name of the text column."""
    field, column_number = spec.field or "", _column_number(spec)

    def is_header(cells: Cells) -> bool:
        # A `field` such as "2" normally means the second column. "2" is taken as a column name only
        # if the row has fewer than two cells, or holds only integers, like pandas's default header
        # (0, 1, 2).
        is_column_number = (
            field.isdecimal() and column_number <= len(cells) and not "".join(cells).isdecimal()
        )
        return (
            bool(field) and not is_column_number and field.strip().lower() in map(str.lower, cells)
        )

    return is_header


def _column_number(spec: TextSpec) -> int:
    """Return the column number (from 1) that `field` or `column` specifies, or 0."""
    field = spec.field or ""
    return int(field) if field.isdecimal() and len(field) < 7 else spec.column or 0


def open_csv(name: str, lines: Iterable[Line], spec: TextSpec) -> Sheet:
    """Open a CSV or TSV corpus."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    # If several separators fit equally well, as in a one-column table, the first one listed wins.
    separators = "\t,;|" if ".tsv" in name.lower() else ",;\t|"
    return open_sheet(name, lines, separators, build_header_predicate(spec))


def sheet_texts(sheet: Sheet, spec: TextSpec, covariates: Covariates | None) -> Iterator[Line]:
    """Yield the line number and text of each row, and add its other cells to `covariates`."""
    name, field, column_number = sheet.name, spec.field or "", _column_number(spec)
    column_names = sheet.header or next(iter(sheet.first_rows), [])
    if not column_names:
        return
    text_position = column_position(name, sheet.header, spec.field)
    if text_position is None:
        if not column_number or (field and not field.isdecimal()):
            raise _missing_field_error(name, column_names, spec.field)
        if column_number > sheet.width:
            raise CountbridgeError(f"{name}: has no column {column_number}, only {sheet.width}")
        text_position, column_names = column_number - 1, [str(i + 1) for i in range(sheet.width)]
    used_positions = [text_position]
    if covariates:
        covariates.require_columns(name, column_names)
        covariates.exclude_text_column(column_names[text_position])
        covariate_positions = (column_position(name, column_names, key) for key in covariates.names)
        used_positions += [i for i in covariate_positions if i is not None]
    sheet.reject_unevaluated_formulas(used_positions)
    for number, cells in sheet.rows():
        text = cells[text_position] if text_position < len(cells) else ""
        if text.strip() in ("", column_names[text_position]):
            non_empty = list(filter(None, map(str.strip, cells)))
            # Skip blank rows, and the repeated headers of concatenated files.
            if not non_empty or non_empty == list(filter(None, sheet.header)):
                continue
            if text_position >= len(cells):
                raise CountbridgeError(
                    f"{name}, line {number}: ends before the field "
                    f"{column_names[text_position]!r}; correct or delete the line, and quote any "
                    "text that spans several lines"
                )
        if covariates:
            row = dict(zip(column_names, chain(cells, repeat("")), strict=False))
            if not covariates.add_document(name, number, row, text):
                continue
        yield number, text


def json_lines(name: str, lines: Iterable[Line]) -> Iterator[Record]:
    """Yield the JSON object on each line, or a single object that spans the whole file."""
    non_blank = (line for line in lines if line[1] and not line[1].isspace())
    for i, (number, line) in enumerate(non_blank):
        record = _parse_json_object(line)
        if record is None and i == 0:  # the object may span several lines
            size, parts = 0, [line]
            while size <= MAX_RECORD_CHARACTERS and (next_line := next(non_blank, None)):
                parts.append(next_line[1])
                size += len(next_line[1])
            record = _parse_json_object("\n".join(parts))
        if record is None:
            raise CountbridgeError(
                f"{name}, line {number}: is not a complete JSON object; use one object per line "
                "or one array of objects, or read the file as plain text with "
                f"{text_option('format', 'text')}"
            )
        yield number, record


def _parse_json_object(text: str) -> dict[str, Any] | None:
    try:
        value = _JSON_DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def json_array(name: str, text: Iterable[str]) -> Iterator[Record]:
    """Stream the objects of a JSON array, without loading the whole array into memory."""
    buffer, number, unparsed_length = "", 0, 0
    for block in chain(text, [None]):
        buffer += block or ""
        # Parse an incomplete item again only after the buffer has doubled. Retrying after every
        # block would take quadratic time for a long item.
        if block is not None and len(buffer) < 2 * unparsed_length:
            continue
        end = 0
        # The first item follows "[", and every later item follows ",".
        with suppress(ValueError, RecursionError):  # the item may continue in the next block
            while (match := _ITEM_START.match(buffer, end)) and (match[1] == ",") == bool(number):
                record, item_end = _JSON_DECODER.raw_decode(buffer, match.end())
                if not isinstance(record, dict):
                    break
                number, end = number + 1, item_end
                yield number, record
        buffer = buffer[end:]
        if (unparsed_length := len(buffer)) > MAX_RECORD_CHARACTERS:
            break
    if "".join(buffer[:1000].split()) != ("]" if number else "[]"):
        raise CountbridgeError(
            f"{name}, item {number + 1}: is truncated, is not a JSON object, or is longer than "
            f"{MAX_RECORD_CHARACTERS:,} characters; use an array of objects, such as "
            '[{"text": "..."}]'
        )


def _extract_text(location: str, record: dict[str, Any], spec: TextSpec) -> str:
    """Return a record's text field as a string. A list of strings is joined with spaces."""
    if (key := spec.field) not in record:
        if (position := column_position(location, keys := list(record), key)) is None:
            raise _missing_field_error(location, keys, key)
        key = keys[position]
    value = record[key]
    if value is None or (isinstance(value, float) and isnan(value)):
        return ""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, bytes):
        return "".join(build_decoder(spec).decode(location, [value] if value else []))
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    raise CountbridgeError(f"{location}: {key!r} is not text; choose another field")


def build_decoder(spec: TextSpec) -> TextDecoder:
    """Build the decoder for a corpus, with error messages that name the relevant options."""
    return TextDecoder(
        spec.encoding,
        advice=f"specify the encoding, such as cp1252 or latin-1, with {text_option('encoding')}",
        skip_option=text_option("skip_bad_bytes", True),
        skip_bad_bytes=spec.skip_bad_bytes,
    )


def _missing_field_error(location: str, keys: list[str], field: str | None) -> CountbridgeError:
    available = ", ".join(repr(key[:40]) for key in keys[:30]) or "none"
    problem = "no text field was specified" if field is None else f"has no field {field!r}"
    return CountbridgeError(
        f"{location}: {problem}; select the text field with {text_option('field')}, or with "
        f"{text_option('column')} if the table has no header. The available fields are {available}"
    )
