"""A score, with the outcome of each item behind it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._stats.spearman import spearman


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
