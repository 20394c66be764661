"""The choice of SGD's l2 and passes, on validation words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.problem import Problem
from countbridge._solvers.search import PenaltySearch
from countbridge._solvers.sgd import Descent, descend
from countbridge._solvers.spec import Grid

_FEWEST_PASSES = 8  # before this an error may rise by chance, and then fall for long
_MARGIN = 1.002  # errors closer than this may yet change places by chance
_OUT_OF_REACH = 1.05  # the claim that one l2 suits all needs the errors of any nearer than this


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
    """The trials made, and the best. Each l2 has one run, which ends once it cannot win."""
    source, split, width = problem.source, problem.split, problem.targets.shape[1]
    sample = problem.sample_targets(grid.tuning_columns, seed)
    asked, expected = source[split.validation], sample[split.validation].astype(np.float64)
    trials: list[Trial] = []

    def rmse(weights: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.sqrt([width * np.mean((asked @ weights - expected) ** 2)])

    def has_lost(seen: Mapping[int, NDArray[np.float64]]) -> bool:
        """Whether further passes would tell nothing, even if it kept falling at this rate."""
        if len(seen) < 2 or max(seen) < _FEWEST_PASSES:
            return False
        *_, before, now = sorted(seen)
        fall = max(seen[before][0] - seen[now][0], 0) / (now - before)
        hoped = seen[now][0] - fall * (max(grid.passes) - now)
        own = min(error[0] for error in seen.values())
        lowest = min([own] + [trial.rmse for trial in trials])
        is_settled = hoped > min(own / _MARGIN, _OUT_OF_REACH * lowest)
        return bool(is_settled and hoped > _MARGIN * lowest)

    # Weak penalties reach their lowest errors soonest, and so set the bar for the rest.
    for l2 in sorted(grid.l2):
        descent = Descent(source, sample, split.train, l2, seed, threads)
        part = checkpoint and checkpoint.part(repr(l2))
        errors = descend(descent, grid.passes, rmse, part, has_lost)
        trials += [Trial(l2, passes, float(errors[passes][0])) for passes in sorted(errors)]
    search: PenaltySearch[Trial] = PenaltySearch()
    # In this order a tie goes to the cheaper, and then the smoother fit.
    for trial in sorted(trials, key=lambda trial: (trial.passes, -trial.l2)):
        search.record(trial.l2, trial.rmse, trial)
    return sorted(trials, key=lambda trial: grid.l2.index(trial.l2)), search.best.fit
