"""Per-document covariates, such as party or year, collected as a corpus is read.

A covariate's value comes from the document's table row, from its file path or from a metadata
table.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Sized
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from pathlib import PurePath
from typing import Any, Protocol
from urllib.parse import unquote

from countbridge._errors import CountbridgeError
from countbridge._io.cells import MISSING, is_number
from countbridge._io.frames import Column, ValueLabel
from countbridge._options import option
from countbridge._text.spec import text_option

# Columns that every document has. A table column with the same name takes precedence.
BUILT_IN_COLUMNS = FILE, LINE, FOLDER = "file", "line", "folder"

_NULL_STRINGS = ("None", "nan", "<NA>", "NaT")  # null values in Python, numpy and pandas
_ZERO_DECIMALS = re.compile(r"(?<=\d)[.,]0+$")
_PARTITION = re.compile(r"(\w+)=(.*)")
_MAX_LABEL_CHARACTERS = 200

Fields = Mapping[str, Any]


class Metadata(Protocol):
    """A separate table that supplies extra covariates for each document."""

    name: str
    header: list[str]
    joined_on: list[str]  # the columns used to match its rows to documents

    def find_row(self, file: str, line: int, cells: Fields) -> Fields:
        """Return the metadata row that matches a document's file, line and cells."""


class Covariates:
    """Collects the value of each covariate for each document.

    `names` lists the requested columns. The remaining columns are available from `other_columns`.
    `missing` lists the strings that mark a missing value. If given, it overrides the default list
    (`NA` and so on). In the columns listed in `as_number`, Stata value labels are read as their
    numeric codes.
    """

    def __init__(
        self,
        names: Sequence[str],
        missing: Collection[str] | None = None,
        as_number: Collection[str] = (),
    ) -> None:
        self.names = list(names)
        self.columns: dict[str, list[str]] = {name: [] for name in names}
        self.string_columns: set[str] = set()  # columns with a declared string type
        self.float_columns: set[str] = set()  # columns that contained float or Decimal values
        self.missing_values: dict[str, set[str]] = defaultdict(set)  # values treated as missing
        self.n_dropped = 0  # number of documents dropped because of a missing value
        self.first_missing_location = ""  # location of the first missing value
        # Whether any plain text file was split into one document per line or paragraph.
        self.has_line_documents = False
        self.metadata: Metadata | None = None
        self._missing_markers = (
            MISSING if missing is None else {"", *map(_normalize_value, missing)}
        )
        self._as_number = as_number
        # For each categorical column, one entry per file read. An entry is the file's
        # `Column.orders`: one or more lists of categories, each in its declared order.
        self._category_orders: dict[str, list[list[list[str]]]] = defaultdict(list)
        self._other_columns: dict[str, list[str]] = defaultdict(list)
        self._excluded_names = {name.strip().lower() for name in names}
        self._matched_keys: dict[str, str] = {}  # caches the case-insensitive column lookup

    @property
    def one_document_per_file(self) -> bool:
        """Whether each plain text file is a single document, instead of one document per line."""
        return bool(self.metadata or FOLDER in self.names) and LINE not in self.names

    def add_document(self, file: str, line: int, cells: Fields, text: str) -> bool:
        """Record a document's covariates, and return whether to keep the document.

        A document is dropped if its text is blank or a requested covariate is missing.
        """
        if not text or text.isspace():
            return False
        if "=" in file:
            cells = {**parse_hive_partitions(file), **cells}
        if self.metadata:
            cells = {**cells, **self.metadata.find_row(file, line, cells)}
        row = [self._get_cell(file, line, name, cells) for name in self.names]
        missing_indices = [i for i, cell in enumerate(row) if self._is_missing(self.names[i], cell)]
        for i in missing_indices:
            self.missing_values[self.names[i]].add(row[i])
            self.first_missing_location = (
                self.first_missing_location or f"{self.names[i]!r} in {file}, line {line}"
            )
        if missing_indices:
            self.n_dropped += 1
            return False
        n_documents = len(self.columns[self.names[0]])
        for column, cell in zip(self.columns.values(), row, strict=True):
            column.append(cell)
        for name, cell in cells.items():
            is_scalar = isinstance(cell, str | bytes) or not isinstance(cell, Sized)
            if is_scalar and name.strip().lower() not in self._excluded_names:
                if len(column := self._other_columns[name]) < n_documents:
                    column += [""] * (n_documents - len(column))
                column.append(sys.intern(cell_to_string(cell)[:_MAX_LABEL_CHARACTERS]))
        return True

    def other_columns(self) -> dict[str, list[str]]:
        """Return the columns that were not requested, with "" for each missing value.

        A number in the `missing` list, such as 99, applies only to the requested columns. In
        another column, it may be a valid id.
        """
        n_documents, columns = len(self.columns[self.names[0]]), {}
        for name, cells in self._other_columns.items():
            missing_cells = {
                cell
                for cell in set(cells)
                if not any(map(str.isalnum, cell))
                or (self._is_missing(name, cell) and not is_number(cell))
            }
            columns[name] = ["" if cell in missing_cells else cell for cell in cells]
            columns[name] += [""] * (n_documents - len(cells))
        return columns

    def categories(self, name: str) -> list[str] | None:
        """Return the declared category order of a column, or None if it is not categorical."""
        if name not in self._category_orders:
            return None
        orders = list(chain(*self._category_orders[name]))
        merged = list(dict.fromkeys(chain(*orders)))
        return sorted(merged) if all(order == sorted(order) for order in orders) else merged

    def require_columns(self, location: str, header: Sequence[str]) -> None:
        """Raise if the file named by `location` lacks a requested column.

        `header` is empty for plain text.
        """
        columns = [*header, *parse_hive_partitions(location)]
        if self.metadata:
            columns += [column for column in self.metadata.header if column not in columns]
            location = location if header else self.metadata.name
        for name in self.names:
            if column_position(location, columns, name) is None and name not in BUILT_IN_COLUMNS:
                problem = f"{location}: has no column {name!r}"
                if columns:
                    listing = ", ".join(repr(column[:40]) for column in columns[:30])
                    raise CountbridgeError(f"{problem}; its columns are {listing}")
                raise CountbridgeError(
                    f"{problem}; it is read as plain text. Set {text_option('field')} to read it "
                    f"as a table, or pass a separate table with {option('metadata')}. You can also "
                    f"compare files with {option('by', FILE)}, or subfolders with "
                    f"{option('by', FOLDER)}"
                )

    def exclude_text_column(self, column: str) -> None:
        """Exclude the column that contains the texts from the covariates."""
        self._excluded_names.add(column.strip().lower())

    def record_column_type(self, name: str, column: Column) -> None:
        """Record whether a column is declared as categorical or as text."""
        matches = [key for key in self.names if key.lower() == name.strip().lower()]
        for covariate in matches or [name]:
            if column.orders is not None:
                self._category_orders[covariate].append(column.orders)
            if column.is_text:
                self.string_columns.add(covariate)

    def _is_missing(self, name: str, cell: str) -> bool:
        """Return whether a cell counts as a missing value.

        With the default markers, `NA` is an ordinary label in a text or categorical column.
        """
        if _normalize_value(cell) not in self._missing_markers:
            return False
        column_has_labels = name in self.string_columns or name in self._category_orders
        if column_has_labels and self._missing_markers is MISSING:
            return not cell
        return True

    def _get_cell(self, file: str, line: int, name: str, cells: Fields) -> str:
        """Return a document's value for the covariate `name`, as a string."""
        if (key := name if name in cells else self._matched_keys.get(name, name)) not in cells:
            if (position := column_position(file, keys := list(cells), name)) is None:
                return {FILE: file, LINE: f"{file}:{line}", FOLDER: file}.get(name, "")
            key = self._matched_keys[name] = keys[position]
        cell = cells[key]
        if isinstance(cell, ValueLabel) and name in self._as_number:
            return str(cell if self._is_missing(name, cell) else cell.code)
        if isinstance(cell, str):
            return cell.strip()
        if isinstance(cell, Sized) and not isinstance(cell, bytes):
            advice = "choose a field with a single value"
            if isinstance(cell, Mapping) and cell:
                advice = f"choose a nested field, such as {name}.{next(iter(cell))}"
            raise CountbridgeError(
                f"{file}, line {line}: {name!r} is an object or a list; {advice:.200}"
            )
        if isinstance(cell, float | Decimal):
            self.float_columns.add(name)
        return cell_to_string(cell)


