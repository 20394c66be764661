"""Compare a static encoder with its teacher (the encoder that it imitates) on held-out texts."""

import numpy as np
from numpy.typing import NDArray

from countbridge._distill.regression import Floats

N_NEIGHBOURS = 10
QUALITY_COLUMNS = ("texts", "cosine", "cosine_of_mean", "r2", "neighbours_kept")


def quality_metrics(predicted: Floats, expected: Floats) -> tuple[float, float, float, float]:
    """Score the `predicted` embeddings against the teacher's `expected` embeddings.

    Every row of both inputs must be L2-normalised or zero. The four scores are:

    - `cosine`: the mean cosine between predicted and expected embeddings.
    - `cosine_of_mean`: a baseline, which is the `cosine` obtained by always predicting the mean
      embedding. With normalised rows, it equals the norm of the mean embedding.
    - `r2`: R², relative to that baseline.
    - `neighbours_kept`: the fraction of a text's nearest neighbours that both encoders share.
    """
    mean = expected.mean(axis=0)
    total_sum_of_squares = max(float(np.sum((expected - mean) ** 2)), 1e-30)
    neighbours, true_neighbours = _nearest_neighbours(predicted), _nearest_neighbours(expected)
    return (
        float(np.sum(predicted * expected)) / len(expected),
        float(np.linalg.norm(mean)),
        1 - float(np.sum((predicted - expected) ** 2)) / total_sum_of_squares,
        float(np.mean(np.any(neighbours[:, :, None] == true_neighbours[:, None, :], axis=2))),
    )


def _nearest_neighbours(vectors: Floats) -> NDArray[np.intp]:
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return np.argpartition(cosines, -N_NEIGHBOURS, axis=1)[:, -N_NEIGHBOURS:]
