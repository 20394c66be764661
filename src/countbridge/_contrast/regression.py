"""Embedding regression on one predictor and controls, with a cluster-level permutation test.

The effect size is Σβ², the squared norm of the slope vector β. Sampling noise biases it upwards, so
the squared standard errors are subtracted (Green et al. 2025). The result, Σβ² − Σse², is called
the distance.

The standard errors are cluster-robust. The clusters, such as speakers, are called units. The HC2
variance estimator is used because, unlike HC1, it is unbiased in a small group.

The test permutes the predictor after residualising it on the controls, which is Smith's method
(Winkler et al. 2014). The statistic is studentised, as Σβ² / Σse², so that groups may differ in
size and variance.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln, stdtrit

from countbridge._native.jit import bounded_int, kernel, splitmix
from countbridge._native.threads import batch_slices
from countbridge._solvers.tall import orthonormalizer
from countbridge._stats.corrections import Z_95

_Floats = NDArray[np.floating[Any]]
# These guard against rounding error and division by zero.
_TINY = 1e-6
_TINY_SQUARE = 1e-12
_MAX_AUTOCORRELATION = 0.9
# The assumed correlation between a word's occurrences in one unit. It only sets the regression
# weights: the robust standard errors do not rely on it.
_INTRACLASS_CORRELATION = 0.2

# The cumulative number of permutations after each round of the sequential test.
_PERMUTATION_ROUNDS = (199, 399, 999, 1_999, 4_999)
# An exceedance is a permuted statistic that is at least as large as the observed one.
_STOP_EXCEEDANCES = 20  # the test stops once it has seen this many exceedances
# With fewer exceedances than this, the p-value is extrapolated from the null distribution's tail.
_MIN_EXCEEDANCES = 10
# With at most `_FEW_UNITS` units, permuting is cheap, so the test skips the rounds that have fewer
# than `_MANY_PERMUTATIONS` permutations.
_FEW_UNITS = 100
_MANY_PERMUTATIONS = 999
_NEGLIGIBLE_P = 1e-8  # a smaller p-value is not worth refining with more permutations
_TAIL_FRACTION = 0.05  # the fraction of permuted statistics that the extrapolation is fitted to
# Permutations are evaluated in batches, so that one read of the vectors serves many permutations.
_BATCH_ENTRIES, _MIN_BATCH_SIZE = 1 << 17, 50
_BLOCK_ROWS = 512  # the number of vectors to residualise at a time
_TIE_TOLERANCE = 1e-4  # in float32, equivalent permutations give slightly different statistics


@dataclass(frozen=True, eq=False)
class Observations:
    """The rows of a weighted regression of `vectors` on `x` and `controls`.

    Each of the `n_units` units has a mean row. If the predictor x varies within a unit, such as a
    speaker in two periods, the unit also has a trend row, which measures how its vectors change as
    x increases. The order is:

    1. The mean rows of the units in which x is constant.
    2. The mean rows of the units in which x varies.
    3. The trend rows, in the same order as part 2.
    """

    vectors: _Floats
    x: _Floats
    controls: _Floats
    weights: _Floats
    n_units: int


@dataclass(frozen=True, eq=False)
class Residualized:
    """Observations multiplied by `sqrt_weights`, with the controls partialled out."""

    vectors: _Floats
    x: _Floats
    sqrt_weights: _Floats
    basis: _Floats  # orthonormal basis of the weighted controls
    leverage: _Floats  # in the full model, which includes the predictor
    n_units: int

    @cached_property
    def squared_norms(self) -> _Floats:
        """The squared L2 norm of each residualised row."""
        return squared_row_norms(self.vectors)

    @property
    def mean_and_trend_rows(self) -> tuple[slice, slice]:
        """Two slices: the mean rows and the trend rows of the units in which x varies."""
        return slice(2 * self.n_units - len(self.x), self.n_units), slice(self.n_units, None)

    @cached_property
    def mean_trend_products(self) -> _Floats:
        """The inner product of each unit's mean and trend rows, whose errors are correlated."""
        means, trends = self.mean_and_trend_rows
        return np.asarray(np.vecdot(self.vectors[means], self.vectors[trends]))

    @cached_property
    def residual_fractions(self) -> _Floats:
        """The fraction of each row's variance that remains after fitting the controls.

        This is 1 minus the row's leverage in a model without the predictor.
        """
        return 1 - squared_row_norms(self.basis)

    @property
    def is_estimable(self) -> bool:
        """False if x is collinear with the controls, or if a single unit determines the slope."""
        determines_slope = (self.leverage > 1 - _TINY) & (np.abs(self.x) > _TINY)
        return bool(self.x @ self.x > _TINY and not determines_slope.any())


