"""Loading and querying of the Bollegala study's result tables.

The study fits a linear map from each count matrix (a source) to each embedding (a target). A pair
is one source and one target. "The paper" is Bollegala et al. (2017).
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.paper import TARGETS, Pair, primary_pair, sort_pairs
from countbridge._studies.outputs import SOLVER_TABLES, STRING_COLUMNS

# A benchmark score is reported, and used to test the paper's claims, only if it is based on at
# least this many in-vocabulary items. benchmarks.tsv still lists every score.
MIN_COVERED_ITEMS = 20

_ERROR_COLUMNS = ("rmse", "rmse_low", "rmse_high", "error", "median_error", "difference")
_TABLES_WITH_ALL_PAIRS = ("rmse_unit", "hyperparameters", "tuning", "paired", "ranks")


@dataclass(frozen=True, eq=False)
class StudyTables:
    """All result tables of one run, used to judge the claims and to build the report.

    Each field is named after its TSV file. The `further_` tables are computed on the further test
    set, a second sample of held-out words. See docs/reference/results.md for the columns.
    """

    rmse: pd.DataFrame
    rmse_unit: pd.DataFrame
    hyperparameters: pd.DataFrame
    tuning: pd.DataFrame
    tuning_past_grid: pd.DataFrame  # trials with an L2 penalty outside the grid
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
        return sort_pairs(zip(self.rmse["source"], self.rmse["target"], strict=True))

    @property
    def sources(self) -> list[str]:
        """The sources that were run, in the paper's order."""
        return list(dict.fromkeys(source for source, _ in self.pairs))

    @property
    def targets(self) -> list[str]:
        """The targets that were run, in the paper's order."""
        return list(dict.fromkeys(target for _, target in self.pairs))

    @property
    def primary_pair(self) -> Pair:
        """The pair shown in the per-word figure and in the heatmaps of the map's weights."""
        return primary_pair(self.pairs)

    @property
    def corpus_stats(self) -> Any:
        """Corpus and split sizes, from the single row of corpus.tsv."""
        return self.corpus.iloc[0]

    @property
    def evaluation_set_name(self) -> str:
        """The display name of the word set on which the `further_` tables were computed."""
        return "further test set" if self.corpus_stats["further"] else "test set"

    @property
    def wordnet_skip_reason(self) -> str | None:
        """The reason why the WordNet analyses were skipped, or None if they were run."""
        return {
            "off": "WordNet is disabled (for English text, set wordnet: true)",
            "uncovered": "WordNet covers less than half of the most frequent words in this corpus",
        }.get(self.corpus_stats["wordnet"])


def read_tables(folder: StrPath) -> StudyTables:
    """Read all result tables from a folder, and check that they cover the same pairs."""
    paths = {field.name: Path(folder, f"{field.name}.tsv") for field in fields(StudyTables)}
    study = StudyTables(**{name: read_table(path, STRING_COLUMNS) for name, path in paths.items()})
    for name in _TABLES_WITH_ALL_PAIRS:
        table = getattr(study, name)
        if set(zip(table["source"], table["target"], strict=True)) != set(study.pairs):
            raise CountbridgeError(
                f"{paths[name]}: its (source, target) pairs differ from those in rmse.tsv; "
                "delete both files and run again"
            )
    return study


def substitute_solver(study: StudyTables, method: str) -> StudyTables | None:
    """Return a copy in which another solver's results replace those of SGD.

    `method` names the solver: "exact" for ridge regression, or "unit" for ridge regression on
    L2-normalised rows. If that solver was not run, return None.

    Only the tables used to judge claims about errors are replaced. The solver is relabelled "sgd",
    so that the code that judges those claims works unchanged.
    """
    tables = {
        sgd_name: select_rows(getattr(study, name), method=method).assign(method="sgd")
        for name, sgd_name in SOLVER_TABLES.items()
    }
    tables["pos_effect"] = select_rows(study.pos_effect, method=method).assign(method="sgd")
    paired = tables["further_paired"]
    tables["further_paired"] = paired.replace({"rival_method": {method: "sgd"}})
    return replace(study, **tables) if len(paired) else None


