"""Regresses vectors on one predictor and on controls, and tests the slope by shuffling units.

Noise can only lengthen a slope β, so the estimate is Σ(β² − se²) over dimensions (Green et al.
2025). The errors are HC2, which unlike HC1 leaves no bias in a small group, clustered by unit.

What is shuffled is the predictor, once the controls' part is taken out of it. Winkler et al. (2014)
call that Smith's method. The statistic is Σβ² over its own noise, so that groups may differ in size
and in spread.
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

from countbridge._native.jit import below, kernel, splitmix
from countbridge._native.threads import spans
from countbridge._solvers.tall import orthonormalizer
from countbridge._stats.corrections import Z_95

_Floats = NDArray[np.floating[Any]]
_TINY = 1e-6
_MAX_CORRELATION = 0.9
_INTRACLASS = 0.2  # the correlation of uses in a unit that weights assume; errors do not rest on it

# Of shuffles in all, until enough have done as well as the data.
_ROUNDS = (199, 399, 999, 1_999, 4_999)
_ENOUGH_HITS, _MIN_HITS = 20, 10
_FEW_UNITS = 100  # whose shuffles cost so little that they start with many
_MANY_SHUFFLES = 999
_SURE = 1e-8  # a p that no further shuffles need to sharpen
_TAIL_SHARE = 0.05
_ENTRIES, _MIN_AT_ONCE = 1 << 17, 50  # of the shuffles; each batch reads all the vectors
_BLOCK_ROWS = 512
_TIE = 1e-4  # float32 gives equal shuffles slightly different statistics
_TINY_SQUARE = 1e-12


@dataclass(frozen=True, eq=False)
class Observations:
    """Each unit's mean, and then the trends within the last of those units, in the same order."""

    vectors: _Floats
    x: _Floats
    controls: _Floats
    weights: _Floats
    units: int


@dataclass(frozen=True, eq=False)
class Residualized:
    """Rows times their `scales`, and with the controls' part taken out of the vectors and of x."""

    vectors: _Floats
    x: _Floats
    scales: _Floats  # the roots of the weights
    basis: _Floats  # of the controls
    leverage: _Floats  # with the predictor in the model
    units: int

    @cached_property
    def squared_lengths(self) -> _Floats:
        """Squared L2 norm of each residualised row."""
        return squares(self.vectors)

    @property
    def pairs(self) -> tuple[slice, slice]:
        """The rows of means and the rows of trends, for the units that have both."""
        return slice(2 * self.units - len(self.x), self.units), slice(self.units, None)

    @cached_property
    def pair_products(self) -> _Floats:
        """The inner product of each such unit's two rows. Their errors are correlated."""
        means, trends = self.pairs
        return np.asarray(np.vecdot(self.vectors[means], self.vectors[trends]))

    @cached_property
    def free_shares(self) -> _Floats:
        """The share of each row's variance that the controls leave."""
        return 1 - squares(self.basis)

    @property
    def is_estimable(self) -> bool:
        """False if the controls fix the predictor, or if one unit alone decides the slope."""
        decides = (self.leverage > 1 - _TINY) & (np.abs(self.x) > _TINY)
        return bool(self.x @ self.x > _TINY and not decides.any())


@dataclass(frozen=True)
class Effect:
    """A slope's squared length, with the noise and the variance of what is left."""

    squared: float  # Σβ²
    noise: float  # Σse²
    variance: float  # of the distance, by leaving out each row; it counts pure noise twice

    @property
    def distance(self) -> float:
        """An unbiased estimate of the true Σβ², and so at times below zero."""
        return self.squared - self.noise


def unit_weights(uses: _Floats) -> _Floats:
    """A unit's uses are alike, so none counts for more than five single ones."""
    return np.asarray(uses / (1 + _INTRACLASS * (uses - 1)))


def count_distinct(values: NDArray[np.intp]) -> int:
    """Several times as fast as by numpy's `unique`."""
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(values))


