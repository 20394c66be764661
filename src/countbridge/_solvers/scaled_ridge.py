"""Ridge regression with an intercept and max-abs scaling of the feature columns.

Each feature is a context word. Scaling lets one L2 penalty suit both frequent and rare contexts.
In the result tables, `unit` means this regression applied to L2-normalised rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._solvers.linear_map import LinearMap
from countbridge._solvers.products import column_statistics
from countbridge._solvers.tuning import Problem


class ScaledProblem:
    """A regression problem rewritten with scaled columns, a constant column and centred targets.

    Solve `self.problem` with `ExactSolver`, then convert the weights with `as_map`.
    """

    def __init__(self, original: Problem) -> None:
        source, train = original.source, original.split.train
        _, max_abs, _ = column_statistics(
            source.indptr, source.indices, source.data, train, source.shape[1]
        )
        self._column_scales = (1 / np.where(max_abs > 0, max_abs, 1)).astype(np.float32)
        # The intercept is penalised too, so centre the targets to keep the intercept near zero.
        self._target_mean = (
            original.targets[train].mean(axis=0, dtype=np.float64).astype(np.float32)
        )
        constant = sparse.csr_array(np.ones((source.shape[0], 1), np.float32))
        design = sparse.hstack([source, constant], format="csr")
        design.data *= np.append(self._column_scales, np.float32(1))[design.indices]
        self.problem = Problem(design, original.targets - self._target_mean, original.split)

    def as_map(self, weights: NDArray[Any]) -> LinearMap:
        """Convert a solution of `problem` to a map that applies to the unscaled rows."""
        return LinearMap(
            weights[:-1] * self._column_scales[:, None], weights[-1] + self._target_mean
        )
