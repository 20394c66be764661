"""A corpus as integer ids, and the vocabulary that is cut from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

LINE_END = -1
GAP = -2  # a token that keeps its place in the window but is not counted


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words by falling count, ties by word. A word's id is its position."""

    words: list[str]
    counts: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.words)}


@dataclass(frozen=True, eq=False)
class Tokens:
    """A tokenised corpus.

    `ids` indexes `types`, and has LINE_END after each non-empty line. It is usually memory-mapped,
    so read it in slices.
    """

    types: list[str]
    counts: NDArray[np.int64]
    ids: NDArray[np.int32]
