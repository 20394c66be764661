"""The first study's tables, each under the name of its file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.paper import TARGETS, Pair, featured_pair, in_order
from countbridge._studies.outputs import SOLVER_TABLES, USERS_TEXT

MIN_ITEMS = 20  # a score on fewer covered items is in benchmarks.tsv, and nowhere else

_DISTANCES = ("rmse", "rmse_low", "rmse_high", "error", "median_error", "difference")
_EVERY_PAIR = ("rmse_unit", "hyperparameters", "tuning", "paired", "ranks")


@dataclass(frozen=True, eq=False)
class StudyTables:
    """What claims are judged by, and the report draws. docs/reference/results.md has columns."""

    rmse: pd.DataFrame
    rmse_unit: pd.DataFrame
    hyperparameters: pd.DataFrame
    tuning: pd.DataFrame
    tuning_past_grid: pd.DataFrame
    penalties: pd.DataFrame
    curves: pd.DataFrame
    pos_effect: pd.DataFrame
    group_effect: pd.DataFrame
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
    group_components: pd.DataFrame
    further_rmse: pd.DataFrame
    further_pos: pd.DataFrame
    further_pos_anova: pd.DataFrame
    further_outliers: pd.DataFrame
    further_paired: pd.DataFrame
    solver_paired: pd.DataFrame
    solver_pos_anova: pd.DataFrame
    solver_polysemy: pd.DataFrame

    @property
    def pairs(self) -> list[Pair]:
        """The pairs that were run, in the paper's order."""
        return in_order(zip(self.rmse["source"], self.rmse["target"], strict=True))

    @property
    def sources(self) -> list[str]:
        """The sources that were run, in the paper's order."""
        return list(dict.fromkeys(source for source, _ in self.pairs))

    @property
    def targets(self) -> list[str]:
        """The targets that were run, in the paper's order."""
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
            "off": "WordNet is switched off (for English text, set wordnet: true)",
            "uncovered": "WordNet knows under half of this corpus's commonest words",
        }.get(self.facts["wordnet"])


def read_tables(tables: StrPath) -> StudyTables:
    """Read the tables from their folder, and check that they are of one run."""
    paths = {field.name: Path(tables, f"{field.name}.tsv") for field in fields(StudyTables)}
    study = StudyTables(**{name: read_table(path, USERS_TEXT) for name, path in paths.items()})
    for name in _EVERY_PAIR:
        table = getattr(study, name)
        if set(zip(table["source"], table["target"], strict=True)) != set(study.pairs):
            raise CountbridgeError(
                f"{paths[name]}: has other pairs than rmse.tsv; delete both and run again"
            )
    return study


def as_solved_by(study: StudyTables, method: str) -> StudyTables | None:
    """The tables that judge errors, with this solver in SGD's place. None if it was not run."""
    tables = {
        of_sgd: where(getattr(study, name), method=method).assign(method="sgd")
        for name, of_sgd in SOLVER_TABLES.items()
    }
    tables["pos_effect"] = where(study.pos_effect, method=method).assign(method="sgd")
    paired = tables["further_paired"]
    tables["further_paired"] = paired.replace({"rival_method": {method: "sgd"}})
    return replace(study, **tables) if len(paired) else None


def source_gap(study: StudyTables, target: str, source: str, rival: str) -> dict[str, float]:
    """The row with the interval of the logarithm of the source's RMSE over the rival's."""
    tests = where(study.further_paired, target=target, method="sgd", rival_method="sgd")
    forward = only(tests, source=source, rival_source=rival)
    if pd.notna(forward["log_ratio_low"]):
        return dict(forward)
    backward = only(tests, source=rival, rival_source=source)
    low, high = backward[["log_ratio_low", "log_ratio_high"]]
    return dict(backward, log_ratio_low=-high, log_ratio_high=-low)


def dimensions_of(coverage: pd.DataFrame) -> dict[str, int]:
    """Each target's number of dimensions, from coverage.tsv."""
    return dict(zip(coverage["target"], coverage["dimensions"].tolist(), strict=True))


def per_dimension(study: StudyTables) -> StudyTables:
    """The same, with every distance on the one scale of the report: that of the paper's Table 2."""
    dimensions, scaled = dimensions_of(study.coverage), {}
    for name, table in vars(study).items():
        columns = [column for column in _DISTANCES if column in table]
        if "difference" in table:
            columns += ["low", "high"]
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


def last_scores(
    benchmarks: pd.DataFrame, setting: str, measures: Sequence[tuple[str, str]]
) -> pd.DataFrame:
    """LOG's scores: in-sample at the end of each curve, and held out at the chosen passes."""
    scores = where(benchmarks, source="log", setting=setting).dropna(subset="delta_low")
    if setting == "held_out":
        scores = scores[scores["chosen"].astype(bool)]
    drawn = pd.MultiIndex.from_frame(scores[["benchmark", "metric"]]).isin(measures)
    scores = scores[drawn & scores["target"].isin(TARGETS)]
    last = scores.groupby("target")["passes"].transform("max")
    return scores[(scores["passes"] == last) & (scores["covered"] >= MIN_ITEMS)]


def mean_difference(scores: pd.DataFrame) -> float:
    """Of these scores from the original's, weighted by the items that each covers."""
    return float(np.average(scores["delta"], weights=scores["covered"]))
