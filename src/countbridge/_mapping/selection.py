"""The choice of l2 and passes, on validation words."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._mapping.sgd import Checkpoint, Descent, descend


class Trial(NamedTuple):
    l2: float
    passes: int
    rmse: float


def tune(
    source: sparse.csr_array,
    targets: NDArray[Any],
    train_rows: NDArray[np.int64],
    validation_rows: NDArray[np.int64],
    l2_grid: Sequence[float],
    pass_grid: Collection[int],
    *,
    columns: int,
    seed: int = 0,
    threads: int = 1,
    checkpoints: Callable[[float], Checkpoint | None] = lambda _: None,
) -> list[Trial]:
    """Validation error over the grid, estimated from a sample of the target's `columns`.

    The pass counts are stops of one run for each l2.
    """
    width = targets.shape[1]
    sample = targets[:, np.sort(np.random.default_rng(seed).permutation(width)[:columns])]
    asked, expected = source[validation_rows], sample[validation_rows].astype(np.float64)

    def rmse(weights: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.sqrt([width * np.mean((asked @ weights - expected) ** 2)])

    trials = []
    for l2 in l2_grid:
        descent = Descent(source, sample, train_rows, l2, seed)
        errors = descend(descent, pass_grid, threads, rmse, checkpoints(l2))
        trials += [Trial(l2, passes, float(errors[passes][0])) for passes in sorted(errors)]
    return trials


def best(trials: Iterable[Trial]) -> Trial:
    """The lowest error; on a tie, the cheaper and then the smoother fit."""
    return min(trials, key=lambda trial: (trial.rmse, trial.passes, -trial.l2))
