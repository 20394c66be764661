"""95% percentile bootstrap confidence intervals and paired bootstrap tests.

The resamples depend only on the number of items and the seed, so statistics computed on the same
items are automatically paired. An undefined result, such as the mean of no items, is NaN.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import nan

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._native.jit import kernel

N_RESAMPLES = 1000  # default number of bootstrap resamples
_PERCENTILES = (2.5, 97.5)
_MAX_BATCH_BYTES = 1 << 25

Floats = NDArray[np.float64]
# Shape (n_resamples, n_items): how many times each item occurs in each resample.
_ResampleCounts = NDArray[np.uint8]


@dataclass(frozen=True)
class Interval:
    """A point estimate with its 95% confidence interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """A paired difference (first minus second) with its 95% confidence interval and p-value.

    The p-value is two-sided and is never below 2 / (n_resamples + 1).
    """

    difference: float
    low: float
    high: float
    p: float


def percentile_interval(estimate: float, resampled: Floats) -> Interval:
    """Return the percentile interval of a statistic, given its value on each resample."""
    valid = resampled[~np.isnan(resampled)]
    low, high = np.percentile(valid, _PERCENTILES) if len(valid) else (nan, nan)
    return Interval(float(estimate), float(low), float(high))


def paired_difference(difference: float, resampled: Floats) -> Difference:
    """Return the interval and p-value of a paired difference, given its value on each resample."""
    interval = percentile_interval(difference, resampled)
    n_valid = np.count_nonzero(~np.isnan(resampled))
    n_in_tail = min(np.count_nonzero(resampled <= 0), np.count_nonzero(resampled >= 0))
    p = min(1.0, float(2 * (n_in_tail + 1) / (n_valid + 1))) if n_valid else nan
    return Difference(interval.estimate, interval.low, interval.high, p)


def resampled_means(values: ArrayLike, n_resamples: int = N_RESAMPLES, seed: int = 0) -> Floats:
    """Return the mean of each bootstrap resample of the values."""
    array = np.array(values, dtype=np.float64)
    return _bootstrap(lambda counts: _weighted_means(counts, array), len(array), n_resamples, seed)


