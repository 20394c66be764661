"""From counts of a word's contexts to the row that a map multiplies."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Features
from countbridge._counting.cooccurrence import weight_scale
from countbridge._counting.weighting import weigh
from countbridge._native.matrices import row_blocks, unit_rows
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import GAP, Vocabulary

# The values that a row of the recipe "best" can hold. Most are small, so the levels crowd there.
LEVELS = np.square(np.arange(1, 257, dtype=np.float32) / 256)

_ENTRIES_AT_ONCE = 1 << 20
_TOKENS_AT_ONCE = 1 << 20
_ADJACENT_LENGTH = 0.3  # of each side's part of a row; the window's part has length 1
_FADING_START, _FADING_POWER = 32, 0.25

# How often each context stands just before each word, and just after it.
Adjacent = list[sparse.csr_array]


def adjacent_counts(tokens: Tokens, vocab: Vocabulary, features: Features) -> Adjacent:
    """Each has a row for every word of `vocab`, which starts with the map's contexts."""
    if features.layout is None:
        return []
    # LINE_END is -1, so it looks up the last entry.
    word_of = np.array([*(vocab.index.get(word, GAP) for word in tokens.types), GAP], np.int32)
    shape = len(vocab), features.layout.adjacent
    sides = [sparse.csr_array(shape, dtype=np.int64) for _ in range(2)]
    for start in range(0, len(tokens.ids), _TOKENS_AT_ONCE):
        ids = word_of[tokens.ids[start : start + _TOKENS_AT_ONCE + 1]]
        for side, (words, contexts) in enumerate([(ids[1:], ids[:-1]), (ids[:-1], ids[1:])]):
            kept = (words >= 0) & (contexts >= 0) & (contexts < shape[1])
            ones = np.ones(kept.sum(), np.int64)
            sides[side] += sparse.csr_array((ones, (words[kept], contexts[kept])), shape=shape)
    return sides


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
    return sparse.vstack(list(_blocks(counts, adjacent, own_columns, features)), format="csr")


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
    if features.layout is None:
        return rows
    fading = np.minimum(1, _FADING_START / np.maximum(occurrences, 1)) ** _FADING_POWER
    factors = np.repeat(fading.astype(np.float32), np.diff(rows.indptr))
    factors[rows.indices < len(features.vocab)] = 1
    return sparse.csr_array((rows.data * factors, rows.indices, rows.indptr), shape=rows.shape)


def _blocks(
    counts: sparse.csr_array, adjacent: Adjacent, own: NDArray[np.integer], features: Features
) -> Iterator[sparse.csr_array]:
    shares = (features.totals / features.totals.sum()).astype(np.float32)
    for rows, block in row_blocks(counts, _ENTRIES_AT_ONCE):
        window = unit_rows(_root_excess(block, own[rows], shares))
        if features.layout is None:
            yield window
            continue
        sides = (unit_rows(_root_excess(side[rows], own[rows], shares)) for side in adjacent)
        whole = sparse.hstack([window, *(_ADJACENT_LENGTH * side for side in sides)], format="csr")
        # As a map stores them, so that `explain` and `induce` agree.
        values = LEVELS[levels_of(whole.data)]
        places = (part.astype(np.int32) for part in (whole.indices, whole.indptr))
        yield sparse.csr_array((values, *places), shape=whole.shape)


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
