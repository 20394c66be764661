"""From a word's occurrences, or a random few of them, to the source row that a map multiplies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import Features
from countbridge._counting.cooccurrence import cooccurrence_blocks, weight_scale
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stored import stacked
from countbridge._counting.weighting import weigh
from countbridge._native.matrices import row_blocks, unit_rows
from countbridge._native.threads import spans
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import GAP, Vocabulary

# The values that a row of the recipe "best" can hold. Most are small, so the levels crowd there.
LEVELS = np.square(np.arange(1, 257, dtype=np.float32) / 256)

_ENTRIES_AT_ONCE = 1 << 20
_TOKENS_AT_ONCE = 1 << 20
_ADJACENT_LENGTH = 0.3  # of each side's part of a row; the window's part has length 1
_FADING_START, _FADING_POWER = 32, 0.25

# How often each context stands just before each word, and just after it.
Adjacent = list[sparse.csr_array]

_CHUNK = 1 << 22


def adjacent_counts(
    tokens: Tokens, vocab: Vocabulary, features: Features, threads: int
) -> Adjacent:
    """Each has a row for every word of `vocab`, which starts with the map's contexts."""
    if not features.adjacent:
        return []
    blocks = cooccurrence_blocks(tokens, vocab, ContextSpec(window=1), threads, left_only=True)
    before = stacked(blocks).as_csr()
    return [before[:, : features.adjacent], before[: features.adjacent].T.tocsr()]


def source_rows(
    counts: sparse.csr_array,
    adjacent: Adjacent,
    own_columns: NDArray[np.integer],
    features: Features,
) -> sparse.csr_array:
    """`own_columns` has the column of each row's word, or any number that is no column."""
    if features.weight is not None:
        return weigh(counts, weight_scale(features.context), features.weight, features.totals)
    if not counts.shape[0]:
        return sparse.csr_array((0, len(features.column_words)), dtype=np.float32)
    shares = (features.totals / features.totals.sum()).astype(np.float32)
    blocks = [
        _excess_rows(block, [side[rows] for side in adjacent], own_columns[rows], shares)
        for rows, block in row_blocks(counts, _ENTRIES_AT_ONCE)
    ]
    return sparse.vstack(blocks, format="csr")


def levels_of(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """The position in LEVELS that is nearest to each value."""
    return np.asarray(np.rint(np.sqrt(values) * 256 - 1).clip(0, 255), np.uint8)


def with_fading(
    rows: sparse.csr_array, occurrences: NDArray[np.int64], features: Features
) -> sparse.csr_array:
    """The rows to predict from.

    The words next to a word show its grammar. They are worth much while it is rare, but once its
    window shows its meaning they pull it towards words that are merely used alike.
    """
    if not features.adjacent:
        return rows
    fading = np.minimum(1, _FADING_START / np.maximum(occurrences, 1)) ** _FADING_POWER
    factors = np.repeat(fading.astype(np.float32), np.diff(rows.indptr))
    factors[rows.indices < len(features.vocab)] = 1
    return sparse.csr_array((rows.data * factors, rows.indices, rows.indptr), shape=rows.shape)


def _excess_rows(
    counts: sparse.csr_array,
    adjacent: Adjacent,
    own: NDArray[np.integer],
    shares: NDArray[np.float32],
) -> sparse.csr_array:
    window = unit_rows(_root_excess(counts, own, shares))
    if not adjacent:
        return window
    sides = (unit_rows(_root_excess(side, own, shares)) for side in adjacent)
    whole = sparse.hstack([window, *(_ADJACENT_LENGTH * side for side in sides)], format="csr")
    # As a map stores them, so that `explain` and `induce` agree.
    values = LEVELS[levels_of(whole.data)]
    indices = (part.astype(np.int32) for part in (whole.indices, whole.indptr))
    return sparse.csr_array((values, *indices), shape=whole.shape)


def _root_excess(
    counts: sparse.csr_array, own_columns: NDArray[np.integer], shares: NDArray[np.float32]
) -> sparse.csr_array:
    """max(0, ∛observed − ∛expected).

    Like PPMI it discounts what chance explains, but it keeps the common words that are most of the
    evidence about a word seen twice, and does not favour a rare context met once.
    """
    rows = counts.astype(np.float32)
    lengths = np.diff(rows.indptr)
    # A new word has no vector to lend to itself, so no training word may have one.
    rows.data[rows.indices == np.repeat(own_columns, lengths)] = 0
    expected = np.repeat(rows.sum(axis=1), lengths) * shares[rows.indices]
    rows.data = np.maximum(np.cbrt(rows.data) - np.cbrt(expected), 0)
    rows.eliminate_zeros()
    return rows


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Some occurrences of some words, each with the window around it."""

    words: NDArray[np.int32]  # each occurrence's word, as a vocabulary id
    draw_order: NDArray[np.int64]  # its place, from 0, in a shuffle of that word's occurrences
    windows: NDArray[np.int32]  # the ids around it, itself left out; GAP where there is no context

    def rows(self, words: NDArray[np.int64], first: int, features: Features) -> sparse.csr_array:
        """The source rows of `words` in a text that has only their `first` occurrences."""
        context, size = features.context, len(features.vocab)
        if context != ContextSpec(context.window, context.dyn) or context.dyn == "linear":
            raise ValueError(f"occurrences cannot be counted under {context}")
        taken = self.draw_order < first
        owners, windows, offsets = self.words[taken], self.windows[taken], _offsets(context.window)

        def counts(weights: NDArray[np.int64], columns: int) -> sparse.csr_array:
            total = sparse.csr_array((size, columns), dtype=np.int64)
            for some in spans(len(owners), _TOKENS_AT_ONCE // len(offsets)):
                around = windows[some]
                uses, slots = np.nonzero((around >= 0) & (around < columns) & (weights > 0))
                entries = weights[slots], (owners[some][uses], around[uses, slots])
                total += sparse.csr_array(entries, shape=total.shape)
            return total[words]

        distances = np.abs(offsets) if context.dyn == "harmonic" else np.ones_like(offsets)
        adjacent = [
            counts(np.where(offsets == side, 1, 0), features.adjacent)
            for side in (-1, 1)
            if features.adjacent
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
    positions, priorities, draw_order = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64)
    for start in range(0, len(tokens.ids), _CHUNK):
        found = start + np.flatnonzero(wanted[tokens.ids[start : start + _CHUNK]])
        positions = np.append(positions, found)
        priorities = np.append(priorities, rng.random(len(found)))
        owners = word_of[tokens.ids[positions]]
        order = np.lexsort((priorities, owners))
        draw_order = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        kept = order[draw_order < most]
        positions, priorities, draw_order = (
            positions[kept],
            priorities[kept],
            draw_order[draw_order < most],
        )
    # The stream's last entry is a line end, and stands in for whatever lies beyond either end.
    around = (np.clip(positions + offset, -1, len(tokens.ids) - 1) for offset in _offsets(window))
    windows = np.column_stack([word_of[tokens.ids[indices]] for indices in around])
    for side in (windows[:, :window][:, ::-1], windows[:, window:]):
        side[np.logical_or.accumulate(side == LINE_END, axis=1)] = GAP
    return Occurrences(word_of[tokens.ids[positions]], draw_order, windows)


def _offsets(window: int) -> NDArray[np.int64]:
    return np.delete(np.arange(-window, window + 1), window)
