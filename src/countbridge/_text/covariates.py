"""What a corpus says about each of its documents, such as the speaker and the year."""

from collections.abc import Collection, Sequence

from countbridge._errors import CountbridgeError

FILE = "file"  # a column that every document has, unless its table has one of that name
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>"}


class Covariates:
    """Collects the named columns as a corpus is read: a row of cells for each document."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self.rows: list[list[str]] = []
        self.left_out = 0  # documents with an empty cell
        self.first_gap = ""  # where the first such cell is

    def admits(self, file: str, line: int, cells: Sequence[object], text: str) -> bool:
        """Whether a document has text and every covariate. If so, its row is kept."""
        if not text or text.isspace():
            return False
        row = ["" if cell is None else str(cell).strip() for cell in cells]
        for name, cell in zip(self.names, row, strict=True):
            if cell.lower() in _MISSING:
                self.left_out += 1
                self.first_gap = self.first_gap or f"{name!r} in {file}, line {line}"
                return False
        self.rows.append(row)
        return True

    def require(self, place: str, found: Collection[str], columns: Sequence[str]) -> None:
        """Refuse a file in which a name was not found among these columns."""
        for name in (name for name in self.names if name not in found and name != FILE):
            listed = ", ".join(repr(column[:40]) for column in columns[:30])
            raise CountbridgeError(
                f"{place}: has no column {name!r}; "
                + (
                    f"its columns are {listed}"
                    if columns
                    else "it is read as plain text. Give a table with --field, or compare whole "
                    "files with --by file"
                )
            )
