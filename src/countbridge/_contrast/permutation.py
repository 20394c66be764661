"""Tests a slope by shuffling units (Freedman and Lane 1983), and gives its size an interval.

The statistic is Σβ² over its own noise, so that groups may differ in size and in spread.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._contrast.regression import Effect, Model, squares
from countbridge._native.draws import shuffle_rows

_ENTRIES = 1 << 18  # of the shuffles that are held at once
_TIE = 1e-4  # float32 gives equal shuffles slightly different statistics
_TINY = 1e-12


@dataclass(frozen=True)
class Test:
    """`p` counts the data as one more shuffle. `low` and `high` bound the distance, at 95%."""

    p: float
    low: float
    high: float
    error: float  # the distance's standard deviation if there is no effect


def permutation_test(model: Model, effect: Effect, shuffles: int, rng: np.random.Generator) -> Test:
    """Units swap their predictors. A unit within which it varies has its sign flipped instead."""
    statistic, x = _Statistic(model), (model.x / model.scales).astype(np.float32)
    batch, parts = max(1, _ENTRIES // max(model.vectors.shape)), []
    varying = len(x) - model.units
    for start in range(0, shuffles, batch):
        shuffled = np.tile(x, (min(batch, shuffles - start), 1))
        shuffle_rows(shuffled, model.units - varying, rng.integers(2**64, dtype=np.uint64))
        flipped = shuffled[:, model.units - varying :]
        flipped *= np.tile(2 * rng.integers(2, size=(len(flipped), varying), dtype=np.int8) - 1, 2)
        parts.append(statistic(shuffled))
    null, observed = np.concatenate(parts), statistic(x[None])[0]
    p = (1 + np.count_nonzero(null >= observed * (1 - _TIE))) / (1 + shuffles)
    # A small group's own mean takes up some of its spread, and the estimate makes up for that.
    regained = (1 - squares(model.basis)) / np.maximum(1 - model.leverage, 1e-6)
    errors = (null - 1) * effect.noise * np.average(regained, weights=model.x**2)
    low, high = (_bound(effect, error) for error in np.quantile(errors, [0.975, 0.025]))
    return Test(p, low, high, float(np.sqrt(np.mean(errors**2) + _TINY)))


def _bound(effect: Effect, error: float) -> float:
    """The true distance δ from which the estimate would lie so far out.

    A real effect adds a variance that grows with it, so this solves (estimate − δ)² = error² + kδ.
    """
    if effect.distance <= error:
        return effect.distance - error
    k = 1.96**2 * effect.variance / (effect.squared + _TINY)
    reach = np.sqrt(k**2 / 4 + k * effect.distance + error**2)
    return float(effect.distance + k / 2 - np.copysign(reach, error))


class _Statistic:
    def __init__(self, model: Model) -> None:
        self._vectors = vectors = model.vectors.astype(np.float32, copy=False)
        self._gram = vectors @ vectors.T if len(vectors) < vectors.shape[1] else None
        self._basis = model.basis.astype(np.float32)
        self._scales = model.scales.astype(np.float32)
        free = np.maximum(1 - squares(model.basis), 1e-6)
        self._noises = (squares(vectors) / free).astype(np.float32)

    def __call__(self, predictors: NDArray[np.float32]) -> NDArray[np.float64]:
        x = predictors * self._scales
        x -= np.dot(x @ self._basis, self._basis.T)
        if self._gram is None:
            squared = squares(x @ self._vectors)
        else:
            squared = np.einsum("ij,ij->i", x @ self._gram, x)
        noise = np.square(x, out=x) @ self._noises
        return np.asarray((squared + _TINY) / (noise + _TINY), np.float64)
