"""What a map is learnt from, and the search for its penalty."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SETS = ("train", "validation", "test")

_Fit = TypeVar("_Fit")
_LEAST_GAIN = 1e-4  # towards l2 = 0 the loss levels off, and may never rise
_MOST_STEPS = 12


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
    """Keeps the attempt with the lowest loss, and of equal ones the first.

    It is over once `patience` attempts in a row have failed to cut the loss by the share
    `least_gain`, but not before `fewest` attempts. By default it tries every penalty.
    """

    def __init__(self, patience: float = math.inf, least_gain: float = 0, fewest: int = 1) -> None:
        self._patience, self._least_gain, self._fewest = patience, least_gain, fewest
        self._attempts = self._stalls = 0
        self.best: Attempt[_Fit]

    @property
    def is_over(self) -> bool:
        """Whether further penalties are not worth their cost."""
        return self._stalls >= self._patience and self._attempts >= self._fewest

    def over(self, penalties: Iterable[float]) -> Iterator[float]:
        """The penalties in turn, until the search is over. `record` each before taking the next."""
        return takewhile(lambda _: not self.is_over, penalties)

    def record(self, l2: float, loss: float, fit: _Fit) -> None:
        """Note an attempt. An infinite loss marks one that failed, which stalls even if first."""
        lowest = self.best.loss if self._attempts else loss
        wanted = self._least_gain * abs(lowest) if self._attempts else 0
        self._stalls = 0 if lowest - loss >= wanted else self._stalls + 1
        if not self._attempts or loss < lowest:
            self.best = Attempt(l2, loss, fit)
        self._attempts += 1


def walk_to_optimum(
    loss: Callable[[float], float], start: float, factors: Iterable[float]
) -> float:
    """Multiply a penalty by the first factor that helps, until a further step would gain nothing.

    So the result has no better neighbour in any of these directions.
    """
    best, lowest = start, loss(start)
    for factor in factors:
        for steps in range(1, 1 + _MOST_STEPS):
            l2 = float(f"{start * factor**steps:.3g}")
            if not (found := loss(l2)) < (1 - _LEAST_GAIN) * lowest:
                break
            best, lowest = l2, found
        if best != start:
            break
    return best
