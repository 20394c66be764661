"""The choice of the exact solver's l2, on validation words."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from countbridge._errors import CountbridgeWarning
from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.exact import ExactSolution, ExactSolver
from countbridge._solvers.problem import Problem
from countbridge._solvers.search import PenaltySearch

_TOLERANCE = 1e-2  # the exact objective is then within 1e-4 · ‖T‖² of its minimum


def tune_exact(
    problem: Problem,
    penalties: Sequence[float],
    columns: int,
    seed: int,
    threads: int,
    checkpoint: Checkpoint,
) -> tuple[float, ExactSolution]:
    """The l2 that is best for a sample of so many `columns`, and its solution for all.

    It goes down `penalties` for as long as the solver converges and the validation error falls.
    """
    source, split = problem.source, problem.split
    solver = ExactSolver(source, split.train, threads=threads, seed=seed)
    sample = problem.sample_targets(columns, seed)

    def validation_error(l2: float) -> float:
        with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
            solution = solver.solve(sample[split.train], l2, tolerance=_TOLERANCE)
        misses = source[split.validation] @ solution.weights - sample[split.validation]
        error = math.sqrt(problem.targets.shape[1] * np.mean(np.square(misses)))
        print(f"l2 {l2:g}: validation rmse {error:.4g}, residual {solution.residual:.2g}")
        return error if solution.residual <= _TOLERANCE else math.inf

    errors = list(saved["errors"]) if (saved := checkpoint.load()) else []
    search: PenaltySearch[None] = PenaltySearch(patience=1)
    for at, l2 in enumerate(search.over(penalties)):
        if at == len(errors):
            errors.append(validation_error(l2))
            checkpoint.offer({"errors": np.array(errors)})
        search.record(l2, errors[at], None)
    l2 = search.best.l2
    return l2, solver.solve(problem.targets[split.train], l2, tolerance=_TOLERANCE)
