"""Preconditioned conjugate gradients for (M Mᵀ + shift·I)X = B, each column on its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._solvers.nystrom import Preconditioner
from countbridge._solvers.products import multiply

_Matrix = NDArray[np.float32]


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
    shift: float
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
            best.residual[:] -= self.shift * best.solution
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
        shifts = np.full(direction.shape[1], self.shift, np.float32)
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
            _add_scaled(applied, shifts, direction)
            curvature = _dots(half, half) + self.shift * _dots(direction, direction)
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