@dataclass(frozen=True)
class Effect:
    """A slope's squared norm, its sampling bias, and the variance of the resulting distance."""

    squared_norm: float  # Σβ²
    noise: float  # Σse², the amount by which sampling noise inflates Σβ²
    # A leave-one-out estimate of the variance of `distance`. Under the null hypothesis, this
    # estimate is too large by a factor of about 2.
    variance: float

    @property
    def distance(self) -> float:
        """The unbiased estimate of the true Σβ², which can be negative."""
        return self.squared_norm - self.noise


def unit_weights(counts: _Floats) -> _Floats:
    """Return each unit's effective sample size, given its number of occurrences.

    Occurrences within a unit are correlated. However many a unit has, they are worth at most five
    independent occurrences.
    """
    return np.asarray(counts / (1 + _INTRACLASS_CORRELATION * (counts - 1)))


def count_distinct(values: NDArray[np.intp]) -> int:
    """Count distinct values, several times faster than `np.unique`."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


def aggregate_by_unit(
    vectors: _Floats, counts: _Floats, units: NDArray[np.intp], x: _Floats, controls: _Floats
) -> Observations:
    """Aggregate one row per document into the mean and trend rows of each unit.

    `vectors` holds a word's mean vector in each document, and `counts` holds its number of
    occurrences there.
    """
    if count_distinct(units) == len(units):
        return Observations(vectors, x, controls, unit_weights(counts), len(units))
    unit_index = np.unique(units, return_inverse=True)[1]
    unit_counts = np.bincount(unit_index, counts)
    weights, fractions = unit_weights(unit_counts), counts / unit_counts[unit_index]
    x_within = x - np.bincount(unit_index, fractions * x)[unit_index]
    within_sd = np.sqrt(np.bincount(unit_index, fractions * x_within**2))
    trend_weights = fractions * x_within / np.maximum(within_sd, _TINY)[unit_index]
    entries = unit_index, np.arange(len(units))
    mean_rows, trend_rows = (
        sparse.csr_array((values, entries)) for values in (fractions, trend_weights)
    )
    varies = within_sd > _TINY
    aggregator = sparse.vstack(
        [mean_rows[~varies], mean_rows[varies], trend_rows[varies]], format="csr"
    )
    weights = np.concatenate([weights[~varies], weights[varies], weights[varies]])
    return Observations(
        aggregator.astype(vectors.dtype) @ vectors,
        aggregator @ x,
        aggregator @ controls,
        weights,
        len(unit_counts),
    )


def orthonormal_basis(controls: _Floats) -> NDArray[np.float64]:
    """Return an orthonormal basis for the columns of `controls`, which may be collinear."""
    columns = np.asarray(controls, np.float64)
    if columns.shape[1] == 1:  # the intercept alone
        return columns / np.linalg.norm(columns)
    return np.asarray(columns @ orthonormalizer(np.linalg.eigh(columns.T @ columns), 1e-11))


def partial_out(rows: Observations, overwrite: bool = False) -> Residualized:
    """Weight the rows, and residualise the vectors and x on the controls.

    By the Frisch-Waugh-Lovell theorem, the residuals give the same slope as the full regression.
    `overwrite` reuses the memory of `rows.vectors`.
    """
    sqrt_weights = np.sqrt(rows.weights)
    basis, x = orthonormal_basis(sqrt_weights[:, None] * rows.controls), sqrt_weights * rows.x
    x -= basis @ (x @ basis)
    leverage = squared_row_norms(basis) + x**2 / max(float(x @ x), _TINY)
    vectors = rows.vectors if overwrite else rows.vectors.copy()
    vectors *= sqrt_weights[:, None].astype(vectors.dtype)
    cast_basis = basis.astype(vectors.dtype)
    coefficients = cast_basis.T @ vectors
    for block in batch_slices(len(vectors), _BLOCK_ROWS):
        vectors[block] -= np.dot(cast_basis[block], coefficients)
    return Residualized(vectors, x, sqrt_weights, basis, leverage, rows.n_units)


def estimate_effect(model: Residualized) -> Effect:
    """Estimate the slope's squared norm, and its bias from cluster-robust HC2 standard errors."""
    x, vectors, one_minus_leverage = model.x, model.vectors, np.maximum(1 - model.leverage, _TINY)
    slope_weights = x / (x @ x)
    slope = slope_weights.astype(vectors.dtype) @ vectors
    squared_norm, projections = float(slope @ slope), vectors @ slope
    squared_residuals = np.maximum(
        model.squared_norms - 2 * x * projections + x**2 * squared_norm, 0
    )
    # For each row, the inner product of two vectors: the row's influence on the slope, and the
    # leave-one-out slope.
    influences = slope_weights * (
        projections - x * squared_norm - slope_weights * squared_residuals / one_minus_leverage
    )
    noise = float(slope_weights**2 @ (squared_residuals / one_minus_leverage))
    variance = float(influences @ (influences / one_minus_leverage))
    if len(x) > model.n_units:  # add the covariance of each unit's mean and trend rows
        means, trends = model.mean_and_trend_rows
        residual_products = (
            model.mean_trend_products
            - x[means] * projections[trends]
            - x[trends] * projections[means]
            + x[means] * x[trends] * squared_norm
        )
        scaled_weights, scaled_influences = (
            slope_weights / np.sqrt(one_minus_leverage),
            influences / np.sqrt(one_minus_leverage),
        )
        noise += 2 * float((scaled_weights[means] * scaled_weights[trends]) @ residual_products)
        variance += 2 * float(scaled_influences[means] @ scaled_influences[trends])
    return Effect(squared_norm, noise, 4 * max(variance, 0))


