"""A preconditioner for M Mᵀ + shift·I: a low-rank Nyström part plus the diagonal that it leaves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._mapping.products import multiply
from countbridge._space import row_norms

# Lower floors let the low-rank part outgrow the diagonal by more than float32 resolves.
_REMAINDER_FLOOR = 1e-4
_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """The inverse of the approximation, as diag(`diagonal`) − `basis` `basis`ᵀ."""

    diagonal: NDArray[np.float32]
    basis: NDArray[np.float32]

    def __call__(self, residual: NDArray[np.float32]) -> NDArray[np.float32]:
        result: NDArray[np.float32] = self.basis @ -(self.basis.T @ residual)
        result += self.diagonal[:, None] * residual
        return result


class Nystrom:
    """M Mᵀ ≈ `factor` `factor`ᵀ + diag(`remainder`). One sketch serves every shift."""

    def __init__(
        self,
        matrix: Any,
        transposed: Any,
        norms: NDArray[np.float64],
        rank: int,
        seed: int,
        threads: int,
    ) -> None:
        """`norms` are the lengths of M's rows."""
        # With rows at unit length, the few longest rows do not take up the whole sketch.
        scale = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)[:, None]
        probes = np.random.default_rng(seed).standard_normal((len(norms), rank), np.float32)
        basis = _orthonormal(multiply(transposed, probes * scale, threads))
        probes = multiply(matrix, basis, threads) * scale
        basis = _orthonormal(multiply(transposed, probes * scale, threads))
        self.factor = multiply(matrix, basis, threads)
        self.remainder = np.maximum(
            norms**2 - row_norms(self.factor) ** 2, _REMAINDER_FLOOR * norms**2
        )

    def preconditioner(self, shift: float) -> Preconditioner:
        diagonal = self.remainder + shift
        diagonal[diagonal == 0] = 1  # an empty row, with no penalty
        root = (diagonal**-0.5).astype(np.float32)[:, None]
        scaled = self.factor * root
        values, vectors = np.linalg.eigh(_gram(scaled))
        basis = _transform(scaled, vectors / np.sqrt(1 + np.maximum(values, 0)))
        return Preconditioner(root[:, 0] ** 2, basis * root)


def _orthonormal(columns: NDArray[np.float32]) -> NDArray[np.float32]:
    values, vectors = np.linalg.eigh(_gram(columns))
    kept = values > 1e-13 * values.max(initial=0)
    return _transform(columns, vectors[:, kept] / np.sqrt(values[kept]))


def _gram(columns: NDArray[np.float32]) -> NDArray[np.float64]:
    gram = np.zeros((columns.shape[1], columns.shape[1]))
    for start in range(0, len(columns), _BLOCK_ROWS):
        block = columns[start : start + _BLOCK_ROWS].astype(np.float64)
        gram += block.T @ block
    return gram


def _transform(columns: NDArray[np.float32], by: NDArray[np.float64]) -> NDArray[np.float32]:
    result = np.empty((len(columns), by.shape[1]), np.float32)
    for start in range(0, len(columns), _BLOCK_ROWS):
        result[start : start + _BLOCK_ROWS] = columns[start : start + _BLOCK_ROWS] @ by
    return result
