"""Tests of whether something about a word, such as its class, bears on its error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from countbridge._stats.bootstrap import Interval, interval_from
from countbridge._stats.corrections import Z_95
from countbridge._stats.explained import explained_shares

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
    members = np.repeat(np.eye(len(groups)), list(map(len, groups)), axis=1)
    values = np.concatenate(groups)
    share = explained_shares(values - values.mean(), {"group": members}, seed)
    return interval_from(estimate, share({"group"})[1:])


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
