"""A random few of each word's occurrences, to see how a map does on words that are rare."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Features
from countbridge._bridge.source_rows import source_rows
from countbridge._counting.cooccurrence import weight_scale
from countbridge._counting.spec import ContextSpec
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import GAP, Vocabulary

_CHUNK = 1 << 22


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Some occurrences of some words, each with the window around it."""

    words: NDArray[np.int32]  # each occurrence's word, as a vocabulary id
    turns: NDArray[np.int64]  # its place, from 0, in a shuffle of that word's occurrences
    windows: NDArray[np.int32]  # the ids around it, itself left out; GAP where there is no context

    def rows(self, words: NDArray[np.int64], first: int, features: Features) -> sparse.csr_array:
        """The source rows of `words` in a text that has only their `first` occurrences."""
        context, size = features.context, len(features.vocab)
        if context != ContextSpec(context.window, context.dyn) or context.dyn == "linear":
            raise ValueError(f"occurrences cannot be counted under {context}")
        taken = self.turns < first
        owners, windows, offsets = self.words[taken], self.windows[taken], _offsets(context.window)

        def counts(weights: NDArray[np.int64], columns: int) -> sparse.csr_array:
            total = sparse.csr_array((size, columns), dtype=np.int64)
            for slot in np.flatnonzero(weights):
                found = (windows[:, slot] >= 0) & (windows[:, slot] < columns)
                values = np.full(found.sum(), weights[slot])
                places = owners[found], windows[found, slot]
                total += sparse.csr_array((values, places), shape=total.shape)
            return total[words]

        distances = np.abs(offsets) if context.dyn == "harmonic" else np.ones_like(offsets)
        adjacent = [
            counts(np.where(offsets == side, 1, 0), features.layout.adjacent)
            for side in (-1, 1)
            if features.layout
        ]
        window = counts(weight_scale(context) // distances, size)
        return source_rows(window, adjacent, words, features)


def sample_occurrences(
    tokens: Tokens,
    vocab: Vocabulary,
    words: NDArray[np.int64],
    most: int,
    window: int,
    rng: np.random.Generator,
) -> Occurrences:
    """Up to `most` occurrences of each of `words`, drawn without replacement in one pass."""
    # LINE_END is -1, so it looks up the last entry.
    word_of = np.array([*(vocab.index.get(word, GAP) for word in tokens.types), LINE_END], np.int32)
    wanted = np.isin(word_of, words)
    positions, priorities, turns = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64)
    for start in range(0, len(tokens.ids), _CHUNK):
        found = start + np.flatnonzero(wanted[tokens.ids[start : start + _CHUNK]])
        positions = np.append(positions, found)
        priorities = np.append(priorities, rng.random(len(found)))
        owners = word_of[tokens.ids[positions]]
        order = np.lexsort((priorities, owners))
        turns = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        kept = order[turns < most]
        positions, priorities, turns = positions[kept], priorities[kept], turns[turns < most]
    # The stream's last entry is a line end, and stands in for whatever lies beyond either end.
    around = (np.clip(positions + offset, -1, len(tokens.ids) - 1) for offset in _offsets(window))
    windows = np.column_stack([word_of[tokens.ids[places]] for places in around])
    for side in (windows[:, :window][:, ::-1], windows[:, window:]):
        side[np.logical_or.accumulate(side == LINE_END, axis=1)] = GAP
    return Occurrences(word_of[tokens.ids[positions]], turns, windows)


def _offsets(window: int) -> NDArray[np.int64]:
    return np.delete(np.arange(-window, window + 1), window)
