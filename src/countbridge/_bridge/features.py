"""Build a map's input features, from all of a word's occurrences or from a sample of them.

A word's features form its *source row* of weighted co-occurrence counts. The window columns count
context words anywhere in the context window. The adjacent-word columns, if there are any, count
the words immediately to the left and to the right, with separate columns for each side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import FeatureSpec
from countbridge._counting.cooccurrence import cooccurrence_blocks, weight_scale
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stored import stack_count_rows
from countbridge._counting.weighting import apply_weighting
from countbridge._native.matrices import row_blocks, unit_rows
from countbridge._native.threads import batch_slices
from countbridge._text.tokens import LINE_END, Tokens
from countbridge._text.vocabulary import GAP, Vocabulary

# With `recipe="best"`, each entry of a source row is rounded to one of these 256 levels. Most
# entries are small, so the levels are spaced quadratically, and are densest near zero.
VALUE_LEVELS = np.square(np.arange(1, 257, dtype=np.float32) / 256)

_BATCH_ENTRIES = 1 << 20
_BATCH_TOKENS = 1 << 20
# In each row, the window columns have an L2 norm of 1. The columns for the preceding word have this
# norm, and so do the columns for the following word.
_ADJACENT_NORM = 0.3
# A word's adjacent-word columns are scaled down if it has more than `_DECAY_START` occurrences.
_DECAY_START, _DECAY_POWER = 32, 0.25

# Two matrices: how often each context occurs immediately before, and after, each word.
AdjacentCounts = list[sparse.csr_array]

_SCAN_CHUNK_TOKENS = 1 << 22


def count_adjacent(
    tokens: Tokens, vocab: Vocabulary, feature_spec: FeatureSpec, threads: int
) -> AdjacentCounts:
    """Count the immediate left and right neighbours of each word in `vocab`.

    `vocab` must start with the map's context words. The result is empty if the map has no columns
    for adjacent words.
    """
    if not feature_spec.n_adjacent:
        return []
    blocks = cooccurrence_blocks(tokens, vocab, ContextSpec(window=1), threads, left_only=True)
    left_counts = stack_count_rows(blocks).as_csr()
    # If b is the left neighbour of a, then a is the right neighbour of b, hence the transpose.
    return [
        left_counts[:, : feature_spec.n_adjacent],
        left_counts[: feature_spec.n_adjacent].T.tocsr(),
    ]


def build_source_rows(
    counts: sparse.csr_array,
    adjacent: AdjacentCounts,
    self_columns: NDArray[np.integer],
    feature_spec: FeatureSpec,
) -> sparse.csr_array:
    """Convert co-occurrence counts to weighted source rows.

    A word may also be one of the map's context words, and so have a column of its own.
    `self_columns` gives that column for each row, or an out-of-range value if there is none.
    """
    if feature_spec.weight is not None:
        return apply_weighting(
            counts, weight_scale(feature_spec.context), feature_spec.weight, feature_spec.totals
        )
    if not counts.shape[0]:
        return sparse.csr_array((0, len(feature_spec.column_word_ids)), dtype=np.float32)
    context_probs = (feature_spec.totals / feature_spec.totals.sum()).astype(np.float32)
    blocks = [
        _weight_rows(
            block, [matrix[rows] for matrix in adjacent], self_columns[rows], context_probs
        )
        for rows, block in row_blocks(counts, _BATCH_ENTRIES)
    ]
    return sparse.vstack(blocks, format="csr")


def nearest_levels(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Return the index of the nearest entry of VALUE_LEVELS for each value."""
    return np.asarray(np.rint(np.sqrt(values) * 256 - 1).clip(0, 255), np.uint8)


def downweight_adjacent(
    rows: sparse.csr_array, n_occurrences: NDArray[np.int64], feature_spec: FeatureSpec
) -> sparse.csr_array:
    """Scale down the adjacent-word columns of frequent words, before prediction.

    Adjacent words mostly carry syntactic information, which helps for a rare word. For a frequent
    word, the window columns already determine the meaning, and the adjacent words pull the vector
    towards words that are only syntactically similar.
    """
    if not feature_spec.n_adjacent:
        return rows
    decay = np.minimum(1, _DECAY_START / np.maximum(n_occurrences, 1)) ** _DECAY_POWER
    factors = np.repeat(decay.astype(np.float32), np.diff(rows.indptr))
    factors[rows.indices < len(feature_spec.vocab)] = 1
    return sparse.csr_array((rows.data * factors, rows.indices, rows.indptr), shape=rows.shape)


def _weight_rows(
    counts: sparse.csr_array,
    adjacent: AdjacentCounts,
    self_columns: NDArray[np.integer],
    context_probs: NDArray[np.float32],
) -> sparse.csr_array:
    """Weight and normalise the window counts and each side's adjacent counts, then join them."""
    window_block = unit_rows(_cube_root_excess(counts, self_columns, context_probs))
    if not adjacent:
        return window_block
    adjacent_blocks = (
        _ADJACENT_NORM * unit_rows(_cube_root_excess(matrix, self_columns, context_probs))
        for matrix in adjacent
    )
    rows = sparse.hstack([window_block, *adjacent_blocks], format="csr")
    # A saved map stores rounded rows. Round these rows too, so that `explain` and `induce` agree.
    values = VALUE_LEVELS[nearest_levels(rows.data)]
    indices, indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return sparse.csr_array((values, indices, indptr), shape=rows.shape)


