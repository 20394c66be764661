"""Predict a word's vector from its contexts. This is the model behind `fit(recipe="best")`.

The input is the word's *source row* of weighted co-occurrence counts. The row's columns form three
groups, which count the words in the context window, the left neighbours and the right neighbours.
The prediction is the source row times the weight matrix C = (E A + R) W, where:

- E holds the pretrained vectors of the context words. A source row times E gives three weighted
  averages of these vectors, one for each group of columns.
- A, the *transform*, is fitted by ridge regression from the three averages to the word's vector, as
  in à la carte embedding (Khodak et al. 2018).
- R is fitted by ridge regression from the sparse source rows to the residuals that E A leaves.
- W is a partial whitening matrix.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, starmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import QuantizedMatrix, quantize
from countbridge._bridge.training_data import SparseRidge, TrainingData
from countbridge._native.lanes import as_tile
from countbridge._native.matrices import row_blocks, row_norms, row_offsets, row_spans
from countbridge._native.threads import run_in_threads
from countbridge._solvers.direct import DirectRidge, covariance_power
from countbridge._solvers.products import column_tiles, multiply, prepare_for_multiply
from countbridge._solvers.tall import fill_blocks, map_row_blocks
from countbridge._solvers.tuning import PenaltySearch

_Matrix = NDArray[np.float32]
_HalfMatrix = NDArray[np.float16]
_Fit = TypeVar("_Fit")
_Rows = NDArray[np.int64]

_TRANSFORM_PENALTIES = (1.0, 1e-1, 1e-2, 1e-3)  # relative to the Gram matrix's mean eigenvalue
_WHITENING_POWERS = (0.0, 0.4)
# L2 penalties for R, whose loss is the sum (not the mean) of squared errors. The range suits source
# rows of roughly unit norm.
_RESIDUAL_PENALTIES = (32.0, 8.0, 2.0, 0.5, 0.125)
_BATCH_ENTRIES = 1 << 20


class ContextModel:
    """Fits the context model, and tunes its hyperparameters on the validation words.

    The constructor fits C on the training split only, and stores it as `train_split_weights`.
    `refit` then fits C on all words. It frees the training data, so it can be called only once.
    """

    def __init__(self, data: TrainingData) -> None:
        self._data, self._threads = data, data.scorer.threads
        column_ids, train = data.feature_spec.column_word_ids, data.split.train
        # Each group of columns starts again at word id 0.
        self._groups = list(
            starmap(slice, pairwise([*np.flatnonzero(column_ids == 0), len(column_ids)]))
        )
        self._embeddings = quantize(data.centred_vectors(data.feature_spec.vocab.words))
        # Rare words have noisy source rows, so they get less weight in the regressions.
        counts = data.feature_spec.vocab.counts[data.word_ids]
        sample_weight = np.sqrt(np.minimum(1, counts / (2 * np.median(counts)))).astype(np.float32)
        self._source = _scale_rows(data.source, data.word_ids, sample_weight)
        self._targets = self._embeddings.take(data.word_ids) * sample_weight[:, None]
        self._averages = self._context_averages(self._source, data.word_ids)

        validation_averages = self._context_averages(
            data.validation_source, np.arange(len(data.validation_rows))
        )
        solutions = self._fit_transforms(train, _TRANSFORM_PENALTIES)
        transforms = dict(zip(_TRANSFORM_PENALTIES, solutions, strict=True))
        self._transform_penalty, transform = _search_penalty(
            lambda l2: (self._loss(validation_averages @ transforms[l2]), transforms[l2]),
            _TRANSFORM_PENALTIES,
        )
        self.whitener = min(
            (
                partial_whitening(self._embeddings.take(data.word_ids), power)
                for power in _WHITENING_POWERS
            ),
            key=lambda whitener: self._loss(validation_averages @ transform @ whitener),
        )
        transform = transform @ self.whitener
        solve = self._residual_solver(train, transform)
        base_prediction = validation_averages @ transform

        def evaluate(penalty: float) -> tuple[float, _HalfMatrix]:
            residual_weights = solve(penalty)
            predicted = base_prediction + multiply(
                data.validation_source, residual_weights, self._threads
            )
            return self._loss(predicted), residual_weights

        self.penalty, residual_weights = _search_penalty(evaluate, _RESIDUAL_PENALTIES)
        self.train_split_weights = self._combine(transform, residual_weights)

    def refit(self) -> QuantizedMatrix:
        """Refit C on all words with the tuned hyperparameters, and free the training data."""
        all_rows = np.arange(len(self._data.word_ids))
        transform = self._fit_transforms(all_rows, [self._transform_penalty])[0] @ self.whitener
        solve = self._residual_solver(all_rows, transform)
        del self._averages, self._targets  # memory use peaks in the next step
        return self._combine(transform, solve(self.penalty))

    def _context_averages(self, source: sparse.csr_array, rows: _Rows) -> _Matrix:
        """Return each row's three weighted averages of E (window, left, right), concatenated."""
        n_dims = self._embeddings.shape[1]
        averages = np.empty((len(rows), len(self._groups), n_dims), np.float32)
        tiles = [
            (columns, as_tile(self._embeddings.take(slice(None), columns)))
            for columns in column_tiles(n_dims)
        ]

        def fill(batch: slice) -> None:
            block = source[rows[batch]]
            for i, group in enumerate(self._groups):
                counts = prepare_for_multiply(block[:, group])
                for columns, tile in tiles:
                    product = multiply(counts, tile[: counts.shape[1]], 1)
                    averages[batch, i, columns] = product[:, : columns.stop - columns.start]

        offsets = row_offsets(np.diff(source.indptr)[rows])
        run_in_threads(fill, row_spans(offsets, _BATCH_ENTRIES), self._threads)
        return averages.reshape(len(averages), -1)

    def _fit_transforms(self, rows: _Rows, relative_penalties: Sequence[float]) -> list[_Matrix]:
        """Fit the transform A on the given rows, once for each penalty."""
        uses_all_rows = len(rows) == len(self._averages)
        averages = self._averages if uses_all_rows else self._averages[rows]  # indexing copies
        solver = DirectRidge(averages, self._threads)
        mean_eigenvalue = np.sum(row_norms(averages) ** 2) / averages.shape[1]
        penalties = [penalty * mean_eigenvalue for penalty in relative_penalties]
        return list(solver.path(self._targets[rows], penalties))

    def _residual_solver(self, rows: _Rows, transform: _Matrix) -> Callable[[float], _HalfMatrix]:
        """Return a function that fits R, for a given penalty, to the transform's residuals."""
        residuals = fill_blocks(
            lambda batch: (
                self._targets[rows[batch]] @ self.whitener - self._averages[rows[batch]] @ transform
            ),
            (len(rows), transform.shape[1]),
            self._threads,
        )
        ridge = SparseRidge(self._source, self._data.word_ids[rows], self._data.seed, self._threads)
        return partial(ridge.solve, residuals)

    def _combine(self, transform: _Matrix, residual_weights: _HalfMatrix) -> QuantizedMatrix:
        """Return C, quantised, from `transform` = A W and `residual_weights` = R W.

        The sum is computed in place, so `residual_weights` is overwritten.
        """

        def add(group: slice, group_transform: _Matrix, words: slice) -> None:
            residual_weights[group][words] += self._embeddings.take(words) @ group_transform

        for group, group_transform in zip(
            self._groups, np.split(transform, len(self._groups)), strict=True
        ):
            map_row_blocks(
                partial(add, group, group_transform), group.stop - group.start, self._threads
            )
        return quantize(residual_weights)

    def _loss(self, predictions: _Matrix) -> float:
        return -self._data.scorer.mrr(predictions, self._data.validation_rows)


