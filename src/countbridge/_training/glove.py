"""GloVe as Pennington et al. define it: word and context vectors and biases, by AdaGrad.

Words are dealt into blocks, which cuts the counts into tiles. The tiles of one round share no word
and no context, so threads never meet and the result is the same for any number of them. A tile's
contexts also fit in the cache.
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
    ROOT_OFFSET,
    ROOT_SLOPE,
    Width,
    aligned_zeros,
    fma,
    load,
    prefetch,
    root_guess,
    splat,
    store,
    total,
    width_of,
)
from countbridge._native.matrices import row_spans
from countbridge._native.threads import run_in_threads
from countbridge._training.model import TrainedModel
from countbridge._training.spec import GLOVE, GloveTuning, TrainSpec

_ENTRIES_AT_ONCE = 1 << 18
_ROWS_AHEAD = 2

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


def train(counts: sparse.csr_array, scale: int, spec: TrainSpec, threads: int = 1) -> TrainedModel:
    """`counts` are the true counts times `scale`."""
    trainer = GloveTrainer(counts, scale, spec.dim, spec.seed, GLOVE, threads)
    with progress("GloVe", spec.epochs, " epochs") as advance:
        for _ in range(spec.epochs):
            trainer.run_epoch(threads)
            advance(1)
    return trainer.model()


class GloveTrainer:
    """The state of one training, an epoch at a time."""

    def __init__(
        self,
        counts: sparse.csr_array,
        scale: int,
        dim: int,
        seed: int,
        tuning: GloveTuning,
        threads: int = 1,
    ) -> None:
        size = counts.shape[0]
        self._dim, self._step = dim, tuning.step
        self._width = -(-dim // LANES) * LANES
        self._rng = np.random.default_rng(seed)
        self._seen = np.diff(counts.indptr) > 0
        blocks = 1 + math.isqrt(size) // 11  # 16 for 30,000 words
        # Beyond that, a whole number of tiles for each of 16 or 32 threads.
        self._blocks = blocks if blocks <= 16 else 32 if blocks <= 32 else 64
        # Dealing in order of frequency gives every block the same share of the work.
        block = np.arange(size) % self._blocks
        self._edges = np.concatenate([[0], np.cumsum(np.bincount(block))])
        self._slots = self._edges[block] + np.arange(size) // self._blocks
        self._starts, self._columns, self._targets, self._weights = lay_out(
            counts, scale, tuning, self._slots, self._blocks, threads
        )
        self._words, self._contexts = self._new_records(size), self._new_records(size)

    def run_epoch(self, threads: int) -> float:
        """Visit each pair once. Returns the mean weighted squared error that was met on the way."""
        loss = 0.0
        partners = self._rng.permutation(self._blocks)
        for shift in self._rng.permutation(self._blocks):
            tiles = [
                (block, self._shuffled_rows(partner))
                for block, partner in enumerate(np.roll(partners, shift))
            ]
            loss += sum(run_in_threads(self._train_tile, tiles, threads))
        return loss / len(self._targets)

    def model(self) -> TrainedModel:
        """A word that has no pair gets zeros, not its random start."""
        words, contexts = (
            records[self._slots, : self._dim] * self._seen[:, None]
            for records in (self._words, self._contexts)
        )
        return TrainedModel(words, contexts)

    def _shuffled_rows(self, block: int) -> NDArray[np.int64]:
        return self._rng.permutation(np.arange(self._edges[block], self._edges[block + 1]))

    def _train_tile(self, tile: tuple[int, NDArray[np.int64]]) -> float:
        context_block, rows = tile
        return train_tile(
            self._words.ravel(),
            self._contexts.ravel(),
            width_of(self._words[:, : self._width]),
            rows,
            self._starts[context_block * len(self._slots) :],
            self._columns,
            self._targets,
            self._weights,
        )

    def _new_records(self, size: int) -> NDArray[np.float32]:
        width = self._width
        records = aligned_zeros(size, 2 * width + LANES)
        start = self._rng.random((size, self._dim), dtype=np.float32)
        records[self._slots, : self._dim] = (start - 0.5) / self._dim
        # As in Stanford's code, the step sets where the vectors' accumulators start. A bias's is 1.
        records[:, width : 2 * width], records[:, 2 * width + 1] = self._step**-2, 1
        return records


@kernel(inline="always")
def _adagrad(records: Floats, at: int, width: int, value: Any, gradient: Any) -> Any:
    """Update lanes of a vector. The root is right to 0.07%, and far faster than the divider's."""
    squares = fma(gradient, gradient, load(records, at + width))
    store(records, at + width, squares)
    guess = root_guess(squares)
    slope, offset = splat(np.float32(-ROOT_SLOPE)), splat(np.float32(-ROOT_OFFSET))
    value = fma(gradient * guess, fma(squares * guess, guess * slope, offset), value)
    store(records, at, value)
    return value


