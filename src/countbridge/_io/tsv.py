"""Tidy TSV tables. Nothing is quoted, so a word stands in the file as it is."""

import csv
import io
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_text
from countbridge._io.formulas import warn_of_formulas
from countbridge._io.paths import StrPath

MISSING = "NA"
_WORD_COLUMNS = ("word", "neighbour", "nearest", "term", "group", "passage")
_BREAKS = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r"})


def table_text(table: pd.DataFrame, name: object) -> str:
    """A table as TSV: six significant digits, and NA for what is missing. Warnings use `name`."""
    warn_of_formulas(name, (cell for each in _WORD_COLUMNS for cell in table.get(each, ())))
    lines = ["\t".join(map(str, table.columns))]
    lines += ["\t".join(map(_cell, row)) for row in table.itertuples(index=False)]
    return "\n".join(lines) + "\n"


def write_table(path: StrPath, table: pd.DataFrame) -> None:
    """Write a table atomically."""
    write_text(path, table_text(table, path))


def write_tables(folder: StrPath, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table as NAME.tsv."""
    for name, table in tables.items():
        write_table(Path(folder, f"{name}.tsv"), table)


def read_table(path: StrPath, text_columns: Collection[str] = ("word",)) -> pd.DataFrame:
    """Read a table. In `text_columns`, `NA` and `1` are words like any other."""
    try:
        text = Path(path).read_bytes().decode("utf-8")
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


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value.translate(_BREAKS)
    if pd.isna(value):
        return MISSING
    return f"{value:.6g}" if isinstance(value, float) else str(value)
