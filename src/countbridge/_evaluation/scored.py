"""A score, with the outcome of each item behind it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray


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
        return len(self.items)

    @cached_property
    def score(self) -> float:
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


def spearman(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """With ties at their mean rank. NaN if either side is constant."""
    # scipy.stats takes longer to import than most evaluations take to run.
    x, y = _centred_ranks(first), _centred_ranks(second)
    spread = np.sqrt(np.sum(x * x) * np.sum(y * y))
    return float(np.sum(x * y) / spread) if spread else nan


def _centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - sizes / 2 - len(values) / 2)[groups])