def _cube_root_excess(
    counts: sparse.csr_array, self_columns: NDArray[np.integer], context_probs: NDArray[np.float32]
) -> sparse.csr_array:
    """Weight each count by its excess over chance, as max(0, ∛observed − ∛expected).

    Like PPMI, this discounts co-occurrence that is expected by chance. Unlike PPMI, it still gives
    weight to frequent contexts, which are most of the evidence for a very rare word. It also avoids
    overweighting a rare context that was seen once.
    """
    rows = counts.astype(np.float32)
    row_nnz = np.diff(rows.indptr)
    # A word's own column would leak its pretrained vector into its prediction. An OOV word has no
    # such vector, so drop every word's co-occurrences with itself.
    rows.data[rows.indices == np.repeat(self_columns, row_nnz)] = 0
    expected = np.repeat(rows.sum(axis=1), row_nnz) * context_probs[rows.indices]
    rows.data = np.maximum(np.cbrt(rows.data) - np.cbrt(expected), 0)
    rows.eliminate_zeros()
    return rows


@dataclass(frozen=True, eq=False)
class OccurrenceSample:
    """A random sample of word occurrences, each with its context window."""

    word_ids: NDArray[np.int32]  # vocabulary id of each occurrence
    sample_rank: NDArray[np.int64]  # order in which a word's occurrences were drawn, from 0
    windows: NDArray[np.int32]  # (n_occurrences, 2 * window) context ids, padded with GAP

    def source_rows(
        self, word_ids: NDArray[np.int64], n_occurrences: int, feature_spec: FeatureSpec
    ) -> sparse.csr_array:
        """Build the source rows of the given words from `n_occurrences` occurrences of each."""
        context, n_contexts = feature_spec.context, len(feature_spec.vocab)
        if context != ContextSpec(context.window, context.dyn) or context.dyn == "linear":
            raise ValueError(f"sampled occurrences do not support the context settings {context}")
        is_selected = self.sample_rank < n_occurrences
        row_ids, windows = self.word_ids[is_selected], self.windows[is_selected]
        offsets = _window_offsets(context.window)

        def count_contexts(offset_weights: NDArray[np.int64], n_columns: int) -> sparse.csr_array:
            counts = sparse.csr_array((n_contexts, n_columns), dtype=np.int64)
            for batch in batch_slices(len(row_ids), _BATCH_TOKENS // len(offsets)):
                context_ids = windows[batch]
                occurrence_indices, offset_indices = np.nonzero(
                    (context_ids >= 0) & (context_ids < n_columns) & (offset_weights > 0)
                )
                rows = row_ids[batch][occurrence_indices]
                columns = context_ids[occurrence_indices, offset_indices]
                entries = (offset_weights[offset_indices], (rows, columns))
                counts += sparse.csr_array(entries, shape=counts.shape)
            return counts[word_ids]

        weight_divisors = np.abs(offsets) if context.dyn == "harmonic" else np.ones_like(offsets)
        adjacent = [
            count_contexts(np.where(offsets == offset, 1, 0), feature_spec.n_adjacent)
            for offset in (-1, 1)
            if feature_spec.n_adjacent
        ]
        window_counts = count_contexts(weight_scale(context) // weight_divisors, n_contexts)
        return build_source_rows(window_counts, adjacent, word_ids, feature_spec)


def sample_occurrences(
    tokens: Tokens,
    vocab: Vocabulary,
    word_ids: NDArray[np.int64],
    max_per_word: int,
    window: int,
    rng: np.random.Generator,
) -> OccurrenceSample:
    """Sample up to `max_per_word` occurrences of each word without replacement, in one pass.

    This is reservoir sampling: each occurrence gets a random priority, and each word keeps the
    occurrences with the lowest priorities.
    """
    # LINE_END is -1, so placing it last makes `vocab_ids[LINE_END]` equal LINE_END.
    vocab_ids = np.array(
        [*(vocab.index.get(word, GAP) for word in tokens.types), LINE_END], np.int32
    )
    is_wanted = np.isin(vocab_ids, word_ids)
    positions, priorities, sample_rank = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int64)
    for start in range(0, len(tokens.ids), _SCAN_CHUNK_TOKENS):
        matches = start + np.flatnonzero(is_wanted[tokens.ids[start : start + _SCAN_CHUNK_TOKENS]])
        positions = np.append(positions, matches)
        priorities = np.append(priorities, rng.random(len(matches)))
        ids = vocab_ids[tokens.ids[positions]]
        order = np.lexsort((priorities, ids))
        sample_rank = np.arange(len(order)) - np.searchsorted(ids[order], ids[order])
        reservoir = order[sample_rank < max_per_word]
        positions, priorities = positions[reservoir], priorities[reservoir]
        sample_rank = sample_rank[sample_rank < max_per_word]
    # Clipping sends positions past either end of the corpus to its last token, which is a line end.
    context_positions = (
        np.clip(positions + offset, -1, len(tokens.ids) - 1) for offset in _window_offsets(window)
    )
    windows = np.column_stack([vocab_ids[tokens.ids[indices]] for indices in context_positions])
    # A window stops at a line end, so blank out each side from its first line end outwards.
    for side in (windows[:, :window][:, ::-1], windows[:, window:]):
        side[np.logical_or.accumulate(side == LINE_END, axis=1)] = GAP
    return OccurrenceSample(vocab_ids[tokens.ids[positions]], sample_rank, windows)


def _window_offsets(window: int) -> NDArray[np.int64]:
    return np.delete(np.arange(-window, window + 1), window)
