"""The best recipe's map of contexts: C = (E A + R) W.

E holds the contexts' own vectors. A is a regression on their average in the window, as in à la
carte, and on each side of the word. R is a sparse ridge on what that leaves over. W sharpens.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import Quantized, quantize
from countbridge._bridge.training_data import SparseRidge, TrainingData
from countbridge._native.matrices import row_blocks, row_norms
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.products import Panels, column_tiles
from countbridge._solvers.tuning import PenaltySearch

_Matrix = NDArray[np.float32]
_Rows = NDArray[np.int64]

_AVERAGE_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)  # as shares of the mean eigenvalue
_SHARPENINGS = (0.0, 0.4)
_PENALTIES = (32.0, 8.0, 2.0, 0.5, 0.125)  # n·l2, on rows of about unit length
_ENTRIES_AT_ONCE = 1 << 21


class ContextMap:
    """Picks its settings on the validation words. `trial` has not seen the held-out words."""

    def __init__(self, data: TrainingData) -> None:
        self._data = data
        words, train = data.features.column_words, data.split.train
        self._parts = list(starmap(slice, pairwise([*np.flatnonzero(words == 0), len(words)])))
        self._embeddings = quantize(data.centred(data.features.vocab.words))
        # A rare word's row is noisy, so it counts for less.
        counts = data.features.vocab.counts[data.words]
        self._sample_weight = np.sqrt(np.minimum(1, counts / (2 * np.median(counts)))).astype(
            np.float32
        )

        averages = self._averages(data.validation_source)
        self._share, transform = min(
            zip(_AVERAGE_PENALTIES, self._transforms(train, _AVERAGE_PENALTIES), strict=True),
            key=lambda option: self._loss(averages @ option[1]),
        )
        self.sharpener = min(
            (sharpening(self._embeddings.take(data.words), power) for power in _SHARPENINGS),
            key=lambda sharpener: self._loss(averages @ transform @ sharpener),
        )
        # The last penalty costs the most. It is left out unless the one before it gained.
        search: PenaltySearch[Quantized] = PenaltySearch(patience=1, least_gain=1e-12, fewest=4)
        tried = self._weights(train, transform, _PENALTIES)
        for penalty, weights in zip(search.over(_PENALTIES), tried, strict=False):
            search.record(penalty, self._loss(weights.transform(data.validation_source)), weights)
        self.penalty, self.trial = search.best.l2, search.best.fit

    def final(self) -> Quantized:
        """C under the same settings, from all the words."""
        everything = np.arange(len(self._data.words))
        [transform] = self._transforms(everything, [self._share])
        return next(self._weights(everything, transform, [self.penalty]))

    def _problem(self, rows: _Rows) -> tuple[sparse.csr_array, _Matrix]:
        words, sample_weight = self._data.words[rows], self._sample_weight[rows]
        source, targets = self._data.rows[words], self._embeddings.take(words)
        source.data *= np.repeat(sample_weight, np.diff(source.indptr))
        targets *= sample_weight[:, None]
        return source, targets

    def _averages(self, source: sparse.csr_array) -> _Matrix:
        """For each row, the averages of E in the window and on each side, end to end."""
        shape = source.shape[0], len(self._parts), self._embeddings.shape[1]
        averages, threads = np.empty(shape, np.float32), self._data.scorer.threads
        for rows, block in row_blocks(source, _ENTRIES_AT_ONCE):
            for at, part in enumerate(self._parts):
                panels, words = Panels(block[:, part]), slice(part.stop - part.start)
                for tile in column_tiles(shape[2]):
                    embeddings = self._embeddings.take(words, tile)
                    averages[rows, at, tile] = panels.times_tile(embeddings, threads)
        return averages.reshape(len(averages), -1)

    def _transforms(self, rows: _Rows, shares: Sequence[float]) -> list[_Matrix]:
        source, targets = self._problem(rows)
        averages = self._averages(source)
        solver, scale = DirectRidge(averages), np.sum(row_norms(averages) ** 2) / averages.shape[1]
        return list(solver.path(targets, [share * scale for share in shares]))

    def _weights(
        self, rows: _Rows, transform: _Matrix, penalties: Sequence[float]
    ) -> Iterator[Quantized]:
        source, left_over = self._problem(rows)
        left_over -= self._averages(source) @ transform
        left_over, ridge = left_over @ self.sharpener, SparseRidge(source, self._data)
        for penalty in penalties:
            yield self._combined(transform @ self.sharpener, ridge.solve(left_over, penalty))

    def _combined(self, transform: _Matrix, ridge: NDArray[np.float16]) -> Quantized:
        for part, each in zip(self._parts, np.split(transform, len(self._parts)), strict=True):
            for words in column_tiles(part.stop - part.start):
                ridge[part][words] += self._embeddings.take(words) @ each
        return quantize(ridge)

    def _loss(self, directions: _Matrix) -> float:
        return -self._data.scorer.mrr(directions, self._data.validation_rows)


def sharpening(centred: _Matrix, power: float) -> _Matrix:
    """A negative power of the covariance.

    Regression favours the directions that most words share. Damping them gives up a little cosine,
    and brings the right neighbours nearer.
    """
    values, vectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    relative = np.maximum(values / (values.mean() or 1), 0.01)
    return np.asarray((vectors * relative**-power) @ vectors.T, np.float32)
