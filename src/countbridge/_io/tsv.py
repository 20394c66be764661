"""Tidy TSV tables. Nothing is quoted.

A text that a spreadsheet would run as a formula gets an apostrophe before it, which reading takes
off again. A table that is meant for programs is written and read without these `escapes`.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from countbridge._errors import CountbridgeError, damaged
from countbridge._io.atomic import write_text
from countbridge._io.migrations import is_from_before_escapes
from countbridge._io.paths import StrPath

if TYPE_CHECKING:
    import pandas as pd  # a short job that needs no frame starts a fifth sooner without it

MISSING = "NA"
_BREAKS = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
# A plain number is none. An apostrophe of the text's own gets another, so that it reads back.
_FORMULA = r"""'*+[" ]*+(?![-+][\d.]++(?:e[-+]?\d++)?(?:$|\t))[-=+@][^\t\n]*?[\w"]"""
_NEEDS_ESCAPE = re.compile(_FORMULA)
_ESCAPE = re.compile(rf"(?<![^\t\n])'(?={_FORMULA})", re.MULTILINE)


def table_text(table: pd.DataFrame, escapes: bool = True) -> str:
    """A table as TSV: six significant digits, and NA for what is missing."""
    filled = table.astype(object).where(table.notna(), None)
    return _text([list(map(str, table.columns)), *filled.itertuples(index=False)], escapes)


def write_table(path: StrPath, table: pd.DataFrame, escapes: bool = True) -> None:
    """Write a table atomically."""
    write_text(path, table_text(table, escapes))


def write_rows(
    path: StrPath, columns: Sequence[str], rows: Iterable[Iterable[object]], escapes: bool = True
) -> None:
    """As `write_table`, from plain rows."""
    write_text(path, _text([columns, *rows], escapes))


def write_tables(folder: StrPath, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table as NAME.tsv."""
    for name, table in tables.items():
        write_table(Path(folder, f"{name}.tsv"), table)


def read_table(
    path: StrPath, text_columns: Collection[str] = ("word",), escapes: bool = True
) -> pd.DataFrame:
    """Read a table. In `text_columns`, `NA` and `1` are words like any other."""
    import pandas as pd

    lines = _lines(path, escapes)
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
        raise damaged(path, str(error)) from None


def read_columns(path: StrPath, *names: str) -> list[list[str]]:
    """These columns of a table, with each cell's text as it was written."""
    header, *rows = (line.split("\t") for line in _lines(path, escapes=False))
    if missing := [name for name in names if name not in header]:
        raise damaged(path, f"it has no column {missing[0]}")
    return [[row[index] for row in rows] for index in map(header.index, names)]


def read_word_table(path: StrPath, words: Sequence[str], escapes: bool = True) -> pd.DataFrame:
    """Read a table that must have a row for each of these words, in their order."""
    table = read_table(path, escapes=escapes)
    if table["word"].tolist() != list(words):
        raise CountbridgeError(f"{path}: does not follow vocab.tsv; delete it and run again")
    return table


def _lines(path: StrPath, escapes: bool) -> list[str]:
    """The header and the rows, once it is certain that none is cut short."""
    try:
        text = Path(path).read_bytes().decode("utf-8")
    except ValueError as error:
        raise damaged(path, str(error)) from None
    if escapes and _ESCAPE.search(text) and not is_from_before_escapes(Path(path)):
        text = _ESCAPE.sub("", text)
    *lines, rest = text.split("\n")
    if rest or len({line.count("\t") for line in lines}) != 1:
        raise damaged(path, "a row is cut short")
    return lines


def _text(rows: Iterable[Iterable[object]], escapes: bool) -> str:
    return "".join("\t".join(_cell(value, escapes) for value in row) + "\n" for row in rows)


def _cell(value: object, escapes: bool) -> str:
    if isinstance(value, str):
        text = value.translate(_BREAKS)
        return f"'{text}" if escapes and _NEEDS_ESCAPE.match(text) else text
    if value is None or value != value:  # only NaN differs from itself
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else str(value)
