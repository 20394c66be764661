"""The minimiser of ‖SC − T‖² + n·l2·‖C‖², to a stated residual.

Both the dual system (SSᵀ + λI)A = T, with C = SᵀA, and the primal (SᵀS + λI)C = SᵀT have the form
(M Mᵀ + λI)X = B. The smaller is solved: directly if it is tiny, and otherwise by preconditioned
conjugate gradients, which only ever multiply by S and Sᵀ.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, warn
from countbridge._io.progress import progress
from countbridge._native.blas import one_blas_thread
from countbridge._native.matrices import is_sparse, row_norms
from countbridge._native.threads import map_in_threads, thread_count
from countbridge._solvers.columns import column_statistics
from countbridge._solvers.conjugate_gradients import RidgeSystem
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.nystrom import Nystrom
from countbridge._solvers.products import Panels, column_tiles

TOLERANCE = 1e-4
MAX_ITERATIONS = 200
_LARGEST_DIRECT = 1500
_RANK = 256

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
        # BLAS rounds differently as its threads vary, so the threads here are ours alone.
        with one_blas_thread():
            if min(self._rows, self._columns) <= _LARGEST_DIRECT:
                self._direct = DirectRidge(source if rows is None else source[rows])
                return
            self._matrix, norms = _operator(source, rows, self._dual)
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
        shift = self._rows * float(l2)
        with one_blas_thread():
            if self._direct is not None:
                return ExactSolution(*self._direct.solve(targets, shift), iterations=0)
            solution = self._iterate(targets, shift, tolerance, max_iterations)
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

    def _iterate(
        self, targets: NDArray[Any], shift: float, tolerance: float, max_iterations: int
    ) -> ExactSolution:
        precondition = self._sketch.preconditioner(shift)
        weights = np.empty((self._columns, targets.shape[1]), np.float32)
        with progress("exact ridge", unit=" iterations") as advance:

            def solve_tile(columns: slice, threads: int) -> tuple[float, int]:
                system = RidgeSystem(self._matrix, shift, precondition, self._dual, threads)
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
                outcomes += map_in_threads(solve, batch, workers)
        residual, iterations = np.max(outcomes, axis=0)
        return ExactSolution(weights, float(residual), int(iterations))


def _operator(
    source: Any, rows: NDArray[np.int64] | None, dual: bool
) -> tuple[Any, NDArray[np.float64]]:
    """M, and the lengths of its rows."""
    if not is_sparse(source):
        matrix = np.asarray(source if rows is None else source[rows], np.float32)
        matrix = matrix if dual else matrix.T
        return matrix, row_norms(matrix)
    source = source.tocsr()
    rows = np.arange(source.shape[0]) if rows is None else rows
    if dual:
        return Panels(source, rows), row_norms(source)[rows]
    *_, squares = column_statistics(
        source.indptr, source.indices, source.data, rows, source.shape[1]
    )
    return Panels(source, rows).T, np.sqrt(squares)
