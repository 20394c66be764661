"""À la carte embedding (Khodak et al. 2018) of each occurrence of a word, from its context.

A word's context vector is its L2-normalised vector, minus the frequency-weighted mean of all the
normalised vectors. An occurrence's window mean is a weighted average of the context vectors of the
words around it. Its embedding is that mean, multiplied by a fitted linear transform.

The kernels read vectors from a tile: a matrix that is aligned and zero-padded for SIMD loads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.kernels import positions_by_word
from countbridge._io.folders import release_pages
from countbridge._io.progress import track
from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    aligned_zeros,
    as_tile,
    fma,
    horizontal_sum,
    load,
    prefetch,
    splat,
    store,
)
from countbridge._native.matrices import unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.tall import tall_matmul
from countbridge._spaces.matching import Overlap
from countbridge._text.tokens import LINE_END, Tokens

_MAX_CONTEXT_WORDS = 100_000  # only the most frequent words serve as contexts
# The à la carte transform is fitted on this many words, with at most this many occurrences each.
_N_TRAINING_WORDS, _MAX_TRAINING_OCCURRENCES = 5000, 100

_PREFETCH_DISTANCE = 4  # in occurrences

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Occurrences:
    """The token spans at which a word or phrase occurs, in corpus order."""

    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    # The ids of the single words that were searched for. These are skipped in context windows.
    target_ids: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: slice | NDArray[Any]) -> "Occurrences":
        return Occurrences(self.starts[index], self.ends[index], self.target_ids)


class Concordance:
    """An inverted index from words to token positions. A word's id is its index in `words`."""

    def __init__(self, tokens: Tokens, words: Sequence[str], window: int) -> None:
        self._window = window
        self._word_ids = {word: word_id for word_id, word in enumerate(words)}
        # Several token types may map to one word. A type that is not in `words` acts as a line end.
        type_to_id = [self._word_ids.get(form, LINE_END) for form in tokens.types]
        # In `tokens.ids`, a line end is -1, which selects the LINE_END that is appended here.
        self._ids = np.array([*type_to_id, LINE_END], np.int32)[tokens.ids]
        release_pages(tokens.ids)
        self._offsets, self._positions = positions_by_word(self._ids, len(words))

    def find(self, variants: Sequence[tuple[str, ...]]) -> Occurrences:
        """Find the occurrences of any of the variants, each of which is one or more words.

        A match that lies inside another match is dropped.
        """
        indexed_variants = (
            variant for variant in variants if all(word in self._word_ids for word in variant)
        )
        id_sequences = [[self._word_ids[word] for word in variant] for variant in indexed_variants]
        starts, ends = np.concatenate(
            [np.zeros((2, 0), np.intp), *map(self._match_spans, id_sequences)], 1
        )
        target_ids = np.array([ids[0] for ids in id_sequences if len(ids) == 1], np.intp)
        if len(id_sequences) < 2:
            return Occurrences(starts, ends, target_ids)
        order = np.lexsort((-ends, starts))
        return Occurrences(starts, ends, target_ids)[
            order[np.diff(np.maximum.accumulate(ends[order]), prepend=-1) > 0]
        ]

    def window_means(
        self,
        occurrences: Occurrences,
        tile: _Matrix,
        rows: NDArray[np.intp],
        n_rows: int,
        normalise: bool,
    ) -> tuple[_Matrix, _Matrix]:
        """Average the vectors of the words around the occurrences, into `n_rows` output rows.

        `rows` gives each occurrence's output row. `tile[i]` is the vector of word id i, and words
        with no vector are skipped. A word at distance k from the occurrence has weight 1/k.

        Without `normalise`, an occurrence's weight is the sum of its words' weights. With it, each
        occurrence's window mean is L2-normalised, and has weight 1.

        Returns the mean and the total weight of each output row.
        """
        means, weights = aligned_zeros(n_rows, tile.shape[1]), np.zeros(n_rows, np.float32)
        starts, ends = (
            np.ascontiguousarray(occurrences.starts),
            np.ascontiguousarray(occurrences.ends),
        )
        _accumulate_windows(
            self._ids,
            starts,
            ends,
            rows,
            occurrences.target_ids,
            self._window,
            tile,
            normalise,
            means,
            weights,
        )
        return means, weights

    def _match_spans(self, word_ids: list[int]) -> NDArray[np.intp]:
        """Return the start and end of each match of this id sequence, with shape (2, matches)."""
        first_id = word_ids[0]
        index_range = slice(self._offsets[first_id], self._offsets[first_id + 1])
        starts = self._positions[index_range].astype(np.intp)
        for offset, word_id in enumerate(word_ids[1:], 1):
            starts = starts[self._ids_at(starts + offset) == word_id]
        return np.array([starts, starts + len(word_ids)], np.intp)

    def _ids_at(self, positions: NDArray[np.intp]) -> NDArray[np.int32]:
        # A position outside the corpus is clipped to the last token, which is always a line end.
        return self._ids[np.clip(positions, -1, len(self._ids) - 1)]


