"""The minimiser of ‖SC − T‖² + n·l2·‖C‖², to a stated residual.

Both the dual system (SSᵀ + λI)A = T, with C = SᵀA, and the primal (SᵀS + λI)C = SᵀT have the form
(M Mᵀ + λI)X = B. The smaller is solved: directly if it is tiny, and otherwise by preconditioned
conjugate gradients, which only ever multiply by S and Sᵀ.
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
from countbridge._solvers.conjugate_gradients import Nystrom, Preconditioner, RidgeSystem
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.products import Panels, column_statistics, column_tiles, for_products
from countbridge._solvers.tuning import Problem, search_by_factors

TOLERANCE = 1e-4
MAX_ITERATIONS = 200
_LARGEST_DIRECT = 1500
_RANK = 256

_Matrix = NDArray[np.float32]

_SEARCH_TOLERANCE = 1e-2  # enough to rank penalties half a decade apart
MAX_FINAL_ITERATIONS = 2000  # for a solution that is kept, and not only ranked
_HALF_DECADE = math.sqrt(10)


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

    def __init__(
        self,
        source: Any,
        rows: NDArray[np.int64] | None = None,
        *,
        threads: int | None = None,
        seed: int = 0,
        rank: int | None = None,
    ) -> None:
        """S is these `rows` of `source`, by default all. A large CSR source is not copied."""
        self._threads = thread_count(threads)
        self._rows, self._columns = source.shape[0] if rows is None else len(rows), source.shape[1]
        self._dual = self._rows <= self._columns
        self._direct: DirectRidge | None = None
        self._preconditioner: dict[float, Preconditioner] = {}  # that of the last penalty
        # BLAS rounds differently as its threads vary, so the threads here are ours alone.
        with one_blas_thread():
            if min(self._rows, self._columns) <= _LARGEST_DIRECT:
                self._direct = DirectRidge(source if rows is None else source[rows])
                return
            self._matrix, norms = _operator(source, rows, self._dual, self._threads)
            self._sketch = Nystrom(self._matrix, norms, rank or _RANK, seed, self._threads)

    def solve(
        self,
        targets: NDArray[Any],
        l2: float,
        *,
        tolerance: float = TOLERANCE,
        max_iterations: int = MAX_ITERATIONS,
        must_converge: bool = False,
    ) -> ExactSolution:
        """A residual above `tolerance` is an error if it `must_converge`, and else a warning."""
        penalty = self._rows * float(l2)
        with one_blas_thread():
            if self._direct is not None:
                return ExactSolution(*self._direct.solve(targets, penalty), iterations=0)
            solution = self._iterate(targets, penalty, tolerance, max_iterations)
        if not solution.residual <= tolerance:
            message = (
                f"the exact solver has not converged: at l2 = {l2:g} its residual is "
                f"{solution.residual:.2g} after {solution.iterations} iterations, against a "
                f"tolerance of {tolerance:g}; a larger l2, or rows of unit length, converge faster"
            )
            if must_converge:
                raise CountbridgeError(f"{message}; or give a larger tolerance")
            warn(message)
        return solution

    @property
    def is_direct(self) -> bool:
        """Whether it has a decomposition, with which any further penalty costs little."""
        return self._direct is not None

    def roughly(self, targets: NDArray[Any], l2: float) -> ExactSolution | None:
        """A solution that is good enough to rank penalties by, if that can be reached."""
        with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
            solution = self.solve(targets, l2, tolerance=_SEARCH_TOLERANCE)
        return solution if solution.residual <= _SEARCH_TOLERANCE else None

    def _iterate(
        self, targets: NDArray[Any], penalty: float, tolerance: float, max_iterations: int
    ) -> ExactSolution:
        if penalty not in self._preconditioner:
            self._preconditioner = {penalty: self._sketch.preconditioner(penalty)}
        precondition = self._preconditioner[penalty]
        weights = np.empty((self._columns, targets.shape[1]), np.float32)
        with progress("exact ridge", unit=" iterations") as advance:

            def solve_tile(columns: slice, threads: int) -> tuple[float, int]:
                system = RidgeSystem(self._matrix, penalty, precondition, self._dual, threads)
                weights[:, columns], residual, iterations = system.solve(
                    targets[:, columns], tolerance, max_iterations, advance
                )
                return residual, iterations

            # A tile for each thread while they last; those left over share all the threads.
            tiles = column_tiles(targets.shape[1])
            whole = len(tiles) - len(tiles) % self._threads
            outcomes = [(0.0, 0)]
            for batch in filter(None, (tiles[:whole], tiles[whole:])):
                workers = min(self._threads, len(batch))
                solve = partial(solve_tile, threads=self._threads // workers)
                outcomes += run_in_threads(solve, batch, workers)
        residual, iterations = np.max(outcomes, axis=0)
        return ExactSolution(weights, float(residual), int(iterations))


def _operator(
    source: Any, rows: NDArray[np.int64] | None, dual: bool, threads: int
) -> tuple[Any, NDArray[np.float64]]:
    """M, and the lengths of its rows."""
    if not is_sparse(source):
        matrix = np.asarray(source if rows is None else source[rows], np.float32)
        matrix = matrix if dual else matrix.T
        return matrix, row_norms(matrix)
    source = source.tocsr()
    rows = np.arange(source.shape[0]) if rows is None else rows
    matrix = for_products(source, rows, threads)
    if dual:
        norms = matrix.row_norms(threads) if isinstance(matrix, Panels) else row_norms(matrix)
        return matrix, norms
    *_, squares = column_statistics(
        source.indptr, source.indices, source.data, rows, source.shape[1]
    )
    return matrix.T, np.sqrt(squares)


def tune_exact(
    problem: Problem, columns: int, seed: int, threads: int, checkpoint: Checkpoint
) -> tuple[float, ExactSolution]:
    """The l2 that is best for a sample of the columns, and its converged solution for all."""
    solver = ExactSolver(problem.source, problem.split.train, threads=threads, seed=seed)
    l2, targets = best_l2(solver, problem, columns, seed, checkpoint), problem.targets
    return l2, solver.solve(targets[problem.split.train], l2, max_iterations=MAX_FINAL_ITERATIONS)


def best_l2(
    solver: ExactSolver,
    problem: Problem,
    columns: int,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> float:
    """On the validation words, for this number of columns. `solver` has the training words.

    The search starts where n·l2 is a row's mean squared length, and needs no grid.
    """
    source, split, sample = problem.source, problem.split, problem.sample_targets(columns, seed)
    errors = dict(saved["errors"].tolist()) if (saved := checkpoint and checkpoint.load()) else {}

    def validation_error(l2: float) -> float:
        if l2 not in errors:
            errors[l2] = math.inf  # unless it converges
            if solution := solver.roughly(sample[split.train], l2):
                misses = source[split.validation] @ solution.weights - sample[split.validation]
                errors[l2] = math.sqrt(problem.targets.shape[1] * np.mean(np.square(misses)))
            print(f"l2 {l2:g}: validation rmse {errors[l2]:.4g}")
            if checkpoint:
                checkpoint.offer({"errors": np.array(list(errors.items()))})
        return float(errors[l2])

    typical = (np.mean(row_norms(source)[split.train] ** 2) or 1) / len(split.train)
    start = 10.0 ** round(math.log10(typical))
    return search_by_factors(validation_error, start, (1 / _HALF_DECADE, _HALF_DECADE))
