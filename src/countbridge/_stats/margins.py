"""From 95% intervals to other levels, as an allowance for several tests needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, stdtrit

from countbridge._stats.corrections import Z_95

Floats = NDArray[np.float64]

_TAIL = 0.025
_FURTHEST = 12.0  # in normal standard errors; no p-value needs to be smaller


def seed_error_column(low: str) -> str:
    """Where a pooled table has the standard error between seeds for the interval from `low`."""
    return f"{low.removesuffix('low')}seed_error"


@dataclass(frozen=True)
class Margins:
    """The two standard errors in each interval, as `over_seeds` joins them.

    That of the items is normal. That of the seeds is Student's, which has far longer tails.
    """

    item_error: Floats
    seed_error: Floats
    degrees: Floats

    @classmethod
    def of(cls, table: pd.DataFrame, ends: str = "low high") -> "Margins":
        """From the columns `ends`, in a table of one seed or of several."""
        low, high = ends.split()
        pooled = table.reindex(columns=[seed_error_column(low), "seeds"]).fillna(0)
        seed_error, seeds = pooled.to_numpy(float).T
        degrees, half = np.maximum(seeds - 1, 1), (table[high] - table[low]).to_numpy(float) / 2
        squares = np.maximum(half**2 - (stdtrit(degrees, _TAIL) * seed_error) ** 2, 0)
        return cls(np.sqrt(squares) / Z_95, seed_error, degrees)

    def widening(self) -> Floats:
        """What Bonferroni adds at each end, so that all the intervals hold together."""
        return self._at(_TAIL / max(len(self.degrees), 1)) - self._at(_TAIL)

    def p_above_zero(self, estimates: ArrayLike) -> Floats:
        """One-sided p-values: the tail at which each interval would just reach 0.

        A bootstrap's own p-values stop at one over its draws, which is too coarse to adjust.
        """
        estimates = np.asarray(estimates, float)
        scores = np.zeros_like(estimates)
        for step in _FURTHEST / 2.0 ** np.arange(1, 41):
            scores += step * (self._at(ndtr(-scores - step)) < abs(estimates))
        return np.where(np.isnan(self.item_error), np.nan, ndtr(-scores * np.sign(estimates)))

    def _at(self, tail: float | Floats) -> Floats:
        items, seeds = ndtri(tail) * self.item_error, stdtrit(self.degrees, tail) * self.seed_error
        return np.asarray(np.hypot(items, seeds))
