"""Joins a table of covariates to a folder of texts, by the names of the files."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.paths import public_name
from countbridge._io.spreadsheets import open_sheet, small_file_lines
from countbridge._text.records import BUILT_IN, Covariates, column_position

_Table = tuple[list[str], list[list[Any]]]  # the header, and the rows


def join_metadata(metadata: Any, files: Sequence[str], covariates: Covariates) -> None:
    """Give `covariates` each file's row. `metadata` is a DataFrame, or the path of a table.

    The column of names is the one that names the most files, with or without folder and suffix.
    """
    if hasattr(metadata, "iloc"):
        name, (header, rows) = "the metadata", _frame_rows(metadata, covariates)
    elif isinstance(metadata, str | os.PathLike):
        name, (header, rows) = os.fspath(metadata), _file_rows(metadata, covariates.names)
    else:
        raise CountbridgeError("metadata must be a DataFrame, or the path of a CSV or TSV file")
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


def _file_rows(path: Any, wanted: Sequence[str]) -> _Table:
    lowered = {name.lower() for name in (*wanted, *BUILT_IN)}

    def is_header(cells: list[str]) -> bool:
        return not lowered.isdisjoint(map(str.lower, cells))

    sheet = open_sheet(os.fspath(path), small_file_lines(path), ",;\t|", is_header)
    header = sheet.header or next(iter(sheet.top), [])
    padded = ([*cells, *[""] * len(header)][: len(header)] for _, cells in sheet.rows())
    rows = ([cell.strip() for cell in cells] for cells in padded)
    return header, [row for row in rows if any(row) and row != header]


def _frame_rows(frame: Any, covariates: Covariates) -> _Table:
    if frame.index.inferred_type == "string":  # it may hold the files' names
        frame = frame.reset_index(allow_duplicates=True)
    header = list(map(str, frame.columns))
    for name in covariates.names:
        at = column_position("the metadata", header, name)
        if at is not None and frame.dtypes.iloc[at].name == "category":
            covariates.categories[name] = list(map(str, frame.dtypes.iloc[at].categories))
    return header, frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def _key(cell: object) -> str:
    text = unicodedata.normalize("NFC", str(cell)).strip().casefold()
    return text.replace("\\", "/").removeprefix("./")


def _keys(file: str) -> Iterator[str]:
    """`a/b.txt.gz` may be named so, or as `b.txt.gz`, `a/b.txt`, `b` and the like."""
    path = PurePosixPath(_key(os.path.abspath(file)))
    for _ in range(3):
        yield from (str(PurePosixPath(*path.parts[at:])) for at in range(len(path.parts)))
        path = path.with_suffix("")
