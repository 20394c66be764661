"""The first study's tables from their folder."""

from dataclasses import fields
from pathlib import Path

from countbridge._errors import CountbridgeError
from countbridge._report.mapping.study import Study
from countbridge._storage.atomic import StrPath
from countbridge._storage.tables import read_table

_USERS_TEXT = ("word", "group", "benchmark")
_EVERY_PAIR = ("rmse_unit", "hyperparameters", "tuning", "paired", "ranks")


def read_study(tables: StrPath) -> Study:
    paths = {field.name: Path(tables, f"{field.name}.tsv") for field in fields(Study)}
    study = Study(**{name: read_table(path, _USERS_TEXT) for name, path in paths.items()})
    for name in _EVERY_PAIR:
        table = getattr(study, name)
        if set(zip(table["source"], table["target"], strict=True)) != set(study.pairs):
            raise CountbridgeError(
                f"{paths[name]}: has other pairs than rmse.tsv; delete both and run again"
            )
    return study
