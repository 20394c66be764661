"""Compare a static encoder with its teacher on held-out texts."""

import numpy as np
from numpy.typing import NDArray

from countbridge._distill.regression import Floats

NEIGHBOURS = 10
COLUMNS = ("texts", "cosine", "cosine_of_mean", "r2", "neighbours_kept")


def agreement(predicted: Floats, expected: Floats) -> tuple[float, float, float, float]:
    """Return the columns of a row of the quality table. All rows must have length 1 or 0."""
    mean = expected.mean(axis=0)
    variance = max(float(np.sum((expected - mean) ** 2)), 1e-30)
    ours, theirs = _nearest(predicted), _nearest(expected)
    return (
        float(np.sum(predicted * expected)) / len(expected),
        float(np.linalg.norm(mean)),
        1 - float(np.sum((predicted - expected) ** 2)) / variance,
        float(np.mean(np.any(ours[:, :, None] == theirs[:, None, :], axis=2))),
    )


def _nearest(vectors: Floats) -> NDArray[np.intp]:
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return np.argpartition(cosines, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]