def autocorrelation_inflation(model: Residualized, is_adjacent: NDArray[np.bool_]) -> float:
    """Return the factor by which serial correlation between rows inflates the slope's variance.

    This is the AR(1) factor (1 + ρ) / (1 − ρ), with ρ pooled over dimensions. `is_adjacent[i]` says
    whether row i + 1 directly follows row i in the text.
    """
    x = model.x.astype(model.vectors.dtype)
    residuals = model.vectors - np.outer(x, x @ model.vectors / (x @ x))
    products = np.einsum("ij,ij->i", residuals[1:], residuals[:-1])
    raw_rho = products[is_adjacent].sum() / max(float(squared_row_norms(residuals).sum()), _TINY)
    # An estimate of ρ from residuals is too low, so add a correction. The bias grows with ρ.
    parameters_per_row = (model.basis.shape[1] + 1) / len(x)
    rho = np.clip(
        raw_rho + parameters_per_row * (is_adjacent.mean() + 4 * raw_rho), 0, _MAX_AUTOCORRELATION
    )
    return float((1 + rho) / (1 - rho))


def squared_row_norms(matrix: _Floats) -> _Floats:
    return np.asarray(np.vecdot(matrix, matrix))


@dataclass(frozen=True)
class PermutationResult:
    """A permutation p-value, and the 95% confidence interval of the distance."""

    p: float
    low: float
    high: float
    null_sd: float  # the distance's standard deviation under the null hypothesis


