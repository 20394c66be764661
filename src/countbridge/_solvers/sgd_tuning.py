"""The choice of SGD's l2 and passes, on validation words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.problem import Problem
from countbridge._solvers.search import walk_to_optimum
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
    """The trials made, and the best."""
    return Tuner(problem, grid, seed, threads, checkpoint).over_grid()


class Tuner:
    """Each l2 has one run, which ends once it cannot win."""

    def __init__(
        self, problem: Problem, grid: Grid, seed: int, threads: int, checkpoint: Checkpoint | None
    ) -> None:
        self._problem, self._grid, self._checkpoint = problem, grid, checkpoint
        self._seed, self._threads = seed, threads
        self._sample = problem.sample_targets(grid.tuning_columns, seed)
        self._asked = problem.source[problem.split.validation]
        self._expected = self._sample[problem.split.validation].astype(np.float64)
        self._runs: dict[float, list[Trial]] = {}

    def over_grid(self) -> tuple[list[Trial], Trial]:
        """The trials within the grid, and the best of them."""
        # Weak penalties reach their lowest errors soonest, and so set the bar for the rest.
        for l2 in sorted(self._grid.l2):
            self._run(l2)
        trials = [trial for l2 in self._grid.l2 for trial in self._runs[l2]]
        return trials, _best(trials)

    def past_grid(self) -> tuple[list[Trial], Trial]:
        """The further trials, by factors of ten from an end that won, and the best of all."""
        grid, start = self._grid.l2, self.over_grid()[1].l2
        outwards = [10.0] * (start == max(grid)) + [0.1] * (start == min(grid))
        optimum = walk_to_optimum(lambda l2: _best(self._run(l2)).rmse, start, outwards)
        trials = [trial for l2, run in self._runs.items() if l2 not in grid for trial in run]
        return trials, _best(self._runs[optimum])

    def _run(self, l2: float) -> list[Trial]:
        if l2 not in self._runs:
            source, rows = self._problem.source, self._problem.split.train
            descent = Descent(source, self._sample, rows, l2, self._seed, self._threads)
            part = self._checkpoint and self._checkpoint.part(repr(l2))
            errors = descend(descent, self._grid.passes, self._rmse, part, self._has_lost)
            self._runs[l2] = [Trial(l2, stop, float(errors[stop][0])) for stop in sorted(errors)]
        return self._runs[l2]

    def _rmse(self, weights: NDArray[np.float32]) -> NDArray[np.float64]:
        width = self._problem.targets.shape[1]
        return np.sqrt([width * np.mean((self._asked @ weights - self._expected) ** 2)])

    def _has_lost(self, seen: Mapping[int, NDArray[np.float64]]) -> bool:
        """Whether further passes would tell nothing, even if it kept falling at this rate."""
        if len(seen) < 2 or max(seen) < _FEWEST_PASSES:
            return False
        *_, before, now = sorted(seen)
        fall = max(seen[before][0] - seen[now][0], 0) / (now - before)
        hoped = seen[now][0] - fall * (max(self._grid.passes) - now)
        own = min(error[0] for error in seen.values())
        lowest = min([own] + [trial.rmse for run in self._runs.values() for trial in run])
        is_settled = hoped > min(own / _MARGIN, _OUT_OF_REACH * lowest)
        return bool(is_settled and hoped > _MARGIN * lowest)


def _best(trials: list[Trial]) -> Trial:
    """A tie goes to the cheaper, and then the smoother fit."""
    return min(trials, key=lambda trial: (trial.rmse, trial.passes, -trial.l2))
