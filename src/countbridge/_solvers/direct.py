"""Solvers by one dense decomposition: ridge where a side is small, Procrustes and whitening."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._native.threads import map_in_threads, spans

_BLOCK_ROWS = 4096
_DENSE_SHARE = 0.03  # of non-zeros, above which BLAS beats a sparse product


class DirectRidge:
    """One eigendecomposition, in float64, serves every target and penalty."""

    def __init__(self, source: Any, threads: int = 1) -> None:
        self._dual = source.shape[0] < source.shape[1]
        tall = source.T if self._dual else source
        self._tall = tall.tocsr() if is_sparse(tall) else tall
        self._threads = threads
        self._gram = self._sum(lambda _, block: dense(block.T @ block))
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
        return self._sum(lambda rows, block: block.T @ targets[rows])

    def _weights(self, solution: NDArray[Any]) -> NDArray[np.float32]:
        if not self._dual:
            return solution.astype(np.float32)
        weights = np.empty((self._tall.shape[0], solution.shape[1]), np.float32)
        for rows in spans(len(weights), _BLOCK_ROWS):
            weights[rows] = self._block(rows) @ solution
        return weights

    def _sum(self, term: Callable[[slice, Any], NDArray[Any]]) -> NDArray[np.float64]:
        blocks = spans(self._tall.shape[0], _BLOCK_ROWS)
        terms = map_in_threads(lambda rows: term(rows, self._block(rows)), blocks, self._threads)
        return np.asarray(sum(terms))

    def _block(self, rows: slice) -> Any:
        block = self._tall[rows].astype(np.float64)
        is_full = is_sparse(block) and block.nnz > _DENSE_SHARE * block.shape[0] * block.shape[1]
        return block.toarray() if is_full else block


class Rotation(NamedTuple):
    """`left @ right` is the rotation. Its factors stay apart, since either side may be wide."""

    left: NDArray[Any]
    right: NDArray[Any]
    agreement: float  # the sum of the rotated source's products with the target

    def scale(self, projected: NDArray[Any]) -> float:
        """Return the least-squares scale of the rotated source, given the source times `left`."""
        return self.agreement / (float(np.sum(row_norms(projected) ** 2)) or 1)


def procrustes(cross: NDArray[Any]) -> Rotation:
    """The rotation that brings a source S nearest to a target T, from `cross` = SᵀT."""
    # Not scipy's: its own pool of BLAS threads would contend with numpy's.
    left, values, right = np.linalg.svd(cross, full_matrices=False)
    return Rotation(left, right, float(values.sum()))


def covariance_power(
    spectrum: Any, power: float, floor: float = 0, shrinkage: float = 0
) -> NDArray[np.float64]:
    """Raise a covariance to a power, from its `eigh`. With −0.5, that is ZCA whitening.

    Its eigenvalues are first scaled to a mean of 1, clipped at `floor`, and raised by `shrinkage`.
    """
    values, vectors = spectrum
    relative = np.maximum(values / (values.mean() or 1), floor) + shrinkage
    return np.asarray((vectors * relative**power) @ vectors.T)
