"""Finds a word's uses, and gives each a vector from its window: à la carte (Khodak et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._io.progress import track
from countbridge._native.matrices import row_offsets, unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.products import multiply
from countbridge._spaces.matching import Overlap
from countbridge._text.tokens import LINE_END, Tokens

_MOST_CONTEXTS = 100_000
_TRAINING_WORDS, _TRAINING_USES = 5000, 100

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Uses:
    """Runs of tokens, in the order of the corpus."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    own: NDArray[np.intp]  # the words that are never their own context

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, some: slice | NDArray[np.intp]) -> "Uses":
        return Uses(self.starts[some], self.ends[some], self.own)


class Concordance:
    """An index of where each word stands. A word's number is its place in `words`."""

    def __init__(self, tokens: Tokens, words: Sequence[str], window: int) -> None:
        self._weights = 1 / np.arange(1, window + 1, dtype=np.float32)
        self._numbers = {word: number for number, word in enumerate(words)}
        # Several types may be one word. LINE_END is -1, so it looks up the last entry.
        numbers = [self._numbers.get(form, LINE_END) for form in tokens.types]
        self._ids = np.array([*numbers, LINE_END], np.int32)[tokens.ids]
        # The transpose of a one-hot matrix sorts the places by word, in linear time.
        size = len(self._ids)
        rows = np.arange(size + 1, dtype=sparse.get_index_dtype(maxval=size))
        one_hot = np.ones(size, np.bool_), self._ids + 1, rows
        by_word = sparse.csr_array(one_hot, shape=(size, len(words) + 1)).tocsc()
        self._positions, self._firsts = by_word.indices, by_word.indptr[1:]

    def find(self, variants: Sequence[tuple[str, ...]]) -> Uses:
        """The uses of any of these phrases. One that lies inside another is no second use."""
        known = (each for each in variants if all(word in self._numbers for word in each))
        patterns = [[self._numbers[word] for word in each] for each in known]
        starts, ends = np.hstack([np.zeros((2, 0), np.intp), *map(self._spans, patterns)])
        own = np.array([each[0] for each in patterns if len(each) == 1], np.intp)
        if len(patterns) < 2:
            return Uses(starts, ends, own)
        order = np.lexsort((-ends, starts))
        return Uses(starts, ends, own)[
            order[np.diff(np.maximum.accumulate(ends[order]), prepend=-1) > 0]
        ]

    def contexts(self, uses: Uses, known: int) -> sparse.csr_array:
        """A row for each use, which weighs its window's words among the first `known`."""
        steps = np.arange(len(self._weights))
        sides = [uses.starts[:, None] - 1 - steps, uses.ends[:, None] + steps]
        around = self._at(np.stack(sides, axis=1))
        kept = np.logical_and.accumulate(around != LINE_END, axis=2) & (around < known)
        kept &= around != uses.own[0] if len(uses.own) == 1 else ~np.isin(around, uses.own)
        weights = np.broadcast_to(self._weights, kept.shape)
        parts = weights[kept], around[kept], row_offsets(kept.sum(axis=(1, 2)))
        return sparse.csr_array(parts, shape=(len(uses), known))

    def _spans(self, pattern: list[int]) -> NDArray[np.intp]:
        starts = self._positions[self._firsts[pattern[0]] : self._firsts[pattern[0] + 1]]
        for offset, word in enumerate(pattern[1:], 1):
            starts = starts[self._at(starts + offset) == word]
        return np.array([starts, starts + len(pattern)], np.intp)

    def _at(self, positions: NDArray[np.intp]) -> NDArray[np.int32]:
        # The text's last entry is a line end, and stands in for whatever lies beyond either end.
        return self._ids[np.clip(positions, -1, len(self._ids) - 1)]


@dataclass(frozen=True, eq=False)
class Embedder:
    """The matrices have a row for each of `words`: those with a vector, by falling count."""

    concordance: Concordance
    words: list[str]
    counts: NDArray[np.int64]
    centre: _Matrix  # the mean of their vectors at unit length
    vectors: _Matrix  # centred, and at unit length
    contributions: _Matrix  # what a word adds to a use in whose window it stands

    def embed(self, uses: Uses) -> _Matrix:
        """A unit vector for each use, or zeros if no word of its window has a vector."""
        contexts = self.concordance.contexts(uses, len(self.words))
        return np.asarray(unit_rows(contexts @ self.contributions))


def learn_embedder(tokens: Tokens, overlap: Overlap, window: int, threads: int) -> Embedder:
    """Regress the commonest words' vectors on the mean vectors of their windows."""
    words = overlap.shared[:_MOST_CONTEXTS]
    concordance = Concordance(tokens, list(dict.fromkeys([*words, *overlap.counts])), window)
    counts = np.array([overlap.counts[word] for word in words])
    vectors = unit_rows(overlap.vectors(words))
    centred = vectors - (counts / counts.sum()).astype(np.float32) @ vectors
    centre = vectors.mean(axis=0)
    vectors -= centre
    weights, columns = [], []
    for word in track(words[:_TRAINING_WORDS], "learning to embed uses", unit="word"):
        uses = concordance.find([(word,)])
        contexts = concordance.contexts(uses[:: -(-len(uses) // _TRAINING_USES)], len(words))
        weights.append(contexts.data / (contexts.data.sum() or 1))
        columns.append(contexts.indices)
    pooled = np.hstack(weights), np.hstack(columns), row_offsets(np.array([*map(len, columns)]))
    means = multiply(sparse.csr_array(pooled, shape=(len(columns), len(words))), centred, threads)
    root_weight = np.sqrt(np.minimum(counts[: len(means), None], _TRAINING_USES))
    transform = _transform(root_weight * means, root_weight * vectors[: len(means)])
    return Embedder(concordance, words, counts, centre, unit_rows(vectors), centred @ transform)


def _transform(windows: NDArray[np.float64], targets: NDArray[np.float64]) -> _Matrix:
    """Ridge towards plain averaging, which is what little text should fall back on."""
    squares = float(np.sum(windows**2)) or 1.0
    scale = abs(float(np.sum(windows * targets))) / squares
    rest, _ = DirectRidge(windows).solve(targets - scale * windows, squares / len(windows))
    return rest + scale * np.eye(len(rest), dtype=np.float32)
