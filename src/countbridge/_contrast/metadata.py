"""Joins a table of covariates to a corpus: by the names of its files, or by shared columns."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.compression import BLOCK_BYTES, Member, only_member, require_kind_as_named
from countbridge._io.frames import Frame, as_frame, is_frame, is_pandas, open_frame, rows_of
from countbridge._io.paths import public_name, user_path
from countbridge._io.spreadsheets import Sheet, below_import_ids, open_sheet, small_file_lines
from countbridge._io.workbooks import open_workbook
from countbridge._text.covariates import BUILT_IN, Covariates, Fields, cell_text, partitions
from countbridge._text.files import corpus_files
from countbridge._text.formats import STARTS_JSON, json_records
from countbridge._text.records import flattened

_INDEX = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")  # as R and pandas name it
_CLOSE_SHARE = 0.9


class MetadataTable:
    """A frame, records or a file, whose rows give documents their covariates.

    If a column names the corpus's `files`, each file has one row. Otherwise a table's rows are
    matched on all the columns that it shares with this one, as in a natural join.
    """

    def __init__(
        self, given: Any, files: Sequence[str], covariates: Covariates, encoding: str | None
    ) -> None:
        if isinstance(given, str | os.PathLike):
            self.name = os.fspath(given)
            self._rows = [
                partitions(member.name) | row
                for path in (corpus_files([given]) if user_path(given).is_dir() else [given])
                for member in only_member(path)
                for row in _file_rows(member, covariates, encoding)
            ]
        else:
            self.name = "the metadata"
            self._rows = _given_rows(self.name, given, covariates)
        if not self._rows:
            raise CountbridgeError(
                f"{self.name}: has no rows; give a header, and a row for each text"
            )
        self.header = list({name: None for row in self._rows for name in row})
        self.joined_on: list[str] = []  # this table's columns
        self._by_file: dict[str, Fields] = {}
        self._by_key: dict[tuple[str, ...], Fields] = {}
        self._ignores_case = True
        try:
            self._join_files(files)
        except CountbridgeError as error:
            self._fault = str(error)  # it stands unless the corpus shares a column

    def row_of(self, file: str, line: int, cells: Fields) -> Fields:
        """The row for the document that has these cells of its own."""
        if self._by_file:
            return self._by_file[file]
        own = {name.strip().lower(): cell for name, cell in cells.items()}
        if not self._by_key:
            self._join_columns(own)
        key = self._key(own.get(name.strip().lower()) for name in self.joined_on)
        if key not in self._by_key:
            raise CountbridgeError(
                f"{file}, line {line}: {self.name} has no row with {self._described(key)}; add "
                "one, or rename a shared column that means something else there"
            )
        return self._by_key[key]

    def _join_files(self, files: Sequence[str]) -> None:
        """Each file must have just one row, and each row a file."""

        def refuse(faults: Sequence[str], what: str, remedy: str) -> None:
            if faults:
                raise CountbridgeError(
                    f"{self.name}: {what}: {len(faults):,}, such as {faults[0]!r:.60}; {remedy}"
                )

        by_key = defaultdict(set)
        for file in files:
            for key in _file_keys(file):
                by_key[key].add(file)
        column, names = self._column_of_names(by_key, files)
        vague = [key for key in dict.fromkeys(names) if len(by_key.get(key, ())) > 1]
        refuse(vague, "names that several files share", "write each with its folder and suffix")
        matched = [file for key in names for file in by_key.get(key, ())]
        counts = Counter(matched)
        repeated = [public_name(file) for file, rows in counts.items() if rows > 1]
        refuse(repeated, "files whose name is repeated", "keep one row for each")
        without_row = [public_name(file) for file in files if file not in counts]
        refuse(without_row, "files without a row", "add their rows, or take them out of the corpus")
        without_file = [key for key in names if key not in by_key]
        refuse(without_file, "rows without a file", "add the files, or delete those rows")
        self.joined_on, self._by_file = [column], dict(zip(matched, self._rows, strict=True))

    def _column_of_names(
        self, by_key: Mapping[str, set[str]], files: Sequence[str]
    ) -> tuple[str, list[str]]:
        """The column that names the files best. A name counts twice if it is more than a stem."""
        columns = {name: [_file_key(row.get(name)) for row in self._rows] for name in self.header}
        scores = {
            name: sum(1 + _is_full_name(key) for key in by_key.keys() & set(keys))
            for name, keys in columns.items()
        }
        if not any(scores.values()):
            such_as = f", such as {public_name(files[0])!r:.60}" if files else ""
            raise CountbridgeError(
                f"{self.name}: shares no column with the corpus, and no column names any of the "
                f"{len(files):,} files{such_as}; add a column `file` with their names"
            )
        best = max(scores, key=scores.__getitem__)
        named = [by_key.get(key) for key in columns[best]]
        # A running number names files such as 1.txt by accident, and must not win by a typo.
        bar = scores[best] * (_CLOSE_SHARE if _is_running_number(columns[best]) else 1)
        for rival, score in scores.items():
            is_close = score == scores[best] or (
                score >= bar and not _is_running_number(columns[rival])
            )
            if is_close and named != [by_key.get(key) for key in columns[rival]]:
                raise CountbridgeError(
                    f"{self.name}: the columns {best!r:.40} and {rival!r:.40} both name the files, "
                    "and disagree; delete one, or write the right one's names with their suffix"
                )
        return best, columns[best]

    def _join_columns(self, own: Fields) -> None:
        self.joined_on = [
            name
            for name in self.header
            if name.strip().lower() in own and not _INDEX.fullmatch(name.strip())
        ]
        if not self.joined_on:
            raise CountbridgeError(self._fault)
        values = [[row.get(name) for name in self.joined_on] for row in self._rows]
        self._ignores_case = len(set(map(self._key, values))) == len(values)
        for key, row in zip(map(self._key, values), self._rows, strict=True):
            if self._by_key.setdefault(key, row) is not row:
                raise CountbridgeError(
                    f"{self.name}: has several rows with {self._described(key)}, which it shares "
                    "with the corpus; keep one row for each"
                )

    def _key(self, cells: Iterable[object]) -> tuple[str, ...]:
        texts = map(_plain, cells)
        return tuple(map(str.casefold, texts) if self._ignores_case else texts)

    def _described(self, key: tuple[str, ...]) -> str:
        pairs = zip(self.joined_on, key, strict=True)
        return " and ".join(f"{name:.40} {value!r:.40}" for name, value in pairs)


def _file_rows(
    member: Member, covariates: Covariates, encoding: str | None
) -> list[dict[str, Any]]:
    name, lowered = member.name, {each.lower() for each in (*covariates.names, *BUILT_IN)}

    def is_header(cells: list[str]) -> bool:
        return not lowered.isdisjoint(map(str.lower, cells))

    require_kind_as_named(member)
    if member.kind == "Excel":
        return _sheet_rows(open_workbook(member, is_header), lowered)
    if member.kind in ("Parquet", "Arrow", "Stata"):
        with open_frame(member, encoding) as frame:
            return _frame_rows(name, frame, covariates)
    lines = list(small_file_lines(name, member.blocks(BLOCK_BYTES)))
    if STARTS_JSON.match(text := "\n".join(line for _, line in lines)):
        return [flattened(record) for _, record in json_records(name, [text])]
    return _sheet_rows(open_sheet(name, lines, ",;\t|", is_header), lowered)


def _sheet_rows(sheet: Sheet, wanted: set[str]) -> list[dict[str, Any]]:
    header = sheet.header or next(iter(sheet.top), [])
    sheet.require_values([at for at, name in enumerate(header) if name.lower() in wanted])
    padded = ([*cells, *[""] * len(header)][: len(header)] for _, cells in sheet.rows())
    rows = ([cell.strip() for cell in cells] for cells in padded)
    return _records(sheet.name, header, (row for row in rows if any(row) and row != header))


def _given_rows(name: str, table: Any, covariates: Covariates) -> list[dict[str, Any]]:
    if is_pandas(table) and table.index.inferred_type == "string":  # perhaps the files' names
        table = table.rename_axis(table.index.name or "index")
    if is_frame(table):
        return _frame_rows(name, as_frame(name, table), covariates)
    records = list(table) if isinstance(table, Iterable) else [table]
    if not all(isinstance(record, Mapping) for record in records):
        raise CountbridgeError("metadata must be a DataFrame, a list of records, or a path")
    return list(map(flattened, records))


def _frame_rows(name: str, frame: Frame, covariates: Covariates) -> list[dict[str, Any]]:
    columns = frame.columns(range(len(frame.header)))
    for each, column in zip(frame.header, columns, strict=True):
        covariates.note_type(each, column)
    rows = (row for _, row in below_import_ids(enumerate(rows_of(columns))))
    return _records(name, frame.header, rows)


def _records(name: str, header: list[str], rows: Iterable[Iterable[Any]]) -> list[dict[str, Any]]:
    if repeated := [each for each, count in Counter(header).items() if each and count > 1]:
        raise CountbridgeError(f"{name}: has several columns named {repeated[0]!r:.40}; rename one")
    keys = [each or f"Unnamed: {at}" for at, each in enumerate(header)]
    return [flattened(dict(zip(keys, row, strict=True))) for row in rows]


def _plain(cell: object) -> str:
    """A key as text. A whole number is the same with or without `.0`."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", cell_text(cell)))


def _file_key(cell: object) -> str:
    return _plain(cell).casefold().replace("\\", "/").removeprefix("./")


def _file_keys(file: str) -> Iterator[str]:
    """`a/b.txt.gz` may be named so, or as `b.txt.gz`, `a/b.txt`, `b` and the like."""
    path = PurePosixPath(_file_key(os.path.abspath(file)))
    for _ in range(3):
        yield from (str(PurePosixPath(*path.parts[at:])) for at in range(len(path.parts)))
        path = path.with_suffix("")


def _is_full_name(key: str) -> bool:
    return bool(re.search(r"/|\.[a-z]\w*$", key))


def _is_running_number(keys: list[str]) -> bool:
    return all(a.isdecimal() and b == str(int(a[:20]) + 1) for a, b in pairwise(keys))
