"""Tests of whether something about a word, such as its class, bears on its error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from countbridge._stats.bootstrap import Interval, interval_from, resampled_means
from countbridge._stats.corrections import Z_95

_STRATUM_SIZE = 20
_MOST_STRATA = 100


@dataclass(frozen=True)
class Anova:
    """A one-way analysis of variance."""

    f: float
    df_between: int
    df_within: int
    p: float
    eta2: float  # the share of variance that lies between the groups


@dataclass(frozen=True)
class Correlation:
    """Spearman's, with its 95% interval."""

    rho: float
    low: float
    high: float


def anova(groups: Sequence[NDArray[np.float64]]) -> Anova:
    """One-way. The results are nan unless there are two groups, and variance within them."""
    groups = [group for group in groups if len(group)]
    between, within = max(len(groups) - 1, 0), sum(map(len, groups)) - len(groups)
    if not between or not any(np.ptp(group) for group in groups):
        return Anova(np.nan, between, within, np.nan, np.nan)
    f, p = map(float, stats.f_oneway(*groups))
    return Anova(f, between, within, p, f * between / (f * between + within))


def eta_squared(groups: Sequence[NDArray[np.float64]], seed: int) -> Interval:
    """The ANOVA's η², with a bootstrap interval, since errors are far from normal."""
    if np.isnan(estimate := anova(groups).eta2):
        return Interval(np.nan, np.nan, np.nan)
    values = np.concatenate(groups)
    values = values - values.mean()
    group_of = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    between = -(resampled_means(values, seed=seed) ** 2)
    total = resampled_means(values**2, seed=seed) + between
    for member in group_of == np.arange(len(groups))[:, None]:
        shares = resampled_means(member, seed=seed)
        between += resampled_means(values * member, seed=seed) ** 2 / np.where(shares, shares, 1)
    return interval_from(estimate, between / np.where(total > 0, total, np.nan))


def stratified_spearman(x: ArrayLike, y: ArrayLike, control: ArrayLike) -> Correlation:
    """Spearman's correlation within bands of `control`, with Fisher's 95% interval.

    Bands remove any smooth effect of the control, where a partial correlation removes only a
    monotonic one.
    """
    order = np.argsort(control, kind="stable")
    bands = int(np.clip(len(order) // _STRATUM_SIZE, 1, _MOST_STRATA))
    freedom = len(order) - bands - 2
    if freedom < 1:
        return Correlation(np.nan, np.nan, np.nan)
    left, right = (
        np.concatenate([part - part.mean() for part in np.array_split(ranks[order], bands)])
        for ranks in (stats.rankdata(x), stats.rankdata(y))
    )
    scale = np.sqrt(np.sum(left**2) * np.sum(right**2))
    if not scale:
        return Correlation(np.nan, np.nan, np.nan)
    rho = float(np.sum(left * right) / scale)
    centre = np.arctanh(np.clip(rho, -1 + 1e-12, 1 - 1e-12))
    margin = Z_95 * np.sqrt(1.06 / freedom)  # 1.06 is Fieller's allowance for ranks
    return Correlation(rho, float(np.tanh(centre - margin)), float(np.tanh(centre + margin)))
