"""Intervals that include the chance of training and of the split, as several seeds show it."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from countbridge._stats.bootstrap import Floats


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
