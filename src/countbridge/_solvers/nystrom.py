"""A preconditioner for M Mᵀ + shift·I: a low-rank Nyström part plus the diagonal that it leaves.

Dense work goes by fixed blocks of rows, summed in order, so threads do not change the result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import row_norms
from countbridge._native.threads import map_in_threads
from countbridge._solvers.products import multiply

# Lower floors let the low-rank part outgrow the diagonal by more than float32 resolves.
_REMAINDER_FLOOR = 1e-4
_BLOCK_ROWS = 4096

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """The inverse of the approximation, as diag(`diagonal`) − `basis` `basis`ᵀ."""

    diagonal: _Matrix
    basis: _Matrix

    def __call__(self, residual: _Matrix, threads: int) -> _Matrix:
        basis, size = self.basis, len(residual)
        inner = _sum_blocks(lambda rows: basis[rows].T @ residual[rows], size, threads)
        return _fill_blocks(
            lambda rows: self.diagonal[rows, None] * residual[rows] - basis[rows] @ inner,
            residual.shape,
            threads,
        )


class Nystrom:
    """M Mᵀ ≈ `factor` `factor`ᵀ + diag(`remainder`). One sketch serves every shift."""

    def __init__(
        self, matrix: Any, norms: NDArray[np.float64], rank: int, seed: int, threads: int
    ) -> None:
        """`norms` are the lengths of M's rows."""
        self._threads = threads
        # With rows at unit length, the few longest rows do not take up the whole sketch.
        scale = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)[:, None]
        probes = np.random.default_rng(seed).standard_normal((len(norms), rank), np.float32)
        basis = self._orthonormal(multiply(matrix.T, probes * scale, threads))
        probes = multiply(matrix, basis, threads) * scale
        basis = self._orthonormal(multiply(matrix.T, probes * scale, threads))
        self.factor = multiply(matrix, basis, threads)
        self.remainder = np.maximum(
            norms**2 - row_norms(self.factor) ** 2, _REMAINDER_FLOOR * norms**2
        )

    def preconditioner(self, shift: float) -> Preconditioner:
        """The inverse of the approximation plus shift·I."""
        diagonal = self.remainder + shift
        diagonal[diagonal == 0] = 1  # an empty row, with no penalty
        root = (diagonal**-0.5).astype(np.float32)[:, None]
        scaled = self.factor * root
        values, vectors = self._spectrum(scaled)
        basis = self._times(scaled, vectors / np.sqrt(1 + np.maximum(values, 0)))
        return Preconditioner(root[:, 0] ** 2, basis * root)

    def _orthonormal(self, columns: _Matrix) -> _Matrix:
        values, vectors = self._spectrum(columns)
        kept = values > 1e-13 * values.max(initial=0)
        return self._times(columns, vectors[:, kept] / np.sqrt(values[kept]))

    def _spectrum(self, columns: _Matrix) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The eigenvalues and eigenvectors of the columns' Gram matrix."""

        def gram(rows: slice) -> NDArray[np.float64]:
            block = columns[rows].astype(np.float64)
            return block.T @ block

        return np.linalg.eigh(_sum_blocks(gram, len(columns), self._threads))

    def _times(self, columns: _Matrix, by: NDArray[np.float64]) -> _Matrix:
        shape = len(columns), by.shape[1]
        return _fill_blocks(lambda rows: columns[rows] @ by, shape, self._threads)


def _sum_blocks(term: Callable[[slice], NDArray[Any]], size: int, threads: int) -> NDArray[Any]:
    return np.asarray(sum(map_in_threads(term, _blocks(size), threads)))


def _fill_blocks(
    block: Callable[[slice], NDArray[Any]], shape: tuple[int, ...], threads: int
) -> _Matrix:
    result = np.empty(shape, np.float32)

    def fill(rows: slice) -> None:
        result[rows] = block(rows)

    list(map_in_threads(fill, _blocks(shape[0]), threads))
    return result


def _blocks(size: int) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, size, _BLOCK_ROWS)]
