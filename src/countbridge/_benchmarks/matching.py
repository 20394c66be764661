"""How a benchmark's words are matched to a space's rows."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from countbridge._text.normalize import normalize_word

UNKNOWN = -1


class WordMatcher:
    """Of the words that the tokeniser would make alike, the first stands for all, as in gensim."""

    def __init__(self, words: Sequence[str]) -> None:
        self._first: dict[str, int] = {}
        firsts = (
            self._first.setdefault(normalize_word(word), row) for row, word in enumerate(words)
        )
        self.representatives = np.fromiter(firsts, np.int64, len(words))
        # In Turkish, I is the capital of ı, but lower case has made it i.
        self._dotless = {w.replace("ı", "i"): row for w, row in self._first.items() if "ı" in w}

    def rows(self, items: Sequence[Sequence[str]], width: int) -> NDArray[np.int64]:
        """The row of each word of each item, or UNKNOWN."""
        found = list(map(self._row, chain.from_iterable(items)))
        return np.array(found, dtype=np.int64).reshape(-1, width)

    def _row(self, word: str) -> int:
        for form in (word, word.replace(" ", "_"), word.replace("_", " ")):  # `ice cream`
            if form in self._first:
                return self._first[form]
        dotted = word.replace("ı", "i")
        return self._dotless.get(dotted, self._first.get(dotted, UNKNOWN))


def all_known(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """The positions of the items that have no unknown word."""
    return np.flatnonzero((rows != UNKNOWN).all(axis=1))
