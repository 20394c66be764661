"""Preconditioned conjugate gradients (CG) for (M Mᵀ + penalty·I)X = B.

These are the normal equations of ridge regression, and M is the feature matrix or its transpose
(see `RidgeSystem`). Each column of X is solved for independently. The preconditioner is a low-rank
Nyström approximation of M Mᵀ plus a diagonal correction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, aligned_zeros, as_tile, fma, load, splat, store
from countbridge._native.matrices import inverse_norms, row_norms
from countbridge._solvers.products import multiply
from countbridge._solvers.tall import (
    fill_blocks,
    gram_eigh,
    map_row_blocks,
    orthonormalize,
    sum_blocks,
    tall_matmul,
)

# The minimum diagonal correction, relative to the squared norm of a row of M. A smaller correction
# would be lost in the float32 rounding error of the low-rank term.
_MIN_CORRECTION = 1e-4

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Preconditioner:
    """An approximate inverse of the system matrix, stored as diag(diagonal) − basis basisᵀ."""

    diagonal: _Matrix
    basis: _Matrix

    def __call__(self, residual: _Matrix, threads: int) -> _Matrix:
        basis, n_rows = self.basis, len(residual)
        coefficients = sum_blocks(lambda rows: basis[rows].T @ residual[rows], n_rows, threads)
        return fill_blocks(
            lambda rows: self.diagonal[rows, None] * residual[rows] - basis[rows] @ coefficients,
            residual.shape,
            threads,
        )


class Nystrom:
    """A randomised Nyström approximation: M Mᵀ ≈ factor factorᵀ + diag(correction).

    It does not depend on the penalty, so it is computed once for all penalties. `norms` holds the
    L2 norms of the rows of M.
    """

    def __init__(
        self, matrix: Any, norms: NDArray[np.float64], rank: int, seed: int, threads: int
    ) -> None:
        self._threads = threads
        # Normalise the rows, so that a few rows with large norms do not dominate the sketch.
        scale = inverse_norms(norms)[:, None]

        def sample_gaussian(rows: slice) -> _Matrix:
            rng = np.random.default_rng([seed, rows.start])
            return rng.standard_normal((rows.stop - rows.start, rank), np.float32)

        self.factor = fill_blocks(sample_gaussian, (len(norms), rank), threads)
        # Run two steps of subspace iteration on the normalised rows. Each step leaves `factor`
        # without the row scaling, so the second step applies `scale` twice: once for the previous
        # product with M, and once for the next product with Mᵀ.
        for exponent in 1, 2:
            probes = _scale_rows(self.factor, scale**exponent, threads)
            basis = orthonormalize(multiply(matrix.T, probes, threads), threads)
            self.factor = multiply(matrix, basis, threads)
        factor_diagonal = np.hstack(
            map_row_blocks(lambda rows: row_norms(self.factor[rows]) ** 2, len(norms), threads)
        )
        self.correction = np.maximum(norms**2 - factor_diagonal, _MIN_CORRECTION * norms**2)

    def preconditioner(self, penalty: float) -> Preconditioner:
        """Invert the approximation plus penalty·I, using the Woodbury identity."""
        diagonal = self.correction + penalty
        diagonal[diagonal == 0] = 1  # avoid dividing by zero for an empty row with no penalty
        inverse_sqrt = (diagonal**-0.5).astype(np.float32)[:, None]
        scaled = _scale_rows(self.factor, inverse_sqrt, self._threads)
        eigenvalues, eigenvectors = gram_eigh(scaled, self._threads)
        basis = tall_matmul(
            scaled, eigenvectors / np.sqrt(1 + np.maximum(eigenvalues, 0)), self._threads
        )
        return Preconditioner(
            inverse_sqrt[:, 0] ** 2, _scale_rows(basis, inverse_sqrt, self._threads)
        )


def _scale_rows(matrix: _Matrix, scales: _Matrix, threads: int) -> _Matrix:
    return fill_blocks(lambda rows: matrix[rows] * scales[rows], matrix.shape, threads)


@dataclass(frozen=True, eq=False)
class Iterate:
    """One CG iterate."""

    solution: _Matrix  # X
    # Mᵀ X, accumulated incrementally because recomputing it would amplify rounding errors in X.
    mapped_solution: _Matrix
    residual: _Matrix

    def arrays(self) -> tuple[_Matrix, _Matrix, _Matrix]:
        return self.solution, self.mapped_solution, self.residual


@dataclass(frozen=True, eq=False)
class RidgeSystem:
    """A ridge regression from features S to targets T, written as (M Mᵀ + penalty·I)X = B.

    In the dual form, M = S, B = T and the weights are Mᵀ X. In the primal form, M = Sᵀ, B = Sᵀ T
    and the weights are X.
    """

    matrix: Any
    penalty: float
    precondition: Preconditioner
    dual: bool
    threads: int

    def solve(
        self,
        targets: NDArray[Any],
        tolerance: float,
        max_iterations: int,
        advance: Callable[[int], object],
    ) -> tuple[_Matrix, float, int]:
        """Return the weights, the largest relative residual and the number of iterations.

        `advance` is called after each iteration to report progress.
        """
        target_norms = row_norms(targets.T)
        unit_targets = as_tile(targets / np.where(target_norms > 0, target_norms, 1))
        estimate = Iterate(
            aligned_zeros(self.matrix.shape[0], unit_targets.shape[1]),
            aligned_zeros(self.matrix.shape[1], unit_targets.shape[1]),
            unit_targets.copy() if self.dual else multiply(self.matrix, unit_targets, self.threads),
        )
        iterations, residual_norm = 0, np.inf
        while True:
            iterations += self._run_cg(
                estimate, 0.9 * tolerance, max_iterations - iterations, advance
            )
            # The CG residual drifts in float32, so recompute the true residual and restart from it.
            if self.dual:
                estimate.residual[:] = unit_targets - multiply(
                    self.matrix, estimate.mapped_solution, self.threads
                )
            else:
                estimate.mapped_solution[:] = multiply(
                    self.matrix.T, estimate.solution, self.threads
                )
                estimate.residual[:] = multiply(
                    self.matrix, unit_targets - estimate.mapped_solution, self.threads
                )
            estimate.residual[:] -= self.penalty * estimate.solution
            preconditioned = (
                None if self.dual else self.precondition(estimate.residual, self.threads)
            )
            previous_norm = residual_norm
            residual_norm = self._max_norm(estimate.residual, preconditioned)
            if (
                residual_norm <= tolerance
                or iterations >= max_iterations
                or not residual_norm < previous_norm / 2
            ):
                padded_weights = estimate.mapped_solution if self.dual else estimate.solution
                weights = padded_weights[:, : len(target_norms)]
                return weights * target_norms.astype(np.float32), residual_norm, iterations

    def _run_cg(
        self,
        estimate: Iterate,
        tolerance: float,
        max_iterations: int,
        advance: Callable[[int], object],
    ) -> int:
        """Improve `estimate` in place by CG, and return the number of iterations."""
        # In the primal form, every CG step lowers the ridge objective. In the dual form a step may
        # raise it, so stopping early could give a poor solution. The dual form therefore uses
        # minimal residual smoothing: CG updates `current`, and `estimate` moves towards `current`
        # by the amount that minimises the residual of `estimate`.
        current = Iterate(*(array.copy() for array in estimate.arrays())) if self.dual else estimate
        direction = np.zeros_like(estimate.residual)
        product = np.zeros_like(estimate.residual)
        curvature = np.zeros(direction.shape[1])
        penalties = np.full(direction.shape[1], self.penalty, np.float32)
        for iteration in range(max_iterations):
            if self.dual and self._max_norm(estimate.residual) <= tolerance:
                return iteration
            preconditioned = self.precondition(current.residual, self.threads)
            if not self.dual and self._max_norm(estimate.residual, preconditioned) <= tolerance:
                return iteration
            # Explicitly make the new direction conjugate to the previous one ("flexible CG").
            # Unlike the standard update, this tolerates rounding errors in the preconditioner.
            self._add_scaled(
                preconditioned,
                -_safe_divide(self._dots(preconditioned, product), curvature),
                direction,
            )
            direction = preconditioned
            mapped_direction = multiply(self.matrix.T, direction, self.threads)
            product = multiply(self.matrix, mapped_direction, self.threads)
            self._add_scaled(product, penalties, direction)
            penalty_term = self.penalty * self._dots(direction, direction)
            curvature = self._dots(mapped_direction, mapped_direction) + penalty_term
            step = _safe_divide(self._dots(direction, current.residual), curvature)
            self._add_scaled(current.solution, step, direction)
            self._add_scaled(current.mapped_solution, step, mapped_direction)
            self._add_scaled(current.residual, -step, product)
            if self.dual:
                difference = _subtract(estimate.residual, current.residual, self.threads)
                smoothing = _safe_divide(
                    self._dots(estimate.residual, difference), self._dots(difference, difference)
                )
                for smoothed, latest in zip(estimate.arrays(), current.arrays(), strict=True):
                    self._add_scaled(smoothed, smoothing, latest, interpolate=True)
            advance(1)
        return max_iterations

    def _max_norm(self, residual: _Matrix, preconditioned: _Matrix | None = None) -> float:
        """Return the largest L2 norm of a column of `residual`.

        If the `preconditioned` residual is given, use the norm sqrt(residual · preconditioned).
        """
        squared_norms = self._dots(residual, residual if preconditioned is None else preconditioned)
        return float(np.sqrt(np.abs(squared_norms).max()))

    def _dots(self, left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
        return sum_blocks(
            lambda rows: _column_dots(left[rows], right[rows]), len(left), self.threads
        )

    def _add_scaled(
        self, matrix: _Matrix, scales: _Matrix, term: _Matrix, interpolate: bool = False
    ) -> None:
        """Add `scales` × `term` to `matrix` in place, with one scale per column.

        With `interpolate`, add `scales` × (`term` − `matrix`) instead.
        """
        map_row_blocks(
            lambda rows: _add_scaled_columns(
                matrix[rows], scales, term[rows], np.float32(interpolate)
            ),
            len(matrix),
            self.threads,
        )


def _subtract(left: _Matrix, right: _Matrix, threads: int) -> _Matrix:
    return fill_blocks(lambda rows: left[rows] - right[rows], left.shape, threads)


def _safe_divide(numerator: NDArray[np.float64], denominator: NDArray[np.float64]) -> _Matrix:
    """Divide elementwise, returning 0 where the denominator vanishes (a converged column)."""
    zeros = np.zeros(len(numerator), np.float32)
    return np.divide(numerator, denominator, out=zeros, where=denominator > 1e-50)


def _column_dots(left: _Matrix, right: _Matrix) -> NDArray[np.float64]:
    _accumulate_column_dots(left, right, totals := np.zeros(left.shape[1]))
    return totals


@kernel(allocates=False)
def _accumulate_column_dots(left: _Matrix, right: _Matrix, totals: NDArray[np.float64]) -> None:
    for row in range(left.shape[0]):
        for column in range(left.shape[1]):
            totals[column] += np.float64(left[row, column]) * right[row, column]


@kernel(allocates=False)
def _add_scaled_columns(matrix: _Matrix, scales: _Matrix, term: _Matrix, beta: np.float32) -> None:
    """Add `scales` × (`term` − `beta` × `matrix`) to `matrix`.

    The number of columns must be a multiple of LANES.
    """
    for start in range(0, matrix.size, len(scales)):
        for lane in range(0, len(scales), LANES):
            old = load(matrix, start + lane)
            change = load(term, start + lane) - splat(beta) * old
            store(matrix, start + lane, fma(load(scales, lane), change, old))
