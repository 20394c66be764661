"""The first study's older tables and splits, brought into today's form as they load."""

from __future__ import annotations

from collections.abc import Callable
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_columns
from countbridge._studies.outputs import SOLVER_TABLES

if TYPE_CHECKING:
    from countbridge._studies.bollegala.pair import WordOrder, WordSplit  # that needs numba

_PAPERS = ("validation", "test")
_SINCE_VERSION_2 = (
    *("coverage", "tuning_past_grid", "further_rmse", "further_pos", "further_pos_anova"),
    *("further_outliers", "further_paired"),
)


def absent_tables(folder: StrPath, corpus: pd.DataFrame) -> list[str]:
    """The tables that were not yet written when this folder, with this corpus.tsv, was."""
    absent = [name for name in SOLVER_TABLES if not Path(folder, f"{name}.tsv").exists()]
    return absent if "further" in corpus else [*absent, *_SINCE_VERSION_2]


def upgraded_tables(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Every table with every column, from those of any version."""
    if "further" not in tables["corpus"]:
        tables = _from_version_1(tables)
    tables |= {name: _with_ratio(tables[name]) for name in ("paired", "further_paired")}
    for name in ("rmse", "rmse_unit", "further_rmse"):
        tables[name] = pd.DataFrame({"r2_low": nan, "r2_high": nan} | dict(tables[name]))
    for name, of_sgd in SOLVER_TABLES.items():
        tables.setdefault(name, tables[of_sgd].head(0).assign(method=""))
    return tables


def upgraded_tuning(tuning: pd.DataFrame) -> pd.DataFrame:
    """A pair's trials. In version 1, none went past the grid."""
    return pd.DataFrame({"past_grid": False, "optimum": False} | dict(tuning))


def _from_version_1(old: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """It has no further words, so the test words judge. What it did not measure is NA."""
    unit = old["rmse_unit"].query("method == 'sgd'").assign(method="sgd_unit")
    errors = pd.concat([old["rmse"], unit]).query("split == 'test'")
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


def shuffled_split(
    path: StrPath, draw: Callable[[WordOrder], WordSplit], seed: int
) -> WordSplit | None:
    """The split at `path`, if it was drawn by a shuffle, from today's words and settings.

    Splits were so drawn before they were hashed. Further words are added if it has none.
    """
    try:
        stored = np.array(read_columns(path, "split")[0])
    except (CountbridgeError, FileNotFoundError):
        return None
    split = draw(np.random.default_rng(seed).permutation)
    is_same = all(np.array_equal(stored == name, split.labels() == name) for name in _PAPERS)
    return split if is_same else None
