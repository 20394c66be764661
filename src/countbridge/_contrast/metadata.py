"""Joining a metadata table to a corpus, by file name or by shared columns."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from countbridge._errors import CountbridgeError
from countbridge._io.compression import (
    BLOCK_BYTES,
    Member,
    check_suffix_matches_content,
    iter_only_member,
)
from countbridge._io.frames import Frame, as_frame, is_frame, is_pandas, iter_rows, open_frame
from countbridge._io.paths import anonymize_path, user_path
from countbridge._io.spreadsheets import (
    Sheet,
    open_sheet,
    read_small_file_lines,
    skip_qualtrics_headers,
)
from countbridge._io.workbooks import open_workbook
from countbridge._options import option
from countbridge._text.covariates import (
    BUILT_IN_COLUMNS,
    Covariates,
    Fields,
    cell_to_string,
    parse_hive_partitions,
)
from countbridge._text.files import corpus_files
from countbridge._text.formats import JSON_START, json_records
from countbridge._text.records import flatten_record

# Names that R and pandas give an index column.
_INDEX_COLUMN = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
# In `_find_file_column`, a column is nearly tied if it reaches this fraction of the best score.
_NEAR_TIE_FRACTION = 0.9


class MetadataTable:
    """A table of document covariates, read from a data frame, a list of records or a file.

    `files` lists the corpus files. If a column holds their names, the table is joined to the corpus
    on that column, and needs one row per file. Otherwise the corpus must be a table too, and the
    two are joined on all shared columns (a natural join).
    """

    def __init__(
        self, source: Any, files: Sequence[str], covariates: Covariates, encoding: str | None
    ) -> None:
        if isinstance(source, str | os.PathLike):
            self.name = os.fspath(source)
            self._rows = [
                parse_hive_partitions(member.name) | row
                for path in (corpus_files([source]) if user_path(source).is_dir() else [source])
                for member in iter_only_member(path)
                for row in _read_file_rows(member, covariates, encoding)
            ]
        else:
            self.name = "the metadata"
            self._rows = _read_in_memory_rows(self.name, source, covariates)
        if not self._rows:
            raise CountbridgeError(
                f"{self.name}: has no rows; it needs a header and one row per text"
            )
        self.header = list({name: None for row in self._rows for name in row})
        self.joined_on: list[str] = []  # the key columns, as this table names them
        self._by_file: dict[str, Fields] = {}
        self._by_key: dict[tuple[str, ...], Fields] = {}
        self._ignores_case = True
        try:
            self._join_files(files)
        except CountbridgeError as error:
            self._file_join_error = str(error)  # raised later if `_join_columns` also fails

    def find_row(self, file: str, line: int, cells: Fields) -> Fields:
        """Return the metadata row for a document, given the `cells` of its row in the corpus."""
        if self._by_file:
            return self._by_file[file]
        corpus_cells = {name.strip().lower(): cell for name, cell in cells.items()}
        if not self._by_key:
            self._join_columns(corpus_cells)
        key = self._key(corpus_cells.get(name.strip().lower()) for name in self.joined_on)
        if key not in self._by_key:
            raise CountbridgeError(
                f"{file}, line {line}: {self.name} has no row with {self._describe_key(key)}; add "
                "that row, or rename any column that should not be a join key (the tables are "
                "joined on all the columns that they share)"
            )
        return self._by_key[key]

    def _join_files(self, files: Sequence[str]) -> None:
        """Join on file names, and raise unless files and rows match one to one."""

        def reject_if_any(offenders: Sequence[str], problem: str, fix: str) -> None:
            if offenders:
                raise CountbridgeError(
                    f"{self.name}: found {problem} ({len(offenders):,} in all, such as "
                    f"{offenders[0]!r:.60}); {fix}"
                )

        files_by_name = defaultdict(set)
        for file in files:
            for name in _possible_names(file):
                files_by_name[name].add(file)
        column, names = self._find_file_column(files_by_name, files)
        reject_if_any(
            [name for name in dict.fromkeys(names) if len(files_by_name.get(name, ())) > 1],
            "names that several files share",
            "write each with its folder and suffix",
        )
        matched_files = [file for name in names for file in files_by_name.get(name, ())]
        rows_per_file = Counter(matched_files)
        reject_if_any(
            [anonymize_path(file) for file, n_rows in rows_per_file.items() if n_rows > 1],
            "files whose name is repeated",
            "keep one row for each",
        )
        reject_if_any(
            [anonymize_path(file) for file in files if file not in rows_per_file],
            "files without a row",
            "add their rows, or remove them from the corpus",
        )
        reject_if_any(
            [name for name in names if name not in files_by_name],
            "rows without a file",
            "add the files, or delete those rows",
        )
        self.joined_on, self._by_file = [column], dict(zip(matched_files, self._rows, strict=True))

    def _find_file_column(
        self, files_by_name: Mapping[str, set[str]], files: Sequence[str]
    ) -> tuple[str, list[str]]:
        """Return the column that best matches the file names, and its normalised values.

        A column scores one point for each value that names a file, or two if the value includes a
        folder or a suffix. Raise if another column scores about as well but assigns the files
        differently.
        """
        values = {
            column: [_normalise_file_name(row.get(column)) for row in self._rows]
            for column in self.header
        }
        scores = {
            column: sum(
                1 + _has_folder_or_suffix(name) for name in files_by_name.keys() & set(names)
            )
            for column, names in values.items()
        }
        if not any(scores.values()):
            example = f", such as {anonymize_path(files[0])!r:.60}" if files else ""
            raise CountbridgeError(
                f"{self.name}: shares no column with the corpus, and no column contains the name "
                f"of any of the {len(files):,} files{example}; add a column `file` with their names"
            )
        best = max(scores, key=scores.__getitem__)
        matched_files = [files_by_name.get(name) for name in values[best]]
        # Row numbers match files such as 1.txt by accident, so they can outscore the real column of
        # file names if that column has a typo. So if the best column holds row numbers, a close
        # runner-up also makes the match ambiguous.
        threshold = scores[best] * (_NEAR_TIE_FRACTION if _are_row_numbers(values[best]) else 1)
        for other, score in scores.items():
            is_close = score == scores[best] or (
                score >= threshold and not _are_row_numbers(values[other])
            )
            if is_close and matched_files != [files_by_name.get(name) for name in values[other]]:
                raise CountbridgeError(
                    f"{self.name}: the columns {best!r:.40} and {other!r:.40} both name the files, "
                    "and disagree; delete one, or add file suffixes to the correct one"
                )
        return best, values[best]

    def _join_columns(self, corpus_cells: Fields) -> None:
        """Index the rows by the columns shared with the corpus.

        Keys ignore case, unless that would make two rows collide.
        """
        self.joined_on = [
            name
            for name in self.header
            if name.strip().lower() in corpus_cells and not _INDEX_COLUMN.fullmatch(name.strip())
        ]
        if not self.joined_on:
            raise CountbridgeError(self._file_join_error)
        values = [[row.get(name) for name in self.joined_on] for row in self._rows]
        self._ignores_case = len(set(map(self._key, values))) == len(values)
        for key, row in zip(map(self._key, values), self._rows, strict=True):
            if self._by_key.setdefault(key, row) is not row:
                raise CountbridgeError(
                    f"{self.name}: has several rows with {self._describe_key(key)}, so it "
                    "cannot be joined to the corpus; keep only one of those rows"
                )

    def _key(self, cells: Iterable[object]) -> tuple[str, ...]:
        texts = map(_normalise_key, cells)
        return tuple(map(str.casefold, texts) if self._ignores_case else texts)

    def _describe_key(self, key: tuple[str, ...]) -> str:
        pairs = zip(self.joined_on, key, strict=True)
        return " and ".join(f"{name:.40} {value!r:.40}" for name, value in pairs)


def _read_file_rows(
    member: Member, covariates: Covariates, encoding: str | None
) -> list[dict[str, Any]]:
    """Read the rows of a metadata file in any supported table format."""
    name = member.name
    wanted_columns = {column.lower() for column in (*covariates.names, *BUILT_IN_COLUMNS)}

    def is_header(cells: list[str]) -> bool:
        return not wanted_columns.isdisjoint(map(str.lower, cells))

    check_suffix_matches_content(member)
    if member.kind == "Excel":
        return _read_sheet_rows(open_workbook(member, is_header), wanted_columns)
    if member.kind in ("Parquet", "Arrow", "Stata"):
        with open_frame(member, encoding) as frame:
            return _read_frame_rows(name, frame, covariates)
    lines = list(read_small_file_lines(name, member.blocks(BLOCK_BYTES)))
    if JSON_START.match(text := "\n".join(line for _, line in lines)):
        return [flatten_record(record) for _, record in json_records(name, [text])]
    return _read_sheet_rows(open_sheet(name, lines, ",;\t|", is_header), wanted_columns)


def _read_sheet_rows(sheet: Sheet, wanted_columns: set[str]) -> list[dict[str, Any]]:
    header = sheet.header or next(iter(sheet.first_rows), [])
    sheet.reject_unevaluated_formulas(
        [i for i, name in enumerate(header) if name.lower() in wanted_columns]
    )
    padded = ([*cells, *[""] * len(header)][: len(header)] for _, cells in sheet.rows())
    rows = ([cell.strip() for cell in cells] for cells in padded)
    return _to_records(sheet.name, header, (row for row in rows if any(row) and row != header))


def _read_in_memory_rows(name: str, table: Any, covariates: Covariates) -> list[dict[str, Any]]:
    """Read the rows of an in-memory data frame or list of records."""
    if is_pandas(table) and table.index.inferred_type == "string":  # may hold the file names
        table = table.rename_axis(table.index.name or "index")
    if is_frame(table):
        return _read_frame_rows(name, as_frame(name, table), covariates)
    records = list(table) if isinstance(table, Iterable) else [table]
    if not all(isinstance(record, Mapping) for record in records):
        raise CountbridgeError(
            f"{option('metadata')} must be a DataFrame, a list of records, or a path"
        )
    return list(map(flatten_record, records))


def _read_frame_rows(name: str, frame: Frame, covariates: Covariates) -> list[dict[str, Any]]:
    columns = frame.columns(range(len(frame.header)))
    for column_name, column in zip(frame.header, columns, strict=True):
        covariates.record_column_type(column_name, column)
    rows = (row for _, row in skip_qualtrics_headers(enumerate(iter_rows(columns))))
    return _to_records(name, frame.header, rows)


def _to_records(
    name: str, header: list[str], rows: Iterable[Iterable[Any]]
) -> list[dict[str, Any]]:
    if repeated := [column for column, count in Counter(header).items() if column and count > 1]:
        raise CountbridgeError(f"{name}: has several columns named {repeated[0]!r:.40}; rename one")
    keys = [column or f"Unnamed: {i}" for i, column in enumerate(header)]
    return [flatten_record(dict(zip(keys, row, strict=True))) for row in rows]


def _normalise_key(cell: object) -> str:
    """Convert a key to NFC-normalised text, dropping the `.0` that a float adds to an integer."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", cell_to_string(cell)))


def _normalise_file_name(cell: object) -> str:
    return _normalise_key(cell).casefold().replace("\\", "/").removeprefix("./")


def _possible_names(file: str) -> Iterator[str]:
    """Yield every name that may refer to a file, with and without its folders and suffixes.

    For `a/b.txt.gz` these include `b.txt.gz`, `a/b.txt` and `b`.
    """
    path = PurePosixPath(_normalise_file_name(os.path.abspath(file)))
    for _ in range(3):
        yield from (str(PurePosixPath(*path.parts[i:])) for i in range(len(path.parts)))
        path = path.with_suffix("")


def _has_folder_or_suffix(name: str) -> bool:
    return bool(re.search(r"/|\.[a-z]\w*$", name))


def _are_row_numbers(values: list[str]) -> bool:
    return all(a.isdecimal() and b == str(int(a[:20]) + 1) for a, b in pairwise(values))
