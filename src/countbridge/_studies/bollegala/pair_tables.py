"""Per-word errors of each map, and summary tables of errors, hyperparameters and scores.

A map predicts an embedding (the target) from a count matrix (the source), and the two form a pair.
Errors are computed for these methods:

- "sgd": the map fitted by stochastic gradient descent, as in the paper.
- "exact": ridge regression, solved exactly.
- "unit": ridge regression on L2-normalised source rows.
- "rand", "zero" and "mean": baselines that predict a random projection of the source row, the zero
  vector and the mean training vector, respectively.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._evaluation.scores import BenchmarkScore, compare_scores, score_interval
from countbridge._native.matrices import row_norms
from countbridge._solvers.linear_map import Fit, LinearMap
from countbridge._solvers.products import prepare_for_multiply
from countbridge._solvers.tuning import SPLIT_NAMES
from countbridge._spaces.nearest import neighbour_ranks
from countbridge._stats.bootstrap import r2_interval, rmse_interval
from countbridge._studies.bollegala.pair import PairProblem
from countbridge._studies.bollegala.paper import Pair
from countbridge._studies.claims import evaluation_split

# Neighbour ranks are computed for a sample of words, since each needs a full vocabulary scan.
_MAX_RANKED_WORDS = 40_000

_MAIN_METHODS = ("sgd", "exact", "rand", "zero", "mean")
ALL_METHODS = (*_MAIN_METHODS, "unit")

_SCORE_COLUMNS = (
    "source target setting passes chosen benchmark metric score covered total low high "
    "delta delta_low delta_high p"
)


def word_errors(
    problem: PairProblem,
    maps: Mapping[str, LinearMap],
    normalised_source: sparse.csr_array,
    seed: int,
    threads: int,
) -> pd.DataFrame:
    """Return each word's split label, neighbour rank and Euclidean error under each method.

    The neighbour rank is the position of a word's true vector among the nearest neighbours of its
    "sgd" prediction. `maps` holds the fitted maps "sgd", "unit" and optionally "exact".

    `normalised_source` has L2-normalised rows, and is the input to "unit" and "rand". The paper
    reports the same random-projection error for every source, so we infer that its authors also
    normalised the rows.
    """
    targets, split = problem.targets, problem.split
    source, normalised_source = (
        prepare_for_multiply(matrix, None, threads)
        for matrix in (problem.source, normalised_source)
    )
    rows, table = split.rows_with_targets, pd.DataFrame(index=range(split.vocab_size))

    def prediction_errors(matrix: Any, linear_map: LinearMap) -> NDArray[np.float64]:
        return row_norms(linear_map.predict(matrix, threads) - targets)

    predicted = maps["sgd"].predict(source, threads)
    # Rank an evenly spaced sample of the vocabulary, plus every held-out word.
    ranked = np.union1d(rows[_evenly_spaced_sample(len(rows))], np.setdiff1d(rows, split.train))
    ranks = neighbour_ranks(predicted[ranked], targets[rows], rows.searchsorted(ranked), threads)
    table["neighbour_rank"] = pd.Series(ranks, index=ranked, dtype="Int64")
    table["sgd"] = row_norms(predicted - targets)
    del predicted
    if "exact" in maps:
        table["exact"] = prediction_errors(source, maps["exact"])
    shape = (source.shape[1], targets.shape[1])
    projection = np.random.default_rng(seed).standard_normal(shape, np.float32)
    table["rand"] = prediction_errors(
        normalised_source, LinearMap(projection / np.float32(shape[0] ** 0.5))
    )
    table["zero"] = row_norms(targets)
    table["mean"] = row_norms(targets - targets[split.train].mean(axis=0, dtype=np.float64))
    table["unit"] = prediction_errors(normalised_source, maps["unit"])
    return pd.DataFrame({"split": split.labels()}).join(table.iloc[rows])


def _evenly_spaced_sample(n_words: int) -> NDArray[np.int64]:
    return np.linspace(0, n_words - 1, min(n_words, _MAX_RANKED_WORDS)).round().astype(np.int64)


def rmse_tables(
    errors: Mapping[Pair, pd.DataFrame], dimensions: Mapping[str, int], seed: int
) -> dict[str, pd.DataFrame]:
    """Build the RMSE tables from each pair's per-word errors, keyed by table name.

    `dimensions` maps each target to its number of dimensions. The table `further_rmse` is computed
    on the further test set, or on the test set if the split has no further one.
    """

    def build_table(methods: Sequence[str], splits: Sequence[str] = ()) -> pd.DataFrame:
        return pd.DataFrame(
            {"source": source, "target": target} | row
            for (source, target), words in errors.items()
            for row in rmse_rows(
                words,
                methods,
                splits or [evaluation_split(words["split"])],
                dimensions[target],
                seed,
            )
        )

    return {
        "rmse": build_table(_MAIN_METHODS, SPLIT_NAMES),
        "rmse_unit": build_table(("unit", "zero", "mean"), SPLIT_NAMES),
        "further_rmse": build_table(ALL_METHODS),
    }


def curve_rows(
    problem: PairProblem, predicted: NDArray[Any], passes: int
) -> Iterator[dict[str, object]]:
    """Yield the learning-curve rows after `passes` SGD passes, for training and for unseen words.

    `predicted` has one row for each word that has a target vector.
    """
    rows = problem.split.rows_with_targets
    labels, targets = problem.split.labels()[rows], problem.targets[rows]
    for split in ("train", evaluation_split(labels)):
        expected = targets[labels == split].astype(np.float64)
        rmse = np.sqrt(np.mean((predicted[labels == split] - expected) ** 2))
        relative = rmse / (np.sqrt(np.mean(expected**2)) or np.nan)
        yield {"passes": passes, "split": split, "rmse_per_dim": rmse, "relative": relative}


def concat_pair_tables(tables: Mapping[Pair, pd.DataFrame]) -> pd.DataFrame:
    """Concatenate per-pair tables, adding `source` and `target` as the first columns."""
    combined = pd.concat(tables, names=["source", "target", None])
    return combined.reset_index(["source", "target"]).reset_index(drop=True)


def tuning_tables(
    trials_by_pair: Mapping[Pair, pd.DataFrame], exact_fits: Sequence[Fit], seed: int
) -> dict[str, pd.DataFrame]:
    """Build the tables of tuning trials and selected hyperparameters, keyed by table name.

    `exact_fits` has one fit per pair, in the order of `trials_by_pair`. It is empty if the exact
    solver is disabled.
    """
    pair_columns, columns = ["source", "target"], ["source", "target", "l2", "passes", "rmse"]
    trials = concat_pair_tables(trials_by_pair)
    # `trials` has these boolean columns:
    # - `past_grid`: outside the grid. Tuning goes on there if the best L2 penalty is at an end.
    # - `chosen`: the best trial on the grid.
    # - `optimum`: the best trial overall.
    # - `published`: the trial's settings come from the paper.
    chosen = trials.loc[trials["chosen"], columns].reset_index(drop=True)
    optimum = chosen[pair_columns].merge(trials[trials["optimum"]], on=pair_columns, how="left")
    gain_past_grid = 1 - optimum["rmse"] / chosen.pop("rmse")
    if exact_fits:
        chosen["exact_l2"] = [fit.l2 for fit in exact_fits]
        chosen["exact_residual"] = [float(f"{fit.residual:.2g}") for fit in exact_fits]
    is_published = trials.loc[trials["chosen"], "published"].to_numpy()
    grid_trials = trials[~trials["past_grid"] & ~trials["published"]]
    best_first = grid_trials.sort_values(["chosen", "rmse"], ascending=[False, True], kind="stable")
    best_per_l2 = best_first.drop_duplicates([*pair_columns, "l2"]).sort_index()
    return {
        "tuning": trials.loc[~trials["past_grid"], columns],
        "tuning_past_grid": trials.loc[trials["past_grid"], columns],
        "hyperparameters": chosen.assign(
            best_l2=optimum["l2"],
            best_passes=optimum["passes"],
            best_gain=gain_past_grid,
            published=is_published,
        ),
        "penalties": best_per_l2[[*columns, "chosen"]].merge(
            chosen[pair_columns].assign(best_gain=gain_past_grid, seed=seed), on=pair_columns
        ),
    }


def rmse_rows(
    errors: pd.DataFrame, methods: Sequence[str], splits: Sequence[str], dimensions: int, seed: int
) -> Iterator[dict[str, object]]:
    """Yield one pair's rows of rmse.tsv, one for each method and split."""
    for method in methods:
        if method not in errors:  # the exact solver may be disabled
            continue
        for split in splits:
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
    originals: Mapping[str, Sequence[BenchmarkScore]],
    predicted: Iterable[tuple[Pair, Mapping[str, Sequence[BenchmarkScore]]]],
    seed: int,
) -> pd.DataFrame:
    """Build benchmarks.tsv, with a paired test of each predicted score against the original.

    `originals` holds the scores of the trained vectors, keyed by target. In `predicted`, a pair's
    scores are keyed by "setting/passes", with the suffix "/chosen" at the selected number of
    passes. The setting is "in_sample" if the map was fitted with the benchmark words, and
    "held_out" if it was fitted without them.
    """
    rows = [
        ("none", target, "original", 0, False, *_score_fields(result, seed), None, None, None, None)
        for target, results in originals.items()
        for result in results
    ]
    for (source, target), scores in predicted:
        for name, results in scores.items():
            setting, passes, *chosen = name.split("/")
            for result, original in zip(results, originals[target], strict=True):
                key = (source, target, setting, int(passes), bool(chosen))
                difference = astuple(compare_scores(result, original, seed=seed))
                rows.append((*key, *_score_fields(result, seed), *difference))
    return pd.DataFrame(rows, columns=_SCORE_COLUMNS.split())


def _score_fields(result: BenchmarkScore, seed: int) -> tuple[object, ...]:
    """Return the values of the columns from `benchmark` to `high`."""
    interval = score_interval(result, seed=seed)
    counts = (result.n_covered, result.total)
    return (result.benchmark, result.metric, result.score, *counts, interval.low, interval.high)
