"""The choice of the exact solver's l2, on validation words."""

import math
import warnings

import numpy as np

from countbridge._errors import CountbridgeWarning
from countbridge._io.checkpoints import Checkpoint
from countbridge._native.matrices import row_norms
from countbridge._solvers.exact import ExactSolution, ExactSolver
from countbridge._solvers.problem import Problem
from countbridge._solvers.search import walk_to_optimum

_SEARCH_TOLERANCE = 1e-2  # enough to rank penalties half a decade apart
_MOST_ITERATIONS = 2000
_HALF_DECADE = math.sqrt(10)


def tune_exact(
    problem: Problem, columns: int, seed: int, threads: int, checkpoint: Checkpoint
) -> tuple[float, ExactSolution]:
    """The l2 that is best for a sample of so many `columns`, and its converged solution for all.

    The search starts where n·l2 is a row's mean squared length, and needs no grid.
    """
    source, split = problem.source, problem.split
    solver = ExactSolver(source, split.train, threads=threads, seed=seed)
    sample = problem.sample_targets(columns, seed)
    errors = dict(saved["errors"].tolist()) if (saved := checkpoint.load()) else {}

    def validation_error(l2: float) -> float:
        if l2 not in errors:
            with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
                solution = solver.solve(sample[split.train], l2, tolerance=_SEARCH_TOLERANCE)
            misses = source[split.validation] @ solution.weights - sample[split.validation]
            error = math.sqrt(problem.targets.shape[1] * np.mean(np.square(misses)))
            print(f"l2 {l2:g}: validation rmse {error:.4g}, residual {solution.residual:.2g}")
            errors[l2] = error if solution.residual <= _SEARCH_TOLERANCE else math.inf
            checkpoint.offer({"errors": np.array(list(errors.items()))})
        return float(errors[l2])

    typical = (np.mean(row_norms(source)[split.train] ** 2) or 1) / len(split.train)
    start = 10.0 ** round(math.log10(typical))
    l2 = walk_to_optimum(validation_error, start, (1 / _HALF_DECADE, _HALF_DECADE))
    return l2, solver.solve(problem.targets[split.train], l2, max_iterations=_MOST_ITERATIONS)
