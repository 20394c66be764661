"""Solvers by one dense decomposition: ridge where a side of the source is small, and Procrustes."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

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
        self._values, self._vectors = np.linalg.eigh(self._gram)

    def solve(self, targets: NDArray[Any], penalty: float) -> tuple[NDArray[np.float32], float]:
        """The weights, of least norm if there is no penalty, and the relative residual."""
        return self._solve(self._right_side(targets), penalty)

    def path(
        self, targets: NDArray[Any], penalties: Iterable[float]
    ) -> Iterator[NDArray[np.float32]]:
        """The weights at each penalty in turn, for a single pass over the targets."""
        right = self._right_side(targets)
        return (self._solve(right, penalty)[0] for penalty in penalties)

    def _right_side(self, targets: NDArray[Any]) -> NDArray[np.float64]:
        if self._dual:
            return np.asarray(targets, np.float64)
        right = np.zeros((len(self._gram), targets.shape[1]))
        for rows, block in self._blocks():
            right += block.T @ targets[rows]
        return right

    def _solve(self, right: NDArray[Any], penalty: float) -> tuple[NDArray[np.float32], float]:
        # What is lost in the Gram matrix's rounding belongs to the null space, and adds nothing.
        kept = self._values > 1e-15 * self._values.max(initial=0) * len(self._values) ** 0.5
        vectors = self._vectors[:, kept]
        coordinates = vectors.T @ right
        solution = vectors @ (coordinates / (self._values[kept, None] + penalty))
        error = vectors.T @ (self._gram @ solution + penalty * solution) - coordinates
        residual = float(np.linalg.norm(error) / (np.linalg.norm(right) or 1))
        if not self._dual:
            return solution.astype(np.float32), residual
        weights = np.empty((self._tall.shape[0], right.shape[1]), np.float32)
        for rows, block in self._blocks():
            weights[rows] = block @ solution
        return weights, residual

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
    left, values, right = linalg.svd(cross, full_matrices=False)
    return Rotation(left, right, float(values.sum()))
