"""The maps among which `align` chooses. Each takes dense source rows to the target's space."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from countbridge._compare.csls import mutual_neighbours
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.direct import DirectRidge, covariance_power, procrustes

_SHRINKAGES = (0.03, 0.3, 3.0)  # added to each eigenvalue of a covariance, as a share of their mean
_POWERS = (0.5, 0.3, 0.1)  # of the target's covariance; under 0.5, its common directions are damped
_WEIGHTS = (0.5, 1)  # the power of the canonical correlations

_ROUNDS, _INDUCED_AMONG = 3, 10_000  # of self-learning, and the first words of each space
_HUBNESS_SAMPLE = 1000
_SELF_LEARNT_WHITENING = (0.3, 0.5, 0.3)  # the shrinkage, the weight and the power

_Matrix = NDArray[np.float32]
Centres = tuple[_Matrix, _Matrix]  # the mean unit vectors of the source and of the target


@dataclass(frozen=True, eq=False)
class LinearMap:
    """The rows times a matrix."""

    matrix: _Matrix

    def __call__(self, rows: _Matrix) -> _Matrix:
        return rows @ self.matrix


@dataclass(frozen=True, eq=False)
class DirectionMap:
    """A linear map between centred unit vectors. A row's length is predicted apart."""

    matrix: _Matrix
    source_centre: _Matrix
    target_centre: _Matrix
    length_line: NDArray[np.float64]  # the slope and the intercept, between log lengths

    def __call__(self, rows: _Matrix) -> _Matrix:
        # A regression's own output is short, and so would be everybody's neighbour.
        reach = max(0, 1 - float(self.target_centre @ self.target_centre)) ** 0.5
        steps = unit_rows((unit_rows(rows) - self.source_centre) @ self.matrix)
        norms = row_norms(rows)
        logs = np.polyval(self.length_line, np.log(np.where(norms > 0, norms, 1)))
        lengths = (np.exp(logs) * (norms > 0)).astype(np.float32)
        return np.asarray(unit_rows(self.target_centre + reach * steps) * lengths[:, None])


Map = LinearMap | DirectionMap


def candidate_maps(
    source: _Matrix, target: _Matrix, centres: Centres | None = None
) -> Iterator[tuple[str, Map]]:
    """Yield each map with the name of its method, always in the same order.

    The rows are paired. Without `centres`, the maps that subtract a mean take that of these rows.
    """
    best = procrustes(_products(source, target))
    scale = best.scale(source @ best.left)
    yield "procrustes", LinearMap((scale * best.left @ best.right).astype(np.float32))
    yield "least squares", LinearMap(DirectRidge(source).solve(target, 0)[0])
    whitenings = list(product(_SHRINKAGES, _WEIGHTS, _POWERS))
    yield from _direction_maps(source, target, centres, whitenings)


def self_learnt_map(
    source: _Matrix, target: _Matrix, seeds: NDArray[np.intp], centres: Centres | None, threads: int
) -> DirectionMap:
    """Grow a small dictionary by self-learning (Artetxe et al. 2017), and fit a whitened map to it.

    `seeds` has a source row and a target row for each pair. Each round fits a rotation, and adds to
    the seeds the frequent words that are then mutual nearest neighbours.
    """
    rows = [
        np.union1d(np.flatnonzero(row_norms(side[:_INDUCED_AMONG])), paired)
        for side, paired in zip((source, target), seeds.T, strict=True)
    ]
    source, target = source[rows[0]], target[rows[1]]
    pairs = seeds = np.column_stack([rows[at].searchsorted(seeds[:, at]) for at in (0, 1)])
    centred = [unit_rows(side - side.mean(axis=0)) for side in map(unit_rows, (source, target))]
    for _ in range(_ROUNDS):
        left, right, _ = procrustes(centred[0][pairs[:, 0]].T @ centred[1][pairs[:, 1]])
        found = mutual_neighbours(centred[0] @ (left @ right), centred[1], _HUBNESS_SAMPLE, threads)
        pairs = np.vstack([seeds, found[~np.isin(found[:, 0], seeds[:, 0])]])
    source, target = source[pairs[:, 0]], target[pairs[:, 1]]
    maps = _direction_maps(source, target, centres, [_SELF_LEARNT_WHITENING])
    return dict(maps)["whitened"]


def _direction_maps(
    source: _Matrix,
    target: _Matrix,
    centres: Centres | None,
    whitenings: Sequence[tuple[float, float, float]],
) -> Iterator[tuple[str, DirectionMap]]:
    logs, target_logs = np.log(row_norms(source)), np.log(row_norms(target))
    slope = np.mean((logs - logs.mean()) * target_logs) / (logs.var() + 1e-6)
    line = np.array([slope, target_logs.mean() - slope * logs.mean()])
    source, target = unit_rows(source), unit_rows(target)
    centres = centres or (source.mean(axis=0), target.mean(axis=0))
    source, target = source - centres[0], target - centres[1]
    cross = _products(source, target)
    left, right, _ = procrustes(cross)
    yield "centred procrustes", DirectionMap((left @ right).astype(np.float32), *centres, line)

    # Artetxe et al. (2018): whiten both, rotate, weigh by the correlations, and undo the whitening.
    spectra = [np.linalg.eigh(_products(side, side)) for side in (source, target)]
    for shrinkage, settings in groupby(whitenings, itemgetter(0)):
        raised = partial(covariance_power, shrinkage=shrinkage)
        whitener, target_whitener = (raised(each, -0.5) for each in spectra)
        left, correlations, right = np.linalg.svd(whitener @ cross @ target_whitener, False)
        for _, weight, power in settings:
            rotation = (left * correlations**weight) @ right
            matrix = whitener @ rotation @ raised(spectra[1], power)
            yield "whitened", DirectionMap(matrix.astype(np.float32), *centres, line)


def _products(left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
    return left.astype(np.float64).T @ right.astype(np.float64)