def unit_means(
    vectors: _Floats, uses: _Floats, units: NDArray[np.intp], x: _Floats, controls: _Floats
) -> Observations:
    """From documents' mean vectors, each of so many uses, to rows that are independent.

    A unit in which x varies, as for a speaker in two periods, gets a second row: its own trend.
    """
    if count_distinct(units) == len(units):
        return Observations(vectors, x, controls, unit_weights(uses), len(units))
    indices = np.unique(units, return_inverse=True)[1]
    totals = np.bincount(indices, uses)
    weights, shares = unit_weights(totals), uses / totals[indices]
    within = x - np.bincount(indices, shares * x)[indices]
    spreads = np.sqrt(np.bincount(indices, shares * within**2))
    trends = shares * within / np.maximum(spreads, _TINY)[indices]
    entries = indices, np.arange(len(units))
    between, along = (sparse.csr_array((each, entries)) for each in (shares, trends))
    varies = spreads > _TINY
    mix = sparse.vstack([between[~varies], between[varies], along[varies]], format="csr")
    weights = np.concatenate([weights[~varies], weights[varies], weights[varies]])
    return Observations(
        mix.astype(vectors.dtype) @ vectors, mix @ x, mix @ controls, weights, len(totals)
    )


def basis_of(controls: _Floats) -> NDArray[np.float64]:
    """Orthonormal columns that span the controls, which may be redundant."""
    columns = np.asarray(controls, np.float64)
    if columns.shape[1] == 1:  # the intercept alone
        return columns / np.linalg.norm(columns)
    return np.asarray(columns @ orthonormalizer(np.linalg.eigh(columns.T @ columns), 1e-11))


def partial_out(rows: Observations, overwrite: bool = False) -> Residualized:
    """The slope of what is left is the full regression's (Frisch, Waugh and Lovell).

    To spare memory, it may `overwrite` the vectors.
    """
    scales = np.sqrt(rows.weights)
    basis, x = basis_of(scales[:, None] * rows.controls), scales * rows.x
    x -= basis @ (x @ basis)
    leverage = squares(basis) + x**2 / max(float(x @ x), _TINY)
    vectors = rows.vectors if overwrite else rows.vectors.copy()
    vectors *= scales[:, None].astype(vectors.dtype)
    narrow = basis.astype(vectors.dtype)
    fitted = narrow.T @ vectors
    for block in spans(len(vectors), _BLOCK_ROWS):
        vectors[block] -= np.dot(narrow[block], fitted)
    return Residualized(vectors, x, scales, basis, leverage, rows.units)


def estimate(model: Residualized) -> Effect:
    """The slope's squared length, and how much of that is noise."""
    x, vectors, free = model.x, model.vectors, np.maximum(1 - model.leverage, _TINY)
    weights = x / (x @ x)
    slope = weights.astype(vectors.dtype) @ vectors
    squared, along = float(slope @ slope), vectors @ slope
    errors = np.maximum(model.squared_lengths - 2 * x * along + x**2 * squared, 0)
    # Each row's pull on the slope, along the slope that the other rows give.
    pulls = weights * (along - x * squared - weights * errors / free)
    noise = float(weights**2 @ (errors / free))
    variance = float(pulls @ (pulls / free))
    if len(x) > model.units:  # add the covariance of each unit's two rows
        a, b = model.pairs
        products = model.pair_products - x[a] * along[b] - x[b] * along[a] + x[a] * x[b] * squared
        scaled, shares = weights / np.sqrt(free), pulls / np.sqrt(free)
        noise += 2 * float((scaled[a] * scaled[b]) @ products)
        variance += 2 * float(shares[a] @ shares[b])
    return Effect(squared, noise, 4 * max(variance, 0))


def serial_inflation(model: Residualized, follows: NDArray[np.bool_]) -> float:
    """The factor by which rows that resemble their neighbours raise a slope's variance.

    `follows` says of each row but the first whether it is next to the one before. The factor is
    that of an autoregression, with the correlation pooled over dimensions.
    """
    x = model.x.astype(model.vectors.dtype)
    residuals = model.vectors - np.outer(x, x @ model.vectors / (x @ x))
    products = np.einsum("ij,ij->i", residuals[1:], residuals[:-1])
    found = products[follows].sum() / max(float(squares(residuals).sum()), _TINY)
    # A fitted mean takes away some correlation, and the more so the more there is.
    fitted = (model.basis.shape[1] + 1) / len(x)
    correlation = np.clip(found + fitted * (follows.mean() + 4 * found), 0, _MAX_CORRELATION)
    return float((1 + correlation) / (1 - correlation))


