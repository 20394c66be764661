"""Exact ridge regression: minimises ‖SC − T‖² + n·l2·‖C‖² to a given residual tolerance.

S is the source matrix, with n rows. T holds the targets and C the weights. With λ = n·l2, C can be
found from either of two systems, both of the form (M Mᵀ + λI)X = B:

- primal: (SᵀS + λI)C = SᵀT
- dual: (SSᵀ + λI)A = T, and then C = SᵀA

The smaller system is used. It is solved directly if it is small enough, and otherwise by
preconditioned conjugate gradients, which needs only products with S and Sᵀ.
"""

import math
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, CountbridgeWarning, warn
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.progress import progress
from countbridge._native.matrices import is_sparse, row_norms
from countbridge._native.threads import one_blas_thread, run_in_threads, thread_count
from countbridge._options import option
from countbridge._solvers.conjugate_gradients import Nystrom, Preconditioner, RidgeSystem
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.products import (
    Panels,
    column_statistics,
    column_tiles,
    prepare_for_multiply,
)
from countbridge._solvers.tuning import Problem, geometric_search

DEFAULT_TOLERANCE = 1e-4
MAX_ITERATIONS = 200
_MAX_DIRECT_SIZE = 1500  # systems with more unknowns are solved iteratively
_NYSTROM_RANK = 256

_Matrix = NDArray[np.float32]

_SEARCH_TOLERANCE = 1e-2  # accurate enough to rank penalties that differ by a factor of √10
MAX_FINAL_ITERATIONS = 2000  # for the final fit, as opposed to the penalty search
_HALF_DECADE = math.sqrt(10)


@dataclass(frozen=True, eq=False)
class ExactSolution:
    """Ridge weights with convergence diagnostics.

    After the last iteration, each column's residual is recomputed and divided by the norm of that
    column of T. `residual` is the largest of these ratios.

    The dual residual is ‖T − SC − λA‖, whose square bounds how far the objective is above its
    minimum. The primal residual is the preconditioned norm of the gradient, whose square estimates
    the same gap.
    """

    weights: _Matrix
    residual: float
    iterations: int