def resampled_correlations(
    first: Floats, second: Floats, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Floats:
    """Return Spearman's correlation on each bootstrap resample of the paired values."""
    x, y = (np.unique(values, return_inverse=True)[1] for values in (first, second))
    dense_ranks = np.array([x, y], dtype=np.uint32)
    return _bootstrap(
        lambda counts: _weighted_spearman(counts, dense_ranks), len(x), n_resamples, seed
    )


def rmse_interval(errors: ArrayLike, n_resamples: int = N_RESAMPLES, seed: int = 0) -> Interval:
    """Return the root mean squared error (RMSE) and its confidence interval.

    `errors` holds the Euclidean distance between each word's predicted and true vectors.
    """
    return percentile_interval(*_bootstrap_rmse(errors, n_resamples, seed))


def r2_interval(
    errors: ArrayLike, baseline_errors: ArrayLike, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Interval:
    """Return R² = 1 - MSE / baseline MSE, and its confidence interval.

    Both arrays hold one error per word: `errors` for the model, and `baseline_errors` for a
    baseline predictor.
    """
    rmse, resampled_rmse = _bootstrap_rmse(errors, n_resamples, seed)
    baseline_rmse, resampled_baseline_rmse = _bootstrap_rmse(baseline_errors, n_resamples, seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        return percentile_interval(
            1 - np.divide(rmse, baseline_rmse) ** 2,
            1 - (resampled_rmse / resampled_baseline_rmse) ** 2,
        )


def compare_rmse(
    errors_a: ArrayLike, errors_b: ArrayLike, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Difference:
    """Run a paired bootstrap test of RMSE(a) - RMSE(b).

    Both arrays must hold the errors of the same words, in the same order.
    """
    if np.shape(errors_a) != np.shape(errors_b):
        raise ValueError("paired error arrays must have the same shape")
    a, resampled_a = _bootstrap_rmse(errors_a, n_resamples, seed)
    b, resampled_b = _bootstrap_rmse(errors_b, n_resamples, seed)
    return paired_difference(a - b, resampled_a - resampled_b)


def rmse_log_ratio(
    errors_a: ArrayLike, errors_b: ArrayLike, n_resamples: int = N_RESAMPLES, seed: int = 0
) -> Interval:
    """Return log(RMSE(a) / RMSE(b)) and its paired confidence interval.

    Prefer this to `compare_rmse` for results that are averaged over seeds. The error on a single
    frequent word can inflate one seed's RMSE severalfold, and such an outlier distorts a mean of
    log ratios less than a mean of differences.
    """
    a, resampled_a = _bootstrap_rmse(errors_a, n_resamples, seed)
    b, resampled_b = _bootstrap_rmse(errors_b, n_resamples, seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        return percentile_interval(np.log(np.divide(a, b)), np.log(resampled_a / resampled_b))


def _mean_or_nan(values: ArrayLike) -> float:
    return float(np.asarray(values, dtype=np.float64).mean()) if np.size(values) else nan


def _bootstrap_rmse(errors: ArrayLike, n_resamples: int, seed: int) -> tuple[float, Floats]:
    """Return the RMSE of the full sample, and the RMSE of each resample."""
    squared = np.square(np.asarray(errors, dtype=np.float64))
    return (
        float(np.sqrt(_mean_or_nan(squared))),
        np.sqrt(resampled_means(squared, n_resamples, seed)),
    )


def _bootstrap(
    statistic: Callable[[_ResampleCounts], Floats], n_items: int, n_resamples: int, seed: int
) -> Floats:
    """Evaluate a statistic on every resample, in batches to limit memory use."""
    if not n_items:
        return np.full(n_resamples, nan)
    batch_size = max(1, _MAX_BATCH_BYTES // n_items)
    if n_resamples <= batch_size:
        return statistic(_cached_resample_counts(n_items, n_resamples, seed))
    states = _rng_states(n_resamples, seed)
    batches = (
        _resample_counts(n_items, states[start : start + batch_size])
        for start in range(0, n_resamples, batch_size)
    )
    return np.concatenate([statistic(counts) for counts in batches])


@lru_cache(maxsize=20)  # enough for every benchmark and its subsets
def _cached_resample_counts(n_items: int, n_resamples: int, seed: int) -> _ResampleCounts:
    return _resample_counts(n_items, _rng_states(n_resamples, seed))


def _rng_states(n_resamples: int, seed: int) -> NDArray[np.uint64]:
    """Return one random state per resample, so that results do not depend on the batch size."""
    return np.asarray(np.random.SeedSequence(seed).generate_state(n_resamples, np.uint64))


@kernel()
def _resample_counts(n_items: int, states: NDArray[np.uint64]) -> _ResampleCounts:
    """Draw one resample per random state, and count how often each item occurs in it."""
    counts = np.zeros((len(states), n_items), dtype=np.uint8)
    for resample, state in enumerate(states):
        for _ in range(n_items):
            # Knuth's MMIX linear congruential generator. Only the high 32 bits are used.
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            counts[resample, ((state >> np.uint64(32)) * np.uint64(n_items)) >> np.uint64(32)] += 1
    return counts


@kernel(fastmath={"reassoc"})
def _weighted_means(counts: _ResampleCounts, values: Floats) -> Floats:
    sums = np.empty(len(counts))
    for resample in range(len(counts)):
        total = 0.0
        for item in range(len(values)):
            total += counts[resample, item] * values[item]
        sums[resample] = total
    return sums / len(values)


@kernel()
def _weighted_spearman(counts: _ResampleCounts, dense_ranks: NDArray[np.uint32]) -> Floats:
    """Compute Spearman's correlation for each resample in linear time, without sorting.

    `dense_ranks` has shape (2, n_items). It numbers each variable's distinct values 0, 1, 2, ... in
    increasing order, so tied values share a rank.
    """
    n_resamples, n_items = counts.shape
    correlations = np.empty(n_resamples)
    ranks = np.empty((2, n_items))
    for resample in range(n_resamples):
        # `ranks` first counts the ties at each dense rank. Each count is then overwritten with the
        # centred average rank of those ties.
        ranks[:] = 0
        for item in range(n_items):
            ranks[0, dense_ranks[0, item]] += counts[resample, item]
            ranks[1, dense_ranks[1, item]] += counts[resample, item]
        for variable in range(2):
            start_rank = -n_items / 2
            for dense_rank in range(n_items):
                n_tied = ranks[variable, dense_rank]
                ranks[variable, dense_rank] = start_rank + n_tied / 2
                start_rank += n_tied
        xx = xy = yy = 0.0
        for item in range(n_items):
            x, y = ranks[0, dense_ranks[0, item]], ranks[1, dense_ranks[1, item]]
            xx += counts[resample, item] * x * x
            xy += counts[resample, item] * x * y
            yy += counts[resample, item] * y * y
        correlations[resample] = xy / np.sqrt(xx * yy)
    return correlations


def spearman(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Return Spearman's rank correlation, or NaN if either input is constant.

    Tied values get their average rank.
    """
    x, y = _centred_ranks(first), _centred_ranks(second)
    denominator = np.sqrt(np.sum(x * x) * np.sum(y * y))
    return float(np.sum(x * y) / denominator) if denominator else nan


def _centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    _, dense_ranks, n_tied = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(n_tied) - n_tied / 2 - len(values) / 2)[dense_ranks])
