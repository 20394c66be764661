"""The choice of SGD's l2 and passes, on validation words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.problem import Problem
from countbridge._solvers.search import PenaltySearch
from countbridge._solvers.sgd import Descent, descend
from countbridge._solvers.spec import Grid


class Trial(NamedTuple):
    """A point of the grid, with its validation error."""

    l2: float
    passes: int
    rmse: float


def tune_sgd(
    problem: Problem,
    grid: Grid,
    seed: int = 0,
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
) -> tuple[list[Trial], Trial]:
    """Every trial of the grid, and the best. The pass counts are stops of one run for each l2."""
    source, split, width = problem.source, problem.split, problem.targets.shape[1]
    columns = np.random.default_rng(seed).permutation(width)[: grid.tuning_columns]
    sample = problem.targets[:, np.sort(columns)]
    asked, expected = source[split.validation], sample[split.validation].astype(np.float64)

    def rmse(weights: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.sqrt([width * np.mean((asked @ weights - expected) ** 2)])

    trials = []
    for l2 in grid.l2:
        descent = Descent(source, sample, split.train, l2, seed)
        errors = descend(
            descent, grid.passes, threads, rmse, checkpoint and checkpoint.part(repr(l2))
        )
        trials += [Trial(l2, passes, float(errors[passes][0])) for passes in sorted(errors)]
    search: PenaltySearch[Trial] = PenaltySearch()
    # In this order a tie goes to the cheaper, and then the smoother fit.
    for trial in sorted(trials, key=lambda trial: (trial.passes, -trial.l2)):
        search.record(trial.l2, trial.rmse, trial)
    return trials, search.best.fit