@kernel(inline="always")
def _adagrad_bias(records: Floats, at: int, gradient: np.float32) -> None:
    records[at + 1] += gradient * gradient
    records[at] -= gradient / np.sqrt(records[at + 1])


@kernel(allocates=False)
def train_tile(
    words: Floats,
    contexts: Floats,
    vectors: Width,
    rows: Indices,
    starts: Indices,
    columns: NDArray[np.int32],
    targets: Floats,
    weights: Floats,
) -> float:
    """One AdaGrad step for each pair of `rows`, in order. Returns the weighted squared error.

    `words` and `contexts` are flat records. A row's pairs lie from starts[row] to starts[row + 1].
    """
    width = len(vectors) * LANES
    size = 2 * width + LANES
    loss = 0.0
    for at, row in enumerate(rows):
        # Rows come in random order, so their records and their pairs are fetched ahead.
        ahead = rows[min(at + _ROWS_AHEAD, len(rows) - 1)]
        for lane in range(0, size, LANES):
            prefetch(words, ahead * size + lane)
        for entry in (starts[ahead], starts[ahead] + LANES):
            prefetch(columns, entry)
            prefetch(targets, entry)
            prefetch(weights, entry)
        start, stop = starts[row], starts[row + 1]
        if start == stop:
            continue
        word, context = row * size, columns[start] * size
        products = splat(np.float32(0))
        for lane in range(0, width, LANES):
            products = fma(load(words, word + lane), load(contexts, context + lane), products)
        for pair in range(start, stop):
            biases = words[word + 2 * width] + contexts[context + 2 * width]
            error = total(products) + (biases - targets[pair])
            gradient = weights[pair] * error
            loss += gradient * error
            _adagrad_bias(words, word + 2 * width, gradient)
            _adagrad_bias(contexts, context + 2 * width, gradient)
            # The same sweep sums the next pair's product and fetches the record after that.
            following = columns[min(pair + 1, stop - 1)] * size
            upcoming = columns[min(pair + 2, stop - 1)] * size
            prefetch(contexts, upcoming + 2 * width)
            scale, products = splat(gradient), splat(np.float32(0))
            for lane in range(0, width, LANES):
                prefetch(contexts, upcoming + lane)
                prefetch(contexts, upcoming + width + lane)
                ours, theirs = load(words, word + lane), load(contexts, context + lane)
                _adagrad(contexts, context + lane, width, theirs, scale * ours)
                ours = _adagrad(words, word + lane, width, ours, scale * theirs)
                products = fma(ours, load(contexts, following + lane), products)
            context = following
    return loss


def lay_out(
    counts: sparse.csr_array,
    scale: int,
    tuning: GloveTuning,
    slots: Indices,
    blocks: int,
    threads: int,
) -> tuple[Indices, NDArray[np.int32], Floats, Floats]:
    """Sort the pairs by context block and word slot: starts, context slots, targets, weights."""
    parts = list(row_spans(counts.indptr, _ENTRIES_AT_ONCE))
    free = np.zeros(blocks * len(slots), np.int64)
    columns = np.empty(counts.nnz, np.int32)
    laid = columns, np.empty(counts.nnz, np.float32), np.empty(counts.nnz, np.float32)
    matrix = counts.indptr, counts.indices, counts.data
    weighting = float(scale), tuning.cutoff, tuning.alpha

    def deal(fills: bool, words: slice) -> None:
        _deal(matrix, words.start, words.stop, weighting, slots, free, laid, fills)

    run_in_threads(partial(deal, False), parts, threads)
    starts = np.append(0, np.cumsum(free))
    free[:] = starts[:-1]
    run_in_threads(partial(deal, True), parts, threads)
    return starts, *laid


@kernel()
def _deal(
    matrix: tuple[Any, Any, Any],
    first: int,
    last: int,
    weighting: tuple[float, float, float],
    slots: Indices,
    free: Indices,
    laid: tuple[Any, Any, Any],
    fills: bool,
) -> None:
    """Put each pair of these words into the next `free` place of its run, or only count it."""
    (indptr, indices, counts), (scale, cutoff, alpha) = matrix, weighting
    (columns, targets, weights), blocks = laid, len(free) // len(slots)
    for word in range(first, last):
        for entry in range(indptr[word], indptr[word + 1]):
            run = indices[entry] % blocks * len(slots) + slots[word]
            at, count = free[run], counts[entry] / scale
            free[run] += 1
            if fills:
                columns[at], targets[at] = slots[indices[entry]], np.log(count)
                weights[at] = 1.0 if count >= cutoff else (count / cutoff) ** alpha
