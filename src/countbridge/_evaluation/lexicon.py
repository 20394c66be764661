"""How a benchmark's words are matched to a space's rows."""

import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

UNKNOWN = -1
_PLAIN_MARKS = str.maketrans("\u2019\u02bc\u2010\u2011", "''--")


def fold(word: str) -> str:
    """The form in which words are compared: as the default tokeniser would leave them."""
    lower = word.lower()
    return lower if lower.isascii() else unicodedata.normalize("NFC", lower).translate(_PLAIN_MARKS)


class Lexicon:
    """Of the words that fold alike, the first stands for all. That is gensim's rule too."""

    def __init__(self, words: Sequence[str]) -> None:
        self._first: dict[str, int] = {}
        firsts = (self._first.setdefault(fold(word), row) for row, word in enumerate(words))
        self.representatives = np.fromiter(firsts, np.int64, len(words))

    def rows(self, items: Sequence[Sequence[str]], width: int) -> NDArray[np.int64]:
        """The row of each word of each item, or UNKNOWN."""
        found = [self._first.get(word, UNKNOWN) for word in chain.from_iterable(items)]
        return np.array(found, dtype=np.int64).reshape(-1, width)


def all_known(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """The positions of the items that have no unknown word."""
    return np.flatnonzero((rows != UNKNOWN).all(axis=1))
