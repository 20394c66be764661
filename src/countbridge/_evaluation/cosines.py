"""A space as benchmarks see it: the row of each of their words, and cosines between rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.matrices import dense, is_sparse, row_norms, unit_rows
from countbridge._text.characters import normalize_word

UNKNOWN = -1

_PAIR_BLOCK = 512
# A context that one probe in this many has is cheaper as a vectorised row than as a list.
_DENSE_SHARE = 16
_DENSE_BYTES = 1 << 28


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
        words = list(chain.from_iterable(items))
        row_of = {word: self._row(word) for word in set(words)}  # analogies repeat few words
        return np.fromiter(map(row_of.get, words), np.int64, len(words)).reshape(-1, width)

    def _row(self, word: str) -> int:
        for form in (word, word.replace(" ", "_"), word.replace("_", " ")):  # `ice cream`
            if form in self._first:
                return self._first[form]
        dotted = word.replace("ı", "i")
        return self._dotless.get(dotted, self._first.get(dotted, UNKNOWN))


def all_known(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """The positions of the items that have no unknown word."""
    return np.flatnonzero((rows != UNKNOWN).all(axis=1))


@dataclass(frozen=True, eq=False)
class Cosines:
    """A matrix whose rows are compared by cosine or, without `normalise`, by dot product."""

    vectors: Any
    normalise: bool = True

    def pair_cosines(self, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
        """The cosine of each pair, given as two row numbers."""
        cosines = np.zeros(len(pairs))
        for start in range(0, len(pairs), _PAIR_BLOCK):
            # In one order, so that a pair ties exactly with its reverse.
            first, second = np.sort(pairs[start : start + _PAIR_BLOCK]).T
            left, right = (self.vectors[rows].astype(np.float64) for rows in (first, second))
            block = (left * right).sum(axis=1) / (self._lengths(left) * self._lengths(right))
            if self.normalise:  # rounding must not rank the pairs of a word with itself
                block = np.where(first == second, block.round(), block)
            cosines[start : start + _PAIR_BLOCK] = block
        return cosines

    def gram(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """The cosines of a few rows with each other."""
        chosen = self.vectors[rows].astype(np.float64)
        lengths = self._lengths(chosen)
        return np.asarray(dense(chosen @ chosen.T) / np.outer(lengths, lengths))

    def scaled(self, rows: NDArray[np.int64] | slice) -> Any:
        """These rows, such that their dot products are their cosines."""
        return unit_rows(self.vectors[rows]) if self.normalise else self.vectors[rows]

    def _lengths(self, chosen: Any) -> NDArray[np.float64]:
        norms = row_norms(chosen) if self.normalise else np.ones(chosen.shape[0])
        return np.where(norms > 0, norms, 1)


class Probes:
    """Some scaled rows, made ready to be multiplied with block after block of others."""

    def __init__(self, rows: Any) -> None:
        self._rows = rows
        if is_sparse(rows):
            self._by_context = self._rows.T.tocsr()
            filled = np.diff(self._by_context.indptr)
            wanted = np.count_nonzero(filled * _DENSE_SHARE >= rows.shape[0])
            allowed = _DENSE_BYTES // (4 * rows.shape[0])
            common = np.argsort(-filled, kind="stable")[: min(int(wanted), allowed)]
            self._common = self._by_context[common].toarray()
            self._slots = np.full(len(filled), -1, dtype=np.int32)
            self._slots[common] = np.arange(len(common))

    def cosines(self, block: Any) -> NDArray[np.float32]:
        """A row for each probe, and a column for each row of `block`."""
        if not is_sparse(block):
            return np.asarray(self._rows @ block.T)
        out = np.empty((self._rows.shape[0], block.shape[0]), dtype=np.float32)
        _sparse_products(_parts(block), _parts(self._by_context), self._slots, self._common, out)
        return out


_Parts = tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]


def _parts(matrix: Any) -> _Parts:
    return matrix.indptr, matrix.indices, matrix.data


@kernel(fastmath={"contract"})
def _sparse_products(
    block: _Parts,
    by_context: _Parts,
    slots: NDArray[np.int32],
    common: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    row_starts, contexts, values = block
    context_starts, probes, weights = by_context
    sums = np.empty(out.shape[0], dtype=np.float32)
    for row in range(out.shape[1]):
        sums[:] = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            context, value = contexts[entry], values[entry]
            if slots[context] >= 0:
                line = common[slots[context]]
                for probe in range(len(sums)):
                    sums[probe] += value * line[probe]
            else:
                start, stop = context_starts[context], context_starts[context + 1]
                for at in range(np.uint64(start), np.uint64(stop)):
                    sums[np.uint32(probes[at])] += value * weights[at]
        out[:, row] = sums
