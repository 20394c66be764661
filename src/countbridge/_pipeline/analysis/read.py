"""The first study's tables from their folder."""

from dataclasses import fields
from pathlib import Path

from countbridge._report.mapping.study import Study
from countbridge._storage.atomic import StrPath
from countbridge._storage.tables import read_table

_USERS_TEXT = ("word", "group", "benchmark")


def read_study(tables: StrPath) -> Study:
    return Study(*(read_table(Path(tables, f"{f.name}.tsv"), _USERS_TEXT) for f in fields(Study)))
