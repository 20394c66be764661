"""Random draws inside kernels. Each depends on a seed and a position, and on no earlier draw."""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel


@kernel(inline="always")
def splitmix(state: np.uint64, step: int) -> np.uint64:
    """Output number `step`, from 0, of the SplitMix64 generator."""
    bits = state + np.uint64(step + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(inline="always")
def below(bits: np.uint64, limit: int) -> np.uint64:
    """A whole number from 0 up to `limit`, made of the upper 32 of these random bits."""
    return ((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)


@kernel()
def shuffle_rows(matrix: NDArray[np.float32], width: int, seed: np.uint64) -> None:
    """Shuffle the first `width` entries of each row, many times as fast as numpy's `permuted`."""
    for row in range(len(matrix)):
        values = matrix[row]
        for last in range(1, width):
            other = below(splitmix(seed, row * width + last), last + 1)
            values[last], values[other] = values[other], values[last]