def permutation_test(
    model: Residualized,
    effect: Effect,
    rng: np.random.Generator,
    n_permutations: int | None = None,
    inflation: float = 1,
) -> PermutationResult:
    """Test the slope by permuting units, and derive a confidence interval for the distance.

    If `n_permutations` is None, the test is sequential: it runs more permutations while the p-value
    is small (Besag and Clifford 1991).

    `inflation` is the factor by which serial correlation inflates the slope's variance. Permuting
    destroys that correlation, so the test divides the observed statistic by this factor and widens
    the interval.
    """
    statistic, null_statistics = _PermutationStatistic(model), np.zeros(0)
    observed = statistic.observed / inflation
    rounds = [
        n_total
        for n_total in _PERMUTATION_ROUNDS
        if model.n_units > _FEW_UNITS or n_total >= _MANY_PERMUTATIONS
    ]
    for n_total in [n_permutations] if n_permutations else rounds:
        null_statistics = np.concatenate(
            [null_statistics, *statistic.sample_null(n_total - len(null_statistics), rng)]
        )
        n_exceedances = int(np.count_nonzero(null_statistics >= observed * (1 - _TIE_TOLERANCE)))
        p = (1 + n_exceedances) / (1 + n_total)
        if n_exceedances < _MIN_EXCEEDANCES:
            p = max(_extrapolate_tail_p(null_statistics, observed), _min_attainable_p(model))
        if n_exceedances >= _STOP_EXCEEDANCES or (
            p < _NEGLIGIBLE_P and n_total >= _MANY_PERMUTATIONS
        ):
            break
    # Convert the null statistics to distances. In a small group, the fitted mean absorbs part of
    # the variance, so apply the same HC2 correction as in `estimate_effect`.
    leverage_correction = model.residual_fractions / np.maximum(1 - model.leverage, 1e-6)
    null_distances = (null_statistics - 1) * (
        effect.noise * (leverage_correction @ model.x**2) / (model.x @ model.x)
    )
    # Use Student's t, because `effect.noise` is an imprecise estimate when there are few units.
    t = float(stdtrit(max(1, len(model.x) - model.basis.shape[1] - 1), 0.975))
    null_high, null_low = _outer_quantiles(null_distances) * (inflation * t / Z_95)
    low, high = (
        _confidence_limit(effect, max(null_high, 0), t, -1),
        _confidence_limit(effect, min(null_low, 0), t, 1),
    )
    # With few units there are few distinct permutations, so the distance may exceed `null_high`
    # without being significant. In that event, extend the interval to 0 to agree with the p-value.
    low = min(low, 0.0) if p > 0.05 else low
    return PermutationResult(
        p,
        low,
        high,
        math.sqrt(null_distances @ null_distances / len(null_distances) + _TINY_SQUARE),
    )


def _outer_quantiles(values: _Floats) -> _Floats:
    """Return the 97.5% and 2.5% quantiles, ten times faster than `np.quantile`."""
    positions = [0.975 * (len(values) - 1), 0.025 * (len(values) - 1)]
    return np.asarray(np.interp(positions, np.arange(len(values)), np.sort(values)))


def _extrapolate_tail_p(null_statistics: NDArray[np.float64], observed: float) -> float:
    """Extrapolate a small p-value from an exponential fit to the tail of the null distribution.

    The true tail decays faster, so the result is conservative.
    """
    n_tail = max(_STOP_EXCEEDANCES, int(_TAIL_FRACTION * len(null_statistics)))
    tail = np.sort(null_statistics)[-n_tail - 1 :]
    scale = float(np.mean(tail[1:] - tail[0])) + _TINY_SQUARE
    p = n_tail / len(null_statistics) * np.exp(-min((observed - tail[0]) / scale, 690))
    return float(min(p, (1 + _MIN_EXCEEDANCES) / (1 + len(null_statistics))))


def _min_attainable_p(model: Residualized) -> float:
    """Return the smallest attainable p-value, 2 / (number of distinct permutations).

    The numerator is 2 because swapping the two groups gives the same statistic as the observed one.
    """
    n_varying = len(model.x) - model.n_units
    x_to_shuffle = (model.x / model.sqrt_weights)[: model.n_units - n_varying]
    _, value_counts = np.unique(x_to_shuffle.round(6), return_counts=True)
    log_n_permutations = (
        gammaln(len(x_to_shuffle) + 1) - gammaln(value_counts + 1).sum() + n_varying * np.log(2)
    )
    return float(min(1, 2 * np.exp(-log_n_permutations)))


def _confidence_limit(effect: Effect, margin: float, t: float, side: int) -> float:
    """Return the lower (`side=-1`) or upper (`side=1`) confidence limit for the true distance δ.

    `margin` is the margin of error under the null hypothesis, negated for the upper limit. A real
    effect adds variance in proportion to δ, with a coefficient k that is estimated from `effect`.
    The limit is therefore a solution of (effect.distance − δ)² = margin² + kδ.
    """
    if effect.distance <= margin:
        return float(effect.distance - margin)
    k = t**2 * effect.variance / (effect.squared_norm + _TINY_SQUARE)
    half_width = math.sqrt(k**2 / 4 + k * effect.distance + margin**2)
    return float(effect.distance + k / 2 + side * half_width)


