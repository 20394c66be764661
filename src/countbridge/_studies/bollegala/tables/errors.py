"""The tables of errors and of chosen settings, over all pairs."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from countbridge._solvers.problem import SETS
from countbridge._solvers.stored import Fit
from countbridge._stats.bootstrap import rmse_interval
from countbridge._studies.bollegala.paper import Pair

_BASELINES = {"zero": "zero", "mean": "mean"}
_METHODS = {"sgd": "sgd", "exact": "exact", "rand": "rand", **_BASELINES}
_UNIT_METHODS = {"sgd": "sgd_unit", **_BASELINES}


def rmse_tables(
    errors: Mapping[Pair, pd.DataFrame], dimensions: int, seed: int
) -> dict[str, pd.DataFrame]:
    """`rmse` and `rmse_unit`, from each pair's errors by word."""
    return {
        name: pd.DataFrame(
            {"source": source, "target": target} | row
            for (source, target), table in errors.items()
            for row in _rmse_rows(table, methods, dimensions, seed)
        )
        for name, methods in (("rmse", _METHODS), ("rmse_unit", _UNIT_METHODS))
    }


def tuning_tables(
    tunings: Mapping[Pair, pd.DataFrame], exact_fits: Sequence[Fit]
) -> dict[str, pd.DataFrame]:
    """`tuning` and `hyperparameters`. `exact_fits` follow the pairs, unless there are none."""
    grids = pd.concat(table.assign(source=s, target=t) for (s, t), table in tunings.items())
    chosen = grids.loc[grids["chosen"], ["source", "target", "l2", "passes"]]
    if exact_fits:
        chosen["exact_l2"] = [fit.l2 for fit in exact_fits]
        chosen["exact_residual"] = [float(f"{fit.residual:.2g}") for fit in exact_fits]
    return {
        "tuning": grids[["source", "target", "l2", "passes", "rmse"]],
        "hyperparameters": chosen,
    }


def _rmse_rows(
    errors: pd.DataFrame, methods: Mapping[str, str], dimensions: int, seed: int
) -> Iterator[dict[str, object]]:
    for method, column in methods.items():
        for split in SETS if column in errors else ():
            words = errors[errors["split"] == split]
            rmse = rmse_interval(words[column], seed=seed)
            yield {
                "method": method,
                "split": split,
                "rmse": rmse.estimate,
                "rmse_low": rmse.low,
                "rmse_high": rmse.high,
                "rmse_per_dim": rmse.estimate / np.sqrt(dimensions),
                "r2": 1 - np.sum(words[column] ** 2) / np.sum(words["mean"] ** 2),
                "words": len(words),
            }
