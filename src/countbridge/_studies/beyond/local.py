"""A locally linear map: a global linear map plus a ridge correction for each *region* of words.

The corrections are added in two stages. The first stage uses frequency bins as regions. The second
uses neighbourhoods, which are k-means clusters of the predicted vectors. In each stage, `base`
holds the predictions to be corrected.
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
    select_best,
    standardize,
)

_BIN_COUNTS = (2, 4, 8, 16, 32)
_CLUSTER_COUNTS = (4, 16, 64)
# Candidate L2 penalties. The features have unit variance, so a penalty of p roughly halves the
# correction in a region of p training words.
_PENALTIES = (0.1, 1, 10, 100, 1000, 10_000)
_N_CLUSTERINGS = 4  # averaging several clusterings smooths the cluster boundaries
_KMEANS_ITERATIONS = 10

# A partition of the words: each word's weight in each region. The shape is (n_words, n_regions),
# and each row sums to 1.
_Memberships = NDArray[np.float32]


def add_frequency_correction(
    problem: Problem, word_features: WordFeatures, base: Predictions
) -> Predictions:
    """Correct `base` within each frequency bin. Tuning uses the validation words."""
    candidates = (
        _fit_corrections(
            problem,
            word_features,
            base,
            f"{n_bins} bins",
            [_frequency_bins(problem, word_features, n_bins)],
        )
        for n_bins in _BIN_COUNTS
    )
    return select_best(problem, chain([base], chain.from_iterable(candidates)))


def add_neighbourhood_correction(
    problem: Problem, word_features: WordFeatures, base: Predictions, seed: int
) -> Predictions:
    """Cluster the predictions in `base`, and correct each cluster. Tuning uses validation words."""
    train, rng = problem.split.train, np.random.default_rng(seed)
    directions = unit_rows(base.predicted - base.predicted[train].mean(axis=0))

    def candidates(n_clusters: int) -> Iterator[Predictions]:
        partitions = (
            _spherical_kmeans(directions, train, n_clusters, rng) for _ in range(_N_CLUSTERINGS)
        )
        return _fit_corrections(
            problem, word_features, base, f"{n_clusters} neighbourhoods", partitions
        )

    return select_best(problem, chain([base], *map(candidates, _CLUSTER_COUNTS)))


def _fit_corrections(
    problem: Problem,
    word_features: WordFeatures,
    base: Predictions,
    description: str,
    partitions: Iterable[_Memberships],
) -> Iterator[Predictions]:
    """Yield the corrected predictions for each L2 penalty.

    In each region of each partition, a ridge regression is fitted to the residuals of `base`, with
    the words weighted by their membership. A word's correction is the mean of all these
    regressions' predictions, each weighted by the word's membership in its region.
    """
    train, residuals = problem.split.train, problem.targets - base.predicted
    features = np.pad(
        standardize(word_features.features, train), ((0, 0), (0, 1)), constant_values=1
    )
    corrections = np.zeros((len(_PENALTIES), *residuals.shape), np.float32)
    total_membership = np.zeros((len(residuals), 1), np.float32)
    for membership in (region[:, None] for partition in partitions for region in partition.T):
        rows = np.flatnonzero(membership)
        fit_rows = np.intersect1d(rows, train, assume_unique=True)
        sqrt_weights = np.sqrt(membership[fit_rows])
        ridge = DirectRidge(features[fit_rows] * sqrt_weights)
        weighted_residuals = residuals[fit_rows] * sqrt_weights
        coefficients = list(ridge.path(weighted_residuals, _PENALTIES))
        corrections[:, rows] += (features[rows] * membership[rows]) @ np.array(coefficients)
        total_membership += membership
    for penalty, correction in zip(_PENALTIES, corrections, strict=True):
        settings = f"{base.settings}, {description} with L2 penalty {penalty}"
        yield Predictions(settings, base.predicted + correction / total_membership)


def _frequency_bins(problem: Problem, word_features: WordFeatures, n_bins: int) -> _Memberships:
    """Divide each word's weight between the two nearest bin centres, by linear interpolation."""
    train_values = word_features.log_n_contexts[problem.split.train]
    centres = np.linspace(train_values.min(), train_values.max(), n_bins)
    return np.array(
        [np.interp(word_features.log_n_contexts, centres, one_hot) for one_hot in np.eye(n_bins)],
        np.float32,
    ).T


def _spherical_kmeans(
    directions: Matrix, train: NDArray[np.int64], n_clusters: int, rng: np.random.Generator
) -> _Memberships:
    """Fit spherical k-means on the training words, and assign every word to its nearest centre."""
    centres = directions[rng.permutation(train)[:n_clusters]]
    for _ in range(_KMEANS_ITERATIONS):
        nearest = (directions @ centres.T).argmax(axis=1)
        memberships: _Memberships = np.eye(len(centres), dtype=np.float32)[nearest]
        centres = unit_rows(memberships[train].T @ directions[train])
    return memberships
