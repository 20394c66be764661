"""GloVe as Pennington et al. define it: word and context vectors and biases, by AdaGrad.

Words are dealt into blocks, which cuts the counts into tiles. The tiles of one round share no word
and no context, so threads never meet and the result is the same for any number of them. A tile's
contexts also fit in the cache.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._io.progress import progress
from countbridge._native.lanes import LANES, aligned_zeros
from countbridge._native.threads import map_in_threads
from countbridge._training.glove_kernels import lay_out, train_tile
from countbridge._training.glove_objective import NATIVE, GloveTuning
from countbridge._training.model import TrainedModel
from countbridge._training.spec import TrainSpec

_MOST_BLOCKS = 64


def train(
    counts: sparse.csr_array,
    scale: int,
    spec: TrainSpec,
    threads: int = 1,
    tuning: GloveTuning = NATIVE,
) -> TrainedModel:
    """`counts` are the true counts times `scale`."""
    trainer = GloveTrainer(counts, scale, spec.dim, spec.seed, tuning)
    with progress("GloVe", spec.epochs, " epochs") as advance:
        for _ in range(spec.epochs):
            trainer.run_epoch(threads)
            advance(1)
    return trainer.model()


class GloveTrainer:
    """The state of one training, an epoch at a time."""

    def __init__(
        self, counts: sparse.csr_array, scale: int, dim: int, seed: int, tuning: GloveTuning
    ) -> None:
        size = counts.shape[0]
        self._dim, self._step = dim, tuning.step
        self._width = -(-dim // LANES) * LANES
        self._rng = np.random.default_rng(seed)
        self._seen = np.diff(counts.indptr) > 0
        self._blocks = min(_MOST_BLOCKS, 1 + math.isqrt(size) // 11)  # 16 for 30,000 words
        # Dealing in order of frequency gives every block the same share of the work.
        block = np.arange(size) % self._blocks
        self._edges = np.concatenate([[0], np.cumsum(np.bincount(block))])
        self._slots = self._edges[block] + np.arange(size) // self._blocks
        self._starts, self._columns, self._targets, self._weights = lay_out(
            counts.indptr,
            counts.indices,
            counts.data,
            float(scale),
            tuning.cutoff,
            tuning.alpha,
            self._slots,
            self._blocks,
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
            loss += sum(map_in_threads(self._train_tile, tiles, threads))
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
            self._width,
            rows,
            self._starts[context_block * len(self._slots) :],
            self._columns,
            self._targets,
            self._weights,
            self._step,
        )

    def _new_records(self, size: int) -> NDArray[np.float32]:
        width = self._width
        records = aligned_zeros(size, 2 * width + LANES)
        start = self._rng.random((size, self._dim), dtype=np.float32)
        records[self._slots, : self._dim] = (start - 0.5) / self._dim
        records[:, width : 2 * width] = records[:, 2 * width + 1] = 1
        return records
