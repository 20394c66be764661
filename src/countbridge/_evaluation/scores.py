"""A score with the outcome of each item behind it, its bootstrap interval, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath
from countbridge._stats.bootstrap import (
    DRAWS,
    Difference,
    Floats,
    Interval,
    difference_from,
    interval_from,
    resampled_correlations,
    resampled_means,
    spearman,
)

SCORES = Format("scores", 1)


@dataclass(frozen=True, eq=False)
class Scored:
    """`items` are the positions of the covered items in the benchmark, in rising order.

    With `gold`, the score is Spearman's correlation of `values` with it. Without, it is their mean.
    """

    benchmark: str
    metric: str
    total: int
    items: NDArray[np.int64]
    values: NDArray[np.float64]
    gold: NDArray[np.float64] | None = None

    @property
    def covered(self) -> int:
        """The number of items whose words all have a vector."""
        return len(self.items)

    @cached_property
    def score(self) -> float:
        """The score on all covered items."""
        return self.on(np.arange(self.covered))

    def on(self, indices: ArrayLike) -> float:
        """The score on a subset or resample of range(covered). NaN where it is undefined."""
        values = self.values[np.asarray(indices)] if np.size(indices) else self.values[:0]
        if not len(values):
            return nan
        if self.gold is None:
            return float(values.mean())
        return spearman(values, self.gold[np.asarray(indices)])

    def shared_with(self, other: "Scored") -> "Scored":
        """This score on the items that `other` covers too."""
        if np.array_equal(self.items, other.items):
            return self
        kept = np.isin(self.items, other.items)
        gold = None if self.gold is None else self.gold[kept]
        return replace(self, items=self.items[kept], values=self.values[kept], gold=gold)


@lru_cache(maxsize=256)  # one baseline is compared with many others
def resampled_scores(scored: Scored, draws: int = DRAWS, seed: int = 0) -> Floats:
    """The score on each resample of the covered items. The array is shared: do not change it."""
    if scored.gold is None:
        return resampled_means(scored.values, draws, seed)
    return resampled_correlations(scored.values, scored.gold, draws, seed)


def score_interval(scored: Scored, draws: int = DRAWS, seed: int = 0) -> Interval:
    """The score, with its 95% interval."""
    return interval_from(scored.score, resampled_scores(scored, draws, seed))


def compare_scores(a: Scored, b: Scored, draws: int = DRAWS, seed: int = 0) -> Difference:
    """The first score minus the second, on the items that both cover."""
    a, b = a.shared_with(b), b.shared_with(a)
    differences = resampled_scores(a, draws, seed) - resampled_scores(b, draws, seed)
    return difference_from(a.score - b.score, differences)


def write_scores(path: StrPath, scores: Mapping[str, Sequence[Scored]]) -> None:
    """Store the results of named spaces. Their arrays are joined in the order of the index."""
    results = [scored for each in scores.values() for scored in each]
    golds = [scored.gold for scored in results if scored.gold is not None]
    index = {
        space: [[s.benchmark, s.metric, s.total, s.covered, s.gold is not None] for s in each]
        for space, each in scores.items()
    }
    with write_folder(path, SCORES) as folder:
        folder.json("index", index)
        folder.array("items", np.concatenate([np.zeros(0, np.int64), *(s.items for s in results)]))
        folder.array("values", np.concatenate([np.zeros(0), *(s.values for s in results)]))
        folder.array("gold", np.concatenate([np.zeros(0), *golds]))


def read_scores(path: StrPath) -> dict[str, list[Scored]]:
    """The stored results, by the name of their space."""
    folder = read_folder(path, SCORES)
    items, values, golds = (np.array(folder.array(name)) for name in ("items", "values", "gold"))
    scores: dict[str, list[Scored]] = {}
    for space, entries in folder.json("index").items():
        scores[space] = []
        for benchmark, metric, total, covered, has_gold, *_ in entries:
            gold, golds = (golds[:covered], golds[covered:]) if has_gold else (None, golds)
            scored = Scored(benchmark, metric, total, items[:covered], values[:covered], gold)
            scores[space].append(scored)
            items, values = items[covered:], values[covered:]
    return scores
