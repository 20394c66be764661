"""The tables that join a sweep's runs. Each starts with `run` and a column for each swept key."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from countbridge._io.progress import track
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala import paper
from countbridge._studies.bollegala.pair import FURTHER
from countbridge._studies.bollegala.pair_tables import ALL_METHODS, rmse_rows
from countbridge._studies.bollegala.tables import dimensions_of, last_scores, mean_difference
from countbridge._studies.outputs import SHARED, USERS_TEXT, SweptRun
from countbridge._studies.pooling import POOLINGS, pooled

_SCORE_COLUMNS = ["target", "setting", "passes", "items", "shortfall"]

_Words = Mapping[tuple[int, str], set[str]]  # by seed and target


def sweep_tables(runs: Sequence[SweptRun]) -> dict[str, pd.DataFrame]:
    """The tables, by name."""
    shared, parts = shared_words(runs), defaultdict(list)
    for run in track(runs, "joining", unit="run"):
        rmse, claims, scores, corpus = (
            read_table(run.table(name), USERS_TEXT)
            for name in ("rmse", "claims", "benchmarks", "corpus")
        )
        own = {
            "sweep": pd.concat([rmse, _shared_errors(run, shared)], ignore_index=True),
            "sweep_claims": claims,
            "sweep_scores": _shortfalls(scores),
            "sweep_runs": corpus,
        }
        for name, table in own.items():
            settings = pd.DataFrame({"run": run.name, **run.values}, index=table.index)
            parts[name].append(settings.join(table))
    return {name: pd.concat(tables) for name, tables in parts.items()}


def shared_words(runs: Sequence[SweptRun]) -> _Words:
    """The test and further words that all runs have. Each seed draws its own."""
    splits = {
        (seed, target, run.name): path
        for run in runs
        for (seed, _, target), path in run.errors.items()
    }
    shared: dict[tuple[int, str], set[str]] = {}
    for (seed, target, _), path in track(list(splits.items()), "shared words", unit="split"):
        words = set(_held_out(path)["word"])
        shared[seed, target] = shared.get((seed, target), words) & words
    return shared


def _held_out(errors: str) -> pd.DataFrame:
    words = read_table(errors)
    return words[words["split"].isin(["test", FURTHER])]


def _shared_errors(run: SweptRun, shared: _Words) -> pd.DataFrame:
    dimensions = dimensions_of(read_table(run.table("coverage"), USERS_TEXT))
    by_seed: dict[int, list[dict[str, object]]] = defaultdict(list)
    for (seed, source, target), path in run.errors.items():
        words = _held_out(path)
        # In one order, so that every run's intervals come from the same resamples.
        words = words[words["word"].isin(shared[seed, target])].sort_values("word")
        rows = rmse_rows(
            words.assign(split=SHARED), ALL_METHODS, [SHARED], dimensions[target], seed
        )
        by_seed[seed] += [{"source": source, "target": target} | row for row in rows]
    tables = list(map(pd.DataFrame, by_seed.values()))
    return pooled(tables, POOLINGS["further_rmse"]) if len(tables) > 1 else tables[0]


def _shortfalls(benchmarks: pd.DataFrame) -> pd.DataFrame:
    """How far LOG's predictions score below the trained vectors, as the claims measure it."""
    rows = []
    for setting in ("in_sample", "held_out"):
        scores = last_scores(benchmarks, setting, paper.SIMILARITY)
        for target, own in scores.groupby("target", sort=False):
            shortfall = -mean_difference(own)
            rows.append((target, setting, own["passes"].min(), own["covered"].sum(), shortfall))
    return pd.DataFrame(rows, columns=_SCORE_COLUMNS)
