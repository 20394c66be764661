"""The first study's tables, each under the name of its file."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.paper import Pair, featured_pair, in_order

FEWEST_ITEMS = 20  # a score on fewer covered items is shown, but enters no verdict or average

_USERS_TEXT = ("word", "group", "benchmark")
_EVERY_PAIR = ("rmse_unit", "hyperparameters", "tuning", "paired", "ranks")


@dataclass(frozen=True, eq=False)
class Study:
    """What claims are judged by, and what the report draws. docs/results.md lists the columns."""

    rmse: pd.DataFrame
    rmse_unit: pd.DataFrame
    hyperparameters: pd.DataFrame
    tuning: pd.DataFrame
    benchmarks: pd.DataFrame
    availability: pd.DataFrame
    corpus: pd.DataFrame
    words: pd.DataFrame
    word_profile: pd.DataFrame
    pos: pd.DataFrame
    pos_anova: pd.DataFrame
    polysemy: pd.DataFrame
    ranks: pd.DataFrame
    outliers: pd.DataFrame
    paired: pd.DataFrame
    group_tests: pd.DataFrame
    group_rows: pd.DataFrame

    @property
    def pairs(self) -> list[Pair]:
        """The pairs that were run, in the paper's order."""
        return in_order(zip(self.rmse["source"], self.rmse["target"], strict=True))

    @property
    def sources(self) -> list[str]:
        """The sources that were run."""
        return list(dict.fromkeys(source for source, _ in self.pairs))

    @property
    def targets(self) -> list[str]:
        """The targets that were run."""
        return list(dict.fromkeys(target for _, target in self.pairs))

    @property
    def featured(self) -> Pair:
        """The pair whose words and rows are drawn."""
        return featured_pair(self.pairs)

    @property
    def facts(self) -> Any:
        """The one row of corpus.tsv."""
        return self.corpus.iloc[0]

    @property
    def wordnet_gap(self) -> str | None:
        """Why nothing is said of parts of speech and senses, if so."""
        return {
            "off": "WordNet is switched off (set wordnet: true)",
            "uncovered": "WordNet knows under half of this corpus's commonest words",
        }.get(self.facts["wordnet"])


def read_study(tables: StrPath) -> Study:
    """Read the tables from their folder."""
    paths = {field.name: Path(tables, f"{field.name}.tsv") for field in fields(Study)}
    study = Study(**{name: read_table(path, _USERS_TEXT) for name, path in paths.items()})
    for name in _EVERY_PAIR:
        table = getattr(study, name)
        if set(zip(table["source"], table["target"], strict=True)) != set(study.pairs):
            raise CountbridgeError(
                f"{paths[name]}: has other pairs than rmse.tsv; delete both and run again"
            )
    return study


def where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that have these values."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def only(table: pd.DataFrame, **values: Any) -> Any:
    """The row that has these values. If there is none, a row of nan."""
    found = where(table, **values)
    return found.iloc[0] if len(found) else pd.Series(float("nan"), index=table.columns)
