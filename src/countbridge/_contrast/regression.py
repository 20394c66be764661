"""Regresses vectors on one predictor and on controls, and tests the slope by shuffling units.

Noise can only lengthen a slope β, so the estimate is Σ(β² − se²) over dimensions (Green et al.
2025). The errors are HC2, which unlike HC1 leaves no bias in a small group.

What is shuffled is the predictor, once the controls' part is taken out of it. Winkler et al. (2014)
call that Smith's method. The statistic is Σβ² over its own noise, so that groups may differ in size
and in spread.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln, stdtrit

from countbridge._native.jit import shuffle_rows
from countbridge._stats.corrections import Z_95

_Floats = NDArray[np.floating[Any]]
_TINY = 1e-6
_MOST_CORRELATION = 0.9
_INTRACLASS = 0.2  # the correlation of uses in a unit that weights assume; errors do not rest on it

_ROUNDS = (199, 999, 4_999)  # of shuffles in all, until enough have done as well as the data
_ENOUGH_HITS, _FEWEST_HITS = 20, 10
_FEW_UNITS = 100  # whose shuffles cost so little that the first round is passed over
_SURE = 1e-8  # a p that no further shuffles need to sharpen
_TAIL_SHARE = 0.05
_ENTRIES = 1 << 18  # of the shuffles that are held at once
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


def unit_means(
    vectors: _Floats, uses: _Floats, units: NDArray[np.intp], x: _Floats, controls: _Floats
) -> Observations:
    """From documents' mean vectors, each of so many uses, to rows that are independent.

    A unit in which x varies, as for a speaker in two periods, gets a second row: its own trend.
    """
    distinct, indices = np.unique(units, return_inverse=True)
    totals = np.bincount(indices, uses)
    weights, shares = unit_weights(totals), uses / totals[indices]
    if len(distinct) == len(units):
        return Observations(vectors, x, controls, weights[indices], len(units))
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
    columns = controls.astype(np.float64)
    values, eigenvectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-11 * values[-1]
    return np.asarray(columns @ (eigenvectors[:, kept] / np.sqrt(values[kept])))


def partial_out(rows: Observations) -> Residualized:
    """The slope of what is left is the full regression's (Frisch, Waugh and Lovell)."""
    scales = np.sqrt(rows.weights)
    basis, x = basis_of(scales[:, None] * rows.controls), scales * rows.x
    x -= basis @ (x @ basis)
    leverage = squares(basis) + x**2 / max(float(x @ x), _TINY)
    narrow = basis.astype(rows.vectors.dtype)
    vectors = scales[:, None].astype(narrow.dtype) * rows.vectors
    vectors -= np.dot(narrow, narrow.T @ vectors)
    return Residualized(vectors, x, scales, basis, leverage, rows.units)


def estimate(model: Residualized) -> Effect:
    """The slope's squared length, and how much of that is noise."""
    x, vectors, free = model.x, model.vectors, np.maximum(1 - model.leverage, _TINY)
    weights = x / (x @ x)
    slope = weights.astype(vectors.dtype) @ vectors
    squared, along = float(slope @ slope), vectors @ slope
    errors = np.maximum(squares(vectors) - 2 * x * along + x**2 * squared, 0)
    # Each row's pull on the slope, along the slope that the other rows give.
    pulls = weights * (along - x * squared - weights * errors / free)
    noise = float(weights**2 @ (errors / free))
    return Effect(squared, noise, 4 * float(np.sum(pulls**2 / free)))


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
    correlation = np.clip(found + fitted * (follows.mean() + 4 * found), 0, _MOST_CORRELATION)
    return float((1 + correlation) / (1 - correlation))