class _PermutationStatistic:
    """The studentised statistic Σβ² / Σse², for the observed predictor and for permutations."""

    def __init__(self, model: Residualized) -> None:
        self._vectors = vectors = model.vectors.astype(np.float32, copy=False)
        self._gram = vectors @ vectors.T if len(vectors) < vectors.shape[1] else None
        self._basis = np.ascontiguousarray(model.basis.T, np.float32)
        self._sqrt_weights = model.sqrt_weights.astype(np.float32)
        residual_fractions = np.maximum(model.residual_fractions, 1e-6)
        self._variances = (model.squared_norms / residual_fractions).astype(np.float32)
        self._mean_and_trend_rows = means, trends = model.mean_and_trend_rows
        self._covariances = model.mean_trend_products / np.sqrt(
            residual_fractions[means] * residual_fractions[trends]
        )
        self._x, self._n_units = (model.x / model.sqrt_weights).astype(np.float32), model.n_units
        self.observed = float(self._evaluate(self._x[None] * self._sqrt_weights)[0])

    def sample_null(
        self, n_permutations: int, rng: np.random.Generator
    ) -> Iterator[NDArray[np.float64]]:
        """Yield the statistics of random permutations, in batches."""
        n_constant = 2 * self._n_units - len(self._x)  # the units in which x is constant
        for batch in batch_slices(
            n_permutations, max(_MIN_BATCH_SIZE, _BATCH_ENTRIES // len(self._x))
        ):
            permuted_x = np.empty((batch.stop - batch.start, len(self._x)), np.float32)
            permute_units(
                self._x,
                n_constant,
                self._sqrt_weights,
                np.uint64(rng.bit_generator.random_raw()),
                permuted_x,
            )
            yield self._evaluate(permuted_x)

    def _evaluate(self, x: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return the statistic for each row of `x`, a weighted predictor. `x` is overwritten."""
        noise = _residualize(x, x @ self._basis.T, self._basis, self._variances)
        if len(self._covariances):
            means, trends = self._mean_and_trend_rows
            noise += 2 * (x[:, means] * x[:, trends]) @ self._covariances
        squared_norms = (
            squared_row_norms(x @ self._vectors)
            if self._gram is None
            else np.vecdot(x @ self._gram, x)
        )
        return np.asarray((squared_norms + _TINY_SQUARE) / (noise + _TINY_SQUARE))


@kernel(allocates=False)
def permute_units(
    x: NDArray[np.float32],
    n_constant: int,
    sqrt_weights: NDArray[np.float32],
    seed: np.uint64,
    out: NDArray[np.float32],
) -> None:
    """Fill each row of `out` with a random permutation of x, multiplied by `sqrt_weights`.

    The first `n_constant` units have one entry of x each, and these entries are shuffled among the
    units. Each remaining unit has two entries, its mean and its trend, and both get the same random
    sign flip.
    """
    n_varying = (len(x) - n_constant) // 2
    for row in range(len(out)):
        values, state = out[row], splitmix(seed, row)
        for unit in range(n_constant):  # inside-out Fisher-Yates shuffle
            other = bounded_int(splitmix(state, unit), unit + 1)
            values[unit] = values[other]
            values[other] = x[unit]
        for unit in range(n_constant, n_constant + n_varying):
            sign = 2 * np.float32(bounded_int(splitmix(state, unit), 2)) - 1
            values[unit], values[unit + n_varying] = sign * x[unit], sign * x[unit + n_varying]
        for i in range(len(x)):
            values[i] *= sqrt_weights[i]


@kernel(fastmath={"reassoc", "contract"})
def _residualize(
    rows: NDArray[np.float32],
    coefficients: NDArray[np.float32],
    basis: NDArray[np.float32],
    variances: NDArray[np.float32],
) -> NDArray[np.float64]:
    """Subtract `coefficients @ basis` from `rows` in place.

    Returns each row's sum of squares, weighted by `variances`.
    """
    totals = np.empty(len(rows))
    for row in range(len(rows)):
        for control in range(len(basis)):
            coefficient = coefficients[row, control]
            for i in range(len(variances)):
                rows[row, i] -= coefficient * basis[control, i]
        total = np.float32(0)
        for i in range(len(variances)):
            total += rows[row, i] * rows[row, i] * variances[i]
        totals[row] = total
    return totals
