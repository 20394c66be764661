"""One table from the same table of several seeds."""

from collections.abc import Sequence

import pandas as pd

from countbridge._stats.margins import Margins, seed_error_column
from countbridge._stats.seeds import over_seeds, seed_errors
from countbridge._studies.claims import unanimously
from countbridge._studies.pooling_spec import Pooling


def pooled(tables: Sequence[pd.DataFrame], pooling: Pooling) -> pd.DataFrame:
    """The first table's rows, each pooled over the seeds that have it."""
    result, names = tables[0].copy(), _row_names(tables[0], pooling)
    aligned = [table.set_axis(_row_names(table, pooling)).reindex(names) for table in tables]

    def by_seed(column: str) -> pd.DataFrame:
        return pd.DataFrame([table[column].to_numpy() for table in aligned])

    for estimate, low, high, *p in map(str.split, pooling.intervals):
        values, lows, highs = (by_seed(column).to_numpy(float) for column in (estimate, low, high))
        mean, result[low], result[high] = over_seeds(values, lows, highs, pooling.fresh)
        result[estimate] = mean
        result[seed_error_column(low)], result["seeds"] = seed_errors(values)
        if pooling.nonnegative:
            result[low] = result[low].clip(lower=0)
        for column in p:
            result[column] = 2 * Margins.of(result, f"{low} {high}").p_above_zero(abs(mean))
    for column in pooling.averaged.split():
        result[column] = by_seed(column).astype(float).mean()
    for column in pooling.greatest.split():
        result[column] = by_seed(column).astype(float).max()
    for column in pooling.unanimous.split():
        result[column] = [unanimously(verdicts) for _, verdicts in by_seed(column).items()]
    return result


def _row_names(table: pd.DataFrame, pooling: Pooling) -> pd.MultiIndex:
    keys = table[pooling.keys.split()].astype(str)
    if pooling.tiebreak:
        keys[pooling.tiebreak] = table[pooling.tiebreak].where(keys.duplicated(keep=False), 0)
    return pd.MultiIndex.from_frame(keys)