def squares(matrix: _Floats) -> _Floats:
    """Each row's squared length."""
    return np.asarray(np.einsum("ij,ij->i", matrix, matrix))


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
    rounds = _ROUNDS[1:] if model.units <= _FEW_UNITS else _ROUNDS
    for total in [shuffles] if shuffles else rounds:
        null = np.append(null, statistic.shuffled(total - len(null), rng))
        hits = int(np.count_nonzero(null >= observed * (1 - _TIE)))
        p = (1 + hits) / (1 + total)
        if hits < _FEWEST_HITS:
            p = max(_tail_p(null, observed), _least_p(model))
        if hits >= _ENOUGH_HITS or (p < _SURE and total > _ROUNDS[0]):
            break
    # A small group's own mean takes up some of its spread, and the estimate makes up for that.
    regained = (1 - squares(model.basis)) / np.maximum(1 - model.leverage, 1e-6)
    errors = (null - 1) * effect.noise * np.average(regained, weights=model.x**2)
    # The noise is itself estimated, and from few units that is unsure.
    t = float(stdtrit(max(1, len(model.x) - model.basis.shape[1] - 1), 0.975))
    quantiles = np.quantile(errors, [0.975, 0.025]) * inflation * t / Z_95
    low, high = (_bound(effect, error, t) for error in quantiles)
    # Few units have few splits, so the data may lie past the quantile and still be common.
    low = min(low, 0.0) if p > 0.05 else low
    return PermutationResult(p, low, high, float(np.sqrt(np.mean(errors**2) + _TINY_SQUARE)))


def _tail_p(null: NDArray[np.float64], observed: float) -> float:
    """A p beyond the reach of the shuffles, from an exponential curve through their top.

    The true tail falls faster, so this errs towards a larger p.
    """
    count = max(_ENOUGH_HITS, int(_TAIL_SHARE * len(null)))
    top = np.sort(null)[-count - 1 :]
    scale = float(np.mean(top[1:] - top[0])) + _TINY_SQUARE
    p = count / len(null) * np.exp(-min((observed - top[0]) / scale, 690))
    return float(min(p, (1 + _FEWEST_HITS) / (1 + len(null))))


def _least_p(model: Residualized) -> float:
    """No p is below the share of all arrangements that the data and their mirror image make."""
    varying = len(model.x) - model.units
    swapped = (model.x / model.scales)[: model.units - varying]
    _, repeats = np.unique(swapped.round(6), return_counts=True)
    arrangements = gammaln(len(swapped) + 1) - gammaln(repeats + 1).sum() + varying * np.log(2)
    return float(min(1, 2 * np.exp(-arrangements)))


def _bound(effect: Effect, error: float, t: float) -> float:
    """The true distance δ from which the estimate would lie so far out.

    A real effect adds a variance that grows with it, so this solves (estimate − δ)² = error² + kδ.
    """
    if effect.distance <= error:
        return float(effect.distance - error)
    k = t**2 * effect.variance / (effect.squared + _TINY_SQUARE)
    reach = np.sqrt(k**2 / 4 + k * effect.distance + error**2)
    return float(effect.distance + k / 2 - np.copysign(reach, error))


class _Statistic:
    def __init__(self, model: Residualized) -> None:
        self._vectors = vectors = model.vectors.astype(np.float32, copy=False)
        self._gram = vectors @ vectors.T if len(vectors) < vectors.shape[1] else None
        self._basis = model.basis.astype(np.float32)
        self._scales = model.scales.astype(np.float32)
        free = np.maximum(1 - squares(model.basis), 1e-6)
        self._noises = (squares(vectors) / free).astype(np.float32)
        self._x, self._units = (model.x / model.scales).astype(np.float32), model.units
        self.observed = float(self._at(self._x[None])[0])

    def shuffled(self, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """Units swap their predictors. One within which it varies has its sign flipped instead."""
        batch, parts = max(1, _ENTRIES // max(self._vectors.shape)), []
        varying = len(self._x) - self._units
        for start in range(0, count, batch):
            rows = np.tile(self._x, (min(batch, count - start), 1))
            shuffle_rows(rows, self._units - varying, rng.integers(2**64, dtype=np.uint64))
            signs = 2 * rng.integers(2, size=(len(rows), varying), dtype=np.int8) - 1
            rows[:, self._units - varying :] *= np.tile(signs, 2)
            parts.append(self._at(rows))
        return np.concatenate(parts)

    def _at(self, predictors: NDArray[np.float32]) -> NDArray[np.float64]:
        x = predictors * self._scales
        x -= np.dot(x @ self._basis, self._basis.T)
        if self._gram is None:
            squared = squares(x @ self._vectors)
        else:
            squared = np.einsum("ij,ij->i", x @ self._gram, x)
        noise = np.square(x, out=x) @ self._noises
        return np.asarray((squared + _TINY_SQUARE) / (noise + _TINY_SQUARE), np.float64)
