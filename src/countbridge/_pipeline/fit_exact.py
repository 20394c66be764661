"""The step that solves one pair exactly."""

import warnings
from collections.abc import Sequence

import numpy as np

from countbridge._errors import CountbridgeWarning, warn
from countbridge._mapping.exact import ExactSolver
from countbridge._pipeline.fit_checkpoints import checkpoints
from countbridge._pipeline.pair import PairFiles
from countbridge._storage.checkpoints import FolderCheckpoint
from countbridge._storage.fits import write_fit

_TOLERANCE = 1e-2  # the objective is then within 1e-4 · ‖T‖² of its minimum


def fit_exact(
    files: PairFiles, out: str, *, l2: Sequence[float], seed: int, code: str, threads: int
) -> None:
    """Go down the grid of l2 for as long as the solver converges and validation error falls.

    Stopping early regularises SGD. Without that, l2 must do it all, so the grid starts higher.
    """
    source, targets, split = files.read()
    solver = ExactSolver(source[split.train], threads=threads, seed=seed)
    grid = [100 * max(l2), 10 * max(l2), *sorted(l2, reverse=True)]
    with checkpoints(out, files, code, grid, seed) as (folder, key):
        checkpoint = FolderCheckpoint(folder, key)
        kept = checkpoint.load()
        kept_l2, lowest, residual = kept["scores"].tolist() if kept else (np.inf,) * 3
        for value in [value for value in grid if value < kept_l2]:
            with warnings.catch_warnings(action="ignore", category=CountbridgeWarning):
                solution = solver.solve(targets[split.train], value, tolerance=_TOLERANCE)
            predicted = source[split.validation] @ solution.weights
            error = np.sqrt(np.square(predicted - targets[split.validation]).sum(axis=1).mean())
            converged = solution.residual <= _TOLERANCE
            print(f"l2 {value:g}: validation rmse {error:.4g}, residual {solution.residual:.2g}")
            if not kept or (converged and error < lowest):
                kept_l2, lowest, residual = value, float(error), solution.residual
                kept = {"weights": solution.weights, "scores": np.array([value, lowest, residual])}
            if not converged or error > lowest:
                break
            checkpoint.offer(kept)
        if not residual <= _TOLERANCE:
            warn(f"{out}: has not converged; its residual is {residual:.2g} at l2 = {kept_l2:g}")
        write_fit(out, [(0, kept["weights"])], kept_l2, 0, residual)
