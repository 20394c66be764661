"""The best recipe's map of contexts: C = (E A + R) W.

E holds the contexts' own vectors. A is a regression on their average in the window, as in à la
carte, and on each side of the word. R is a sparse ridge on what that leaves over. W sharpens.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, starmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import Quantized, quantize
from countbridge._bridge.training_data import SparseRidge, TrainingData
from countbridge._native.lanes import as_tile
from countbridge._native.matrices import row_blocks, row_norms, row_offsets, row_spans
from countbridge._native.threads import run_in_threads
from countbridge._solvers.direct import DirectRidge, covariance_power
from countbridge._solvers.products import column_tiles, for_products, multiply
from countbridge._solvers.tall import each_block, fill_blocks
from countbridge._solvers.tuning import PenaltySearch

_Matrix = NDArray[np.float32]
_Ridge = NDArray[np.float16]
_Fit = TypeVar("_Fit")
_Rows = NDArray[np.int64]

_AVERAGE_PENALTIES = (1.0, 1e-1, 1e-2, 1e-3)  # as shares of the mean eigenvalue
_SHARPENINGS = (0.0, 0.4)
_PENALTIES = (32.0, 8.0, 2.0, 0.5, 0.125)  # n·l2, on rows of about unit length
_ENTRIES_AT_ONCE = 1 << 20


class ContextMap:
    """Picks its settings on the validation words. `trial` has not seen the held-out words."""

    def __init__(self, data: TrainingData) -> None:
        self._data, self._threads = data, data.scorer.threads
        words, train = data.features.column_words, data.split.train
        self._parts = list(starmap(slice, pairwise([*np.flatnonzero(words == 0), len(words)])))
        self._embeddings = quantize(data.centred(data.features.vocab.words))
        # A rare word's row is noisy, so it counts for less.
        counts = data.features.vocab.counts[data.words]
        weights = np.sqrt(np.minimum(1, counts / (2 * np.median(counts)))).astype(np.float32)
        self._source = _scaled_rows(data.rows, data.words, weights)
        self._targets = self._embeddings.take(data.words) * weights[:, None]
        self._averages = self._averages_of(self._source, data.words)

        asked = self._averages_of(data.validation_source, np.arange(len(data.validation_rows)))
        solved = self._transforms(train, _AVERAGE_PENALTIES)
        transforms = dict(zip(_AVERAGE_PENALTIES, solved, strict=True))
        self._share, transform = _search(
            lambda share: (self._loss(asked @ transforms[share]), transforms[share]),
            _AVERAGE_PENALTIES,
        )
        self.sharpener = min(
            (sharpening(self._embeddings.take(data.words), power) for power in _SHARPENINGS),
            key=lambda sharpener: self._loss(asked @ transform @ sharpener),
        )
        transform = transform @ self.sharpener
        solve, regressed = self._ridge(train, transform), asked @ transform

        def attempt(penalty: float) -> tuple[float, _Ridge]:
            ridge = solve(penalty)
            predicted = regressed + multiply(data.validation_source, ridge, self._threads)
            return self._loss(predicted), ridge

        self.penalty, ridge = _search(attempt, _PENALTIES)
        self.trial = self._combined(transform, ridge)

    def final(self) -> Quantized:
        """C under the same settings, from all the words. It must be the last call."""
        everything = np.arange(len(self._data.words))
        transform = self._transforms(everything, [self._share])[0] @ self.sharpener
        solve = self._ridge(everything, transform)
        del self._averages, self._targets  # `fit` is now at its peak of memory
        return self._combined(transform, solve(self.penalty))

    def _averages_of(self, source: sparse.csr_array, rows: _Rows) -> _Matrix:
        """For these rows, the averages of E in the window and on each side, end to end."""
        width = self._embeddings.shape[1]
        averages = np.empty((len(rows), len(self._parts), width), np.float32)
        tiles = [
            (each, as_tile(self._embeddings.take(slice(None), each)))
            for each in column_tiles(width)
        ]

        def fill(some: slice) -> None:
            block = source[rows[some]]
            for at, part in enumerate(self._parts):
                counts = for_products(block[:, part])
                for columns, tile in tiles:
                    product = multiply(counts, tile[: counts.shape[1]], 1)
                    averages[some, at, columns] = product[:, : columns.stop - columns.start]

        offsets = row_offsets(np.diff(source.indptr)[rows])
        run_in_threads(fill, row_spans(offsets, _ENTRIES_AT_ONCE), self._threads)
        return averages.reshape(len(averages), -1)

    def _transforms(self, rows: _Rows, shares: Sequence[float]) -> list[_Matrix]:
        is_all = len(rows) == len(self._averages)  # which spares a copy
        averages = self._averages if is_all else self._averages[rows]
        solver = DirectRidge(averages, self._threads)
        scale = np.sum(row_norms(averages) ** 2) / averages.shape[1]
        return list(solver.path(self._targets[rows], [share * scale for share in shares]))

    def _ridge(self, rows: _Rows, transform: _Matrix) -> Callable[[float], _Ridge]:
        """R at any penalty, for what the transform leaves over of these rows' targets."""
        left_over = fill_blocks(
            lambda some: (
                self._targets[rows[some]] @ self.sharpener - self._averages[rows[some]] @ transform
            ),
            (len(rows), transform.shape[1]),
            self._threads,
        )
        return partial(
            SparseRidge(self._source, self._data.words[rows], self._data.seed, self._threads).solve,
            left_over,
        )

    def _combined(self, transform: _Matrix, ridge: _Ridge) -> Quantized:
        def add(part: slice, each: _Matrix, words: slice) -> None:
            ridge[part][words] += self._embeddings.take(words) @ each

        for part, each in zip(self._parts, np.split(transform, len(self._parts)), strict=True):
            each_block(partial(add, part, each), part.stop - part.start, self._threads)
        return quantize(ridge)

    def _loss(self, directions: _Matrix) -> float:
        return -self._data.scorer.mrr(directions, self._data.validation_rows)


def _scaled_rows(matrix: sparse.csr_array, rows: _Rows, scales: _Matrix) -> sparse.csr_array:
    """The matrix up to the last of these rows, with them scaled. It shares its indices."""
    _, head = next(row_blocks(matrix, matrix.indptr[rows.max() + 1]))
    factors = np.zeros(head.shape[0], np.float32)
    factors[rows] = scales
    values = np.repeat(factors, np.diff(head.indptr))
    head.data = np.multiply(values, head.data, out=values)
    return head


def _search(
    attempt: Callable[[float], tuple[float, _Fit]], penalties: Sequence[float]
) -> tuple[float, _Fit]:
    """Search both ways from the second penalty, for as long as the loss falls at all."""
    search: PenaltySearch[_Fit] = PenaltySearch(min_gain=1e-12)
    search.walk(attempt, penalties[1], penalties[:1], penalties[2:])
    return search.best.l2, search.best.fit


def sharpening(centred: _Matrix, power: float) -> _Matrix:
    """A negative power of the covariance.

    Regression favours the directions that most words share. Damping them gives up a little cosine,
    and brings the right neighbours nearer.
    """
    spectrum = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return covariance_power(spectrum, -power, floor=0.01).astype(np.float32)
