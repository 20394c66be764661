"""Each pair's errors by word, and the tables of all pairs' errors, settings and scores."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._evaluation.scores import Scored, compare_scores, score_interval
from countbridge._native.matrices import row_norms
from countbridge._solvers.linear_map import Fit, LinearMap
from countbridge._solvers.products import for_products
from countbridge._solvers.tuning import SETS
from countbridge._spaces.space import neighbour_ranks
from countbridge._stats.bootstrap import r2_interval, rmse_interval
from countbridge._studies.bollegala.pair import PairProblem
from countbridge._studies.bollegala.paper import Pair
from countbridge._studies.claims import judging_set

_MAX_RANKED = 40_000  # each is compared with the whole vocabulary

_METHODS = ("sgd", "exact", "rand", "zero", "mean")
ALL_METHODS = (*_METHODS, "unit")

_COLUMNS = (
    "source target setting passes chosen benchmark metric score covered total low high "
    "delta delta_low delta_high p"
)


def word_errors(
    problem: PairProblem,
    maps: Mapping[str, LinearMap],
    unit_source: sparse.csr_array,
    seed: int,
    threads: int,
) -> pd.DataFrame:
    """A row for each word: its set, its neighbour rank, and its Euclidean error by each method.

    `maps` has `sgd`, `unit`, which takes `unit_source`, and perhaps `exact`. The random projection
    is normalised, since the paper's has the same error from every source.
    """
    targets, split = problem.targets, problem.split
    source, unit_source = (
        for_products(each, None, threads) for each in (problem.source, unit_source)
    )
    known, table = split.known, pd.DataFrame(index=range(split.size))

    def error(matrix: Any, fitted: LinearMap) -> NDArray[np.float64]:
        return row_norms(fitted.predict(matrix, threads) - targets)

    predicted = maps["sgd"].predict(source, threads)
    ranked = np.union1d(known[_spread(len(known))], np.setdiff1d(known, split.train))
    ranks = neighbour_ranks(predicted[ranked], targets[known], known.searchsorted(ranked), threads)
    table["neighbour_rank"] = pd.Series(ranks, index=ranked, dtype="Int64")
    table["sgd"] = row_norms(predicted - targets)
    del predicted
    if "exact" in maps:
        table["exact"] = error(source, maps["exact"])
    shape = (source.shape[1], targets.shape[1])
    projection = np.random.default_rng(seed).standard_normal(shape, np.float32)
    table["rand"] = error(unit_source, LinearMap(projection / np.float32(shape[0] ** 0.5)))
    table["zero"] = row_norms(targets)
    table["mean"] = row_norms(targets - targets[split.train].mean(axis=0, dtype=np.float64))
    table["unit"] = error(unit_source, maps["unit"])
    return pd.DataFrame({"split": split.labels()}).join(table.iloc[known])


def _spread(words: int) -> NDArray[np.int64]:
    return np.linspace(0, words - 1, min(words, _MAX_RANKED)).round().astype(np.int64)


def rmse_tables(
    errors: Mapping[Pair, pd.DataFrame], dimensions: Mapping[str, int], seed: int
) -> dict[str, pd.DataFrame]:
    """The tables of RMSE, from each pair's errors by word. `dimensions` are by target."""

    def table(methods: Sequence[str], sets: Sequence[str] = ()) -> pd.DataFrame:
        return pd.DataFrame(
            {"source": source, "target": target} | row
            for (source, target), words in errors.items()
            for row in rmse_rows(
                words, methods, sets or [judging_set(words["split"])], dimensions[target], seed
            )
        )

    return {
        "rmse": table(_METHODS, SETS),
        "rmse_unit": table(("unit", "zero", "mean"), SETS),
        "further_rmse": table(ALL_METHODS),
    }


def curve_rows(
    problem: PairProblem, predicted: NDArray[Any], passes: int
) -> Iterator[dict[str, object]]:
    """The errors on training words and on unseen ones. `predicted` has the rows `split.known`."""
    known = problem.split.known
    labels, targets = problem.split.labels()[known], problem.targets[known]
    for split in ("train", judging_set(labels)):
        truth = targets[labels == split].astype(np.float64)
        rmse = np.sqrt(np.mean((predicted[labels == split] - truth) ** 2))
        relative = rmse / (np.sqrt(np.mean(truth**2)) or np.nan)
        yield {"passes": passes, "split": split, "rmse_per_dim": rmse, "relative": relative}


