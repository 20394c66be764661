"""Combine the tables of a sweep's runs.

Each run repeats the Bollegala study with different values of the swept config keys. Each combined
table starts with the column `run` and one column per swept key.

Each run holds out a test set and a second, separate sample of words, the further test set. The
*shared words* are those that every run holds out, in either set. Errors are also computed on these
words, so that runs can be compared.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from countbridge._io.progress import track
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.pair import FURTHER_TEST
from countbridge._studies.bollegala.pair_tables import ALL_METHODS, rmse_rows
from countbridge._studies.bollegala.tables import (
    dimensions_by_target,
    final_scores,
    mean_score_difference,
)
from countbridge._studies.outputs import SHARED_SPLIT, STRING_COLUMNS, SweepRunResults
from countbridge._studies.pooling import POOLING_SPECS, pool_over_seeds

_SCORE_COLUMNS = ["target", "setting", "passes", "items", "shortfall"]

_WordSets = Mapping[tuple[int, str], set[str]]  # keyed by (seed, target)


def sweep_tables(runs: Sequence[SweepRunResults]) -> dict[str, pd.DataFrame]:
    """Build the combined tables, keyed by name."""
    shared, tables_by_name = shared_words(runs), defaultdict(list)
    for run in track(runs, "joining", unit="run"):
        rmse, claims, scores, corpus = (
            read_table(run.table_path(name), STRING_COLUMNS)
            for name in ("rmse", "claims", "benchmarks", "corpus")
        )
        run_tables = {
            "sweep": pd.concat([rmse, _shared_errors(run, shared)], ignore_index=True),
            "sweep_claims": claims,
            "sweep_scores": _shortfalls(scores),
            "sweep_runs": corpus,
        }
        for name, table in run_tables.items():
            settings = pd.DataFrame({"run": run.name, **run.values}, index=table.index)
            tables_by_name[name].append(settings.join(table))
    return {name: pd.concat(tables) for name, tables in tables_by_name.items()}


def shared_words(runs: Sequence[SweepRunResults]) -> _WordSets:
    """Return the words that every run holds out for testing, for each seed and target."""
    error_paths = {
        (seed, target, run.name): path
        for run in runs
        for (seed, _, target), path in run.errors.items()
    }
    shared: dict[tuple[int, str], set[str]] = {}
    for (seed, target, _), path in track(list(error_paths.items()), "shared words", unit="split"):
        words = set(_read_test_errors(path)["word"])
        shared[seed, target] = shared.get((seed, target), words) & words
    return shared


def _read_test_errors(path: str) -> pd.DataFrame:
    """Read the per-word errors of the test set and the further test set."""
    words = read_table(path)
    return words[words["split"].isin(["test", FURTHER_TEST])]


def _shared_errors(run: SweepRunResults, shared: _WordSets) -> pd.DataFrame:
    """Return one run's RMSE and R² on the shared words, pooled over seeds."""
    dimensions = dimensions_by_target(read_table(run.table_path("coverage"), STRING_COLUMNS))
    by_seed: dict[int, list[dict[str, object]]] = defaultdict(list)
    for (seed, source, target), path in run.errors.items():
        words = _read_test_errors(path)
        # Sort the words, so that every run uses the same bootstrap resamples.
        words = words[words["word"].isin(shared[seed, target])].sort_values("word")
        rows = rmse_rows(
            words.assign(split=SHARED_SPLIT), ALL_METHODS, [SHARED_SPLIT], dimensions[target], seed
        )
        by_seed[seed] += [{"source": source, "target": target} | row for row in rows]
    tables = list(map(pd.DataFrame, by_seed.values()))
    # Pool as for the further test set's RMSE table, because each seed has different words.
    return pool_over_seeds(tables, POOLING_SPECS["further_rmse"]) if len(tables) > 1 else tables[0]


def _shortfalls(benchmarks: pd.DataFrame) -> pd.DataFrame:
    """Return the similarity score of the trained vectors minus that of the predicted vectors.

    The predictions are made from log counts (LOG). The mean over benchmarks is weighted by their
    numbers of covered items, as in the study's claims.
    """
    rows = []
    for setting in ("in_sample", "held_out"):
        scores = final_scores(benchmarks, setting, paper.SIMILARITY)
        for target, target_scores in scores.groupby("target", sort=False):
            shortfall = -mean_score_difference(target_scores)
            passes, n_items = target_scores["passes"].min(), target_scores["covered"].sum()
            rows.append((target, setting, passes, n_items, shortfall))
    return pd.DataFrame(rows, columns=_SCORE_COLUMNS)
