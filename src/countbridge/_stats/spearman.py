"""Spearman's correlation without scipy.stats, which takes longer to import than most scoring."""

from math import nan

import numpy as np
from numpy.typing import NDArray


def spearman(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """With ties at their mean rank. NaN if either side is constant."""
    x, y = _centred_ranks(first), _centred_ranks(second)
    spread = np.sqrt(np.sum(x * x) * np.sum(y * y))
    return float(np.sum(x * y) / spread) if spread else nan


def _centred_ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - sizes / 2 - len(values) / 2)[groups])
