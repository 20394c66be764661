"""Intervals and p-values that hold over several tests, or over several seeds."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, stdtrit

Z_95 = float(ndtri(0.975))

Floats = NDArray[np.float64]

_TAIL = 0.025
_FURTHEST = 12.0  # in normal standard errors; no p-value needs to be smaller


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjustment for several tests. A nan is no test, and stays nan."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted, kind="stable")[: np.count_nonzero(~np.isnan(adjusted))]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def false_discovery_rates(p_values: ArrayLike) -> NDArray[np.float64]:
    """Benjamini and Hochberg's q-values. A nan is no test, and stays nan.

    scipy.stats has them too, but refuses nan and is slow to import.
    """
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))][::-1]
    adjusted[order] = np.minimum.accumulate(
        adjusted[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return adjusted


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


def over_seeds(
    estimates: Floats, lows: Floats, highs: Floats, fresh: bool
) -> tuple[Floats, Floats, Floats]:
    """The means over seeds, with their 95% intervals. Each array is seeds by figures; nan is none.

    The seeds' own intervals and Student's interval for their mean are added in squares. That is
    Banerjee's (1961) bound, which keeps its level with few seeds, as Welch's does not. With
    `fresh`, each seed had other items, so their own intervals shrink as they are pooled.
    """
    errors, seeds = seed_errors(estimates)
    between = np.nan_to_num(stdtrit(seeds - 1, 0.975) * errors) ** 2
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        means = np.nanmean(estimates, axis=0)
        below, above = (
            np.sqrt(between + np.nanmean((ends - estimates) ** 2, axis=0) / (seeds if fresh else 1))
            for ends in (lows, highs)
        )
    return means, means - below, means + above


def seed_errors(estimates: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """The standard error of each mean over seeds, and how many seeds have the figure."""
    seeds = np.count_nonzero(~np.isnan(estimates), axis=0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.sqrt(np.nanvar(estimates, axis=0, ddof=1) / seeds), seeds
