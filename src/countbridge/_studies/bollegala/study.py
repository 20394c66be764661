"""The first study's tables, each under the name of its file."""

from dataclasses import dataclass, fields, replace
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.paper import Pair, featured_pair, in_order
from countbridge._studies.pooling_spec import USERS_TEXT

FEWEST_ITEMS = 20  # a score on fewer covered items is shown, but enters no verdict or average

_DISTANCES = ("rmse", "rmse_low", "rmse_high", "error", "median_error", "difference")
_SINCE_VERSION_2 = ("further_", "coverage", "tuning_past_grid")
_PAIRED = ("paired", "further_paired")
_EVERY_PAIR = ("rmse_unit", "hyperparameters", "tuning", "paired", "ranks")


@dataclass(frozen=True, eq=False)
class Study:
    """What claims are judged by, and what the report draws. docs/results.md lists the columns."""

    rmse: pd.DataFrame
    rmse_unit: pd.DataFrame
    hyperparameters: pd.DataFrame
    tuning: pd.DataFrame
    tuning_past_grid: pd.DataFrame
    coverage: pd.DataFrame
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
    further_rmse: pd.DataFrame
    further_pos: pd.DataFrame
    further_pos_anova: pd.DataFrame
    further_outliers: pd.DataFrame
    further_paired: pd.DataFrame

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
    def judges(self) -> str:
        """A name for the unseen words of the `further_` tables."""
        return "further words" if self.facts["further"] else "test words"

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
    is_version_1 = "further" not in read_table(paths["corpus"])
    names = [name for name in paths if not (is_version_1 and name.startswith(_SINCE_VERSION_2))]
    frames = {name: read_table(paths[name], USERS_TEXT) for name in names}
    frames = _from_version_1(frames) if is_version_1 else frames
    study = Study(**frames | {name: _with_ratio(frames[name]) for name in _PAIRED})
    for name in _EVERY_PAIR:
        table = getattr(study, name)
        if set(zip(table["source"], table["target"], strict=True)) != set(study.pairs):
            raise CountbridgeError(
                f"{paths[name]}: has other pairs than rmse.tsv; delete both and run again"
            )
    return study


def _from_version_1(old: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """It has no further words, so the test words judge. What it did not measure is NA."""
    unit = where(old["rmse_unit"], method="sgd").assign(method="sgd_unit")
    errors = where(pd.concat([old["rmse"], unit]), split="test")
    widths = ((errors["rmse"] / errors["rmse_per_dim"]) ** 2).round()
    anova = old["pos_anova"].assign(eta2_low=nan, eta2_high=nan)
    return old | {
        "corpus": old["corpus"].assign(further=0),
        "coverage": errors[["target"]].assign(kind="trained", dimensions=widths).drop_duplicates(),
        "hyperparameters": old["hyperparameters"].assign(
            best_l2=nan, best_passes=nan, best_gain=nan
        ),
        "tuning_past_grid": old["tuning"].head(0),
        "pos_anova": anova,
        "further_pos_anova": anova,
        "further_rmse": errors,
        **{f"further_{name}": old[name] for name in ("pos", "outliers", "paired")},
    }


def _with_ratio(paired: pd.DataFrame) -> pd.DataFrame:
    """Older tables have no ratio. Verdicts need only the signs of its ends: the difference's."""
    if "log_ratio" in paired:
        return paired
    return paired.assign(log_ratio=nan, log_ratio_low=paired["low"], log_ratio_high=paired["high"])


def dimensions_of(coverage: pd.DataFrame) -> dict[str, int]:
    """Each target's number of dimensions, from coverage.tsv."""
    return dict(zip(coverage["target"], coverage["dimensions"].tolist(), strict=True))


def per_dimension(study: Study) -> Study:
    """The same, with every distance on the one scale of the report: that of the paper's Table 2."""
    dimensions, scaled = dimensions_of(study.coverage), {}
    for name, table in vars(study).items():
        columns = [column for column in _DISTANCES if column in table]
        columns += ["low", "high"] * ("difference" in table)
        targets = table.get("target", pd.Series(study.featured[1], table.index))
        roots = targets.map(dimensions).astype(float) ** 0.5
        scaled[name] = table.assign(**{column: table[column] / roots for column in columns})
    return replace(study, **scaled)


def where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that have these values."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def only(table: pd.DataFrame, **values: Any) -> Any:
    """The row that has these values. If there is none, a row of nan."""
    found = where(table, **values)
    return found.iloc[0] if len(found) else pd.Series(float("nan"), index=table.columns)
