"""SGNS and CBOW as word2vec defines them, with the same result for any number of threads.

The text is cut into blocks, which each epoch visits in a new order. In a round, several blocks
train at once, and their changes are then merged. Their number grows with the text, and is the most
threads that are of use.
"""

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
    Block,
    Windows,
    draw_pool,
    thin,
    train_windows,
)
from countbridge._training.word2vec_merge import common_directions, copy_rows, mark_rows, merge

_BLOCKS_AT_ONCE, _MIN_ROUNDS = (4, 8, 16, 32), 128  # fewer rounds in an epoch learn less
_SHORTEST_BLOCK, _USUAL_BLOCK, _MIN_BLOCKS = 64, 16_384, 512
_HARMLESS = 0.1  # see `merge`; it falls with the learning rate, so that the vectors settle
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
    start = training.shared[: len(vocab), :LANES].copy()  # enough to tell which words have moved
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
    learnt = (training.shared[: len(vocab), :LANES] != start).any(axis=1, keepdims=True)
    return TrainedModel(words * learnt, contexts * learnt)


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
        self._block = min(max(self._stream.size // _MIN_BLOCKS, _SHORTEST_BLOCK), longest)
        self._pool_size = max(self._block * spec.neg // _POOL_REUSE, _SHORTEST_BLOCK)
        most_rows = min(2 * words, 2 * (self._block + 2 * context.window) + self._pool_size)
        room = self._stream.size // self._block // _MIN_ROUNDS
        at_once = max(
            (each for each in _BLOCKS_AT_ONCE if each <= room), default=_BLOCKS_AT_ONCE[0]
        )
        # One array, so that a block can address its copies and the shared rows alike.
        self._rows = aligned_zeros(at_once * (SPARE_ROWS + most_rows) + 2 * words, width)
        self._copies = self._rows[: -2 * words].reshape(at_once, -1, width)
        self.shared = self._rows[-2 * words :]
        self._needs = np.zeros((at_once, 2 * words), np.uint8)
        self._slots = np.zeros((at_once, 2 * words), np.int32)
        draws = np.random.default_rng(spec.seed).random((words, spec.dim), np.float32)
        self.shared[:words, : spec.dim] = (2 * draws - 1) / spec.dim

    def run_epoch(self, epoch: int) -> None:
        spec, rng = self._spec, np.random.default_rng([self._spec.seed, epoch + 1])
        starts = rng.permutation(np.arange(0, self._stream.size, self._block))
        seeds = rng.integers(2**64, size=(len(starts), 3), dtype=np.uint64)
        rates = spec.step * (1 - (epoch + np.arange(len(starts)) / len(starts)) / spec.epochs)
        label = f"{spec.model}, epoch {epoch + 1} of {spec.epochs}"
        for blocks in track(spans(len(starts), len(self._copies)), label, unit="round"):
            self._run_round(starts[blocks], rates[blocks], seeds[blocks])

    def _run_round(
        self, starts: NDArray[np.int64], rates: NDArray[np.float64], seeds: NDArray[np.uint64]
    ) -> None:
        blocks, threads, margin = range(len(starts)), self._threads, self._windows.window

        def read(at: int) -> tuple[NDArray[np.int32], NDArray[np.int32], tuple[int, int]]:
            stop = min(starts[at] + self._block, self._stream.size)
            ids = self._stream.with_margins(starts[at], stop, margin)
            ids, centres = thin(ids, margin, self._keep, seeds[at, 0])
            pool = draw_pool(self._noise, self._pool_size, seeds[at, 1])
            mark_rows(ids, pool, self._needs[at])
            return ids, pool, centres

        def learn(at: int) -> None:
            (ids, pool, centres), rows = texts[at], self._rows[at * self._copies.shape[1] :]
            offsets = copy_rows(rows, ids, pool, self._needs[at], users, self._slots[at])
            train_windows(rows, Block(*offsets, *centres), self._windows, rates[at], seeds[at, 2])

        def merge_part(rows: NDArray[np.int64]) -> None:
            merge(self.shared, rows, self._slots[: len(starts)], self._copies, directions, harmless)

        texts = run_in_threads(read, blocks, threads)
        users = self._needs[: len(starts)].sum(axis=0, dtype=np.uint8)
        run_in_threads(learn, blocks, threads)
        harmless = _HARMLESS * rates[-1] / self._spec.step
        directions = common_directions(self.shared)
        contested = np.flatnonzero(users > 1)
        run_in_threads(merge_part, np.array_split(contested, 2 * threads), threads)
