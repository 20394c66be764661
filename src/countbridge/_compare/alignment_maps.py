"""The candidate maps for `align`, from a dense source space to a target space.

The candidates are orthogonal Procrustes (Schönemann 1966), least squares, and two methods from
vecmap: whitened maps (Artetxe et al. 2018) and self-learning (Artetxe et al. 2017). A whitened map
whitens both spaces, rotates, re-weights each direction by its canonical correlation, and then
de-whitens into the target space.
"""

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

# The next three tuples form the hyperparameter grid for whitened maps.
# Shrinkage is added to each eigenvalue of a covariance, in units of the mean eigenvalue.
_SHRINKAGES = (0.03, 0.3, 3.0)
# Re-weighting multiplies by the canonical correlations raised to one of these powers.
_REWEIGHTING_POWERS = (0.5, 1)
# De-whitening multiplies by the target's covariance raised to one of these powers. A power of 0.5
# undoes the whitening, and a lower one leaves the high-variance directions damped.
_DEWHITENING_POWERS = (0.5, 0.3, 0.1)

_SELF_LEARNING_ROUNDS = 3
_SELF_LEARNING_WORDS = 10_000  # new pairs are sought among each space's most frequent words
_HUBNESS_SAMPLE_SIZE = 1000
_SELF_LEARNING_WHITENING = (0.3, 0.5, 0.3)  # (shrinkage, re-weighting power, de-whitening power)

_Matrix = NDArray[np.float32]
Centres = tuple[_Matrix, _Matrix]  # the means of the L2-normalised source rows and target rows


@dataclass(frozen=True, eq=False)
class LinearMap:
    """A linear map without an intercept."""

    matrix: _Matrix

    def __call__(self, vectors: _Matrix) -> _Matrix:
        return vectors @ self.matrix


@dataclass(frozen=True, eq=False)
class DirectionMap:
    """A linear map between centred unit vectors. The output's norm is predicted separately."""

    matrix: _Matrix
    source_centre: _Matrix
    target_centre: _Matrix
    log_norm_coefficients: NDArray[np.float64]  # slope and intercept for predicting the log norm

    def __call__(self, vectors: _Matrix) -> _Matrix:
        # A regression shrinks its output towards the centre, which would make the output a hub: a
        # near neighbour of many words. So place the output at the distance `radius` from the
        # centre, where the target's unit vectors typically lie.
        radius = max(0, 1 - float(self.target_centre @ self.target_centre)) ** 0.5
        directions = unit_rows((unit_rows(vectors) - self.source_centre) @ self.matrix)
        norms = row_norms(vectors)
        log_norms = np.polyval(self.log_norm_coefficients, np.log(np.where(norms > 0, norms, 1)))
        new_norms = (np.exp(log_norms) * (norms > 0)).astype(np.float32)
        return np.asarray(unit_rows(self.target_centre + radius * directions) * new_norms[:, None])


Map = LinearMap | DirectionMap


def fit_candidate_maps(
    source: _Matrix, target: _Matrix, centres: Centres | None = None
) -> Iterator[tuple[str, Map]]:
    """Yield (method name, map) for each candidate, always in the same order.

    Row i of `source` is paired with row i of `target`. `centres` defaults to the mean of the
    L2-normalised rows of each matrix.
    """
    rotation = procrustes(_cross_product(source, target))
    scale = rotation.optimal_scale(source @ rotation.left)
    yield "procrustes", LinearMap((scale * rotation.left @ rotation.right).astype(np.float32))
    yield "least squares", LinearMap(DirectRidge(source).solve(target, 0)[0])
    whitening_grid = list(product(_SHRINKAGES, _REWEIGHTING_POWERS, _DEWHITENING_POWERS))
    yield from _fit_direction_maps(source, target, centres, whitening_grid)


def fit_self_learning_map(
    source: _Matrix, target: _Matrix, seeds: NDArray[np.intp], centres: Centres | None, threads: int
) -> DirectionMap:
    """Extend a small seed dictionary by self-learning, and fit a whitened map to the result.

    `seeds` has shape (n_pairs, 2), and holds source and target row indices. Each round fits an
    orthogonal map, and finds the pairs of frequent words that are mutual nearest neighbours under
    that map. The next fit uses those pairs together with the seeds.
    """
    kept_rows = [
        np.union1d(np.flatnonzero(row_norms(vectors[:_SELF_LEARNING_WORDS])), seed_rows)
        for vectors, seed_rows in zip((source, target), seeds.T, strict=True)
    ]
    source, target = source[kept_rows[0]], target[kept_rows[1]]
    pairs = seeds = np.column_stack([kept_rows[i].searchsorted(seeds[:, i]) for i in (0, 1)])
    centred = [
        unit_rows(vectors - vectors.mean(axis=0)) for vectors in map(unit_rows, (source, target))
    ]
    for _ in range(_SELF_LEARNING_ROUNDS):
        left, right, _ = procrustes(centred[0][pairs[:, 0]].T @ centred[1][pairs[:, 1]])
        mutual_pairs = mutual_neighbours(
            centred[0] @ (left @ right), centred[1], _HUBNESS_SAMPLE_SIZE, threads
        )
        pairs = np.vstack([seeds, mutual_pairs[~np.isin(mutual_pairs[:, 0], seeds[:, 0])]])
    source, target = source[pairs[:, 0]], target[pairs[:, 1]]
    maps = _fit_direction_maps(source, target, centres, [_SELF_LEARNING_WHITENING])
    return dict(maps)["whitened"]


def _fit_direction_maps(
    source: _Matrix,
    target: _Matrix,
    centres: Centres | None,
    whitening_grid: Sequence[tuple[float, float, float]],
) -> Iterator[tuple[str, DirectionMap]]:
    """Yield the centred Procrustes map, and then a whitened map for each grid point.

    A grid point is (shrinkage, re-weighting power, de-whitening power).
    """
    log_norms, target_log_norms = np.log(row_norms(source)), np.log(row_norms(target))
    slope = np.mean((log_norms - log_norms.mean()) * target_log_norms) / (log_norms.var() + 1e-6)
    norm_coefs = np.array([slope, target_log_norms.mean() - slope * log_norms.mean()])
    source, target = unit_rows(source), unit_rows(target)
    centres = centres or (source.mean(axis=0), target.mean(axis=0))
    source, target = source - centres[0], target - centres[1]
    cross = _cross_product(source, target)
    left, right, _ = procrustes(cross)
    yield (
        "centred procrustes",
        DirectionMap((left @ right).astype(np.float32), *centres, norm_coefs),
    )

    # Whiten both spaces, rotate, re-weight by the canonical correlations, and de-whiten.
    spectra = [np.linalg.eigh(_cross_product(vectors, vectors)) for vectors in (source, target)]
    for shrinkage, settings in groupby(whitening_grid, itemgetter(0)):
        matrix_power = partial(covariance_power, shrinkage=shrinkage)
        source_whitener, target_whitener = (matrix_power(spectrum, -0.5) for spectrum in spectra)
        left, correlations, right = np.linalg.svd(source_whitener @ cross @ target_whitener, False)
        for _, reweighting, dewhitening in settings:
            reweighted_rotation = (left * correlations**reweighting) @ right
            matrix = source_whitener @ reweighted_rotation @ matrix_power(spectra[1], dewhitening)
            yield "whitened", DirectionMap(matrix.astype(np.float32), *centres, norm_coefs)


def _cross_product(left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
    """Return leftᵀ right, computed in float64."""
    return left.astype(np.float64).T @ right.astype(np.float64)
