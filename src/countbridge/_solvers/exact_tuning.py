"""The choice of the exact solver's l2, on validation words."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from countbridge._errors import CountbridgeWarning, warn
from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.exact import ExactSolution, ExactSolver
from countbridge._solvers.problem import Problem
from countbridge._solvers.search import PenaltySearch

_TOLERANCE = 1e-2  # the exact objective is then within 1e-4 · ‖T‖² of its minimum


def tune_exact(
    problem: Problem, penalties: Sequence[float], seed: int, threads: int, checkpoint: Checkpoint
) -> tuple[float, ExactSolution]:
    """The best l2 and its solution.

    It goes down `penalties` for as long as the solver converges and the validation error falls.
    """
    source, targets, split = problem.source, problem.targets, problem.split
    solver = ExactSolver(source[split.train], threads=threads, seed=seed)
    search: PenaltySearch[ExactSolution] = PenaltySearch(patience=1)
    if saved := checkpoint.load():
        l2, loss, residual = saved["scores"].tolist()
        search.record(l2, loss, ExactSolution(saved["weights"], residual, iterations=0))
        penalties = [penalty for penalty in penalties if penalty < l2]
    for l2 in search.over(penalties):
        with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
            solution = solver.solve(targets[split.train], l2, tolerance=_TOLERANCE)
        predicted = source[split.validation] @ solution.weights
        error = np.sqrt(np.square(predicted - targets[split.validation]).sum(axis=1).mean())
        print(f"l2 {l2:g}: validation rmse {error:.4g}, residual {solution.residual:.2g}")
        search.record(l2, float(error) if solution.residual <= _TOLERANCE else math.inf, solution)
        best = search.best
        if not search.is_over:
            scores = np.array([best.l2, best.loss, best.fit.residual])
            checkpoint.offer({"weights": best.fit.weights, "scores": scores})
    l2, solution = search.best.l2, search.best.fit
    if not solution.residual <= _TOLERANCE:
        warn(
            f"the exact solver has not converged at l2 = {l2:g}: its residual is "
            f"{solution.residual:.2g}"
        )
    return l2, solution
