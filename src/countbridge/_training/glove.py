"""GloVe (Pennington et al. 2014): word and context vectors and biases, trained with AdaGrad.

The training examples are the (word, context) pairs with a non-zero count. The vocabulary is
partitioned into blocks, and the *tile* (i, j) holds the pairs whose word is in block i and whose
context is in block j. An epoch is a series of *rounds*. The tiles of a round share no words and no
contexts, and are trained in parallel. Threads therefore never conflict, and the result does not
depend on the number of threads. A tile is also small enough for its context vectors to fit in
cache.

The parameters of a word or context are stored in one *record*: its vector, the vector's AdaGrad
accumulators, its bias, and the bias's accumulator. Records are ordered by block, and a word's
*slot* is the index of its record.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._io.progress import progress
from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    RSQRT_OFFSET,
    RSQRT_SLOPE,
    Width,
    aligned_zeros,
    fma,
    horizontal_sum,
    load,
    prefetch,
    rsqrt_estimate,
    splat,
    store,
    tile_width,
)
from countbridge._native.matrices import row_spans
from countbridge._native.threads import run_in_threads
from countbridge._training.model import TrainedModel
from countbridge._training.spec import GLOVE_DEFAULTS, GloveHyperparameters, TrainSpec

_ENTRIES_PER_TASK = 1 << 18
_PREFETCH_ROWS = 2  # how many words ahead to prefetch

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


def train(counts: sparse.csr_array, scale: int, spec: TrainSpec, threads: int = 1) -> TrainedModel:
    """Train GloVe on `counts`, which holds the true counts multiplied by `scale`."""
    trainer = GloveTrainer(counts, scale, spec.dim, spec.seed, GLOVE_DEFAULTS, threads)
    with progress("GloVe", spec.epochs, " epochs") as advance:
        for _ in range(spec.epochs):
            trainer.run_epoch(threads)
            advance(1)
    return trainer.model()


class GloveTrainer:
    """The state of a GloVe training run, advanced one epoch at a time."""

    def __init__(
        self,
        counts: sparse.csr_array,
        scale: int,
        dim: int,
        seed: int,
        hyperparameters: GloveHyperparameters,
        threads: int = 1,
    ) -> None:
        n_words = counts.shape[0]
        self._dim, self._learning_rate = dim, hyperparameters.learning_rate
        self._width = -(-dim // LANES) * LANES  # `dim`, rounded up to whole SIMD registers
        self._rng = np.random.default_rng(seed)
        self._has_pairs = np.diff(counts.indptr) > 0
        n_blocks = 1 + math.isqrt(n_words) // 11  # 16 blocks for 30,000 words
        # A round has one tile per block. If more than 16 blocks are needed, use exactly 32 or 64,
        # so that a round divides evenly among 16 or 32 threads.
        self._n_blocks = n_blocks if n_blocks <= 16 else 32 if n_blocks <= 32 else 64
        # Words are sorted by frequency, so round-robin assignment balances the work across blocks.
        block_of_word = np.arange(n_words) % self._n_blocks
        self._block_starts = np.concatenate([[0], np.cumsum(np.bincount(block_of_word))])
        self._slots = self._block_starts[block_of_word] + np.arange(n_words) // self._n_blocks
        self._bucket_starts, self._context_slots, self._log_counts, self._weights = _sort_pairs(
            counts, scale, hyperparameters, self._slots, self._n_blocks, threads
        )
        self._words, self._contexts = self._new_records(n_words), self._new_records(n_words)

    def run_epoch(self, threads: int) -> float:
        """Train on each pair once, and return the mean weighted squared error during the epoch."""
        loss = 0.0
        word_blocks = self._rng.permutation(self._n_blocks)
        for shift in self._rng.permutation(self._n_blocks):
            tiles = [
                (context_block, self._shuffled_slots(word_block))
                for context_block, word_block in enumerate(np.roll(word_blocks, shift))
            ]
            loss += sum(run_in_threads(self._train_tile, tiles, threads))
        return loss / len(self._log_counts)

    def model(self) -> TrainedModel:
        """Return the current model. Words with no pairs were never trained, and get zeros."""
        words, contexts = (
            records[self._slots, : self._dim] * self._has_pairs[:, None]
            for records in (self._words, self._contexts)
        )
        return TrainedModel(words, contexts)

    def _shuffled_slots(self, block: int) -> NDArray[np.int64]:
        return self._rng.permutation(
            np.arange(self._block_starts[block], self._block_starts[block + 1])
        )

    def _train_tile(self, tile: tuple[int, NDArray[np.int64]]) -> float:
        context_block, word_slots = tile
        return train_tile(
            self._words.ravel(),
            self._contexts.ravel(),
            tile_width(self._words[:, : self._width]),
            word_slots,
            self._bucket_starts[context_block * len(self._slots) :],
            self._context_slots,
            self._log_counts,
            self._weights,
        )

    def _new_records(self, n_words: int) -> NDArray[np.float32]:
        width = self._width
        records = aligned_zeros(n_words, 2 * width + LANES)
        uniform = self._rng.random((n_words, self._dim), dtype=np.float32)
        records[self._slots, : self._dim] = (uniform - 0.5) / self._dim
        # Vector accumulators start at 1 / learning_rate², and bias accumulators at 1. This gives
        # the same steps as Stanford's code, which instead scales the vectors' gradients.
        records[:, width : 2 * width], records[:, 2 * width + 1] = self._learning_rate**-2, 1
        return records


@kernel(inline="always")
def _adagrad_step(records: Floats, position: int, width: int, value: Any, gradient: Any) -> Any:
    """Apply an AdaGrad step to the LANES parameters at `position`, and return their new values.

    The step subtracts gradient / sqrt(accumulator). For speed, 1 / sqrt(accumulator) is only
    approximated, to within 0.07%.
    """
    accumulator = fma(gradient, gradient, load(records, position + width))
    store(records, position + width, accumulator)
    estimate = rsqrt_estimate(accumulator)
    slope, offset = splat(np.float32(-RSQRT_SLOPE)), splat(np.float32(-RSQRT_OFFSET))
    value = fma(gradient * estimate, fma(accumulator * estimate, estimate * slope, offset), value)
    store(records, position, value)
    return value


@kernel(inline="always")
def _adagrad_bias_step(records: Floats, position: int, gradient: np.float32) -> None:
    records[position + 1] += gradient * gradient
    records[position] -= gradient / np.sqrt(records[position + 1])


@kernel(allocates=False)
def train_tile(
    words: Floats,
    contexts: Floats,
    row_registers: Width,
    word_slots: Indices,
    starts: Indices,
    context_slots: NDArray[np.int32],
    log_counts: Floats,
    weights: Floats,
) -> float:
    """Take one AdaGrad step for each pair in a tile, and return the total weighted squared error.

    `words` and `contexts` are flattened records, and `word_slots` lists the tile's words.
    `context_slots`, `log_counts` and `weights` have one element per pair. The pairs of the word in
    slot s run from `starts[s]` to `starts[s + 1]`.
    """
    width = len(row_registers) * LANES
    record_size = 2 * width + LANES
    loss = 0.0
    for i, slot in enumerate(word_slots):
        # Words are visited in random order, so prefetch their records and pairs.
        later_slot = word_slots[min(i + _PREFETCH_ROWS, len(word_slots) - 1)]
        for j in range(0, record_size, LANES):
            prefetch(words, later_slot * record_size + j)
        for later_pair in (starts[later_slot], starts[later_slot] + LANES):
            prefetch(context_slots, later_pair)
            prefetch(log_counts, later_pair)
            prefetch(weights, later_pair)
        start, stop = starts[slot], starts[slot + 1]
        if start == stop:
            continue
        word_offset, context_offset = slot * record_size, context_slots[start] * record_size
        dot_sums = splat(np.float32(0))  # partial sums of the dot product, one per SIMD lane
        for j in range(0, width, LANES):
            dot_sums = fma(
                load(words, word_offset + j), load(contexts, context_offset + j), dot_sums
            )
        for pair in range(start, stop):
            biases = words[word_offset + 2 * width] + contexts[context_offset + 2 * width]
            error = horizontal_sum(dot_sums) + (biases - log_counts[pair])
            gradient = weights[pair] * error
            loss += gradient * error
            _adagrad_bias_step(words, word_offset + 2 * width, gradient)
            _adagrad_bias_step(contexts, context_offset + 2 * width, gradient)
            # The update loop also computes the next pair's dot product, and prefetches the context
            # record of the pair after that.
            next_context_offset = context_slots[min(pair + 1, stop - 1)] * record_size
            later_context_offset = context_slots[min(pair + 2, stop - 1)] * record_size
            prefetch(contexts, later_context_offset + 2 * width)
            gradient_lanes, dot_sums = splat(gradient), splat(np.float32(0))
            for j in range(0, width, LANES):
                prefetch(contexts, later_context_offset + j)
                prefetch(contexts, later_context_offset + width + j)
                w, c = load(words, word_offset + j), load(contexts, context_offset + j)
                _adagrad_step(contexts, context_offset + j, width, c, gradient_lanes * w)
                w = _adagrad_step(words, word_offset + j, width, w, gradient_lanes * c)
                dot_sums = fma(w, load(contexts, next_context_offset + j), dot_sums)
            context_offset = next_context_offset
    return loss


def _sort_pairs(
    counts: sparse.csr_array,
    scale: int,
    hyperparameters: GloveHyperparameters,
    slots: Indices,
    n_blocks: int,
    threads: int,
) -> tuple[Indices, NDArray[np.int32], Floats, Floats]:
    """Sort the pairs by context block and then by word slot, using a counting sort.

    A *bucket* holds the pairs that have the same word and the same context block. Return where each
    bucket starts, and each pair's context slot, log count and loss weight.
    """
    row_slices = list(row_spans(counts.indptr, _ENTRIES_PER_TASK))
    cursors = np.zeros(n_blocks * len(slots), np.int64)
    context_slots = np.empty(counts.nnz, np.int32)
    outputs = context_slots, np.empty(counts.nnz, np.float32), np.empty(counts.nnz, np.float32)
    matrix = counts.indptr, counts.indices, counts.data
    weighting = float(scale), hyperparameters.cutoff, hyperparameters.alpha

    def scan_rows(write: bool, words: slice) -> None:
        _bucket_pairs(matrix, words.start, words.stop, weighting, slots, cursors, outputs, write)

    run_in_threads(partial(scan_rows, False), row_slices, threads)
    starts = np.append(0, np.cumsum(cursors))
    cursors[:] = starts[:-1]
    run_in_threads(partial(scan_rows, True), row_slices, threads)
    return starts, *outputs


@kernel()
def _bucket_pairs(
    matrix: tuple[Any, Any, Any],
    start: int,
    stop: int,
    weighting: tuple[float, float, float],
    slots: Indices,
    cursors: Indices,
    outputs: tuple[Any, Any, Any],
    write: bool,
) -> None:
    """For words [start, stop), write each pair at its bucket's cursor, and advance the cursor.

    If `write` is false, only advance the cursors, which counts the pairs in each bucket.
    """
    (indptr, indices, counts), (scale, cutoff, alpha) = matrix, weighting
    (context_slots, log_counts, weights), n_blocks = outputs, len(cursors) // len(slots)
    for word in range(start, stop):
        for pair in range(indptr[word], indptr[word + 1]):
            bucket = indices[pair] % n_blocks * len(slots) + slots[word]
            position, count = cursors[bucket], counts[pair] / scale
            cursors[bucket] += 1
            if write:
                context_slots[position], log_counts[position] = slots[indices[pair]], np.log(count)
                weights[position] = 1.0 if count >= cutoff else (count / cutoff) ** alpha