@dataclass(frozen=True, eq=False)
class Embedder:
    """The fitted à la carte model.

    `words` are the most frequent corpus words that have a vector, by descending count. `counts`,
    `vectors` and `contributions` have one row for each.
    """

    concordance: Concordance
    words: list[str]
    counts: NDArray[np.int64]
    centre: _Matrix  # the mean of the L2-normalised word vectors
    vectors: _Matrix  # centred, then L2-normalised
    # What each word adds to an embedding when it occurs as a context: its context vector multiplied
    # by the à la carte transform. Stored as a tile.
    contributions: _Matrix

    def embed(self, occurrences: Occurrences) -> _Matrix:
        """Return a unit vector per occurrence, or zeros if no context word has a vector."""
        return self.means(occurrences, np.arange(len(occurrences)), len(occurrences))[0]

    def means(
        self, occurrences: Occurrences, rows: NDArray[np.intp], n_rows: int
    ) -> tuple[_Matrix, _Matrix]:
        """Average the occurrences' unit vectors into `n_rows` rows, as assigned by `rows`.

        Returns the means, and the number of occurrences with a nonzero vector in each row.
        """
        means, counts = self.concordance.window_means(
            occurrences, self.contributions, rows, n_rows, True
        )
        return means[:, : self.vectors.shape[1]], counts


