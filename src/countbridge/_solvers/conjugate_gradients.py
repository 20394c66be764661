"""Conjugate gradients for (M Mᵀ + penalty·I)X = B, each column on its own.

The preconditioner is a low-rank Nyström part plus the diagonal that it leaves.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, aligned_zeros, as_tile, fma, load, splat, store
from countbridge._native.matrices import row_norms
from countbridge._solvers.products import multiply
from countbridge._solvers.tall import (
    each_block,
    fill_blocks,
    orthonormal,
    spectrum,
    sum_blocks,
    times,
)

# Lower floors let the low-rank part outgrow the diagonal by more than float32 resolves.
_REMAINDER_FLOOR = 1e-4

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """The inverse of the approximation, as diag(`diagonal`) − `basis` `basis`ᵀ."""

    diagonal: _Matrix
    basis: _Matrix

    def __call__(self, residual: _Matrix, threads: int) -> _Matrix:
        basis, size = self.basis, len(residual)
        inner = sum_blocks(lambda rows: basis[rows].T @ residual[rows], size, threads)
        return fill_blocks(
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

        def draw(rows: slice) -> _Matrix:
            rng = np.random.default_rng([seed, rows.start])
            return rng.standard_normal((rows.stop - rows.start, rank), np.float32)

        self.factor = fill_blocks(draw, (len(norms), rank), threads)
        for power in 1, 2:
            probes = _scaled(self.factor, scale**power, threads)
            basis = orthonormal(multiply(matrix.T, probes, threads), threads)
            self.factor = multiply(matrix, basis, threads)
        squares = np.hstack(
            each_block(lambda rows: row_norms(self.factor[rows]) ** 2, len(norms), threads)
        )
        self.remainder = np.maximum(norms**2 - squares, _REMAINDER_FLOOR * norms**2)

    def preconditioner(self, penalty: float) -> Preconditioner:
        """The inverse of the approximation plus penalty·I."""
        diagonal = self.remainder + penalty
        diagonal[diagonal == 0] = 1  # an empty row, with no penalty
        root = (diagonal**-0.5).astype(np.float32)[:, None]
        scaled = _scaled(self.factor, root, self._threads)
        values, vectors = spectrum(scaled, self._threads)
        basis = times(scaled, vectors / np.sqrt(1 + np.maximum(values, 0)), self._threads)
        return Preconditioner(root[:, 0] ** 2, _scaled(basis, root, self._threads))


def _scaled(matrix: _Matrix, scales: _Matrix, threads: int) -> _Matrix:
    return fill_blocks(lambda rows: matrix[rows] * scales[rows], matrix.shape, threads)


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
        lengths = row_norms(targets.T)
        unit = as_tile(targets / np.where(lengths > 0, lengths, 1))
        best = Iterate(
            aligned_zeros(self.matrix.shape[0], unit.shape[1]),
            aligned_zeros(self.matrix.shape[1], unit.shape[1]),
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
            previous, size = size, self._largest_norm(best.residual, weighed)
            if size <= tolerance or iterations >= limit or not size < previous / 2:
                weights = (best.image if self.dual else best.solution)[:, : len(lengths)]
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
            if self.dual and self._largest_norm(best.residual, best.residual) <= tolerance:
                return iteration
            guess = self.precondition(current.residual, self.threads)
            if not self.dual and self._largest_norm(best.residual, guess) <= tolerance:
                return iteration
            # This form of the update bears a preconditioner that rounding has made inexact.
            self._move(guess, -_ratio(self._dots(guess, applied), curvature), direction)
            direction = guess
            half = multiply(self.matrix.T, direction, self.threads)
            applied = multiply(self.matrix, half, self.threads)
            self._move(applied, penalties, direction)
            curvature = self._dots(half, half) + self.penalty * self._dots(direction, direction)
            step = _ratio(self._dots(direction, current.residual), curvature)
            self._move(current.solution, step, direction)
            self._move(current.image, step, half)
            self._move(current.residual, -step, applied)
            if self.dual:
                gap = _difference(best.residual, current.residual, self.threads)
                share = _ratio(self._dots(best.residual, gap), self._dots(gap, gap))
                for follower, leader in zip(best.parts(), current.parts(), strict=True):
                    self._move(follower, share, leader, towards=True)
            advance(1)
        return limit

    def _largest_norm(self, residual: _Matrix, weighed: _Matrix) -> float:
        return float(np.sqrt(np.abs(self._dots(residual, weighed)).max()))

    def _dots(self, left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
        return sum_blocks(
            lambda rows: _column_dots(left[rows], right[rows]), len(left), self.threads
        )

    def _move(self, matrix: _Matrix, scales: _Matrix, term: _Matrix, towards: bool = False) -> None:
        """Add so much of each column of `term`, or go so far `towards` it."""
        each_block(
            lambda rows: _move_columns(matrix[rows], scales, term[rows], np.float32(towards)),
            len(matrix),
            self.threads,
        )


def _difference(left: _Matrix, right: _Matrix, threads: int) -> _Matrix:
    return fill_blocks(lambda rows: left[rows] - right[rows], left.shape, threads)


def _ratio(numerator: NDArray[np.float64], denominator: NDArray[np.float64]) -> _Matrix:
    """Zero for a column that has nothing left to solve."""
    zeros = np.zeros(len(numerator), np.float32)
    return np.divide(numerator, denominator, out=zeros, where=denominator > 1e-50)


def _column_dots(left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
    _add_products(left, right, totals := np.zeros(left.shape[1]))
    return totals


@kernel(allocates=False)
def _add_products(left: _Matrix, right: _Matrix, totals: NDArray[np.float64]) -> None:
    for row in range(left.shape[0]):
        for column in range(left.shape[1]):
            totals[column] += np.float64(left[row, column]) * right[row, column]


@kernel(allocates=False)
def _move_columns(matrix: _Matrix, scales: _Matrix, term: _Matrix, own: np.float32) -> None:
    """Add `scales` × (`term` − `own` × `matrix`), to rows of whole vectors."""
    for start in range(0, matrix.size, len(scales)):
        for lane in range(0, len(scales), LANES):
            old = load(matrix, start + lane)
            change = load(term, start + lane) - splat(own) * old
            store(matrix, start + lane, fma(load(scales, lane), change, old))