def _scale_rows(matrix: sparse.csr_array, rows: _Rows, scales: _Matrix) -> sparse.csr_array:
    """Scale the given rows, zero the others, and drop all rows after the last given one.

    The result shares its index arrays with `matrix`.
    """
    _, leading_rows = next(row_blocks(matrix, matrix.indptr[rows.max() + 1]))
    factors = np.zeros(leading_rows.shape[0], np.float32)
    factors[rows] = scales
    values = np.repeat(factors, np.diff(leading_rows.indptr))
    leading_rows.data = np.multiply(values, leading_rows.data, out=values)
    return leading_rows


def _search_penalty(
    evaluate: Callable[[float], tuple[float, _Fit]], penalties: Sequence[float]
) -> tuple[float, _Fit]:
    """Return the best of `penalties`, which must be in decreasing order, and its fit.

    The search starts at `penalties[1]` and then tries `penalties[0]`. If that is no better, it goes
    through `penalties[2:]` for as long as the loss decreases.
    """
    search: PenaltySearch[_Fit] = PenaltySearch(min_gain=1e-12)
    search.line_search(evaluate, penalties[1], penalties[:1], penalties[2:])
    return search.best.l2, search.best.fit


def partial_whitening(centred: _Matrix, power: float) -> _Matrix:
    """Raise the vectors' covariance matrix to `-power`. A `power` of 0.5 gives full whitening.

    Regression favours the high-variance directions that most words share. Shrinking them gives a
    prediction better nearest neighbours, but a slightly lower cosine with the true vector.
    """
    spectrum = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    return covariance_power(spectrum, -power, floor=0.01).astype(np.float32)
