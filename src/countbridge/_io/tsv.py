"""Reading and writing of tidy, unquoted TSV tables.

To prevent CSV injection, text that a spreadsheet would evaluate as a formula is prefixed with an
apostrophe, which is removed on reading. `escape_formulas=False` turns this off, for tables that
other code parses directly. Tabs and line breaks in a cell are escaped regardless.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from countbridge._errors import CountbridgeError, damaged_file_error
from countbridge._io.atomic import write_text
from countbridge._io.migrations import predates_formula_escaping
from countbridge._io.paths import StrPath

if TYPE_CHECKING:
    import pandas as pd  # imported lazily: short jobs start about 20% faster without it

MISSING = "NA"
_WHITESPACE_ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
# Matches a cell that a spreadsheet could evaluate as a formula: it starts with =, +, - or @,
# possibly after spaces or double quotes, and later has a word character or a double quote. A signed
# number such as -1.5 does not match. The pattern also allows leading apostrophes, so that the
# reader never strips one that belongs to the text: `'=a` is written as `''=a`, and read as `'=a`.
_FORMULA = r"""'*+[" ]*+(?![-+][\d.]++(?:e[-+]?\d++)?(?:$|\t))[-=+@][^\t\n]*?[\w"]"""
_NEEDS_ESCAPE = re.compile(_FORMULA)
# Matches the apostrophe that was added at the start of such a cell.
_ESCAPE = re.compile(rf"(?<![^\t\n])'(?={_FORMULA})", re.MULTILINE)


def format_tsv(table: pd.DataFrame, escape_formulas: bool = True) -> str:
    """Format a table as TSV, with six significant digits and NA for missing values."""
    rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
    return _format_rows([list(map(str, table.columns)), *rows], escape_formulas)


def write_table(path: StrPath, table: pd.DataFrame, escape_formulas: bool = True) -> None:
    """Write a table atomically."""
    write_text(path, format_tsv(table, escape_formulas))


def write_rows(
    path: StrPath,
    columns: Sequence[str],
    rows: Iterable[Iterable[object]],
    escape_formulas: bool = True,
) -> None:
    """Write a table atomically from column names and rows, without importing pandas."""
    write_text(path, _format_rows([columns, *rows], escape_formulas))


def write_tables(folder: StrPath, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table as NAME.tsv."""
    for name, table in tables.items():
        write_table(Path(folder, f"{name}.tsv"), table)


def read_table(
    path: StrPath, text_columns: Collection[str] = ("word",), escape_formulas: bool = True
) -> pd.DataFrame:
    """Read a table. All values in `text_columns` are read as strings, even `NA` and `1`."""
    import pandas as pd

    lines = _read_lines(path, escape_formulas)
    names = lines[0].split("\t")
    try:
        return pd.read_csv(
            io.StringIO("\n".join(lines) + "\n"),
            sep="\t",
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values={name: [MISSING] for name in names if name not in text_columns},
            dtype={name: str for name in names if name in text_columns},
        )
    except ValueError as error:
        raise damaged_file_error(path, str(error)) from None


def read_columns(path: StrPath, *names: str) -> list[list[str]]:
    """Return the named columns of a table as lists of raw strings."""
    header, *rows = (line.split("\t") for line in _read_lines(path, escape_formulas=False))
    if absent_columns := [name for name in names if name not in header]:
        raise damaged_file_error(path, f"it has no column {absent_columns[0]}")
    return [[row[index] for row in rows] for index in map(header.index, names)]


def read_word_table(
    path: StrPath, words: Sequence[str], escape_formulas: bool = True
) -> pd.DataFrame:
    """Read a table, and check that its `word` column equals `words`."""
    table = read_table(path, escape_formulas=escape_formulas)
    if table["word"].tolist() != list(words):
        raise CountbridgeError(f"{path}: does not match vocab.tsv; delete it and run again")
    return table


def _read_lines(path: StrPath, escape_formulas: bool) -> list[str]:
    """Return the lines of a table, including the header, after checking that none is truncated."""
    try:
        text = Path(path).read_bytes().decode("utf-8")
    except ValueError as error:
        raise damaged_file_error(path, str(error)) from None
    if escape_formulas and _ESCAPE.search(text) and not predates_formula_escaping(Path(path)):
        text = _ESCAPE.sub("", text)
    *lines, unterminated_line = text.split("\n")
    if unterminated_line or len({line.count("\t") for line in lines}) != 1:
        raise damaged_file_error(path, "a row is truncated")
    return lines


def _format_rows(rows: Iterable[Iterable[object]], escape_formulas: bool) -> str:
    return "".join(
        "\t".join(_format_cell(value, escape_formulas) for value in row) + "\n" for row in rows
    )


def _format_cell(value: object, escape_formulas: bool) -> str:
    if isinstance(value, str):
        text = value.translate(_WHITESPACE_ESCAPES)
        return f"'{text}" if escape_formulas and _NEEDS_ESCAPE.match(text) else text
    if value is None or value != value:  # only NaN differs from itself
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else str(value)