def compare_sources(
    study: StudyTables, target: str, source: str, other_source: str
) -> dict[str, float]:
    """Return the row of `further_paired` that compares two sources' errors on one target.

    `log_ratio_low` and `log_ratio_high` are the confidence interval of log(RMSE of `source` / RMSE
    of `other_source`). The table may list the sources in the opposite order. In that case only the
    interval is converted, and the other fields are returned as stored.
    """
    tests = select_rows(study.further_paired, target=target, method="sgd", rival_method="sgd")
    forward = select_row(tests, source=source, rival_source=other_source)
    if pd.notna(forward["log_ratio_low"]):
        return dict(forward)
    backward = select_row(tests, source=other_source, rival_source=source)
    low, high = backward[["log_ratio_low", "log_ratio_high"]]
    return dict(backward, log_ratio_low=-high, log_ratio_high=-low)


def dimensions_by_target(coverage: pd.DataFrame) -> dict[str, int]:
    """Return each target's number of dimensions, from coverage.tsv."""
    return dict(zip(coverage["target"], coverage["dimensions"].tolist(), strict=True))


def scale_per_dimension(study: StudyTables) -> StudyTables:
    """Return a copy with every error divided by sqrt(dimensions), as in the paper's Table 2."""
    dimensions, scaled = dimensions_by_target(study.coverage), {}
    for name, table in vars(study).items():
        columns = [column for column in _ERROR_COLUMNS if column in table]
        if "difference" in table:
            columns += ["low", "high"]  # the confidence interval of the difference
        targets = table.get("target", pd.Series(study.primary_pair[1], table.index))
        sqrt_dimensions = targets.map(dimensions).astype(float) ** 0.5
        scaled[name] = table.assign(
            **{column: table[column] / sqrt_dimensions for column in columns}
        )
    return replace(study, **scaled)


def select_rows(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """Return the rows in which each named column equals the given value."""
    for column, value in values.items():
        table = table[table[column] == value]
    return table


def select_row(table: pd.DataFrame, **values: Any) -> Any:
    """Return the first row with the given column values, or a row of NaN if there is none."""
    matches = select_rows(table, **values)
    return matches.iloc[0] if len(matches) else pd.Series(float("nan"), index=table.columns)


def final_scores(
    benchmarks: pd.DataFrame, setting: str, benchmark_metrics: Sequence[tuple[str, str]]
) -> pd.DataFrame:
    """Return the final benchmark scores of the maps from log counts (LOG) to the paper's targets.

    `benchmark_metrics` lists the (benchmark, metric) combinations to keep. `setting` says how the
    map was trained:

    - "in_sample": the training set includes the benchmark words. Scores are taken after the last
      pass of SGD.
    - "held_out": the training set excludes them. Scores are taken after the tuned number of passes.
    """
    scores = select_rows(benchmarks, source="log", setting=setting).dropna(subset="delta_low")
    if setting == "held_out":
        scores = scores[scores["chosen"].astype(bool)]
    is_requested = pd.MultiIndex.from_frame(scores[["benchmark", "metric"]]).isin(benchmark_metrics)
    scores = scores[is_requested & scores["target"].isin(TARGETS)]
    last_pass = scores.groupby("target")["passes"].transform("max")
    return scores[(scores["passes"] == last_pass) & (scores["covered"] >= MIN_COVERED_ITEMS)]


def mean_score_difference(scores: pd.DataFrame) -> float:
    """Return the mean score of the predicted vectors minus that of the trained vectors.

    Each benchmark is weighted by its number of in-vocabulary items.
    """
    return float(np.average(scores["delta"], weights=scores["covered"]))
