"""What a corpus says about each of its documents, such as the speaker and the year."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence, Sized

from countbridge._errors import CountbridgeError
from countbridge._io.cells import MISSING

# Columns that every document has, unless its table has one of that name.
FILE, LINE = "file", "line"

_NOTHING = ("None", "nan", "<NA>", "NaT")  # as Python, numpy and pandas print it
_ZEROS = re.compile(r"(?<=\d)[.,]0+$")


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
        self._missing = MISSING if missing is None else {"", *map(_key, missing)}

    def admits(self, file: str, line: int, cells: Mapping[str, object], text: str) -> bool:
        """Whether a document has text and every covariate. If so, its cells are kept."""
        if not text or text.isspace():
            return False
        cells = {FILE: file, LINE: f"{file}:{line}", **cells}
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
        if absent := [
            name for name in self.names if name not in found and name not in (FILE, LINE)
        ]:
            listed = ", ".join(repr(column[:40]) for column in columns[:30])
            raise CountbridgeError(
                f"{place}: has no column {absent[0]!r}; "
                + (
                    f"its columns are {listed}"
                    if columns
                    else "it is read as plain text. Give a table with --field, or compare whole "
                    "files with --by file"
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
