"""The three kinds of benchmark. Their words are as the default tokeniser would leave them."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

Pair = tuple[str, str]
Question = tuple[str, str, str, str]  # the first is to the second as the third is to the fourth


@dataclass(frozen=True, eq=False)
class Similarity:
    """Pairs of words, with people's ratings of how alike they are."""

    name: str
    pairs: list[Pair]
    gold: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every pair."""
        return frozenset(chain.from_iterable(self.pairs))


@dataclass(frozen=True, eq=False)
class Analogies:
    """`parts` names subsets of the questions that are also scored apart."""

    name: str
    questions: list[Question]
    parts: dict[str, list[int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every question."""
        return frozenset(chain.from_iterable(self.questions))


@dataclass(frozen=True, eq=False)
class Category:
    """A relation of SemEval-2012 Task 2.

    Each row of `choices` is a question: four positions in `pairs`. `least` and `most` mark the
    choices that no other choice outvoted.
    """

    name: str
    prototypes: list[Pair]
    pairs: list[Pair]
    gold: NDArray[np.float64]
    choices: NDArray[np.int64]
    least: NDArray[np.bool_]
    most: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Relations:
    """SemEval-2012 Task 2. Each category counts as one item."""

    name: str
    categories: list[Category]

    def __len__(self) -> int:
        return len(self.categories)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every pair and prototype."""
        return frozenset(
            word
            for each in self.categories
            for pair in each.prototypes + each.pairs
            for word in pair
        )


Benchmark = Similarity | Analogies | Relations
