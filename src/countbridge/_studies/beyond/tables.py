"""Score each map on the held-out words, and build the tables of the `beyond` study.

A map predicts an embedding (the target) from a count matrix (the source). The study goes beyond
one linear map per target: it also tests nonlinear, locally linear and shared maps.

There are two kinds of held-out word: validation words, on which maps are selected, and test words,
which are called *unseen*. The `outcomes` table has one row per map and held-out word, with these
measurements:

- `error`: the Euclidean distance between the predicted and the true vector.
- `mean_error`: not an average, but the word's error if the mean training vector is the prediction.
- `rank`: the position of the true vector among the nearest neighbours of the prediction.

A replicate is the target retrained with another seed. A word's instability is the error of
predicting its vector from the replicate.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from itertools import chain

import numpy as np
import pandas as pd

from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.linear_map import Fit
from countbridge._solvers.tuning import Problem
from countbridge._spaces.nearest import neighbour_ranks
from countbridge._stats.bootstrap import Floats, percentile_interval, resampled_means
from countbridge._stats.effects import bootstrap_subset_r2
from countbridge._studies.beyond.linear import (
    Matrix,
    Predictions,
    compute_word_features,
    fit_stacked_map,
    select_best,
)
from countbridge._studies.beyond.local import add_frequency_correction, add_neighbourhood_correction
from countbridge._studies.beyond.nonlinear import add_network_correction
from countbridge._studies.bollegala.pair import WordSplit
from countbridge._studies.claims import evaluation_split
from countbridge._studies.outputs import ALL_FACTORS, BEST_SOURCE, BEYOND_METHODS, RETRAINED_TARGET

WORD_RESULT_COLUMNS = [
    "target",
    "method",
    "settings",
    "word",
    "split",
    "error",
    "mean_error",
    "rank",
]

_MAP_KEYS = ["source", "target", "method"]
_PAIRED_COLUMNS = (
    "target source method words r2 rival_r2 cut low high chosen_source rival_source settings"
)

# A factor is a word property that may explain the error. Each has a column in beyond_words.tsv.
_WORD_COLUMN_BY_FACTOR = {"frequency": "count", "senses": "senses", "instability": "instability"}
_POLYNOMIAL_DEGREE = 3
_MIN_WORDS = 50
_FACTOR_COLUMNS = "target factor words alone alone_low alone_high added added_low added_high"


def fit_pair_maps(
    problem: Problem, fits: Mapping[str, Fit], seed: int, threads: int
) -> dict[str, Predictions]:
    """Fit the linear, nonlinear and local maps for one source and target, keyed by method.

    The linear map is the best of several candidates: each of the `fits` from the `bollegala` study,
    and a stacked map (a second-stage regression on out-of-fold predictions). The other two maps
    correct the stacked map, with a neural network (nonlinear) or with one regression per cluster of
    words (local).
    """
    features = compute_word_features(problem, fits["unit"].l2, seed, threads)
    linear_maps = [stacked := fit_stacked_map(problem, features)]
    for method, fit in fits.items():
        source = unit_rows(problem.source) if method == "unit" else problem.source
        linear_maps.append(Predictions(method, fit.map_after().predict(source, threads)))
    # Correct the stacked map even if it is not the best. The maps in `fits` have only in-sample
    # residuals on the training words, and a correction learnt from those would not generalise.
    frequency_corrected = add_frequency_correction(problem, features, stacked)
    return {
        "linear": select_best(problem, linear_maps),
        "nonlinear": add_network_correction(problem, features, frequency_corrected, seed),
        "local": add_neighbourhood_correction(problem, features, frequency_corrected, seed),
    }


def score_held_out_words(
    target: str,
    vectors: Matrix,
    split: WordSplit,
    words: Sequence[str],
    maps: Mapping[str, Predictions],
    threads: int,
) -> pd.DataFrame:
    """Return the error and neighbour rank of each held-out word under each map."""
    target_rows = split.rows_with_targets
    rows = np.setdiff1d(target_rows, split.train)
    held_out = pd.DataFrame(
        {"word": [words[row] for row in rows.tolist()], "split": split.labels()[rows]}
    )
    held_out["mean_error"] = row_norms(vectors[rows] - vectors[split.train].mean(axis=0))
    return pd.concat(
        held_out.assign(
            target=target,
            method=method,
            settings=settings,
            error=row_norms(predicted[rows] - vectors[rows]),
            rank=neighbour_ranks(
                predicted[rows], vectors[target_rows], target_rows.searchsorted(rows), threads
            ),
        )[WORD_RESULT_COLUMNS]
        for method, (settings, predicted) in maps.items()
    )


def score_tables(outcomes: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Build beyond.tsv and beyond_ceiling.tsv, with the RMSE, R² and MRR of each split.

    The noise ceiling is the score of predicting a target from its replicate.
    """
    per_word = outcomes.assign(
        mse=outcomes["error"] ** 2,
        baseline_mse=outcomes["mean_error"] ** 2,
        mrr=1 / outcomes["rank"],
    )
    splits = per_word.groupby([*_MAP_KEYS, "split"], sort=False)
    means = splits[["mse", "baseline_mse", "mrr"]].mean()
    scores = pd.DataFrame(
        {
            "rmse": means["mse"] ** 0.5,
            "r2": 1 - means["mse"] / means["baseline_mse"],
            "mrr": means["mrr"],
        }
    ).reset_index()
    is_replicate = scores["method"] == RETRAINED_TARGET
    return {
        "beyond": scores[~is_replicate],
        "beyond_ceiling": scores[is_replicate].drop(columns=["source", "method"]),
    }


