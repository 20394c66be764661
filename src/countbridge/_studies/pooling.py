"""Pooling of per-seed result tables into a single table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import pandas as pd

from countbridge._io.atomic import write_bytes
from countbridge._io.tsv import read_table, write_table
from countbridge._stats.corrections import (
    StandardErrors,
    between_seed_errors,
    pool_intervals,
    seed_error_column,
)
from countbridge._studies.claims import unanimous_verdict
from countbridge._studies.outputs import STRING_COLUMNS
from countbridge._training.spec import Hyperparameter


@dataclass(frozen=True)
class PoolingSpec:
    """A specification of how each column of a table is pooled over seeds.

    Columns are given as space-separated names. A column that no attribute mentions is copied from
    the first seed's table.

    Attributes:
        keys: Columns that identify a row.
        intervals: One string per confidence interval, naming the estimate, the lower bound, the
            upper bound and optionally a p-value.
        averaged: Columns that are pooled by their mean.
        max_p_values: Columns of p-values that are pooled by their maximum. The maximum is a valid
            p-value even if the seeds are not independent.
        verdicts: Columns of verdicts on a hypothesis, such as "holds" or "fails". The pooled
            verdict is "unclear" unless all seeds agree.
        tiebreak: An extra column that tells apart rows with the same `keys`.
        nonnegative: Whether lower confidence bounds are clipped at 0. R² is never clipped.
        independent_items: Whether each seed is evaluated on different words, so that sampling
            error averages out.
    """

    keys: str
    intervals: tuple[str, ...] = ()
    averaged: str = ""
    max_p_values: str = ""
    verdicts: str = ""
    tiebreak: str = ""
    nonnegative: bool = False
    independent_items: bool = False


_RMSE = "rmse rmse_low rmse_high"
_R2 = "r2 r2_low r2_high"
_GAIN = "gain gain_low gain_high"
_RMSE_TABLE_SPEC = PoolingSpec(
    "source target method split", (_RMSE, _R2), "rmse_per_dim relative", nonnegative=True
)
_TEST_SET_SPECS = {
    "pos": PoolingSpec(
        "source target pos", (_RMSE,), "rmse_per_dim", nonnegative=True, independent_items=True
    ),
    "pos_anova": PoolingSpec(
        "source target",
        ("eta2 eta2_low eta2_high",),
        "f significant",
        max_p_values="p p_holm",
        nonnegative=True,
        independent_items=True,
    ),
    "paired": PoolingSpec(
        "target source method rival_source rival_method",
        ("difference low high", "log_ratio log_ratio_low log_ratio_high p"),
        independent_items=True,
    ),
}
# Tables that have a `seed` column and keep every seed's rows.
_CONCATENATED_TABLES = ("penalties",)
# Keyed by table name. Any other table is copied from the first seed, unless it is in
# _CONCATENATED_TABLES. The prefix `further_` marks results on the further test set: a second
# sample of held-out words, which does not overlap the paper's test set.
POOLING_SPECS = {
    **dict.fromkeys(("rmse", "rmse_unit"), _RMSE_TABLE_SPEC),
    **_TEST_SET_SPECS,
    **{f"further_{name}": spec for name, spec in _TEST_SET_SPECS.items()},
    "further_rmse": replace(_RMSE_TABLE_SPEC, independent_items=True),
    "polysemy": PoolingSpec("source target split", ("rho low high",)),
    "solver_paired": _TEST_SET_SPECS["paired"],
    "solver_pos_anova": replace(_TEST_SET_SPECS["pos_anova"], keys="source target method"),
    "solver_polysemy": PoolingSpec("source target split method", ("rho low high",)),
    "ranks": PoolingSpec("source target split band", averaged="median_rank top1 top100"),
    "group_tests": PoolingSpec(
        "source target group", (), "cosine chance chance_high", max_p_values="p"
    ),
    "group_effect": PoolingSpec("source target", (), "cosine chance chance_high", max_p_values="p"),
    "pos_effect": PoolingSpec(
        "method split", ("eta2 low high",), nonnegative=True, independent_items=True
    ),
    "curves": PoolingSpec("source target passes split", averaged="rmse_per_dim relative"),
    "benchmarks": PoolingSpec(
        "source target setting benchmark metric",
        ("score low high", "delta delta_low delta_high p"),
        tiebreak="passes",
    ),
    "levy": PoolingSpec(
        f"method {' '.join(get_args(Hyperparameter))} benchmark metric", ("score low high",)
    ),
    "levy_best": PoolingSpec("method win benchmark metric", ("score low high", _GAIN), "baseline"),
    "levy_effects": PoolingSpec(
        "method hyperparameter value baseline benchmark metric", ("change low high",)
    ),
    "levy_eig": PoolingSpec("win eig", ("score low high",)),
    "levy_corpus": PoolingSpec("method win benchmark metric", (_GAIN,), "part_score whole_score"),
    "levy_cases": PoolingSpec("id case", ("difference low high",)),
    "levy_maps": PoolingSpec(
        "target source", ("rmse low high",), "validation_rmse r2", independent_items=True
    ),
    "levy_shift": PoolingSpec(
        "negatives shift",
        ("excess low high",),
        "rmse",
        verdicts="verdict overall",
        independent_items=True,
    ),
    # The `beyond` study compares the linear map with other predictors. Its `ceiling` table holds
    # the noise ceiling, and the column `cut` is the relative reduction in squared error.
    "beyond": PoolingSpec("source target method split", averaged="rmse r2 mrr"),
    "beyond_ceiling": PoolingSpec("target split", averaged="rmse r2 mrr"),
    "beyond_paired": PoolingSpec(
        "target source method", ("cut low high",), "r2 rival_r2", independent_items=True
    ),
    "beyond_factors": PoolingSpec(
        "target factor",
        ("alone alone_low alone_high", "added added_low added_high"),
        nonnegative=True,
        independent_items=True,
    ),
}


def pool_tables(seed_paths: Sequence[str], outputs: Iterable[str]) -> None:
    """Write each output by pooling the per-seed tables that have the same file name.

    `seed_paths` must start with the tables of the first seed.
    """
    for output in map(Path, outputs):
        paths = [path for path in map(Path, seed_paths) if path.name == output.name]
        if spec := POOLING_SPECS.get(output.stem):
            write_table(
                output, pool_over_seeds([read_table(path, STRING_COLUMNS) for path in paths], spec)
            )
        elif output.stem in _CONCATENATED_TABLES:
            write_table(output, pd.concat(read_table(path, STRING_COLUMNS) for path in paths))
        else:
            write_bytes(output, paths[0].read_bytes())


def pool_over_seeds(tables: Sequence[pd.DataFrame], spec: PoolingSpec) -> pd.DataFrame:
    """Pool each row of the first seed's table over all seeds that have that row."""
    result, row_keys = tables[0].copy(), _row_keys(tables[0], spec)
    aligned_tables = [table.set_axis(_row_keys(table, spec)).reindex(row_keys) for table in tables]

    def by_seed(column: str) -> pd.DataFrame:
        """Return one column of every table, with shape (n_seeds, n_rows)."""
        # Reindex, because a table written by an older version may not have the column.
        return pd.DataFrame(
            [table.reindex(columns=[column])[column].to_numpy() for table in aligned_tables]
        )

    for estimate, low, high, *p_columns in map(str.split, spec.intervals):
        values, lows, highs = (by_seed(column).to_numpy(float) for column in (estimate, low, high))
        mean, result[low], result[high] = pool_intervals(
            values, lows, highs, spec.independent_items
        )
        result[estimate] = mean
        result[seed_error_column(low)], result["seeds"] = between_seed_errors(values)
        if spec.nonnegative and estimate != "r2":
            result[low] = result[low].clip(lower=0)
        for column in p_columns:
            errors = StandardErrors.from_table(result, f"{low} {high}")
            result[column] = 2 * errors.p_above_zero(abs(mean))
    for column in spec.averaged.split():
        result[column] = by_seed(column).astype(float).mean()
    for column in spec.max_p_values.split():
        result[column] = by_seed(column).astype(float).max()
    for column in spec.verdicts.split():
        result[column] = [unanimous_verdict(verdicts) for _, verdicts in by_seed(column).items()]
    if "relative" in result:  # keep this column last, after the columns that pooling adds
        result["relative"] = result.pop("relative")
    return result


def _row_keys(table: pd.DataFrame, spec: PoolingSpec) -> pd.MultiIndex:
    """Return the index by which rows are matched across seeds."""
    keys = table[spec.keys.split()].astype(str)
    if spec.tiebreak:
        keys[spec.tiebreak] = table[spec.tiebreak].where(keys.duplicated(keep=False), 0)
    return pd.MultiIndex.from_frame(keys)
