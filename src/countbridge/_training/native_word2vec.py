"""Native SGNS and CBOW (Mikolov et al. 2013), with the same result for any number of threads.

The corpus is split into blocks, which are shuffled every epoch. Each round trains several blocks in
parallel and then merges their updates. When several blocks in a round use the same vector, each
block trains a private copy of it.

Each block is trained by one thread, so a round can use only as many threads as it has blocks.
Larger corpora get more blocks per round.
"""

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.stream import FilteredStream
from countbridge._errors import CountbridgeError
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.progress import track
from countbridge._native.lanes import LANES, aligned_zeros
from countbridge._native.threads import batch_slices, run_in_threads
from countbridge._options import option, text_for_interface
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._training.model import TrainedModel, no_pairs_error
from countbridge._training.spec import TrainSpec
from countbridge._training.word2vec_kernels import (
    RESERVED_ROWS,
    Block,
    WindowSpec,
    sample_negative_pool,
    subsample,
    train_windows,
)
from countbridge._training.word2vec_merge import (
    common_directions,
    copy_rows,
    mark_rows,
    merge_updates,
)

# Vectors get worse if an epoch has too few rounds. The trainer therefore picks the largest value in
# `_BLOCKS_PER_ROUND` that gives at least `_MIN_ROUNDS_PER_EPOCH` rounds.
_BLOCKS_PER_ROUND, _MIN_ROUNDS_PER_EPOCH = (4, 8, 16, 32), 128
_MIN_BLOCK_SIZE, _USUAL_MAX_BLOCK_SIZE = 64, 16_384  # in tokens
_MIN_BLOCKS_PER_EPOCH = 512  # a small corpus gets smaller blocks in order to reach this number
# When several blocks update one vector, `merge_updates` may shrink the summed update, but not to a
# norm below this fraction of the vector's norm. The fraction decays along with the learning rate,
# so that the vectors converge.
_MIN_RELATIVE_STEP = 0.1
_DIVERGENCE_THRESHOLD = 1e3  # vector components rarely exceed 10 in a normal run
# Each block draws its negative samples from a small pool, so that it has few vectors to copy. Each
# member of the pool is drawn about this many times.
_POOL_REUSE = 32


def train(
    tokens: Tokens,
    vocab: Vocabulary,
    spec: TrainSpec,
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
) -> TrainedModel:
    """Train SGNS or CBOW, according to `spec.model`. Words that were never updated get zeros."""
    trainer, epochs_done = _Word2vecTrainer(tokens, vocab, spec, threads), 0
    # The first few dimensions are enough to detect which words were updated.
    initial_vectors = trainer.shared[: len(vocab), :LANES].copy()
    if checkpoint and (saved := checkpoint.load()):
        trainer.shared[:], epochs_done = saved["shared"], int(saved["epochs"][0])
    for epoch in range(epochs_done, spec.epochs):
        trainer.run_epoch(epoch)
        if not trainer.shared.max() < _DIVERGENCE_THRESHOLD:
            window_or_neg = f"{option('window')} or {option('neg')}"
            settings_to_lower = text_for_interface(
                python=window_or_neg,
                cli=window_or_neg,
                config="the learning rate, the window size or the number of negative samples",
            )
            raise CountbridgeError(
                f"{spec.model} diverged with a learning rate of {spec.step}; "
                f"lower {settings_to_lower}"
            )
        if checkpoint:
            checkpoint.save_if_due({"shared": trainer.shared, "epochs": np.array([epoch + 1])})
    word_vectors, context_vectors = np.split(trainer.shared[:, : spec.dim], 2)
    if not context_vectors.any():
        raise no_pairs_error()
    is_trained = (trainer.shared[: len(vocab), :LANES] != initial_vectors).any(
        axis=1, keepdims=True
    )
    return TrainedModel(word_vectors * is_trained, context_vectors * is_trained)