def best_source(outcomes: pd.DataFrame, method: str) -> str:
    """Return the source with the lowest validation error, given the outcomes of one target."""
    rows = outcomes[(outcomes["method"] == method) & (outcomes["split"] == "validation")]
    return str((rows["error"] ** 2).groupby(rows["source"], sort=False).mean().idxmin())


def paired_table(outcomes: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Build beyond_paired.tsv: each method's error reduction relative to the linear map.

    The column `cut` is the fraction by which the method cuts the squared error on unseen words.
    `rival_r2` and `rival_source` are the linear map's R² and source. In rows whose `source` is
    "best", each of the two maps uses the source that gives it the lowest validation error.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        map_outcomes = outcomes[outcomes["method"] != RETRAINED_TARGET]
        for target, group in map_outcomes.groupby("target", sort=False):
            is_unseen = group["split"] == evaluation_split(group["split"])
            unseen_by_map = dict(list(group[is_unseen].groupby(_MAP_KEYS)))
            for method in (m for m in BEYOND_METHODS[1:] if m in set(group["method"])):
                comparisons = {
                    BEST_SOURCE: (best_source(group, method), best_source(group, "linear"))
                }
                comparisons |= {source: (source, source) for source in group["source"].unique()}
                for name, (source, linear_source) in comparisons.items():
                    candidate = unseen_by_map[source, target, method]
                    linear = unseen_by_map[linear_source, target, "linear"]
                    yield (
                        *(target, name, method, len(candidate), _r2(candidate), _r2(linear)),
                        *_error_reduction(candidate, linear, seed),
                        *(source, linear_source, candidate["settings"].iloc[0]),
                    )

    return pd.DataFrame(rows(), columns=_PAIRED_COLUMNS.split())


def _r2(outcomes: pd.DataFrame) -> float:
    return float(1 - np.sum(outcomes["error"] ** 2) / np.sum(outcomes["mean_error"] ** 2))


def _error_reduction(
    candidate: pd.DataFrame, linear: pd.DataFrame, seed: int
) -> tuple[float, float, float]:
    """Return the relative reduction in squared error, with its paired bootstrap bounds."""
    candidate_errors, linear_errors = candidate["error"] ** 2, linear["error"] ** 2
    ratios = resampled_means(candidate_errors, seed=seed)
    ratios = ratios / resampled_means(linear_errors, seed=seed)
    result = percentile_interval(1 - candidate_errors.mean() / linear_errors.mean(), 1 - ratios)
    return result.estimate, result.low, result.high


def word_table(outcomes: pd.DataFrame, vocabulary: pd.DataFrame) -> pd.DataFrame:
    """Build beyond_words.tsv: each unseen word's results under its target's best linear map.

    `vocabulary` supplies each word's count and number of senses.
    """
    tables = []
    for _, group in outcomes.groupby("target", sort=False):
        best_outcomes = group[
            (group["method"] == "linear") & (group["source"] == best_source(group, "linear"))
        ]
        instability = group[group["method"] == RETRAINED_TARGET].set_index("word")["error"]
        unseen_rows = best_outcomes[best_outcomes["split"] != "validation"]
        tables.append(
            unseen_rows.assign(instability=unseen_rows["word"].map(instability).astype(float))
        )
    table = pd.concat(tables).merge(vocabulary[["word", "count", "senses"]], on="word", how="left")
    table = table.assign(r2=1 - (table["error"] / table["mean_error"]) ** 2)
    columns = "target source word split count senses error r2 neighbour_rank instability"
    return table.rename(columns={"rank": "neighbour_rank"})[columns.split()]


def factor_table(word_results: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Build beyond_factors.tsv: the fraction of variance in log error that each factor explains.

    `alone` is the R² of a regression on that factor only. `added` is the increase in R² from adding
    the factor to a regression on all the others. Each factor is modelled by a cubic polynomial of
    its logarithm. A word is excluded if one of its factors is missing.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        for target, group in word_results.groupby("target", sort=False):
            factors = {
                name: column
                for name, column in _WORD_COLUMN_BY_FACTOR.items()
                if group[column].count()
            }
            values = group[["error", *factors.values()]].astype(float)
            logs = np.log(values[(values > 0).all(axis=1)])
            if len(logs) < _MIN_WORDS:
                continue
            terms = {
                name: _polynomial_features(logs[column].to_numpy())
                for name, column in factors.items()
            }
            r2_of = bootstrap_subset_r2(logs["error"].to_numpy(), terms, seed)
            subsets = {name: {name} for name in terms} | {ALL_FACTORS: {*terms}}
            for name, subset in subsets.items():
                alone, added = r2_of(subset), r2_of(terms) - r2_of(set(terms) - subset)
                intervals = (astuple(percentile_interval(r2[0], r2[1:])) for r2 in (alone, added))
                yield (target, name, len(logs), *chain.from_iterable(intervals))

    return pd.DataFrame(rows(), columns=_FACTOR_COLUMNS.split())


def _polynomial_features(values: Floats) -> Floats:
    """Return the powers of the standardised values, with shape (degree, n_values)."""
    standardized = (values - values.mean()) / (values.std() or 1)
    return np.asarray(standardized ** np.arange(1, 1 + _POLYNOMIAL_DEGREE)[:, None])
