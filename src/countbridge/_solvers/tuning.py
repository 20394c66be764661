"""Regression problems with their data splits, and the search for the L2 penalty."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SPLIT_NAMES = ("train", "validation", "test")

_Fit = TypeVar("_Fit")
# The loss must fall by at least this fraction to count as an improvement. Otherwise the search
# would continue along the plateau that the loss reaches as the penalty approaches 0.
_MIN_GAIN = 1e-4
_MAX_STEPS = 12


@dataclass(frozen=True, eq=False)
class Split:
    """Disjoint, sorted row indices of the training, validation and test sets."""

    train: NDArray[np.int64]
    validation: NDArray[np.int64]
    test: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Problem:
    """A source matrix S and a target matrix T, with one row per word, and a split of the rows."""

    source: sparse.csr_array
    targets: NDArray[Any]
    split: Split

    def sample_targets(self, n_columns: int, seed: int) -> NDArray[Any]:
        """Return a random sample of at most `n_columns` columns of T, for tuning."""
        columns = np.random.default_rng(seed).permutation(self.targets.shape[1])[:n_columns]
        return self.targets[:, np.sort(columns)]


@dataclass(frozen=True, eq=False)
class Attempt(Generic[_Fit]):
    """An L2 penalty, its validation loss, and any result to keep, such as the fitted model."""

    l2: float
    loss: float
    fit: _Fit


class PenaltySearch(Generic[_Fit]):
    """A search for the ridge penalty with the lowest validation loss, with early stopping.

    The search stops after `patience` consecutive attempts fail to reduce the loss by the fraction
    `min_gain`. `best` is the attempt with the lowest loss. Ties go to the earliest attempt.
    """

    def __init__(self, patience: int = 1, min_gain: float = _MIN_GAIN) -> None:
        self._patience, self._min_gain = patience, min_gain
        self._n_attempts = self._n_stalls = 0
        self.best: Attempt[_Fit]

    @property
    def should_stop(self) -> bool:
        """Whether the early-stopping criterion has been met."""
        return self._n_stalls >= self._patience

    def record(self, l2: float, loss: float, fit: _Fit) -> None:
        """Record an attempt.

        An infinite loss marks a failed fit. It counts as one attempt without improvement, even if
        it is the first attempt.
        """
        lowest = self.best.loss if self._n_attempts else loss
        required_gain = self._min_gain * abs(lowest) if self._n_attempts else 0
        self._n_stalls = 0 if lowest - loss >= required_gain else self._n_stalls + 1
        if not self._n_attempts or loss < lowest:
            self.best = Attempt(l2, loss, fit)
        self._n_attempts += 1

    def line_search(
        self,
        evaluate: Callable[[float], tuple[float, _Fit]],
        start: float,
        *directions: Iterable[float],
    ) -> float:
        """Run a line search from `start`, and return the last penalty that improved the loss.

        Each direction is a sequence of penalties. The next direction is tried only if the previous
        one gave no improvement. `evaluate` maps a penalty to (loss, fit).
        """
        self.record(start, *evaluate(start))
        accepted_l2 = start
        for penalties in directions:
            for l2 in penalties:
                self.record(l2, *evaluate(l2))
                if self.should_stop:
                    break
                if not self._n_stalls:
                    accepted_l2 = l2
            if accepted_l2 != start:
                break
        return accepted_l2


def geometric_search(
    loss: Callable[[float], float], start: float, step_ratios: Iterable[float]
) -> float:
    """Search for the penalty that minimises `loss`, in geometric steps from `start`.

    The penalty is multiplied by the first of `step_ratios` for as long as the loss improves. The
    next ratio is tried only if the previous one gave no improvement.
    """
    steps = range(1, 1 + _MAX_STEPS)
    directions = ([float(f"{start * ratio**step:.3g}") for step in steps] for ratio in step_ratios)
    return PenaltySearch[None]().line_search(lambda l2: (loss(l2), None), start, *directions)
