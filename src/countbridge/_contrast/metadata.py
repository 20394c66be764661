"""Joins a table of covariates to a folder of texts, by the names of the files."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.compression import BLOCK_BYTES, Member, only_member, require_kind_as_named
from countbridge._io.frames import Frame, as_frame, is_frame, open_frame
from countbridge._io.paths import public_name
from countbridge._io.spreadsheets import Sheet, open_sheet, small_file_lines
from countbridge._io.workbooks import open_workbook
from countbridge._text.formats import STARTS_JSON, json_records
from countbridge._text.records import BUILT_IN, Covariates, column_position

_Table = tuple[list[str], list[list[Any]]]  # the header, and the rows


def join_metadata(metadata: Any, files: Sequence[str], covariates: Covariates) -> None:
    """Give `covariates` each file's row. `metadata` is a frame, records, or the path of a table.

    The column of names is the one that names the most files, with or without folder and suffix.
    """
    if isinstance(metadata, str | os.PathLike):
        name = os.fspath(metadata)
        [(header, rows)] = (_file_rows(member, covariates) for member in only_member(metadata))
    else:
        name = "the metadata"
        header, rows = _frame_rows(name, _in_memory(name, metadata), covariates)
    found = {each: column_position(name, header, each) for each in covariates.names}
    positions = {each: at for each, at in found.items() if at is not None}
    if absent := [each for each in found if each not in (*positions, *BUILT_IN)]:
        listed = ", ".join(repr(column[:40]) for column in header[:30]) or "none"
        raise CountbridgeError(f"{name}: has no column {absent[0]!r}; its columns are {listed}")

    by_key = defaultdict(set)
    for file in files:
        for key in _keys(file):
            by_key[key].add(file)
    keys = ([_key(row[at]) for row in rows] for at in range(len(header)))
    names = max(keys, key=lambda column: len(by_key.keys() & set(column)), default=[])
    if by_key.keys().isdisjoint(names):
        raise CountbridgeError(
            f"{name}: no column names any of the {len(files):,} files, such as "
            f"{public_name(files[0])!r:.60}; add a column `file` with their names"
        )
    file_of_row = _one_to_one(name, names, by_key, files)
    covariates.of_files = {
        file: {each: row[at] for each, at in positions.items()}
        for file, row in zip(file_of_row, rows, strict=True)
    }


def _one_to_one(
    name: str, names: Sequence[str], by_key: Mapping[str, set[str]], files: Sequence[str]
) -> list[str]:
    """The file of each row."""

    def refuse(faults: Sequence[str], what: str, remedy: str) -> None:
        if faults:
            raise CountbridgeError(
                f"{name}: {what}: {len(faults):,}, such as {faults[0]!r:.60}; {remedy}"
            )

    vague = [key for key in dict.fromkeys(names) if len(by_key.get(key, ())) > 1]
    refuse(vague, "names that several files share", "write each with its folder and suffix")
    matched = [file for key in names for file in by_key.get(key, ())]
    rows_of = Counter(matched)
    repeated = [public_name(file) for file, rows in rows_of.items() if rows > 1]
    refuse(repeated, "files whose name is repeated", "keep one row for each")
    without_row = [public_name(file) for file in files if file not in rows_of]
    refuse(without_row, "files without a row", "add their rows, or take them out of the corpus")
    without_file = [key for key in names if key not in by_key]
    refuse(without_file, "rows without a file", "add the files, or delete those rows")
    return matched


def _file_rows(member: Member, covariates: Covariates) -> _Table:
    name, lowered = member.name, {each.lower() for each in (*covariates.names, *BUILT_IN)}

    def is_header(cells: list[str]) -> bool:
        return not lowered.isdisjoint(map(str.lower, cells))

    require_kind_as_named(member)
    if member.kind == "Excel":
        return _sheet_rows(open_workbook(member, is_header))
    if member.kind in ("Parquet", "Arrow", "Stata"):
        with open_frame(member) as frame:
            return _frame_rows(name, frame, covariates)
    lines = list(small_file_lines(name, member.blocks(BLOCK_BYTES)))
    if STARTS_JSON.match(text := "\n".join(line for _, line in lines)):
        records = [record for _, record in json_records(name, [text])]
        return _frame_rows(name, _in_memory(name, records), covariates)
    return _sheet_rows(open_sheet(name, lines, ",;\t|", is_header))


def _sheet_rows(sheet: Sheet) -> _Table:
    header = sheet.header or next(iter(sheet.top), [])
    padded = ([*cells, *[""] * len(header)][: len(header)] for _, cells in sheet.rows())
    rows = ([cell.strip() for cell in cells] for cells in padded)
    return header, [row for row in rows if any(row) and row != header]


def _in_memory(name: str, table: Any) -> Frame:
    if not is_frame(table):
        records = list(table) if isinstance(table, Iterable) else [table]
        if not all(isinstance(record, Mapping) for record in records):
            raise CountbridgeError("metadata must be a DataFrame, a list of records, or a path")
        table = pd.DataFrame(records, dtype=object)
    if hasattr(table, "iloc") and table.index.inferred_type == "string":  # perhaps the files' names
        table = table.reset_index(allow_duplicates=True)
    return as_frame(name, table)


def _frame_rows(name: str, frame: Frame, covariates: Covariates) -> _Table:
    rows: list[list[Any]] = []
    for columns in frame.batches(range(len(frame.header))):
        for each in covariates.names:
            if (at := column_position(name, frame.header, each)) is not None:
                covariates.note_type(each, columns[at])
        rows += map(list, zip(*(column.cells for column in columns), strict=True))
    return frame.header, rows


def _key(cell: object) -> str:
    text = unicodedata.normalize("NFC", str(cell)).strip().casefold()
    return text.replace("\\", "/").removeprefix("./")


def _keys(file: str) -> Iterator[str]:
    """`a/b.txt.gz` may be named so, or as `b.txt.gz`, `a/b.txt`, `b` and the like."""
    path = PurePosixPath(_key(os.path.abspath(file)))
    for _ in range(3):
        yield from (str(PurePosixPath(*path.parts[at:])) for at in range(len(path.parts)))
        path = path.with_suffix("")
