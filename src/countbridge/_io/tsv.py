"""Tidy TSV tables. Nothing is quoted.

A text that a spreadsheet would run as a formula gets an apostrophe before it, which reading takes
off again. The tables that are meant for programs keep their words as they are.
"""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_text
from countbridge._io.paths import StrPath
from countbridge._io.table_checksums import is_from_before_escapes

MISSING = "NA"
_BREAKS = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})
# A plain number is none. An apostrophe of the text's own gets another, so that it reads back.
_FORMULA = r"""'*+[" ]*+(?![-+][\d.]++(?:e[-+]?\d++)?(?:$|\t))[-=+@][^\t\n]*?[\w"]"""
_NEEDS_ESCAPE = re.compile(_FORMULA)
_ESCAPE = re.compile(rf"(?<![^\t\n])'(?={_FORMULA})", re.MULTILINE)


def table_text(table: pd.DataFrame, escapes: bool = True) -> str:
    """A table as TSV: six significant digits, and NA for what is missing."""
    rows = [list(map(str, table.columns)), *table.itertuples(index=False)]
    return "".join("\t".join(_cell(value, escapes) for value in row) + "\n" for row in rows)


def write_table(path: StrPath, table: pd.DataFrame) -> None:
    """Write a table atomically."""
    write_text(path, table_text(table, escapes=not _is_for_programs(Path(path))))


def write_tables(folder: StrPath, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table as NAME.tsv."""
    for name, table in tables.items():
        write_table(Path(folder, f"{name}.tsv"), table)


def read_table(path: StrPath, text_columns: Collection[str] = ("word",)) -> pd.DataFrame:
    """Read a table. In `text_columns`, `NA` and `1` are words like any other."""
    try:
        text = Path(path).read_bytes().decode("utf-8")
        if _ESCAPE.search(text) and not (
            _is_for_programs(Path(path)) or is_from_before_escapes(Path(path))
        ):
            text = _ESCAPE.sub("", text)
        header, *rows = text.split("\n")
        names = header.split("\t")
        if not rows or rows.pop() or any(row.count("\t") != len(names) - 1 for row in rows):
            raise ValueError("a row is cut short")
        return pd.read_csv(
            io.StringIO(text),
            sep="\t",
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values={name: [MISSING] for name in names if name not in text_columns},
            dtype={name: str for name in names if name in text_columns},
        )
    except ValueError as error:
        raise CountbridgeError(f"{path}: is damaged ({error}); delete it and run again") from None


def read_word_table(path: StrPath, words: Sequence[str]) -> pd.DataFrame:
    """Read a table that must have a row for each of these words, in their order."""
    table = read_table(path)
    if table["word"].tolist() != list(words):
        raise CountbridgeError(f"{path}: does not follow vocab.tsv; delete it and run again")
    return table


def _is_for_programs(path: Path) -> bool:
    return path.name in ("vocab.tsv", "split.tsv") or path.parent.name == "splits"


def _cell(value: object, escapes: bool) -> str:
    if isinstance(value, str):
        text = value.translate(_BREAKS)
        return f"'{text}" if escapes and _NEEDS_ESCAPE.match(text) else text
    if pd.isna(value):
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else str(value)
