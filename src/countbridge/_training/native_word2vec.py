"""SGNS and CBOW as word2vec defines them, with the same result for any number of threads.

The text is cut into blocks, which each epoch visits in a new order. In a round, some blocks each
train a copy of just the rows that they need, and their changes are then merged. Their number grows
with the text, and is the most threads that are of use.
"""

from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.stream import PreparedStream
from countbridge._errors import CountbridgeError
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.progress import track
from countbridge._native.lanes import LANES, aligned_zeros
from countbridge._native.threads import run_in_threads, spans
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary
from countbridge._training.model import NO_PAIRS, TrainedModel
from countbridge._training.spec import TrainSpec
from countbridge._training.word2vec_kernels import (
    SPARE_ROWS,
    Windows,
    copy_rows,
    draw_pool,
    merge,
    thin,
    train_windows,
)

_BLOCKS_AT_ONCE, _FEWEST_ROUNDS = (4, 8, 16, 32), 128  # fewer rounds in an epoch learn less
_SHORTEST_BLOCK, _USUAL_BLOCK, _FEWEST_BLOCKS = 64, 16_384, 512
_HARMLESS = 0.3  # see `merge`; it falls with the learning rate, so that the vectors settle
_DIVERGED = 1e3  # values are seldom above 10
_POOL_REUSE = 32  # a block draws each negative of its pool about so often, and copies it once


def train(
    tokens: Tokens,
    vocab: Vocabulary,
    spec: TrainSpec,
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
) -> TrainedModel:
    """SGNS or CBOW, as `spec.model` says. A word that learnt nothing gets zeros."""
    training, done = _Training(tokens, vocab, spec, threads), 0
    if checkpoint and (saved := checkpoint.load()):
        training.shared[:], done = saved["shared"], int(saved["epochs"][0])
    for epoch in range(done, spec.epochs):
        training.run_epoch(epoch)
        if not training.shared.max() < _DIVERGED:
            raise CountbridgeError(
                f"{spec.model} diverged from the learning rate {spec.step}; use a lower one, "
                "a smaller window or fewer negatives"
            )
        if checkpoint:
            checkpoint.offer({"shared": training.shared, "epochs": np.array([epoch + 1])})
    words, contexts = np.split(training.shared[:, : spec.dim], 2)
    if not contexts.any():
        raise CountbridgeError(NO_PAIRS)
    learnt = (words != _first_vectors(len(vocab), spec)).any(axis=1, keepdims=True)
    return TrainedModel(words * learnt, contexts * learnt)


def _first_vectors(words: int, spec: TrainSpec) -> NDArray[np.float32]:
    draws = np.random.default_rng(spec.seed).random((words, spec.dim), np.float32)
    return np.asarray((2 * draws - 1) / spec.dim)


class _Training:
    def __init__(self, tokens: Tokens, vocab: Vocabulary, spec: TrainSpec, threads: int) -> None:
        words, context, width = len(vocab), spec.context, -(-spec.dim // LANES) * LANES
        self._spec, self._threads = spec, threads
        self._stream = PreparedStream(tokens, vocab, context)
        counts = self._stream.word_counts(threads)
        if not counts.any():
            raise CountbridgeError(NO_PAIRS)
        rarity = spec.sample * counts.sum() / np.maximum(counts, 1)
        self._keep = np.sqrt(rarity) + rarity if spec.sample else np.ones(words)
        noise = np.cumsum(counts**spec.cds * (counts > 0))
        self._noise = noise / noise[-1]
        self._windows = Windows(
            context.window, context.dyn == "linear", spec.neg, spec.model == "cbow"
        )
        # A block looks through the whole vocabulary, so a large one needs long blocks.
        longest = max(_USUAL_BLOCK, words // 4)
        self._block = min(max(self._stream.size // _FEWEST_BLOCKS, _SHORTEST_BLOCK), longest)
        self._pool_size = max(self._block * spec.neg // _POOL_REUSE, _SHORTEST_BLOCK)
        most_rows = min(2 * words, 2 * (self._block + 2 * context.window) + self._pool_size)
        room = self._stream.size // self._block // _FEWEST_ROUNDS
        at_once = max(
            (each for each in _BLOCKS_AT_ONCE if each <= room), default=_BLOCKS_AT_ONCE[0]
        )
        self._copies = aligned_zeros(at_once, SPARE_ROWS + most_rows, width)
        self._slots = np.zeros((at_once, 2 * words), np.int32)
        self.shared = aligned_zeros(2 * words, width)
        self.shared[:words, : spec.dim] = _first_vectors(words, spec)

    def run_epoch(self, epoch: int) -> None:
        spec, rng = self._spec, np.random.default_rng([self._spec.seed, epoch + 1])
        starts = rng.permutation(np.arange(0, self._stream.size, self._block))
        seeds = rng.integers(2**64, size=(len(starts), 3), dtype=np.uint64)
        rates = spec.step * (1 - (epoch + np.arange(len(starts)) / len(starts)) / spec.epochs)
        label = f"{spec.model}, epoch {epoch + 1} of {spec.epochs}"
        threads = self._threads
        for blocks in track(spans(len(starts), len(self._copies)), label, unit="round"):
            jobs = list(zip(count(), starts[blocks], rates[blocks], seeds[blocks]))
            run_in_threads(lambda job: self._train_block(*job), jobs, threads)
            slots, harmless = self._slots[: len(jobs)], _HARMLESS * rates[blocks][-1] / spec.step
            merge_part = partial(merge, self.shared, slots, self._copies, harmless, threads)
            run_in_threads(merge_part, range(threads), threads)

    def _train_block(self, copy: int, start: int, rate: float, seeds: NDArray[np.uint64]) -> None:
        rows, margin = self._copies[copy], self._windows.window
        ids = self._stream.with_margins(start, min(start + self._block, self._stream.size), margin)
        ids, centres = thin(ids, margin, self._keep, seeds[0])
        pool = draw_pool(self._noise, self._pool_size, seeds[1])
        inputs, outputs, negatives = copy_rows(self.shared, ids, pool, self._slots[copy], rows)
        train_windows(rows, inputs, outputs, centres, negatives, self._windows, rate, seeds[2])
