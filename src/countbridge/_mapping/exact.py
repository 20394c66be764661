"""The minimiser of ‖SC − T‖² + n·l2·‖C‖², to a stated residual.

Both the dual system (SSᵀ + λI)A = T, with C = SᵀA, and the primal (SᵀS + λI)C = SᵀT have the form
(M Mᵀ + λI)X = B. The smaller is solved: directly if it is tiny, and otherwise by preconditioned
conjugate gradients, which only ever multiply by S and Sᵀ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from countbridge._errors import warn
from countbridge._mapping.direct import DirectRidge
from countbridge._mapping.nystrom import Nystrom, Preconditioner
from countbridge._mapping.products import column_tiles, multiply
from countbridge._progress import progress
from countbridge._space import is_sparse
from countbridge._threads import map_in_threads, thread_count

TOLERANCE = 1e-4
MAX_ITERATIONS = 200
_LARGEST_DIRECT = 1500
_RANK = 512

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class ExactSolution:
    """`residual` is the worst column's, relative to that column of T, and recomputed at the end.

    With no more rows than columns it is ‖T − SC − λA‖, whose square bounds how far the objective is
    above its minimum. Otherwise it is the gradient's norm under the preconditioner, which estimates
    the same.
    """

    weights: _Matrix
    residual: float
    iterations: int


class ExactSolver:
    """Ridge on one source matrix, for any number of targets and penalties.

    Results are the same, bit for bit, for any number of threads.
    """

    def __init__(self, source: Any, *, threads: int | None = None, seed: int = 0) -> None:
        self._threads = thread_count(threads)
        self._rows, self._columns = source.shape
        self._dual = self._rows <= self._columns
        self._direct: DirectRidge | None = None
        # BLAS rounds differently as its threads vary, so the threads here are ours alone.
        with threadpool_limits(1):
            if min(source.shape) <= _LARGEST_DIRECT:
                self._direct = DirectRidge(source)
                return
            if is_sparse(source):
                source = source.tocsr().astype(np.float32, copy=False)
                pair = source, source.T.tocsr()
            else:
                source = np.asarray(source, np.float32)
                pair = source, source.T
            self._matrix, self._transposed = pair if self._dual else pair[::-1]
            self._sketch = Nystrom(self._matrix, self._transposed, _RANK, seed, self._threads)

    def solve(
        self,
        targets: NDArray[Any],
        l2: float,
        *,
        tolerance: float = TOLERANCE,
        max_iterations: int = MAX_ITERATIONS,
    ) -> ExactSolution:
        """Warns if the residual is still above `tolerance` after `max_iterations`."""
        shift = self._rows * float(l2)
        with threadpool_limits(1):
            if self._direct is not None:
                return ExactSolution(*self._direct.solve(targets, shift), iterations=0)
            solution = self._iterate(targets, shift, tolerance, max_iterations)
        if not solution.residual <= tolerance:
            warn(
                f"the exact solver has not converged: at l2 = {l2:g} its residual is "
                f"{solution.residual:.2g} after {solution.iterations} iterations, against a "
                f"tolerance of {tolerance:g}; a larger l2, or rows of unit length, converge faster"
            )
        return solution

    def _iterate(
        self, targets: NDArray[Any], shift: float, tolerance: float, max_iterations: int
    ) -> ExactSolution:
        tiles = column_tiles(targets.shape[1])
        workers = max(1, min(self._threads, len(tiles)))
        system = _System(
            self._matrix,
            self._transposed,
            shift,
            self._sketch.preconditioner(shift),
            self._dual,
            threads=-(-self._threads // workers),
        )
        weights = np.empty((self._columns, targets.shape[1]), np.float32)
        with progress("exact ridge", unit=" iterations") as advance:

            def solve_tile(columns: slice) -> tuple[float, int]:
                part = system.solve(targets[:, columns], tolerance, max_iterations, advance)
                weights[:, columns] = part.weights
                return part.residual, part.iterations

            residual, iterations = np.max([(0, 0), *map_in_threads(solve_tile, tiles, workers)], 0)
        return ExactSolution(weights, float(residual), int(iterations))


def solve_exact(
    source: Any,
    targets: NDArray[Any],
    l2: float,
    *,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
    seed: int = 0,
) -> _Matrix:
    solver = ExactSolver(source, threads=threads, seed=seed)
    return solver.solve(targets, l2, tolerance=tolerance, max_iterations=max_iterations).weights


@dataclass(frozen=True, eq=False)
class _System:
    """(M Mᵀ + shift·I)X = B, for one tile of columns at a time."""

    matrix: Any
    transposed: Any
    shift: float
    precondition: Preconditioner
    dual: bool
    threads: int

    def solve(
        self,
        targets: NDArray[Any],
        tolerance: float,
        max_iterations: int,
        advance: Callable[[int], object],
    ) -> ExactSolution:
        lengths = np.linalg.norm(targets.astype(np.float64), axis=0)
        unit = (targets / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        solution = np.zeros((self.matrix.shape[0], unit.shape[1]), np.float32)
        # Mᵀ X is summed step by step: computed afresh from X, it would magnify X's rounding.
        image = np.zeros((self.matrix.shape[1], unit.shape[1]), np.float32)
        residual = unit.copy() if self.dual else multiply(self.matrix, unit, self.threads)
        iterations, size = 0, np.inf
        while True:
            iterations += self._descend(
                solution, image, residual, tolerance, max_iterations - iterations, advance
            )
            # The running residual drifts in float32, so check the true one and start again from it.
            if self.dual:
                residual = unit - multiply(self.matrix, image, self.threads)
            else:
                image = multiply(self.transposed, solution, self.threads)
                residual = multiply(self.matrix, unit - image, self.threads)
            residual -= self.shift * solution
            previous, size = size, self._size(residual, self.precondition(residual))
            if size <= tolerance or iterations >= max_iterations or not size < previous / 2:
                weights = (image if self.dual else solution) * lengths.astype(np.float32)
                return ExactSolution(weights, size, iterations)

    def _descend(
        self,
        solution: _Matrix,
        image: _Matrix,
        residual: _Matrix,
        tolerance: float,
        limit: int,
        advance: Callable[[int], object],
    ) -> int:
        """Conjugate gradients on each column, in place. Returns the number of iterations."""
        direction = np.zeros_like(residual)
        applied = np.zeros_like(residual)
        curvature = np.zeros(residual.shape[1], np.float32)
        for iteration in range(limit):
            guess = self.precondition(residual)
            if self._size(residual, guess) <= 0.9 * tolerance:
                return iteration
            # This form of the update bears a preconditioner that rounding has made inexact.
            direction *= -_ratio(_dots(guess, applied), curvature)
            direction += guess
            half = multiply(self.transposed, direction, self.threads)
            applied = multiply(self.matrix, half, self.threads)
            applied += self.shift * direction
            curvature = _dots(half, half) + self.shift * _dots(direction, direction)
            step = _ratio(_dots(direction, residual), curvature)
            solution += step * direction
            image += step * half
            residual -= step * applied
            advance(1)
        return limit

    def _size(self, residual: _Matrix, preconditioned: _Matrix) -> float:
        squares = _dots(residual, residual if self.dual else preconditioned)
        return float(np.sqrt(np.abs(squares).max()))


def _dots(left: _Matrix, right: _Matrix) -> _Matrix:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def _ratio(numerator: _Matrix, denominator: _Matrix) -> _Matrix:
    """Zero for a column that has nothing left to solve."""
    zeros = np.zeros_like(numerator)
    return np.divide(numerator, denominator, out=zeros, where=denominator > 1e-35)
