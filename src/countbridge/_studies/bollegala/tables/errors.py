"""The tables of errors and of chosen settings, over all pairs."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from countbridge._solvers.problem import SETS
from countbridge._solvers.stored import Fit
from countbridge._stats.bootstrap import rmse_interval
from countbridge._studies.bollegala.paper import Pair
from countbridge._studies.bollegala.split import judging_set

_BASELINES = {"zero": "zero", "mean": "mean"}
_METHODS = {"sgd": "sgd", "exact": "exact", "rand": "rand", **_BASELINES}
_UNIT_METHODS = {"sgd": "sgd_unit", **_BASELINES}


def rmse_tables(
    errors: Mapping[Pair, pd.DataFrame], dimensions: Mapping[str, int], seed: int
) -> dict[str, pd.DataFrame]:
    """The tables of RMSE, from each pair's errors by word. `dimensions` are by target."""

    def table(methods: Mapping[str, str], sets: Sequence[str] = ()) -> pd.DataFrame:
        return pd.DataFrame(
            {"source": source, "target": target} | row
            for (source, target), words in errors.items()
            for row in _rmse_rows(
                words, methods, sets or [judging_set(words["split"])], dimensions[target], seed
            )
        )

    return {
        "rmse": table(_METHODS, SETS),
        "rmse_unit": table(_UNIT_METHODS, SETS),
        "further_rmse": table(_METHODS | {"sgd_unit": "sgd_unit"}),
    }


def tuning_tables(
    tunings: Mapping[Pair, pd.DataFrame], exact_fits: Sequence[Fit]
) -> dict[str, pd.DataFrame]:
    """The tables of trials and choices. `exact_fits` follow the pairs, unless there are none."""
    pair, columns = ["source", "target"], ["source", "target", "l2", "passes", "rmse"]
    # The first release made no trial past the grid.
    unsearched = {"past_grid": False, "optimum": False}
    trials = pd.concat(
        pd.DataFrame(unsearched | dict(table)).assign(source=source, target=target)
        for (source, target), table in tunings.items()
    )
    chosen = trials.loc[trials["chosen"], columns].reset_index(drop=True)
    best = chosen[pair].merge(trials[trials["optimum"]], on=pair, how="left")
    gains = 1 - best["rmse"] / chosen.pop("rmse")
    if exact_fits:
        chosen["exact_l2"] = [fit.l2 for fit in exact_fits]
        chosen["exact_residual"] = [float(f"{fit.residual:.2g}") for fit in exact_fits]
    return {
        "tuning": trials.loc[~trials["past_grid"], columns],
        "tuning_past_grid": trials.loc[trials["past_grid"], columns],
        "hyperparameters": chosen.assign(
            best_l2=best["l2"], best_passes=best["passes"], best_gain=gains
        ),
    }


def _rmse_rows(
    errors: pd.DataFrame,
    methods: Mapping[str, str],
    sets: Sequence[str],
    dimensions: int,
    seed: int,
) -> Iterator[dict[str, object]]:
    for method, column in methods.items():
        for split in sets if column in errors else ():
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