def squares(matrix: _Floats) -> _Floats:
    """Each row's squared length."""
    return np.asarray(np.vecdot(matrix, matrix))


@dataclass(frozen=True)
class PermutationResult:
    """`low` and `high` bound the distance, at 95%."""

    p: float
    low: float
    high: float
    error: float  # the distance's standard deviation if there is no effect


def permutation_test(
    model: Residualized,
    effect: Effect,
    rng: np.random.Generator,
    shuffles: int | None = None,
    inflation: float = 1,
) -> PermutationResult:
    """Without a number of `shuffles`, a small p gets more of them (Besag and Clifford 1991).

    Shuffles part neighbours, so they miss the `inflation` of the noise that their likeness causes.
    """
    statistic, null = _Statistic(model), np.zeros(0)
    observed = statistic.observed / inflation
    rounds = [each for each in _ROUNDS if model.units > _FEW_UNITS or each >= _MANY_SHUFFLES]
    for total in [shuffles] if shuffles else rounds:
        null = np.concatenate([null, *statistic.shuffled(total - len(null), rng)])
        hits = int(np.count_nonzero(null >= observed * (1 - _TIE)))
        p = (1 + hits) / (1 + total)
        if hits < _MIN_HITS:
            p = max(_tail_p(null, observed), _least_p(model))
        if hits >= _ENOUGH_HITS or (p < _SURE and total >= _MANY_SHUFFLES):
            break
    # A small group's own mean takes up some of its spread, and the estimate makes up for that.
    regained = model.free_shares / np.maximum(1 - model.leverage, 1e-6)
    errors = (null - 1) * (effect.noise * (regained @ model.x**2) / (model.x @ model.x))
    # The noise is itself estimated, and from few units that is unsure.
    t = float(stdtrit(max(1, len(model.x) - model.basis.shape[1] - 1), 0.975))
    upper, lower = _outer_quantiles(errors) * (inflation * t / Z_95)
    low, high = _bound(effect, max(upper, 0), t, -1), _bound(effect, min(lower, 0), t, 1)
    # Few units have few splits, so the data may lie past the quantile and still be common.
    low = min(low, 0.0) if p > 0.05 else low
    return PermutationResult(p, low, high, math.sqrt(errors @ errors / len(errors) + _TINY_SQUARE))


def _outer_quantiles(values: _Floats) -> _Floats:
    """At 97.5% and 2.5%, as numpy's `quantile` gives them, but in a tenth of its time."""
    places = [0.975 * (len(values) - 1), 0.025 * (len(values) - 1)]
    return np.asarray(np.interp(places, np.arange(len(values)), np.sort(values)))


def _tail_p(null: NDArray[np.float64], observed: float) -> float:
    """A p beyond the reach of the shuffles, from an exponential curve through their top.

    The true tail falls faster, so this errs towards a larger p.
    """
    count = max(_ENOUGH_HITS, int(_TAIL_SHARE * len(null)))
    top = np.sort(null)[-count - 1 :]
    scale = float(np.mean(top[1:] - top[0])) + _TINY_SQUARE
    p = count / len(null) * np.exp(-min((observed - top[0]) / scale, 690))
    return float(min(p, (1 + _MIN_HITS) / (1 + len(null))))


def _least_p(model: Residualized) -> float:
    """No p is below the share of all arrangements that the data and their mirror image make."""
    varying = len(model.x) - model.units
    swapped = (model.x / model.scales)[: model.units - varying]
    _, repeats = np.unique(swapped.round(6), return_counts=True)
    arrangements = gammaln(len(swapped) + 1) - gammaln(repeats + 1).sum() + varying * np.log(2)
    return float(min(1, 2 * np.exp(-arrangements)))


