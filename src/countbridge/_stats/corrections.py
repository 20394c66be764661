"""Multiple-comparison corrections, and confidence intervals pooled over random seeds.

An experiment may be repeated with several seeds. Each repetition gives an estimate, with a
confidence interval that reflects only the sampling of the test items, such as words. A pooled
interval also reflects the variation between seeds. An interval's margin (of error) is the distance
from the estimate to a bound.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri, stdtrit

Z_95 = float(ndtri(0.975))  # critical z value of a two-sided 95% confidence interval

Floats = NDArray[np.float64]

_TAIL_PROBABILITY = 0.025
# The largest z-score that `p_above_zero` tries. It puts a floor of about 2e-33 on the p-values.
_MAX_Z = 12.0


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return Holm-adjusted p-values (Holm 1979). NaNs are preserved and do not count as tests."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted, kind="stable")[: np.count_nonzero(~np.isnan(adjusted))]
    scaled = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted


def benjamini_hochberg(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return Benjamini–Hochberg adjusted p-values (Benjamini and Hochberg 1995).

    NaNs are preserved and do not count as tests. The equivalent function in `scipy.stats` is not
    used because it rejects NaN and is slow to import.
    """
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))][::-1]
    adjusted[order] = np.minimum.accumulate(
        adjusted[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return adjusted


def seed_error_column(low_column: str) -> str:
    """Return the name of the column that holds an interval's between-seed standard error.

    `low_column` names the interval's lower bound. For example, `rmse_low` gives `rmse_seed_error`.
    """
    return f"{low_column.removesuffix('low')}seed_error"


@dataclass(frozen=True)
class StandardErrors:
    """The two standard errors that `pool_intervals` combines into each confidence interval.

    `item_error` comes from the sampling of test items, and `seed_error` from the variation between
    seeds. To change an interval's confidence level, each must be multiplied by its own critical
    value: from the normal distribution for `item_error`, and from Student's t distribution, which
    has much heavier tails, for `seed_error`.
    """

    item_error: Floats
    seed_error: Floats
    degrees_of_freedom: Floats  # of `seed_error`

    @classmethod
    def from_table(cls, table: pd.DataFrame, bound_columns: str = "low high") -> "StandardErrors":
        """Recover the standard errors from the intervals in a single-seed or pooled table.

        `bound_columns` names the lower and upper bound columns, separated by a space.
        """
        low, high = bound_columns.split()
        seed_columns = table.reindex(columns=[seed_error_column(low), "seeds"]).fillna(0)
        seed_error, n_seeds = seed_columns.to_numpy(float).T
        dof, margin = np.maximum(n_seeds - 1, 1), (table[high] - table[low]).to_numpy(float) / 2
        squared_item_margin = np.maximum(
            margin**2 - (stdtrit(dof, _TAIL_PROBABILITY) * seed_error) ** 2, 0
        )
        return cls(np.sqrt(squared_item_margin) / Z_95, seed_error, dof)

    def bonferroni_extra_margin(self) -> Floats:
        """Return how much the Bonferroni correction adds to each interval's margin (half-width)."""
        corrected_tail = _TAIL_PROBABILITY / max(len(self.degrees_of_freedom), 1)
        return self._margin(corrected_tail) - self._margin(_TAIL_PROBABILITY)

    def p_above_zero(self, estimates: ArrayLike) -> Floats:
        """Return one-sided p-values for the alternative that each true value is above zero.

        Each p-value is the tail probability at which the confidence interval just touches zero, and
        is found by bisection. Bootstrap p-values are not used because they cannot fall below
        1 / n_resamples, which is too coarse for a multiple-comparison correction.
        """
        estimates = np.asarray(estimates, float)
        z = np.zeros_like(estimates)
        for step in _MAX_Z / 2.0 ** np.arange(1, 41):
            z += step * (self._margin(ndtr(-z - step)) < abs(estimates))
        return np.where(np.isnan(self.item_error), np.nan, ndtr(-z * np.sign(estimates)))

    def _margin(self, tail_probability: float | Floats) -> Floats:
        item_margin = ndtri(tail_probability) * self.item_error
        seed_margin = stdtrit(self.degrees_of_freedom, tail_probability) * self.seed_error
        return np.asarray(np.hypot(item_margin, seed_margin))


def pool_intervals(
    estimates: Floats, lows: Floats, highs: Floats, independent_items: bool
) -> tuple[Floats, Floats, Floats]:
    """Return the mean of each estimate over seeds, and the bounds of its 95% confidence interval.

    The inputs have shape (n_seeds, n_estimates), with NaN for a missing value. The pooled margin is
    sqrt(item_margin² + seed_margin²), following Banerjee (1961):

    - The item margin is the root mean square of the margins of the per-seed intervals.
    - The seed margin is that of the Student's t interval for the mean over seeds.

    Unlike Welch's approximation, Banerjee's interval keeps its nominal coverage with few seeds.

    If `independent_items` is true, each seed was evaluated on different items, so the item margin
    is divided by the square root of the number of seeds.
    """
    seed_errors, n_seeds = between_seed_errors(estimates)
    squared_seed_margin = np.nan_to_num(stdtrit(n_seeds - 1, 0.975) * seed_errors) ** 2
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        means = np.nanmean(estimates, axis=0)
        lower_margin, upper_margin = (
            np.sqrt(
                squared_seed_margin
                + np.nanmean((bounds - estimates) ** 2, axis=0)
                / (n_seeds if independent_items else 1)
            )
            for bounds in (lows, highs)
        )
    return means, means - lower_margin, means + upper_margin


def between_seed_errors(estimates: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return the standard error of each mean over seeds, and the number of seeds in each mean."""
    n_seeds = np.count_nonzero(~np.isnan(estimates), axis=0)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.sqrt(np.nanvar(estimates, axis=0, ddof=1) / n_seeds), n_seeds
