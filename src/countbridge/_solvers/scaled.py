"""Ridge regression with an intercept, on columns that are scaled to a largest magnitude of 1.

One penalty then suits common and rare contexts alike. On rows of unit length, this is the method
`unit` of the studies.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._solvers.linear_map import LinearMap
from countbridge._solvers.products import column_statistics
from countbridge._solvers.tuning import Problem


class ScaledProblem:
    """`problem` is the given one in the form that the exact solver takes."""

    def __init__(self, given: Problem) -> None:
        source, train = given.source, given.split.train
        _, largest, _ = column_statistics(
            source.indptr, source.indices, source.data, train, source.shape[1]
        )
        self._factors = (1 / np.where(largest > 0, largest, 1)).astype(np.float32)
        self._centre = given.targets[train].mean(axis=0, dtype=np.float64).astype(np.float32)
        # The constant is penalised too, so the targets are centred to leave it little to do.
        constant = sparse.csr_array(np.ones((source.shape[0], 1), np.float32))
        design = sparse.hstack([source, constant], format="csr")
        design.data *= np.append(self._factors, np.float32(1))[design.indices]
        self.problem = Problem(design, given.targets - self._centre, given.split)

    def as_map(self, weights: NDArray[Any]) -> LinearMap:
        """The map of the given rows, from a solution of `problem`."""
        return LinearMap(weights[:-1] * self._factors[:, None], weights[-1] + self._centre)
