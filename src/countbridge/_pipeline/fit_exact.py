"""The step that solves one pair exactly."""

import warnings
from collections.abc import Sequence

import numpy as np

from countbridge._errors import CountbridgeWarning, warn
from countbridge._mapping.exact import ExactSolver
from countbridge._pipeline.pair import PairFiles
from countbridge._storage.fits import write_fit

_TOLERANCE = 1e-2  # the objective is then within 1e-4 · ‖T‖² of its minimum


def fit_exact(files: PairFiles, out: str, *, l2: Sequence[float], seed: int, threads: int) -> None:
    """Go down the grid of l2 for as long as the solver converges and validation error falls.

    Stopping early regularises SGD. Without that, l2 must do it all, so the grid starts higher.
    """
    source, targets, split = files.read()
    solver = ExactSolver(source[split.train], threads=threads, seed=seed)
    kept, lowest = None, np.inf
    for value in (100 * max(l2), 10 * max(l2), *sorted(l2, reverse=True)):
        with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
            solution = solver.solve(targets[split.train], value, tolerance=_TOLERANCE)
        predicted = source[split.validation] @ solution.weights
        error = np.sqrt(np.square(predicted - targets[split.validation]).sum(axis=1).mean())
        converged = solution.residual <= _TOLERANCE
        print(f"l2 {value:g}: validation rmse {error:.4g}, residual {solution.residual:.2g}")
        if kept is None or (converged and error < lowest):
            kept, lowest = (value, solution), error
        if not converged or error > lowest:
            break
    assert kept is not None
    value, solution = kept
    if not solution.residual <= _TOLERANCE:
        warn(f"{out}: has not converged; its residual is {solution.residual:.2g} at l2 = {value:g}")
    write_fit(out, [(0, solution.weights)], value, 0, solution.residual)
