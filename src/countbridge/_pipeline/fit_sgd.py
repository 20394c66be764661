"""The steps that tune and run SGD for one pair."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._mapping.selection import Trial, best, tune
from countbridge._mapping.sgd import Descent, column_shard, descend
from countbridge._pipeline.fit_checkpoints import checkpoints
from countbridge._pipeline.pair import PairFiles
from countbridge._storage.checkpoints import FolderCheckpoint
from countbridge._storage.fits import write_fit
from countbridge._storage.tables import read_table, write_table


def tune_pair(
    files: PairFiles,
    out: str,
    *,
    l2: Sequence[float],
    passes: Sequence[int],
    columns: int,
    seed: int,
    code: str,
    threads: int,
) -> None:
    source, targets, split = files.read()
    with checkpoints(out, files, code, passes, columns, seed) as (folder, key):
        trials = tune(
            source,
            targets,
            split.train,
            split.validation,
            l2,
            passes,
            columns=columns,
            seed=seed,
            threads=threads,
            checkpoints=lambda value: FolderCheckpoint(folder / repr(value), key),
        )
        table = pd.DataFrame(trials)
        write_table(out, table.assign(chosen=[trial is best(trials) for trial in trials]))
    print(best(trials))


def fit_shard(
    files: PairFiles,
    tuning: str,
    out: str,
    *,
    shard: int,
    shards: int,
    without_benchmark_words: bool,
    curve: Sequence[int],
    seed: int,
    code: str,
    threads: int,
) -> None:
    """Fit some columns at the chosen l2, and keep C at the chosen passes and along `curve`."""
    source, targets, split = files.read()
    l2, passes, _ = _chosen(tuning)
    rows = np.setdiff1d(split.train, split.benchmark) if without_benchmark_words else split.train
    columns = column_shard(targets.shape[1], shard, shards)
    stops = sorted({passes, *curve})
    with checkpoints(out, files, code, l2, stops, columns, seed) as (folder, key):
        descent = Descent(source, targets[:, columns], rows, l2, seed)
        weights = descend(descent, stops, threads, checkpoint=FolderCheckpoint(folder, key))
        write_fit(out, weights.items(), l2, passes)


def _chosen(tuning: str) -> Trial:
    table = read_table(tuning)
    if list(table.columns) != [*Trial._fields, "chosen"] or table["chosen"].eq(True).sum() != 1:
        raise CountbridgeError(f"{tuning}: is damaged (no row is chosen); delete it and run again")
    [row] = table[table["chosen"]].itertuples()
    return Trial(float(row.l2), int(row.passes), float(row.rmse))