def fit_embedder(tokens: Tokens, overlap: Overlap, window: int, threads: int) -> Embedder:
    """Fit the à la carte transform by regressing frequent words' vectors on their window means."""
    words = overlap.shared[:_MAX_CONTEXT_WORDS]
    concordance = Concordance(tokens, list(dict.fromkeys([*words, *overlap.counts])), window)
    counts = np.array([overlap.counts[word] for word in words])
    vectors = unit_rows(overlap.vectors(words))
    context_vectors = vectors - (counts / counts.sum()).astype(np.float32) @ vectors
    centre = vectors.mean(axis=0)
    vectors -= centre
    tile, window_means = as_tile(context_vectors), []
    for word in track(words[:_N_TRAINING_WORDS], "fitting à la carte transform", unit="word"):
        occurrences = concordance.find([(word,)])
        occurrences = occurrences[:: -(-len(occurrences) // _MAX_TRAINING_OCCURRENCES)]
        window_means.append(
            concordance.window_means(occurrences, tile, 0 * occurrences.starts, 1, False)[0]
        )
    means = np.vstack(window_means)[:, : context_vectors.shape[1]]
    sqrt_weights = np.sqrt(np.minimum(counts[: len(means), None], _MAX_TRAINING_OCCURRENCES))
    transform = _fit_transform_matrix(sqrt_weights * means, sqrt_weights * vectors[: len(means)])
    contributions = as_tile(tall_matmul(context_vectors, transform, threads))
    return Embedder(concordance, words, counts, centre, unit_rows(vectors), contributions)


def _fit_transform_matrix(contexts: NDArray[np.float64], targets: NDArray[np.float64]) -> _Matrix:
    """Fit a ridge regression that shrinks towards a multiple of the identity.

    With little text, the transform stays near that multiple, so an embedding is close to a plain
    window mean.
    """
    sum_of_squares = float(np.sum(contexts**2)) or 1.0
    scale = abs(float(np.sum(contexts * targets))) / sum_of_squares
    correction, _ = DirectRidge(contexts).solve(
        targets - scale * contexts, sum_of_squares / len(contexts)
    )
    return correction + scale * np.eye(len(correction), dtype=np.float32)


@kernel()
def _accumulate_windows(
    ids: NDArray[np.int32],
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
    rows: NDArray[np.intp],
    target_ids: NDArray[np.intp],
    window: int,
    tile: _Matrix,
    normalise: bool,
    means: _Matrix,
    weights: _Matrix,
) -> None:
    """Accumulate each occurrence's window mean into its row of `means` and `weights`."""
    width = tile.shape[1]
    context_ids, context_weights = np.empty(2 * window, np.int64), np.empty(2 * window, np.float32)
    window_sum = np.empty(width, np.float32)
    for i in range(len(starts)):
        prefetch(ids, starts[min(i + _PREFETCH_DISTANCE, len(starts) - 1)])
        n_contexts = _collect_contexts(
            ids, starts[i], ends[i], target_ids, len(tile), context_ids, context_weights
        )
        norm = _weighted_sum(tile, context_ids, context_weights, n_contexts, window_sum)
        if not norm:
            continue
        weight = 1.0 if normalise else context_weights[:n_contexts].sum()
        scale = splat(1 / (norm if normalise else weight))
        weights[rows[i]] += weight
        step = splat(weight / weights[rows[i]])  # running mean update
        for lane in range(0, width, LANES):
            mean = load(means, rows[i] * width + lane)
            delta = load(window_sum, lane) * scale - mean
            store(means, rows[i] * width + lane, fma(step, delta, mean))


@kernel(allocates=False)
def _collect_contexts(
    ids: NDArray[np.int32],
    start: int,
    end: int,
    target_ids: NDArray[np.intp],
    n_vectors: int,
    context_ids: NDArray[np.int64],
    context_weights: _Matrix,
) -> int:
    """Fill `context_ids` and `context_weights` for one occurrence. Return the number of contexts.

    Only ids below `n_vectors` have a vector. The window stops at a line end.
    """
    n_contexts = 0
    for side in (-1, 1):
        for distance in range(1, len(context_ids) // 2 + 1):
            # Index -1 wraps to the last token, a line end, so no bounds check is needed.
            word_id = ids[start - distance if side < 0 else end - 1 + distance]
            if word_id == LINE_END:
                break
            is_context = word_id < n_vectors
            for target_id in target_ids:
                is_context &= word_id != target_id
            context_ids[n_contexts], context_weights[n_contexts] = word_id, 1 / distance
            n_contexts += is_context
    return n_contexts


@kernel(allocates=False)
def _weighted_sum(
    tile: _Matrix,
    context_ids: NDArray[np.int64],
    context_weights: _Matrix,
    n_contexts: int,
    out: _Matrix,
) -> float:
    """Write the weighted sum of the context words' vectors to `out`, and return its L2 norm."""
    sum_of_squares, width = splat(0.0), tile.shape[1]
    for lane in range(0, width, LANES):
        lane_sum = splat(0.0)
        for i in range(np.uint64(n_contexts)):
            lane_sum = fma(
                splat(context_weights[i]), load(tile, context_ids[i] * width + lane), lane_sum
            )
        store(out, lane, lane_sum)
        sum_of_squares = fma(lane_sum, lane_sum, sum_of_squares)
    return float(np.sqrt(horizontal_sum(sum_of_squares)))
