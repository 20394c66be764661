"""The first study's tables of versions 1 and 2, brought into today's form as they load."""

from math import nan

import pandas as pd

_SINCE_VERSION_2 = (
    *("coverage", "tuning_past_grid", "further_rmse", "further_pos", "further_pos_anova"),
    *("further_outliers", "further_paired"),
)


def absent_tables(corpus: pd.DataFrame) -> tuple[str, ...]:
    """The tables that were not yet written when this corpus.tsv was."""
    return () if "further" in corpus else _SINCE_VERSION_2


def upgraded_tables(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Every table with every column, from those of any version."""
    if absent_tables(tables["corpus"]):
        tables = _from_version_1(tables)
    return tables | {name: _with_ratio(tables[name]) for name in ("paired", "further_paired")}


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
