"""A pair's errors.tsv: each word's error under each method."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import row_norms
from countbridge._solvers.products import multiply
from countbridge._spaces.neighbours import neighbour_ranks
from countbridge._studies.bollegala.pair import PairProblem

_MOST_RANKED = 40_000  # each is compared with the whole vocabulary


def word_errors(
    problem: PairProblem,
    maps: Mapping[str, NDArray[Any]],
    unit_source: sparse.csr_array,
    seed: int,
    threads: int,
) -> pd.DataFrame:
    """A row for each word: its set, its neighbour rank, and its Euclidean error by each method.

    `maps` has C for `sgd`, for `sgd_unit`, which takes `unit_source`, and perhaps for `exact`.
    """
    source, targets, split = problem.source, problem.targets, problem.split
    known, table = split.known, pd.DataFrame(index=range(split.size))

    def error(matrix: Any, weights: NDArray[Any]) -> NDArray[np.float64]:
        return row_norms(multiply(matrix, weights, threads) - targets)

    predicted = multiply(source, maps["sgd"], threads)
    ranked = np.union1d(known[_spread(len(known))], np.setdiff1d(known, split.train))
    ranks = neighbour_ranks(predicted[ranked], targets[known], known.searchsorted(ranked), threads)
    table["neighbour_rank"] = pd.Series(ranks, index=ranked, dtype="Int64")
    table["sgd"] = row_norms(predicted - targets)
    del predicted
    if "exact" in maps:
        table["exact"] = error(source, maps["exact"])
    shape = (source.shape[1], targets.shape[1])
    table["rand"] = error(source, np.random.default_rng(seed).standard_normal(shape, np.float32))
    table["zero"] = row_norms(targets)
    table["mean"] = row_norms(targets - targets[split.train].mean(axis=0, dtype=np.float64))
    table["sgd_unit"] = error(unit_source, maps["sgd_unit"])
    return pd.DataFrame({"split": split.labels()}).join(table.iloc[known])


def _spread(words: int) -> NDArray[np.int64]:
    return np.linspace(0, words - 1, min(words, _MOST_RANKED)).round().astype(np.int64)