class ExactSolver:
    """A ridge solver for one source matrix, reusable across targets and penalties.

    S consists of the given `rows` of `source`, by default all of them. A large CSR source is not
    copied. Results are bitwise identical for any number of threads.
    """

    def __init__(
        self,
        source: Any,
        rows: NDArray[np.int64] | None = None,
        *,
        threads: int | None = None,
        seed: int = 0,
        rank: int | None = None,
    ) -> None:
        self._threads = thread_count(threads)
        self._n_rows, self._n_features = (
            source.shape[0] if rows is None else len(rows),
            source.shape[1],
        )
        self._dual = self._n_rows <= self._n_features
        self._direct: DirectRidge | None = None
        self._preconditioner: dict[float, Preconditioner] = {}  # caches the last penalty only
        # BLAS rounding depends on its thread count, so parallelise with our own threads instead.
        with one_blas_thread():
            if min(self._n_rows, self._n_features) <= _MAX_DIRECT_SIZE:
                self._direct = DirectRidge(source if rows is None else source[rows])
                return
            self._matrix, norms = _build_operator(source, rows, self._dual, self._threads)
            self._nystrom = Nystrom(self._matrix, norms, rank or _NYSTROM_RANK, seed, self._threads)

    def solve(
        self,
        targets: NDArray[Any],
        l2: float,
        *,
        tolerance: float = DEFAULT_TOLERANCE,
        max_iterations: int = MAX_ITERATIONS,
        must_converge: bool = False,
    ) -> ExactSolution:
        """Solve the ridge problem for the given targets and L2 penalty.

        If the residual stays above `tolerance`, warn, or raise if `must_converge` is set.
        """
        penalty = self._n_rows * float(l2)
        with one_blas_thread():
            if self._direct is not None:
                return ExactSolution(*self._direct.solve(targets, penalty), iterations=0)
            solution = self._solve_iteratively(targets, penalty, tolerance, max_iterations)
        if not solution.residual <= tolerance:
            message = (
                f"the exact solver has not converged: at l2 = {l2:g} its residual is "
                f"{solution.residual:.2g} after {solution.iterations} iterations (tolerance "
                f"{tolerance:g}); to converge faster, use a larger L2 penalty or unit-norm rows"
            )
            if must_converge:
                raise CountbridgeError(f"{message}, or pass a larger {option('tolerance')}")
            warn(message)
        return solution

    @property
    def is_direct(self) -> bool:
        """Whether the system is solved by eigendecomposition, which makes extra penalties cheap."""
        return self._direct is not None

    def solve_approximately(self, targets: NDArray[Any], l2: float) -> ExactSolution | None:
        """Solve to the penalty search's loose tolerance, or return None on failure to converge."""
        with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
            solution = self.solve(targets, l2, tolerance=_SEARCH_TOLERANCE)
        return solution if solution.residual <= _SEARCH_TOLERANCE else None

    def _solve_iteratively(
        self, targets: NDArray[Any], penalty: float, tolerance: float, max_iterations: int
    ) -> ExactSolution:
        if penalty not in self._preconditioner:
            self._preconditioner = {penalty: self._nystrom.preconditioner(penalty)}
        precondition = self._preconditioner[penalty]
        weights = np.empty((self._n_features, targets.shape[1]), np.float32)
        with progress("exact ridge", unit=" iterations") as advance:

            def solve_tile(columns: slice, threads: int) -> tuple[float, int]:
                system = RidgeSystem(self._matrix, penalty, precondition, self._dual, threads)
                weights[:, columns], residual, iterations = system.solve(
                    targets[:, columns], tolerance, max_iterations, advance
                )
                return residual, iterations

            # Each thread solves one tile (a group of target columns) at a time. If the last round
            # has fewer tiles than threads, the threads are divided among those tiles.
            tiles = column_tiles(targets.shape[1])
            n_in_full_rounds = len(tiles) - len(tiles) % self._threads
            diagnostics = [(0.0, 0)]
            for batch in filter(None, (tiles[:n_in_full_rounds], tiles[n_in_full_rounds:])):
                workers = min(self._threads, len(batch))
                solve = partial(solve_tile, threads=self._threads // workers)
                diagnostics += run_in_threads(solve, batch, workers)
        residual, iterations = np.max(diagnostics, axis=0)
        return ExactSolution(weights, float(residual), int(iterations))


def _build_operator(
    source: Any, rows: NDArray[np.int64] | None, dual: bool, threads: int
) -> tuple[Any, NDArray[np.float64]]:
    """Return M, which is S in the dual form and Sᵀ in the primal, and the L2 norms of its rows."""
    if not is_sparse(source):
        matrix = np.asarray(source if rows is None else source[rows], np.float32)
        matrix = matrix if dual else matrix.T
        return matrix, row_norms(matrix)
    source = source.tocsr()
    rows = np.arange(source.shape[0]) if rows is None else rows
    matrix = prepare_for_multiply(source, rows, threads)
    if dual:
        norms = matrix.row_norms(threads) if isinstance(matrix, Panels) else row_norms(matrix)
        return matrix, norms
    *_, squared_norms = column_statistics(
        source.indptr, source.indices, source.data, rows, source.shape[1]
    )
    return matrix.T, np.sqrt(squared_norms)


def tune_exact(
    problem: Problem, n_columns: int, seed: int, threads: int, checkpoint: Checkpoint
) -> tuple[float, ExactSolution]:
    """Tune l2 on a sample of the target columns, then fit all columns. Return (l2, solution)."""
    solver = ExactSolver(problem.source, problem.split.train, threads=threads, seed=seed)
    l2, targets = best_l2(solver, problem, n_columns, seed, checkpoint), problem.targets
    return l2, solver.solve(targets[problem.split.train], l2, max_iterations=MAX_FINAL_ITERATIONS)


def best_l2(
    solver: ExactSolver,
    problem: Problem,
    n_columns: int,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> float:
    """Return the l2 with the lowest validation error on `n_columns` sampled target columns.

    `solver` must be built on the training rows. The search starts near
    l2 = (mean squared row norm) / (number of rows), and moves by factors of √10.
    """
    source, split, sample = problem.source, problem.split, problem.sample_targets(n_columns, seed)
    errors = dict(saved["errors"].tolist()) if (saved := checkpoint and checkpoint.load()) else {}

    def validation_error(l2: float) -> float:
        if l2 not in errors:
            errors[l2] = math.inf  # kept if the solver does not converge
            if solution := solver.solve_approximately(sample[split.train], l2):
                residuals = source[split.validation] @ solution.weights - sample[split.validation]
                errors[l2] = math.sqrt(problem.targets.shape[1] * np.mean(np.square(residuals)))
            print(f"l2 {l2:g}: validation rmse {errors[l2]:.4g}")
            if checkpoint:
                checkpoint.save_if_due({"errors": np.array(list(errors.items()))})
        return float(errors[l2])

    typical_l2 = (np.mean(row_norms(source)[split.train] ** 2) or 1) / len(split.train)
    start = 10.0 ** round(math.log10(typical_l2))
    return geometric_search(validation_error, start, (1 / _HALF_DECADE, _HALF_DECADE))
