"""Tests of whether something about a word, such as its class or group, bears on its results."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # it loads `stats`, which takes most of a second, only when that is used
from numpy.typing import ArrayLike, NDArray

from countbridge._native.matrices import unit_rows
from countbridge._stats.bootstrap import Floats, Interval, interval_from, resampled_means
from countbridge._stats.corrections import Z_95

_STRATUM_SIZE = 20
_MAX_STRATA = 100

DRAWS = 9999
BAND = 50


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
    f, p = map(float, scipy.stats.f_oneway(*groups))
    return Anova(f, between, within, p, f * between / (f * between + within))


def eta_squared(groups: Sequence[NDArray[np.float64]], seed: int) -> Interval:
    """The ANOVA's η², with a bootstrap interval, since errors are far from normal."""
    if np.isnan(estimate := anova(groups).eta2):
        return Interval(np.nan, np.nan, np.nan)
    members = np.repeat(np.eye(len(groups)), list(map(len, groups)), axis=1)
    values = np.concatenate(groups)
    share = explained_shares(values - values.mean(), {"group": members}, seed)
    return interval_from(estimate, share({"group"})[1:])


def pooled_eta_squared(
    samples: Sequence[tuple[Floats, NDArray[Any], Floats]], seed: int
) -> Interval:
    """The mean over samples of the η² that classes have within bands of a control.

    A sample has its values, their classes and their controls. Samples of the same items get the
    same bootstrap draws, so the interval allows for their dependence.
    """
    shares = []
    for values, classes, control in samples:
        order = np.argsort(control, kind="stable")
        members = np.unique(classes)[1:, None] == classes[order]
        if len(members) and len(order) > _STRATUM_SIZE:
            terms = {"class": np.array([_within_bands(1.0 * each) for each in members])}
            shares.append(explained_shares(_within_bands(values[order]), terms, seed)({"class"}))
    if not shares:
        return Interval(np.nan, np.nan, np.nan)
    mean = np.mean(shares, axis=0)
    return interval_from(mean[0], mean[1:])


def _bands(items: int) -> int:
    return int(np.clip(items // _STRATUM_SIZE, 1, _MAX_STRATA))


def _within_bands(values: Floats) -> Floats:
    """Each value less the mean of its band. They are in the order of the control."""
    return np.concatenate(
        [part - part.mean() for part in np.array_split(values, _bands(len(values)))]
    )


def stratified_spearman(x: ArrayLike, y: ArrayLike, control: ArrayLike) -> Correlation:
    """Spearman's correlation within bands of `control`, with Fisher's 95% interval.

    Bands remove any smooth effect of the control, where a partial correlation removes only a
    monotonic one.
    """
    order = np.argsort(control, kind="stable")
    freedom = len(order) - _bands(len(order)) - 2
    if freedom < 1:
        return Correlation(np.nan, np.nan, np.nan)
    left, right = (_within_bands(scipy.stats.rankdata(each)[order]) for each in (x, y))
    scale = np.sqrt(np.sum(left**2) * np.sum(right**2))
    if not scale:
        return Correlation(np.nan, np.nan, np.nan)
    rho = float(np.sum(left * right) / scale)
    centre = np.arctanh(np.clip(rho, -1 + 1e-12, 1 - 1e-12))
    margin = Z_95 * np.sqrt(1.06 / freedom)  # 1.06 is Fieller's allowance for ranks
    return Correlation(rho, float(np.tanh(centre - margin)), float(np.tanh(centre + margin)))


def explained_shares(
    outcome: Floats, terms: Mapping[str, Floats], seed: int
) -> Callable[[Collection[str]], Floats]:
    """A function from the names of terms to R²: first the estimate, and then the paired draws.

    A term is some regressors by items. Every regression has an intercept.
    """
    columns = np.vstack([outcome, *terms.values()])
    owners = [name for name, regressors in terms.items() for _ in regressors]

    def means(values: Floats) -> Floats:
        return np.append(values.mean(), resampled_means(values, seed=seed))

    centres = np.array([means(column) for column in columns])
    moments = np.array([[means(first * second) for first in columns] for second in columns])
    covariances = (moments - centres * centres[:, None]).transpose(2, 0, 1)

    def share(names: Collection[str]) -> Floats:
        used = 1 + np.flatnonzero([owner in names for owner in owners])
        inverse = np.linalg.pinv(covariances[:, used[:, None], used], 1e-10, hermitian=True)
        with_outcome = covariances[:, 0, used]
        explained = np.einsum("di,dij,dj->d", with_outcome, inverse, with_outcome)
        total = covariances[:, 0, 0]
        return np.asarray(explained / np.where(total > 0, total, np.nan))

    return share


@dataclass(frozen=True)
class Likeness:
    """Mean cosines between distinct rows: the group's, and those of random groups."""

    cosine: float
    chance: float
    chance_high: float  # the 95th percentile
    p: float


def group_likeness(
    matrix: NDArray[Any],
    groups: Sequence[NDArray[np.int64]],
    seed: int,
    draws: int = DRAWS,
    band: int = BAND,
) -> Likeness:
    """One permutation test, of the mean over these groups of rows.

    Rows must be in order of frequency, and each is swapped only within its band of that order. Rows
    of like frequency resemble each other, so a free permutation would pass any frequent words.
    """
    random = np.random.default_rng(seed)
    cosines = np.mean([_mean_cosines(matrix, rows, random, draws, band) for rows in groups], axis=0)
    observed, chance = cosines[0], cosines[1:]
    return Likeness(
        float(observed),
        float(chance.mean()),
        float(np.quantile(chance, 0.95)),
        float(np.mean(cosines >= observed)),
    )


def _mean_cosines(
    matrix: NDArray[Any],
    rows: NDArray[np.int64],
    random: np.random.Generator,
    draws: int,
    band: int,
) -> Floats:
    bands = max(1, len(matrix) // band)
    edges = np.arange(bands + 1) * len(matrix) // bands
    homes = np.searchsorted(edges, rows, side="right") - 1
    # Draw 0 is the group itself.
    sums, own_squares = np.zeros((draws + 1, matrix.shape[1])), np.zeros(draws + 1)
    for home in np.unique(homes):
        pool = unit_rows(matrix[edges[home] : edges[home + 1]]).astype(np.float64)
        members = rows[homes == home] - edges[home]
        picks = np.argsort(random.random((draws, len(pool))), axis=1)[:, : len(members)]
        squares = np.sum(pool**2, axis=1)
        for column in np.sort(np.vstack([members, picks]), axis=1).T:
            sums += pool[column]
            own_squares += squares[column]
    return np.asarray((np.sum(sums**2, axis=1) - own_squares) / (len(rows) * (len(rows) - 1)))
