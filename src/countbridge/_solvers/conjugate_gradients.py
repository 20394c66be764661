"""Conjugate gradients for (M Mᵀ + penalty·I)X = B, each column on its own.

The preconditioner is a low-rank Nyström part plus the diagonal that it leaves. Its dense work goes
by fixed blocks of rows, summed in order, so threads do not change the result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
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
    """M Mᵀ ≈ `factor` `factor`ᵀ + diag(`remainder`). One sketch serves every penalty."""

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

    def preconditioner(self, penalty: float) -> Preconditioner:
        """The inverse of the approximation plus penalty·I."""
        diagonal = self.remainder + penalty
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


@dataclass(frozen=True, eq=False)
class Iterate:
    """A point on the way to the solution."""

    solution: _Matrix  # X
    image: _Matrix  # Mᵀ X, summed step by step: computed afresh, it would magnify X's rounding
    residual: _Matrix

    def parts(self) -> tuple[_Matrix, _Matrix, _Matrix]:
        """The three arrays, for what is done to all alike."""
        return self.solution, self.image, self.residual


@dataclass(frozen=True, eq=False)
class RidgeSystem:
    """In the dual, M = S, B = T and the weights are Mᵀ X. In the primal, M = Sᵀ and B = Sᵀ T."""

    matrix: Any
    penalty: float
    precondition: Preconditioner
    dual: bool
    threads: int

    def solve(
        self, targets: NDArray[Any], tolerance: float, limit: int, advance: Callable[[int], object]
    ) -> tuple[_Matrix, float, int]:
        """The weights, the largest relative residual, and the number of iterations."""
        lengths = np.linalg.norm(targets.astype(np.float64), axis=0)
        unit = np.ascontiguousarray(targets / np.where(lengths > 0, lengths, 1), np.float32)
        best = Iterate(
            np.zeros((self.matrix.shape[0], unit.shape[1]), np.float32),
            np.zeros((self.matrix.shape[1], unit.shape[1]), np.float32),
            unit.copy() if self.dual else multiply(self.matrix, unit, self.threads),
        )
        iterations, size = 0, np.inf
        while True:
            iterations += self._descend(best, 0.9 * tolerance, limit - iterations, advance)
            # The running residual drifts in float32, so check the true one and go on from that.
            if self.dual:
                best.residual[:] = unit - multiply(self.matrix, best.image, self.threads)
            else:
                best.image[:] = multiply(self.matrix.T, best.solution, self.threads)
                best.residual[:] = multiply(self.matrix, unit - best.image, self.threads)
            best.residual[:] -= self.penalty * best.solution
            weighed = best.residual if self.dual else self.precondition(best.residual, self.threads)
            previous, size = size, _largest_norm(best.residual, weighed)
            if size <= tolerance or iterations >= limit or not size < previous / 2:
                weights = best.image if self.dual else best.solution
                return weights * lengths.astype(np.float32), size, iterations

    def _descend(
        self, best: Iterate, tolerance: float, limit: int, advance: Callable[[int], object]
    ) -> int:
        """Improve `best` in place, and return the number of iterations."""
        # Primal iterates lower the objective at every step. Dual ones need not, so `best` follows
        # them only as far as shortens its residual, and an early stop is still a sound answer.
        current = Iterate(*(part.copy() for part in best.parts())) if self.dual else best
        direction = np.zeros_like(best.residual)
        applied = np.zeros_like(best.residual)
        curvature = np.zeros(direction.shape[1])
        penalties = np.full(direction.shape[1], self.penalty, np.float32)
        for iteration in range(limit):
            if self.dual and _largest_norm(best.residual, best.residual) <= tolerance:
                return iteration
            guess = self.precondition(current.residual, self.threads)
            if not self.dual and _largest_norm(best.residual, guess) <= tolerance:
                return iteration
            # This form of the update bears a preconditioner that rounding has made inexact.
            _add_scaled(guess, -_ratio(_dots(guess, applied), curvature), direction)
            direction = guess
            half = multiply(self.matrix.T, direction, self.threads)
            applied = multiply(self.matrix, half, self.threads)
            _add_scaled(applied, penalties, direction)
            curvature = _dots(half, half) + self.penalty * _dots(direction, direction)
            step = _ratio(_dots(direction, current.residual), curvature)
            _add_scaled(current.solution, step, direction)
            _add_scaled(current.image, step, half)
            _add_scaled(current.residual, -step, applied)
            if self.dual:
                gap = best.residual - current.residual
                share = _ratio(_dots(best.residual, gap), _dots(gap, gap))
                for follower, leader in zip(best.parts(), current.parts(), strict=True):
                    _move_towards(follower, share, leader)
            advance(1)
        return limit


def _largest_norm(residual: _Matrix, weighed: _Matrix) -> float:
    return float(np.sqrt(np.abs(_dots(residual, weighed)).max()))


def _ratio(numerator: NDArray[np.float64], denominator: NDArray[np.float64]) -> _Matrix:
    """Zero for a column that has nothing left to solve."""
    zeros = np.zeros(len(numerator), np.float32)
    return np.divide(numerator, denominator, out=zeros, where=denominator > 1e-50)


@kernel()
def _dots(left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
    totals = np.zeros(left.shape[1])
    for row in range(left.shape[0]):
        for column in range(left.shape[1]):
            totals[column] += np.float64(left[row, column]) * right[row, column]
    return totals


@kernel()
def _add_scaled(total: _Matrix, scales: _Matrix, term: _Matrix) -> None:
    for row in range(total.shape[0]):
        for column in range(total.shape[1]):
            total[row, column] += scales[column] * term[row, column]


@kernel()
def _move_towards(follower: _Matrix, shares: _Matrix, leader: _Matrix) -> None:
    for row in range(follower.shape[0]):
        for column in range(follower.shape[1]):
            follower[row, column] += shares[column] * (leader[row, column] - follower[row, column])
