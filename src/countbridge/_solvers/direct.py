"""Direct solvers for ridge regression, orthogonal Procrustes and whitening.

Each needs a single dense matrix decomposition. S is the source (feature) matrix and T is the target
matrix.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import is_sparse, row_norms, to_dense
from countbridge._native.threads import batch_slices, map_in_threads

_BLOCK_ROWS = 4096
_DENSITY_THRESHOLD = 0.03  # above this fraction of non-zeros, dense BLAS is faster


class DirectRidge:
    """Ridge regression by a float64 eigendecomposition of the smaller Gram matrix, SᵀS or SSᵀ.

    The decomposition is computed once and reused for all targets and penalties.
    """

    def __init__(self, source: Any, threads: int = 1) -> None:
        self._dual = source.shape[0] < source.shape[1]
        tall = source.T if self._dual else source  # whichever of S and Sᵀ has more rows
        self._tall = tall.tocsr() if is_sparse(tall) else tall
        self._threads = threads
        self._gram = self._sum_over_blocks(lambda _, block: to_dense(block.T @ block))
        values, vectors = np.linalg.eigh(self._gram)
        # Eigenvalues at the level of rounding error belong to the null space, so drop them.
        is_nonzero = values > 1e-15 * values.max(initial=0) * len(values) ** 0.5
        self._eigenvalues, self._eigenvectors = values[is_nonzero, None], vectors[:, is_nonzero]

    def solve(self, targets: NDArray[Any], penalty: float) -> tuple[NDArray[np.float32], float]:
        """Return the weights, and the relative residual of the linear system that was solved.

        With a penalty of 0, the weights are the minimum-norm least-squares solution.
        """
        rhs = self._right_hand_side(targets)
        coordinates = self._eigenvectors.T @ rhs
        solution = self._eigenvectors @ (coordinates / (self._eigenvalues + penalty))
        residual = self._eigenvectors.T @ (self._gram @ solution + penalty * solution) - coordinates
        relative_residual = float(np.linalg.norm(residual) / (np.linalg.norm(rhs) or 1))
        return self._to_weights(solution), relative_residual

    def path(
        self, targets: NDArray[Any], penalties: Iterable[float]
    ) -> Iterator[NDArray[np.float32]]:
        """Yield the weights for each penalty (the regularisation path), reading `targets` once."""
        coordinates = self._eigenvectors.T @ self._right_hand_side(targets)
        for penalty in penalties:
            yield self._to_weights(
                self._eigenvectors @ (coordinates / (self._eigenvalues + penalty))
            )

    def _right_hand_side(self, targets: NDArray[Any]) -> NDArray[np.float64]:
        if self._dual:
            return np.asarray(targets, np.float64)
        return self._sum_over_blocks(lambda rows, block: block.T @ targets[rows])

    def _to_weights(self, solution: NDArray[Any]) -> NDArray[np.float32]:
        """Convert a solution of the primal or dual system to regression weights."""
        if not self._dual:
            return solution.astype(np.float32)
        weights = np.empty((self._tall.shape[0], solution.shape[1]), np.float32)
        for rows in batch_slices(len(weights), _BLOCK_ROWS):
            weights[rows] = self._read_block(rows) @ solution
        return weights

    def _sum_over_blocks(self, term: Callable[[slice, Any], NDArray[Any]]) -> NDArray[np.float64]:
        """Sum `term(rows, block)` over the tall matrix, one block of rows at a time."""
        blocks = batch_slices(self._tall.shape[0], _BLOCK_ROWS)
        terms = map_in_threads(
            lambda rows: term(rows, self._read_block(rows)), blocks, self._threads
        )
        return np.asarray(sum(terms))

    def _read_block(self, rows: slice) -> Any:
        block = self._tall[rows].astype(np.float64)
        should_densify = (
            is_sparse(block) and block.nnz > _DENSITY_THRESHOLD * block.shape[0] * block.shape[1]
        )
        return block.toarray() if should_densify else block


class Rotation(NamedTuple):
    """An orthogonal map, R = `left @ right`, kept in factored form because it may be huge."""

    left: NDArray[Any]
    right: NDArray[Any]
    inner_product: float  # inner product of the rotated source SR with the target T

    def optimal_scale(self, projected: NDArray[Any]) -> float:
        """Return the factor c that minimises ‖cSR − T‖, given `projected` = S @ left."""
        return self.inner_product / (float(np.sum(row_norms(projected) ** 2)) or 1)


def procrustes(cross: NDArray[Any]) -> Rotation:
    """Solve the orthogonal Procrustes problem (Schönemann 1966), given `cross` = SᵀT.

    The result is the rotation R that minimises ‖SR − T‖.
    """
    # Avoid scipy's SVD: it would start a second BLAS thread pool, which competes for the cores.
    left, values, right = np.linalg.svd(cross, full_matrices=False)
    return Rotation(left, right, float(values.sum()))


def covariance_power(
    spectrum: Any, power: float, floor: float = 0, shrinkage: float = 0
) -> NDArray[np.float64]:
    """Raise a covariance matrix to a power. A power of −0.5 is ZCA whitening.

    `spectrum` is the matrix's (eigenvalues, eigenvectors). The eigenvalues are first scaled to a
    mean of 1, clipped below at `floor`, and increased by `shrinkage`.
    """
    values, vectors = spectrum
    adjusted_values = np.maximum(values / (values.mean() or 1), floor) + shrinkage
    return np.asarray((vectors * adjusted_values**power) @ vectors.T)
