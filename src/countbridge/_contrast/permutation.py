"""Tests a slope by shuffling units, and gives its size an interval.

What is shuffled is the predictor, once the controls' part is taken out of it. Winkler et al. (2014)
call that Smith's method. The statistic is Σβ² over its own noise, so that groups may differ in size
and in spread.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, stdtrit

from countbridge._contrast.regression import Effect, Model, squares
from countbridge._native.draws import shuffle_rows
from countbridge._stats.corrections import Z_95

_ROUNDS = (199, 999, 4_999)  # of shuffles in all, until enough have done as well as the data
_ENOUGH_HITS, _FEWEST_HITS = 20, 10
_FEW_UNITS = 100  # whose shuffles cost so little that the first round is passed over
_SURE = 1e-8  # a p that no further shuffles need to sharpen
_TAIL_SHARE = 0.05
_ENTRIES = 1 << 18  # of the shuffles that are held at once
_TIE = 1e-4  # float32 gives equal shuffles slightly different statistics
_TINY = 1e-12


@dataclass(frozen=True)
class Test:
    """`low` and `high` bound the distance, at 95%."""

    p: float
    low: float
    high: float
    error: float  # the distance's standard deviation if there is no effect


def permutation_test(
    model: Model,
    effect: Effect,
    rng: np.random.Generator,
    shuffles: int | None = None,
    inflation: float = 1,
) -> Test:
    """Without a number of `shuffles`, a small p gets more of them (Besag and Clifford 1991).

    Shuffles part neighbours, so they miss the `inflation` of the noise that their likeness causes.
    """
    statistic, null = _Statistic(model), np.zeros(0)
    observed = statistic.observed / inflation
    rounds = [shuffles] if shuffles else _ROUNDS[model.units <= _FEW_UNITS :]
    for total in rounds:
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
    return Test(p, low, high, float(np.sqrt(np.mean(errors**2) + _TINY)))


def _tail_p(null: NDArray[np.float64], observed: float) -> float:
    """A p beyond the reach of the shuffles, from an exponential curve through their top.

    The true tail falls faster, so this errs towards a larger p.
    """
    count = max(_ENOUGH_HITS, int(_TAIL_SHARE * len(null)))
    top = np.sort(null)[-count - 1 :]
    scale = float(np.mean(top[1:] - top[0])) + _TINY
    p = count / len(null) * np.exp(-min((observed - top[0]) / scale, 690))
    return float(min(p, (1 + _FEWEST_HITS) / (1 + len(null))))


def _least_p(model: Model) -> float:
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
    k = t**2 * effect.variance / (effect.squared + _TINY)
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
        return np.asarray((squared + _TINY) / (noise + _TINY), np.float64)
