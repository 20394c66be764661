"""Benchmark scores with per-item results, bootstrap confidence intervals and storage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath
from countbridge._stats.bootstrap import (
    N_RESAMPLES,
    Difference,
    Floats,
    Interval,
    paired_difference,
    percentile_interval,
    resampled_correlations,
    resampled_means,
    spearman,
)

SCORES = Format("scores", 1)


@dataclass(frozen=True, eq=False)
class BenchmarkScore:
    """The score on one benchmark and metric, with the per-item values behind it.

    An item, such as a word pair or an analogy question, is *covered* if its words have vectors.
    `total` counts all items, and `items` holds the indices of the covered ones in ascending order.
    `values` holds a result for each covered item, such as a cosine, or 1 for a correct answer.

    The score is the Spearman correlation of `values` with the human ratings in `gold`, or the mean
    of `values` if `gold` is None.
    """

    benchmark: str
    metric: str
    total: int
    items: NDArray[np.int64]
    values: NDArray[np.float64]
    gold: NDArray[np.float64] | None = None

    @property
    def n_covered(self) -> int:
        """The number of covered items."""
        return len(self.items)

    @cached_property
    def score(self) -> float:
        """The score on all covered items."""
        return self.score_on(np.arange(self.n_covered))

    def score_on(self, indices: ArrayLike) -> float:
        """Return the score on a subset or resample of the covered items, or NaN if it is undefined.

        `indices` are positions in `values`, not item numbers in the benchmark.
        """
        values = self.values[np.asarray(indices)] if np.size(indices) else self.values[:0]
        if not len(values):
            return nan
        if self.gold is None:
            return float(values.mean())
        return spearman(values, self.gold[np.asarray(indices)])

    def restrict_to_common_items(self, other: "BenchmarkScore") -> "BenchmarkScore":
        """Return this score restricted to the items that `other` also covers."""
        if np.array_equal(self.items, other.items):
            return self
        is_common = np.isin(self.items, other.items)
        gold = None if self.gold is None else self.gold[is_common]
        return replace(self, items=self.items[is_common], values=self.values[is_common], gold=gold)


@lru_cache(maxsize=256)  # one score is often compared with many others
def resampled_scores(
    result: BenchmarkScore, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Floats:
    """Return the score on each bootstrap resample. The array is cached, so do not modify it."""
    if result.gold is None:
        return resampled_means(result.values, n_resamples, seed)
    return resampled_correlations(result.values, result.gold, n_resamples, seed)


def score_interval(
    result: BenchmarkScore, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Interval:
    """Return the score with its 95% bootstrap confidence interval."""
    return percentile_interval(result.score, resampled_scores(result, n_resamples, seed))


def compare_scores(
    a: BenchmarkScore, b: BenchmarkScore, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Difference:
    """Return `a` minus `b` on the items that both cover, with a paired bootstrap interval."""
    a, b = a.restrict_to_common_items(b), b.restrict_to_common_items(a)
    differences = resampled_scores(a, n_resamples, seed) - resampled_scores(b, n_resamples, seed)
    return paired_difference(a.score - b.score, differences)


def write_scores(path: StrPath, scores: Mapping[str, Sequence[BenchmarkScore]]) -> None:
    """Write the scores of several spaces, keyed by the name of the space.

    A JSON index lists the scores. Their per-item arrays are concatenated in the same order.
    """
    results = [result for space_scores in scores.values() for result in space_scores]
    gold_arrays = [result.gold for result in results if result.gold is not None]
    index = {
        space: [
            [s.benchmark, s.metric, s.total, s.n_covered, s.gold is not None] for s in space_scores
        ]
        for space, space_scores in scores.items()
    }
    with write_folder(path, SCORES) as folder:
        folder.json("index", index)
        folder.array("items", np.concatenate([np.zeros(0, np.int64), *(s.items for s in results)]))
        folder.array("values", np.concatenate([np.zeros(0), *(s.values for s in results)]))
        folder.array("gold", np.concatenate([np.zeros(0), *gold_arrays]))


def read_scores(path: StrPath) -> dict[str, list[BenchmarkScore]]:
    """Read stored scores, keyed by the name of the space."""
    folder = read_folder(path, SCORES)
    items, values, all_gold = (np.array(folder.array(name)) for name in ("items", "values", "gold"))
    # Each score consumes its slice from the front of these arrays.
    scores: dict[str, list[BenchmarkScore]] = {}
    for space, entries in folder.json("index").items():
        scores[space] = []
        for benchmark, metric, total, n_covered, has_gold, *_ in entries:
            gold, all_gold = (
                (all_gold[:n_covered], all_gold[n_covered:]) if has_gold else (None, all_gold)
            )
            result = BenchmarkScore(
                benchmark, metric, total, items[:n_covered], values[:n_covered], gold
            )
            scores[space].append(result)
            items, values = items[n_covered:], values[n_covered:]
    return scores