def cell_to_string(cell: object) -> str:
    """Convert a scalar to a string, which is empty if the value is missing."""
    if isinstance(cell, str):
        return str(cell).strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)
    return "" if text in _NULL_STRINGS else text


@lru_cache(1)
def parse_hive_partitions(file: str) -> dict[str, str]:
    """Parse the Hive-style partition folders in a path, such as `party=R`, into column values."""
    matches = filter(None, map(_PARTITION.fullmatch, PurePath(file).parent.parts))
    return {
        match[1]: unquote(match[2]).replace("__HIVE_DEFAULT_PARTITION__", "") for match in matches
    }


def column_position(location: str, names: list[str], field: str | None) -> int | None:
    """Return the index of `field` in `names`, or None. Falls back to a case-insensitive match."""
    if field is None:
        return None
    matches = [i for i, name in enumerate(names) if name == field] or [
        i for i, name in enumerate(names) if name.strip().lower() == field.strip().lower()
    ]
    if len(matches) > 1:
        raise CountbridgeError(f"{location}: has {len(matches)} fields named {field!r}; rename one")
    return matches[0] if matches else None


def _normalize_value(cell: str) -> str:
    """Normalise a value for comparison, so that `NA` equals `na` and `-99` equals `−99.00`."""
    plain = cell.strip().lower().replace("−", "-")
    return _ZERO_DECIMALS.sub("", plain) if plain.endswith("0") else plain
