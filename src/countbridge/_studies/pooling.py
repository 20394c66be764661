"""One table from the same table of several seeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import pandas as pd

from countbridge._io.atomic import write_bytes
from countbridge._io.tsv import read_table, write_table
from countbridge._stats.corrections import Margins, over_seeds, seed_error_column, seed_errors
from countbridge._studies.claims import unanimously
from countbridge._studies.outputs import USERS_TEXT
from countbridge._training.spec import Hyperparameter


@dataclass(frozen=True)
class Pooling:
    """Each string lists columns, with spaces between. Any other column is the first seed's."""

    keys: str  # name a row
    intervals: tuple[str, ...] = ()  # each an estimate, its two ends, and perhaps a p-value
    averaged: str = ""
    greatest: str = ""  # p-values: the greatest is valid however the seeds depend on each other
    unanimous: str = ""  # verdicts
    tiebreak: str = ""  # a further key, for rows that the keys do not tell apart
    nonnegative: bool = False  # no interval but that of R² may reach below 0
    fresh: bool = False  # each seed measures on other words, so their sampling errors average out


_RMSE = "rmse rmse_low rmse_high"
_R2 = "r2 r2_low r2_high"
_GAIN = "gain gain_low gain_high"
_ERRORS = Pooling(
    "source target method split", (_RMSE, _R2), "rmse_per_dim relative", nonnegative=True
)
_OF_UNSEEN_WORDS = {
    "pos": Pooling("source target pos", (_RMSE,), "rmse_per_dim", nonnegative=True, fresh=True),
    "pos_anova": Pooling(
        "source target",
        ("eta2 eta2_low eta2_high",),
        "f significant",
        greatest="p p_holm",
        nonnegative=True,
        fresh=True,
    ),
    "paired": Pooling(
        "target source method rival_source rival_method",
        ("difference low high", "log_ratio log_ratio_low log_ratio_high p"),
        fresh=True,
    ),
}
_STACKED = ("penalties",)  # these have a column `seed`, and keep every seed's rows
# By the name of the table. Any other table is the first seed's.
POOLINGS = {
    **dict.fromkeys(("rmse", "rmse_unit"), _ERRORS),
    **_OF_UNSEEN_WORDS,
    **{f"further_{name}": pooling for name, pooling in _OF_UNSEEN_WORDS.items()},
    "further_rmse": replace(_ERRORS, fresh=True),
    "polysemy": Pooling("source target split", ("rho low high",)),
    "solver_paired": _OF_UNSEEN_WORDS["paired"],
    "solver_pos_anova": replace(_OF_UNSEEN_WORDS["pos_anova"], keys="source target method"),
    "solver_polysemy": Pooling("source target split method", ("rho low high",)),
    "ranks": Pooling("source target split band", averaged="median_rank top1 top100"),
    "group_tests": Pooling("source target group", (), "cosine chance chance_high", greatest="p"),
    "group_effect": Pooling("source target", (), "cosine chance chance_high", greatest="p"),
    "pos_effect": Pooling("method split", ("eta2 low high",), nonnegative=True, fresh=True),
    "curves": Pooling("source target passes split", averaged="rmse_per_dim relative"),
    "benchmarks": Pooling(
        "source target setting benchmark metric",
        ("score low high", "delta delta_low delta_high p"),
        tiebreak="passes",
    ),
    "levy": Pooling(
        f"method {' '.join(get_args(Hyperparameter))} benchmark metric", ("score low high",)
    ),
    "levy_best": Pooling("method win benchmark metric", ("score low high", _GAIN), "baseline"),
    "levy_effects": Pooling(
        "method hyperparameter value baseline benchmark metric", ("change low high",)
    ),
    "levy_eig": Pooling("win eig", ("score low high",)),
    "levy_corpus": Pooling("method win benchmark metric", (_GAIN,), "part_score whole_score"),
    "levy_cases": Pooling("id case", ("difference low high",)),
    "levy_maps": Pooling("target source", ("rmse low high",), "validation_rmse r2", fresh=True),
    "levy_shift": Pooling(
        "negatives shift", ("excess low high",), "rmse", unanimous="verdict overall", fresh=True
    ),
    "beyond": Pooling("source target method split", averaged="rmse r2 mrr"),
    "beyond_ceiling": Pooling("target split", averaged="rmse r2 mrr"),
    "beyond_paired": Pooling("target source method", ("cut low high",), "r2 rival_r2", fresh=True),
    "beyond_factors": Pooling(
        "target factor",
        ("alone alone_low alone_high", "added added_low added_high"),
        nonnegative=True,
        fresh=True,
    ),
}


def pool_tables(by_seed: Sequence[str], outputs: Iterable[str]) -> None:
    """Write each output from the seeds' tables that have its name. The first seed's comes first."""
    for out in map(Path, outputs):
        paths = [path for path in map(Path, by_seed) if path.name == out.name]
        if pooling := POOLINGS.get(out.stem):
            write_table(out, pooled([read_table(path, USERS_TEXT) for path in paths], pooling))
        elif out.stem in _STACKED:
            write_table(out, pd.concat(read_table(path, USERS_TEXT) for path in paths))
        else:
            write_bytes(out, paths[0].read_bytes())


def pooled(tables: Sequence[pd.DataFrame], pooling: Pooling) -> pd.DataFrame:
    """The first table's rows, each pooled over the seeds that have it."""
    result, names = tables[0].copy(), _row_names(tables[0], pooling)
    aligned = [table.set_axis(_row_names(table, pooling)).reindex(names) for table in tables]

    def by_seed(column: str) -> pd.DataFrame:
        # An older table may lack a column.
        return pd.DataFrame(
            [table.reindex(columns=[column])[column].to_numpy() for table in aligned]
        )

    for estimate, low, high, *p in map(str.split, pooling.intervals):
        values, lows, highs = (by_seed(column).to_numpy(float) for column in (estimate, low, high))
        mean, result[low], result[high] = over_seeds(values, lows, highs, pooling.fresh)
        result[estimate] = mean
        result[seed_error_column(low)], result["seeds"] = seed_errors(values)
        if pooling.nonnegative and estimate != "r2":
            result[low] = result[low].clip(lower=0)
        for column in p:
            result[column] = 2 * Margins.of(result, f"{low} {high}").p_above_zero(abs(mean))
    for column in pooling.averaged.split():
        result[column] = by_seed(column).astype(float).mean()
    for column in pooling.greatest.split():
        result[column] = by_seed(column).astype(float).max()
    for column in pooling.unanimous.split():
        result[column] = [unanimously(verdicts) for _, verdicts in by_seed(column).items()]
    if "relative" in result:  # it is the last column, after those that pooling adds
        result["relative"] = result.pop("relative")
    return result


def _row_names(table: pd.DataFrame, pooling: Pooling) -> pd.MultiIndex:
    keys = table[pooling.keys.split()].astype(str)
    if pooling.tiebreak:
        keys[pooling.tiebreak] = table[pooling.tiebreak].where(keys.duplicated(keep=False), 0)
    return pd.MultiIndex.from_frame(keys)
