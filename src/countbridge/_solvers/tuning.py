"""What a map is learnt from, and the search for its penalty."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SETS = ("train", "validation", "test")

_Fit = TypeVar("_Fit")
_MIN_GAIN = 1e-4  # towards l2 = 0 the loss levels off, and may never rise
_MAX_STEPS = 12


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint sets of sorted rows: to fit on, to choose settings by, and to report on."""

    train: NDArray[np.int64]
    validation: NDArray[np.int64]
    test: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Problem:
    """S and T, with a row for each word, and the split of those rows."""

    source: sparse.csr_array
    targets: NDArray[Any]
    split: Split

    def sample_targets(self, columns: int, seed: int) -> NDArray[Any]:
        """Up to so many columns of T, drawn at random, for tuning on."""
        drawn = np.random.default_rng(seed).permutation(self.targets.shape[1])[:columns]
        return self.targets[:, np.sort(drawn)]


@dataclass(frozen=True, eq=False)
class Attempt(Generic[_Fit]):
    """A penalty, its loss on the validation words, and what the caller wants back if it wins."""

    l2: float
    loss: float
    fit: _Fit


class PenaltySearch(Generic[_Fit]):
    """A search for the ridge penalty with the lowest validation loss, with early stopping.

    It is over once `patience` attempts in a row have failed to cut the loss by the share
    `min_gain`. `best` is the attempt with the lowest loss, and of equal ones the first.
    """

    def __init__(self, patience: int = 1, min_gain: float = _MIN_GAIN) -> None:
        self._patience, self._min_gain = patience, min_gain
        self._attempts = self._stalls = 0
        self.best: Attempt[_Fit]

    @property
    def is_over(self) -> bool:
        """Whether further penalties are not worth their cost."""
        return self._stalls >= self._patience

    def record(self, l2: float, loss: float, fit: _Fit) -> None:
        """Note an attempt. An infinite loss marks one that failed, which stalls even if first."""
        lowest = self.best.loss if self._attempts else loss
        wanted = self._min_gain * abs(lowest) if self._attempts else 0
        self._stalls = 0 if lowest - loss >= wanted else self._stalls + 1
        if not self._attempts or loss < lowest:
            self.best = Attempt(l2, loss, fit)
        self._attempts += 1

    def walk(
        self,
        attempt: Callable[[float], tuple[float, _Fit]],
        start: float,
        *directions: Iterable[float],
    ) -> float:
        """Step from `start` along the first direction that helps, and return the last good penalty.

        `attempt` gives a penalty's loss and its fit.
        """
        self.record(start, *attempt(start))
        reached = start
        for penalties in directions:
            for l2 in penalties:
                self.record(l2, *attempt(l2))
                if self.is_over:
                    break
                if not self._stalls:
                    reached = l2
            if reached != start:
                break
        return reached


def search_by_factors(
    loss: Callable[[float], float], start: float, factors: Iterable[float]
) -> float:
    """Run a `PenaltySearch` whose directions multiply the penalty by each of these factors."""
    steps = range(1, 1 + _MAX_STEPS)
    directions = ([float(f"{start * factor**step:.3g}") for step in steps] for factor in factors)
    return PenaltySearch[None]().walk(lambda l2: (loss(l2), None), start, *directions)
