"""Solvers by one dense decomposition: ridge where a side of the source is small, and Procrustes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import dense, is_sparse

_BLOCK_ROWS = 4096
_DENSE_SHARE = 0.03  # of non-zeros, above which BLAS beats a sparse product


class DirectRidge:
    """One eigendecomposition, in float64, serves every target and penalty."""

    def __init__(self, source: Any) -> None:
        self._dual = source.shape[0] < source.shape[1]
        tall = source.T if self._dual else source
        self._tall = tall.tocsr() if is_sparse(tall) else tall
        self._gram = np.zeros((tall.shape[1], tall.shape[1]))
        for _, block in self._blocks():
            self._gram += dense(block.T @ block)
        values, vectors = np.linalg.eigh(self._gram)
        # What is lost in the Gram matrix's rounding belongs to the null space, and adds nothing.
        kept = values > 1e-15 * values.max(initial=0) * len(values) ** 0.5
        self._values, self._vectors = values[kept, None], vectors[:, kept]

    def solve(self, targets: NDArray[Any], penalty: float) -> tuple[NDArray[np.float32], float]:
        """The weights, of least norm if there is no penalty, and the relative residual."""
        right = self._right_side(targets)
        coordinates = self._vectors.T @ right
        solution = self._vectors @ (coordinates / (self._values + penalty))
        error = self._vectors.T @ (self._gram @ solution + penalty * solution) - coordinates
        return self._weights(solution), float(np.linalg.norm(error) / (np.linalg.norm(right) or 1))

    def path(
        self, targets: NDArray[Any], penalties: Iterable[float]
    ) -> Iterator[NDArray[np.float32]]:
        """The weights at each penalty in turn, for a single pass over the targets."""
        coordinates = self._vectors.T @ self._right_side(targets)
        for penalty in penalties:
            yield self._weights(self._vectors @ (coordinates / (self._values + penalty)))

    def _right_side(self, targets: NDArray[Any]) -> NDArray[np.float64]:
        if self._dual:
            return np.asarray(targets, np.float64)
        right = np.zeros((len(self._gram), targets.shape[1]))
        for rows, block in self._blocks():
            right += block.T @ targets[rows]
        return right

    def _weights(self, solution: NDArray[Any]) -> NDArray[np.float32]:
        if not self._dual:
            return solution.astype(np.float32)
        weights = np.empty((self._tall.shape[0], solution.shape[1]), np.float32)
        for rows, block in self._blocks():
            weights[rows] = block @ solution
        return weights

    def _blocks(self) -> Iterator[tuple[slice, Any]]:
        for start in range(0, self._tall.shape[0], _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            block = self._tall[rows].astype(np.float64)
            if is_sparse(block) and block.nnz > _DENSE_SHARE * block.shape[0] * block.shape[1]:
                block = block.toarray()
            yield rows, block


class Rotation(NamedTuple):
    """`left @ right` is the rotation. Its factors stay apart, since either side may be wide."""

    left: NDArray[Any]
    right: NDArray[Any]
    agreement: float  # the sum of the rotated source's products with the target


def procrustes(cross: NDArray[Any]) -> Rotation:
    """The rotation that brings a source S nearest to a target T, from `cross` = SᵀT."""
    # Not scipy's: its own pool of BLAS threads would contend with numpy's.
    left, values, right = np.linalg.svd(cross, full_matrices=False)
    return Rotation(left, right, float(values.sum()))
