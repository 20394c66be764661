"""The step that gathers the pairs' errors and settings into tables."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._evaluation.bootstrap import rmse_interval
from countbridge._mapping.split import SETS
from countbridge._pipeline.pair import pair_of
from countbridge._storage.fits import read_fit
from countbridge._storage.tables import read_table, write_table
from countbridge._storage.vocab import read_vocab

_BASELINES = {"zero": "zero", "mean": "mean"}
_METHODS = {"sgd": "sgd", "exact": "exact", "rand": "rand", **_BASELINES}
_UNIT_METHODS = {"sgd": "sgd_unit", **_BASELINES}


def write_error_tables(
    errors: Sequence[str], vocab: str, rmse: str, rmse_unit: str, *, dimensions: int, seed: int
) -> None:
    words = len(read_vocab(vocab))
    tables = {path: read_table(path) for path in errors}
    for path, table in tables.items():
        if len(table) != words:
            raise CountbridgeError(f"{path}: is damaged (it lacks rows); delete it and run again")
    for out, methods in ((rmse, _METHODS), (rmse_unit, _UNIT_METHODS)):
        rows = [
            pair_of(path) | row
            for path, table in tables.items()
            for row in _rmse_rows(table, methods, dimensions, seed)
        ]
        write_table(out, pd.DataFrame(rows))


def write_tuning_tables(
    tunings: Sequence[str], exact_fits: Sequence[str], tuning: str, hyperparameters: str
) -> None:
    grids = pd.concat(read_table(path).assign(**pair_of(path)) for path in tunings)
    write_table(tuning, grids[["source", "target", "l2", "passes", "rmse"]])
    chosen = grids.loc[grids["chosen"], ["source", "target", "l2", "passes"]]
    if fits := [read_fit(path) for path in exact_fits]:
        chosen["exact_l2"] = [fit.l2 for fit in fits]
        chosen["exact_residual"] = [float(f"{fit.residual:.2g}") for fit in fits]
    write_table(hyperparameters, chosen)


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