def _bound(effect: Effect, error: float, t: float, side: int) -> float:
    """The true distance δ, on this `side` of the estimate, from which that would lie so far out.

    A real effect adds a variance that grows with it, so this solves (estimate − δ)² = error² + kδ.
    """
    if effect.distance <= error:
        return float(effect.distance - error)
    k = t**2 * effect.variance / (effect.squared + _TINY_SQUARE)
    reach = math.sqrt(k**2 / 4 + k * effect.distance + error**2)
    return float(effect.distance + k / 2 + side * reach)


class _Statistic:
    def __init__(self, model: Residualized) -> None:
        self._vectors = vectors = model.vectors.astype(np.float32, copy=False)
        self._gram = vectors @ vectors.T if len(vectors) < vectors.shape[1] else None
        self._basis = np.ascontiguousarray(model.basis.T, np.float32)
        self._scales = model.scales.astype(np.float32)
        free = np.maximum(model.free_shares, 1e-6)
        self._noises = (model.squared_lengths / free).astype(np.float32)
        self._pairs = means, trends = model.pairs
        self._covariances = model.pair_products / np.sqrt(free[means] * free[trends])
        self._x, self._units = (model.x / model.scales).astype(np.float32), model.units
        self.observed = float(self._at(self._x[None] * self._scales)[0])

    def shuffled(self, count: int, rng: np.random.Generator) -> Iterator[NDArray[np.float64]]:
        """The statistic of so many shuffles, in batches."""
        swapped = 2 * self._units - len(self._x)
        for batch in spans(count, max(_MIN_AT_ONCE, _ENTRIES // len(self._x))):
            rows = np.empty((batch.stop - batch.start, len(self._x)), np.float32)
            shuffle_units(
                self._x, swapped, self._scales, np.uint64(rng.bit_generator.random_raw()), rows
            )
            yield self._at(rows)

    def _at(self, x: NDArray[np.float32]) -> NDArray[np.float64]:
        """For each row of scaled predictors, which it overwrites."""
        noise = _residualize(x, x @ self._basis.T, self._basis, self._noises)
        if len(self._covariances):
            noise += 2 * (x[:, self._pairs[0]] * x[:, self._pairs[1]]) @ self._covariances
        squared = squares(x @ self._vectors) if self._gram is None else np.vecdot(x @ self._gram, x)
        return np.asarray((squared + _TINY_SQUARE) / (noise + _TINY_SQUARE))


@kernel(allocates=False)
def shuffle_units(
    x: NDArray[np.float32],
    swapped: int,
    scales: NDArray[np.float32],
    seed: np.uint64,
    rows: NDArray[np.float32],
) -> None:
    """Fill each row with a shuffle of x, times `scales`.

    The first units swap their predictors. Each of the others has two rows, since its predictor
    varies within it, and has the sign of both flipped at random instead.
    """
    varying = (len(x) - swapped) // 2
    for row in range(len(rows)):
        values, state = rows[row], splitmix(seed, row)
        for unit in range(swapped):  # Fisher and Yates's shuffle, from the inside out
            other = below(splitmix(state, unit), unit + 1)
            values[unit] = values[other]
            values[other] = x[unit]
        for unit in range(swapped, swapped + varying):
            sign = 2 * np.float32(below(splitmix(state, unit), 2)) - 1
            values[unit], values[unit + varying] = sign * x[unit], sign * x[unit + varying]
        for at in range(len(x)):
            values[at] *= scales[at]


@kernel(fastmath={"reassoc", "contract"})
def _residualize(
    rows: NDArray[np.float32],
    fitted: NDArray[np.float32],
    basis: NDArray[np.float32],
    noises: NDArray[np.float32],
) -> NDArray[np.float64]:
    """Subtract `fitted @ basis` from the rows. Returns their squares, summed with these weights."""
    totals = np.empty(len(rows))
    for row in range(len(rows)):
        for control in range(len(basis)):
            share = fitted[row, control]
            for at in range(len(noises)):
                rows[row, at] -= share * basis[control, at]
        total = np.float32(0)
        for at in range(len(noises)):
            total += rows[row, at] * rows[row, at] * noises[at]
        totals[row] = total
    return totals
