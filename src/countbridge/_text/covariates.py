"""Collects what is known of each document as a corpus is read: its row, its folders, its file."""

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
from countbridge._io.frames import Column, Labelled

# Columns that every document has, unless its table has one of that name.
BUILT_IN = FILE, LINE, FOLDER = "file", "line", "folder"

_NOTHING = ("None", "nan", "<NA>", "NaT")  # as Python, numpy and pandas print it
_ZEROS = re.compile(r"(?<=\d)[.,]0+$")
_PARTITION = re.compile(r"(\w+)=(.*)")
_MAX_LABEL_CHARACTERS = 200

Fields = Mapping[str, Any]


class Metadata(Protocol):
    """A second table, which gives each document more cells."""

    name: str
    header: list[str]
    joined_on: list[str]  # the columns by which its rows were matched

    def row_of(self, file: str, line: int, cells: Fields) -> Fields:
        """The row for the document that has these cells of its own."""


class Covariates:
    """The named columns, and all the others, with a cell of each for each document.

    `missing` has the values that stand for an empty cell, if they are not the usual ones. In the
    columns `as_number`, a value label stands for its code.
    """

    def __init__(
        self,
        names: Sequence[str],
        missing: Collection[str] | None = None,
        as_number: Collection[str] = (),
    ) -> None:
        self.names = list(names)
        self.columns: dict[str, list[str]] = {name: [] for name in names}
        self.texts: set[str] = set()  # the columns whose type is text
        self.fractions: set[str] = set()  # the columns that came with floats, and not as text
        self.gaps: dict[str, set[str]] = defaultdict(set)  # the values that were taken as missing
        self.left_out = 0  # documents with an empty cell
        self.first_gap = ""  # where the first such cell is
        self.has_lines = False  # whether some documents are mere lines of a file
        self.metadata: Metadata | None = None
        self._missing = MISSING if missing is None else {"", *map(_key, missing)}
        self._as_number = as_number
        self._orders: dict[str, list[list[list[str]]]] = defaultdict(list)  # of categories, by file
        self._others: dict[str, list[str]] = defaultdict(list)
        self._taken = {name.strip().lower() for name in names}
        self._spellings: dict[str, str] = {}  # each name as the last table had it

    @property
    def takes_whole_files(self) -> bool:
        """Whether a plain file is one document, and not one for each line."""
        return bool(self.metadata or FOLDER in self.names) and LINE not in self.names

    def admits(self, file: str, line: int, cells: Fields, text: str) -> bool:
        """Whether a document has text and every covariate. If so, its cells are kept."""
        if not text or text.isspace():
            return False
        if "=" in file:
            cells = {**partitions(file), **cells}
        if self.metadata:
            cells = {**cells, **self.metadata.row_of(file, line, cells)}
        row = [self._cell(file, line, name, cells) for name in self.names]
        gaps = [at for at, cell in enumerate(row) if self._is_missing(self.names[at], cell)]
        for at in gaps:
            self.gaps[self.names[at]].add(row[at])
            self.first_gap = self.first_gap or f"{self.names[at]!r} in {file}, line {line}"
        if gaps:
            self.left_out += 1
            return False
        count = len(self.columns[self.names[0]])
        for column, cell in zip(self.columns.values(), row, strict=True):
            column.append(cell)
        for name, cell in cells.items():
            is_value = isinstance(cell, str | bytes) or not isinstance(cell, Sized)
            if is_value and name.strip().lower() not in self._taken:
                if len(column := self._others[name]) < count:
                    column += [""] * (count - len(column))
                column.append(sys.intern(cell_text(cell)[:_MAX_LABEL_CHARACTERS]))
        return True

    def others(self) -> dict[str, list[str]]:
        """The columns that were not named, with "" for each missing value.

        A numeric code such as 99 was given for another column, and may well be an id here.
        """
        count, found = len(self.columns[self.names[0]]), {}
        for name, cells in self._others.items():
            gaps = {
                cell
                for cell in set(cells)
                if not any(map(str.isalnum, cell))
                or (self._is_missing(name, cell) and not is_number(cell))
            }
            found[name] = ["" if cell in gaps else cell for cell in cells]
            found[name] += [""] * (count - len(cells))
        return found

    def categories(self, name: str) -> list[str] | None:
        """The declared order of a categorical column, or None for any other."""
        if name not in self._orders:
            return None
        orders = list(chain(*self._orders[name]))
        merged = list(dict.fromkeys(chain(*orders)))
        return sorted(merged) if all(each == sorted(each) for each in orders) else merged

    def require(self, place: str, header: Sequence[str]) -> None:
        """Refuse a file that lacks a named column. Plain text has no `header`."""
        columns = [*header, *partitions(place)]
        if self.metadata:
            columns += [each for each in self.metadata.header if each not in columns]
            place = place if header else self.metadata.name
        for name in self.names:
            if column_position(place, columns, name) is None and name not in BUILT_IN:
                listed = ", ".join(repr(column[:40]) for column in columns[:30])
                raise CountbridgeError(
                    f"{place}: has no column {name!r}; "
                    + (
                        f"its columns are {listed}"
                        if columns
                        else "it is read as plain text. Give a table with --field or --metadata, "
                        "or compare whole files with --by file, or subfolders with --by folder"
                    )
                )

    def note_texts(self, column: str) -> None:
        """Note the column that holds the texts, which is no covariate."""
        self._taken.add(column.strip().lower())

    def note_type(self, name: str, column: Column) -> None:
        """Note the declared type of a frame's column."""
        for each in [own for own in self.names if own.lower() == name.strip().lower()] or [name]:
            if column.orders is not None:
                self._orders[each].append(column.orders)
            if column.is_text:
                self.texts.add(each)

    def _is_missing(self, name: str, cell: str) -> bool:
        """By default, `NA` is a label in a column of text or of categories."""
        if _key(cell) not in self._missing:
            return False
        is_label = name in self.texts or name in self._orders
        return not cell or self._missing is not MISSING or not is_label

    def _cell(self, file: str, line: int, name: str, cells: Fields) -> str:
        if (key := name if name in cells else self._spellings.get(name, name)) not in cells:
            if (at := column_position(file, keys := list(cells), name)) is None:
                return {FILE: file, LINE: f"{file}:{line}", FOLDER: file}.get(name, "")
            key = self._spellings[name] = keys[at]
        cell = cells[key]
        if isinstance(cell, Labelled) and name in self._as_number:
            return str(cell if self._is_missing(name, cell) else cell.code)
        if isinstance(cell, str):
            return cell.strip()
        if isinstance(cell, Sized) and not isinstance(cell, bytes):
            remedy = "choose a field with one value"
            if isinstance(cell, Mapping) and cell:
                remedy = f"name a field within it, such as {name}.{next(iter(cell))}"
            raise CountbridgeError(
                f"{file}, line {line}: {name!r} is an object or a list; {remedy:.200}"
            )
        if isinstance(cell, float | Decimal):
            self.fractions.add(name)
        return cell_text(cell)


def cell_text(cell: object) -> str:
    """A single value as text, or "" if it is missing."""
    if isinstance(cell, str):
        return str(cell).strip()
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime) else str(cell)
    return "" if text in _NOTHING else text


@lru_cache(1)
def partitions(file: str) -> dict[str, str]:
    """The columns that folders such as `party=R` declare, as Hive, Spark and Arrow write them."""
    found = filter(None, map(_PARTITION.fullmatch, PurePath(file).parent.parts))
    return {each[1]: unquote(each[2]).replace("__HIVE_DEFAULT_PARTITION__", "") for each in found}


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


def _key(cell: str) -> str:
    """The same for `NA` and `na`, and for `-99` and `−99.00`."""
    plain = cell.strip().lower().replace("−", "-")
    return _ZEROS.sub("", plain) if plain.endswith("0") else plain
