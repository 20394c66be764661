"""A random few of each word's occurrences, to see how a map does on words that are rare."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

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

    def counts(
        self, words: NDArray[np.int64], first: int, size: int, context: ContextSpec
    ) -> sparse.csr_array:
        """What counting gives for `words` in a text that has only their `first` occurrences."""
        if context != ContextSpec(context.window, context.dyn) or context.dyn == "linear":
            raise ValueError(f"occurrences cannot be counted under {context}")
        taken = self.turns < first
        windows = self.windows[taken]
        occurrence, slot = np.nonzero(windows >= 0)
        distances = np.abs(_offsets(context.window))
        weights = weight_scale(context) // (distances if context.dyn == "harmonic" else 1)
        values = np.broadcast_to(weights, distances.shape)[slot]
        places = self.words[taken][occurrence], windows[occurrence, slot]
        return sparse.csr_array((values, places), shape=(size, size))[words]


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
    around = np.clip(positions[:, None] + _offsets(window), -1, len(tokens.ids) - 1)
    windows = word_of[tokens.ids[around]]
    for side in (windows[:, :window][:, ::-1], windows[:, window:]):
        side[np.logical_or.accumulate(side == LINE_END, axis=1)] = GAP
    return Occurrences(word_of[tokens.ids[positions]], turns, windows)


def _offsets(window: int) -> NDArray[np.int64]:
    return np.delete(np.arange(-window, window + 1), window)