def stacked(tables: Mapping[Pair, pd.DataFrame]) -> pd.DataFrame:
    """The pairs' tables as one, which starts with `source` and `target`."""
    joined = pd.concat(tables, names=["source", "target", None])
    return joined.reset_index(["source", "target"]).reset_index(drop=True)


def tuning_tables(
    tunings: Mapping[Pair, pd.DataFrame], exact_fits: Sequence[Fit], seed: int
) -> dict[str, pd.DataFrame]:
    """The tables of trials and choices. `exact_fits` follow the pairs, unless there are none."""
    pair, columns = ["source", "target"], ["source", "target", "l2", "passes", "rmse"]
    trials = stacked(tunings)
    chosen = trials.loc[trials["chosen"], columns].reset_index(drop=True)
    best = chosen[pair].merge(trials[trials["optimum"]], on=pair, how="left")
    gains = 1 - best["rmse"] / chosen.pop("rmse")
    if exact_fits:
        chosen["exact_l2"] = [fit.l2 for fit in exact_fits]
        chosen["exact_residual"] = [float(f"{fit.residual:.2g}") for fit in exact_fits]
    published = trials.loc[trials["chosen"], "published"].to_numpy()
    tuned = trials[~trials["past_grid"] & ~trials["published"]]
    lowest = tuned.sort_values(["chosen", "rmse"], ascending=[False, True], kind="stable")
    penalties = lowest.drop_duplicates([*pair, "l2"]).sort_index()[[*columns, "chosen"]]
    return {
        "tuning": trials.loc[~trials["past_grid"], columns],
        "tuning_past_grid": trials.loc[trials["past_grid"], columns],
        "hyperparameters": chosen.assign(
            best_l2=best["l2"], best_passes=best["passes"], best_gain=gains, published=published
        ),
        "penalties": penalties.merge(chosen[pair].assign(best_gain=gains, seed=seed), on=pair),
    }


def rmse_rows(
    errors: pd.DataFrame, methods: Sequence[str], sets: Sequence[str], dimensions: int, seed: int
) -> Iterator[dict[str, object]]:
    """One pair's rows of rmse.tsv."""
    for method in methods:
        if method not in errors:  # the exact solver may be switched off
            continue
        for split in sets:
            words = errors[errors["split"] == split]
            rmse = rmse_interval(words[method], seed=seed)
            r2 = r2_interval(words[method], words["mean"], seed=seed)
            yield {
                "method": method,
                "split": split,
                "rmse": rmse.estimate,
                "rmse_low": rmse.low,
                "rmse_high": rmse.high,
                "rmse_per_dim": rmse.estimate / np.sqrt(dimensions),
                "r2": r2.estimate,
                "words": len(words),
                "r2_low": r2.low,
                "r2_high": r2.high,
                "relative": rmse.estimate / (np.sqrt(np.mean(words["zero"] ** 2)) or np.nan),
            }


def score_table(
    originals: Mapping[str, Sequence[Scored]],
    predicted: Iterable[tuple[Pair, Mapping[str, Sequence[Scored]]]],
    seed: int,
) -> pd.DataFrame:
    """`originals` are by target. A pair's are by `setting/passes`, plus `/chosen` if tuned."""
    rows = [
        ("none", target, "original", 0, False, *_described(scored, seed), None, None, None, None)
        for target, results in originals.items()
        for scored in results
    ]
    for (source, target), scores in predicted:
        for name, results in scores.items():
            setting, passes, *chosen = name.split("/")
            for scored, reference in zip(results, originals[target], strict=True):
                place = (source, target, setting, int(passes), bool(chosen))
                paired = astuple(compare_scores(scored, reference, seed=seed))
                rows.append((*place, *_described(scored, seed), *paired))
    return pd.DataFrame(rows, columns=_COLUMNS.split())


def _described(scored: Scored, seed: int) -> tuple[object, ...]:
    interval = score_interval(scored, seed=seed)
    counts = (scored.covered, scored.total)
    return (scored.benchmark, scored.metric, scored.score, *counts, interval.low, interval.high)
