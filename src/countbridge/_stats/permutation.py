"""A permutation test of whether some rows of a matrix are more alike than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import unit_rows

DRAWS = 9999
BAND = 50


@dataclass(frozen=True)
class Likeness:
    """Mean cosines between distinct rows: the group's, and those of random groups."""

    cosine: float
    chance: float
    chance_high: float  # the 95th percentile
    p: float


def group_likeness(
    matrix: NDArray[Any], rows: NDArray[np.int64], seed: int, draws: int = DRAWS, band: int = BAND
) -> Likeness:
    """Rows must be in order of frequency: each is swapped only within its band of that order.

    Rows of like frequency resemble each other, so a free permutation would pass any group of
    frequent words.
    """
    random = np.random.default_rng(seed)
    bands = max(1, len(matrix) // band)
    edges = np.arange(bands + 1) * len(matrix) // bands
    homes = np.searchsorted(edges, rows, side="right") - 1
    # Draw 0 is the group itself.
    sums, own_squares = np.zeros((draws + 1, matrix.shape[1])), np.zeros(draws + 1)
    for home in np.unique(homes):
        pool = unit_rows(matrix[edges[home] : edges[home + 1]]).astype(np.float64)
        members = rows[homes == home] - edges[home]
        picks = np.argsort(random.random((draws, len(pool))), axis=1)[:, : len(members)]
        squares = np.sum(pool**2, axis=1)
        for column in np.sort(np.vstack([members, picks]), axis=1).T:
            sums += pool[column]
            own_squares += squares[column]
    cosines = (np.sum(sums**2, axis=1) - own_squares) / (len(rows) * (len(rows) - 1))
    observed, chance = cosines[0], cosines[1:]
    return Likeness(
        float(observed),
        float(chance.mean()),
        float(np.quantile(chance, 0.95)),
        float(np.mean(cosines >= observed)),
    )
