"""A locally linear map: the linear one, corrected apart in each region of the source.

The regions are bands of frequency, and then neighbourhoods of words with like predictions.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.tuning import Problem
from countbridge._studies.beyond.linear import (
    Matrix,
    Predictions,
    WordFeatures,
    best_of,
    standardized,
)

_BANDS = (2, 4, 8, 16, 32)
_NEIGHBOURHOODS = (4, 16, 64)
_PENALTIES = (0.1, 1, 10, 100, 1000, 10_000)  # in words, since the features have variance 1
_DRAWS = 4  # of neighbourhoods; their mean has softer borders than any one
_ROUNDS = 10  # of k-means

_Shares = NDArray[np.float32]  # words by regions; a word's sum to 1


def by_frequency(problem: Problem, known: WordFeatures, start: Predictions) -> Predictions:
    """A map with a correction for each band of frequency, as suits the validation words."""
    maps = (
        _corrected(problem, known, start, f"{count} bands", [_bands(problem, known, count)])
        for count in _BANDS
    )
    return best_of(problem, chain([start], chain.from_iterable(maps)))


def by_neighbourhood(
    problem: Problem, known: WordFeatures, start: Predictions, seed: int
) -> Predictions:
    """A map with a correction for each neighbourhood, as suits the validation words."""
    train, random = problem.split.train, np.random.default_rng(seed)
    directions = unit_rows(start.predicted - start.predicted[train].mean(axis=0))

    def maps(count: int) -> Iterator[Predictions]:
        draws = (_neighbourhoods(directions, train, count, random) for _ in range(_DRAWS))
        return _corrected(problem, known, start, f"{count} neighbourhoods", draws)

    return best_of(problem, chain([start], *map(maps, _NEIGHBOURHOODS)))


def _corrected(
    problem: Problem,
    known: WordFeatures,
    start: Predictions,
    regions: str,
    draws: Iterable[_Shares],
) -> Iterator[Predictions]:
    """For each penalty: the weighted mean of each region's ridge regression on what is left."""
    train, residuals = problem.split.train, problem.targets - start.predicted
    features = np.pad(standardized(known.features, train), ((0, 0), (0, 1)), constant_values=1)
    sums = np.zeros((len(_PENALTIES), *residuals.shape), np.float32)
    totals = np.zeros((len(residuals), 1), np.float32)
    for shares in (region[:, None] for draw in draws for region in draw.T):
        rows = np.flatnonzero(shares)
        learnt = np.intersect1d(rows, train, assume_unique=True)
        roots = np.sqrt(shares[learnt])
        ridge, left = DirectRidge(features[learnt] * roots), residuals[learnt] * roots
        weights = list(ridge.path(left, _PENALTIES))
        sums[:, rows] += (features[rows] * shares[rows]) @ np.array(weights)
        totals += shares
    for penalty, correction in zip(_PENALTIES, sums, strict=True):
        settings = f"{start.settings}, {regions} at a shift of {penalty}"
        yield Predictions(settings, start.predicted + correction / totals)


def _bands(problem: Problem, known: WordFeatures, count: int) -> _Shares:
    """A word between the centres of two bands belongs partly to each."""
    seen = known.contexts[problem.split.train]
    centres = np.linspace(seen.min(), seen.max(), count)
    return np.array(
        [np.interp(known.contexts, centres, one) for one in np.eye(count)], np.float32
    ).T


def _neighbourhoods(
    directions: Matrix, train: NDArray[np.int64], count: int, random: np.random.Generator
) -> _Shares:
    """Spherical k-means on the training words. Every word joins the nearest centre."""
    centres = directions[random.permutation(train)[:count]]
    for _ in range(_ROUNDS):
        nearest = (directions @ centres.T).argmax(axis=1)
        members: _Shares = np.eye(len(centres), dtype=np.float32)[nearest]
        centres = unit_rows(members[train].T @ directions[train])
    return members
