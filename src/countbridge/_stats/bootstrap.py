"""95% percentile intervals and paired tests, by resampling items.

The resamples depend only on the number of items and the seed, so scores on the same items are
paired draw by draw. Whatever is undefined, as with no items, is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._native.jit import kernel

DRAWS = 1000
_PERCENTILES = (2.5, 97.5)
_BLOCK_BYTES = 1 << 25

Floats = NDArray[np.float64]
_Tallies = NDArray[np.uint8]  # draws by items: how often the item was drawn


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """The first minus the second. `p` is two-sided, and at least 2 / (draws + 1)."""

    difference: float
    low: float
    high: float
    p: float


def interval_from(estimate: float, resampled: Floats) -> Interval:
    """From the statistic's value on each resample."""
    defined = resampled[~np.isnan(resampled)]
    low, high = np.percentile(defined, _PERCENTILES) if len(defined) else (nan, nan)
    return Interval(float(estimate), float(low), float(high))


def difference_from(difference: float, resampled: Floats) -> Difference:
    """From paired differences, one for each draw."""
    interval = interval_from(difference, resampled)
    draws = np.count_nonzero(~np.isnan(resampled))
    against = min(np.count_nonzero(resampled <= 0), np.count_nonzero(resampled >= 0))
    p = min(1.0, float(2 * (against + 1) / (draws + 1))) if draws else nan
    return Difference(interval.estimate, interval.low, interval.high, p)


def resampled_means(values: ArrayLike, draws: int = DRAWS, seed: int = 0) -> Floats:
    """The mean on each resample of the values."""
    numbers = np.array(values, dtype=np.float64)
    return _over_resamples(lambda counts: _means(counts, numbers), len(numbers), draws, seed)


def resampled_correlations(
    first: Floats, second: Floats, draws: int = DRAWS, seed: int = 0
) -> Floats:
    """Spearman's correlation on each resample of the pairs."""
    x, y = (np.unique(side, return_inverse=True)[1] for side in (first, second))
    groups = np.array([x, y], dtype=np.uint32)
    return _over_resamples(lambda counts: _correlations(counts, groups), len(x), draws, seed)


def rmse_interval(errors: ArrayLike, draws: int = DRAWS, seed: int = 0) -> Interval:
    """`errors` has the Euclidean error of each word."""
    return interval_from(*_rmse(errors, draws, seed))


def r2_interval(
    errors: ArrayLike, baseline: ArrayLike, draws: int = DRAWS, seed: int = 0
) -> Interval:
    """The share of a baseline's squared error that is removed, on the same words."""
    (a, draws_a), (b, draws_b) = _rmse(errors, draws, seed), _rmse(baseline, draws, seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        return interval_from(1 - np.divide(a, b) ** 2, 1 - (draws_a / draws_b) ** 2)


def compare_rmse(
    errors_a: ArrayLike, errors_b: ArrayLike, draws: int = DRAWS, seed: int = 0
) -> Difference:
    """The errors are of the same words, in the same order."""
    if np.shape(errors_a) != np.shape(errors_b):
        raise ValueError("paired errors must be of the same words")
    (a, draws_a), (b, draws_b) = _rmse(errors_a, draws, seed), _rmse(errors_b, draws, seed)
    return difference_from(a - b, draws_a - draws_b)


def rmse_log_ratio(
    errors_a: ArrayLike, errors_b: ArrayLike, draws: int = DRAWS, seed: int = 0
) -> Interval:
    """The same comparison, on a scale that suits seeds: one frequent word can multiply an RMSE."""
    (a, draws_a), (b, draws_b) = _rmse(errors_a, draws, seed), _rmse(errors_b, draws, seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        return interval_from(np.log(np.divide(a, b)), np.log(draws_a / draws_b))


def _mean(values: ArrayLike) -> float:
    return float(np.asarray(values, dtype=np.float64).mean()) if np.size(values) else nan


def _rmse(errors: ArrayLike, draws: int, seed: int) -> tuple[float, Floats]:
    squares = np.square(np.asarray(errors, dtype=np.float64))
    return float(np.sqrt(_mean(squares))), np.sqrt(resampled_means(squares, draws, seed))


def _over_resamples(
    statistic: Callable[[_Tallies], Floats], items: int, draws: int, seed: int
) -> Floats:
    if not items:
        return np.full(draws, nan)
    step = max(1, _BLOCK_BYTES // items)
    if draws <= step:
        return statistic(_kept_counts(items, draws, seed))
    states = _states(draws, seed)
    blocks = (_draw_counts(items, states[first : first + step]) for first in range(0, draws, step))
    return np.concatenate([statistic(counts) for counts in blocks])


@lru_cache(maxsize=20)  # enough for every benchmark and part
def _kept_counts(items: int, draws: int, seed: int) -> _Tallies:
    return _draw_counts(items, _states(draws, seed))


def _states(draws: int, seed: int) -> NDArray[np.uint64]:
    return np.asarray(np.random.SeedSequence(seed).generate_state(draws, np.uint64))


@kernel()
def _draw_counts(items: int, states: NDArray[np.uint64]) -> _Tallies:
    counts = np.zeros((len(states), items), dtype=np.uint8)
    for draw, state in enumerate(states):
        for _ in range(items):
            # Knuth's MMIX generator, of which only the high half is used.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            counts[draw, ((state >> np.uint64(32)) * np.uint64(items)) >> np.uint64(32)] += 1
    return counts


@kernel(fastmath={"reassoc"})
def _means(counts: _Tallies, values: Floats) -> Floats:
    sums = np.empty(len(counts))
    for draw in range(len(counts)):
        total = 0.0
        for item in range(len(values)):
            total += counts[draw, item] * values[item]
        sums[draw] = total
    return sums / len(values)


@kernel()
def _correlations(counts: _Tallies, groups: NDArray[np.uint32]) -> Floats:
    """Spearman's, without sorting: `groups` numbers each side's distinct values in order."""
    draws, items = counts.shape
    correlations = np.empty(draws)
    ranks = np.empty((2, items))
    for draw in range(draws):
        ranks[:] = 0
        for item in range(items):
            ranks[0, groups[0, item]] += counts[draw, item]
            ranks[1, groups[1, item]] += counts[draw, item]
        for side in range(2):
            below = -items / 2
            for group in range(items):
                size = ranks[side, group]
                ranks[side, group] = below + size / 2
                below += size
        xx = xy = yy = 0.0
        for item in range(items):
            x, y = ranks[0, groups[0, item]], ranks[1, groups[1, item]]
            xx += counts[draw, item] * x * x
            xy += counts[draw, item] * x * y
            yy += counts[draw, item] * y * y
        correlations[draw] = xy / np.sqrt(xx * yy)
    return correlations


def spearman(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """With ties at their mean rank. NaN if either side is constant."""
    x, y = _centred_ranks(first), _centred_ranks(second)
    spread = np.sqrt(np.sum(x * x) * np.sum(y * y))
    return float(np.sum(x * y) / spread) if spread else nan


def _centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - sizes / 2 - len(values) / 2)[groups])