class _Word2vecTrainer:
    """The state of a word2vec run.

    `shared` is the weight matrix that all blocks share. Its rows are the word vectors, followed by
    the context vectors.
    """

    def __init__(self, tokens: Tokens, vocab: Vocabulary, spec: TrainSpec, threads: int) -> None:
        n_words, context, width = len(vocab), spec.context, -(-spec.dim // LANES) * LANES
        self._spec, self._threads = spec, threads
        self._stream = FilteredStream(tokens, vocab, context)
        counts = self._stream.word_counts(threads)
        if not counts.any():
            raise no_pairs_error()
        # word2vec's subsampling formula, and its smoothed unigram noise distribution.
        ratio = spec.sample * counts.sum() / np.maximum(counts, 1)  # threshold / word frequency
        self._keep_probability = np.sqrt(ratio) + ratio if spec.sample else np.ones(n_words)
        noise = np.cumsum(counts**spec.cds * (counts > 0))
        self._noise_cdf = noise / noise[-1]
        self._window_spec = WindowSpec(
            context.window, context.dyn == "linear", spec.neg, spec.model == "cbow"
        )
        # Each block scans the whole vocabulary, so a large vocabulary needs larger blocks.
        max_block_size = max(_USUAL_MAX_BLOCK_SIZE, n_words // 4)
        self._block_size = min(
            max(self._stream.size // _MIN_BLOCKS_PER_EPOCH, _MIN_BLOCK_SIZE), max_block_size
        )
        self._pool_size = max(self._block_size * spec.neg // _POOL_REUSE, _MIN_BLOCK_SIZE)
        max_copies_per_block = min(
            2 * n_words, 2 * (self._block_size + 2 * context.window) + self._pool_size
        )
        max_blocks_per_round = self._stream.size // self._block_size // _MIN_ROUNDS_PER_EPOCH
        blocks_per_round = max(
            (n for n in _BLOCKS_PER_ROUND if n <= max_blocks_per_round),
            default=_BLOCKS_PER_ROUND[0],
        )
        # One array holds both the private copies and the shared rows, so that a block can address
        # either by offset.
        self._rows = aligned_zeros(
            blocks_per_round * (RESERVED_ROWS + max_copies_per_block) + 2 * n_words, width
        )
        self._copies = self._rows[: -2 * n_words].reshape(blocks_per_round, -1, width)
        self.shared = self._rows[-2 * n_words :]
        # For each block and shared row: whether the block uses the row, and the index of its copy.
        self._is_used = np.zeros((blocks_per_round, 2 * n_words), np.uint8)
        self._slots = np.zeros((blocks_per_round, 2 * n_words), np.int32)
        uniform = np.random.default_rng(spec.seed).random((n_words, spec.dim), np.float32)
        self.shared[:n_words, : spec.dim] = (2 * uniform - 1) / spec.dim

    def run_epoch(self, epoch: int) -> None:
        spec, rng = self._spec, np.random.default_rng([self._spec.seed, epoch + 1])
        starts = rng.permutation(np.arange(0, self._stream.size, self._block_size))
        seeds = rng.integers(2**64, size=(len(starts), 3), dtype=np.uint64)
        learning_rates = spec.step * (
            1 - (epoch + np.arange(len(starts)) / len(starts)) / spec.epochs
        )
        label = f"{spec.model}, epoch {epoch + 1} of {spec.epochs}"
        for blocks in track(batch_slices(len(starts), len(self._copies)), label, unit="round"):
            self._run_round(starts[blocks], learning_rates[blocks], seeds[blocks])

    def _run_round(
        self,
        starts: NDArray[np.int64],
        learning_rates: NDArray[np.float64],
        seeds: NDArray[np.uint64],
    ) -> None:
        """Train the blocks that begin at `starts` in parallel, then merge their updates."""
        blocks, threads, margin = range(len(starts)), self._threads, self._window_spec.window

        def read_block(i: int) -> tuple[NDArray[np.int32], NDArray[np.int32], tuple[int, int]]:
            stop = min(starts[i] + self._block_size, self._stream.size)
            ids = self._stream.read_with_margins(starts[i], stop, margin)
            ids, centres = subsample(ids, margin, self._keep_probability, seeds[i, 0])
            pool = sample_negative_pool(self._noise_cdf, self._pool_size, seeds[i, 1])
            mark_rows(ids, pool, self._is_used[i])
            return ids, pool, centres

        def train_block(i: int) -> None:
            (ids, pool, centres), rows = block_data[i], self._rows[i * self._copies.shape[1] :]
            offsets = copy_rows(
                rows, ids, pool, self._is_used[i], n_blocks_using_row, self._slots[i]
            )
            train_windows(
                rows, Block(*offsets, *centres), self._window_spec, learning_rates[i], seeds[i, 2]
            )

        def merge_rows(rows: NDArray[np.int64]) -> None:
            merge_updates(
                self.shared,
                rows,
                self._slots[: len(starts)],
                self._copies,
                directions,
                min_relative_step,
            )

        block_data = run_in_threads(read_block, blocks, threads)
        n_blocks_using_row = self._is_used[: len(starts)].sum(axis=0, dtype=np.uint8)
        run_in_threads(train_block, blocks, threads)
        min_relative_step = _MIN_RELATIVE_STEP * learning_rates[-1] / self._spec.step
        directions = common_directions(self.shared)
        copied_rows = np.flatnonzero(n_blocks_using_row > 1)
        run_in_threads(merge_rows, np.array_split(copied_rows, 2 * threads), threads)
