"""Ridge regression from texts' token counts to their embeddings, towards a prior.

docs/explanation/distillation.md gives the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.lanes import TILE
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._native.threads import spans
from countbridge._solvers.exact import MAX_FINAL_ITERATIONS, ExactSolver
from countbridge._solvers.tall import fill_blocks, spectrum
from countbridge._solvers.tuning import PenaltySearch

_SAMPLE = 10_000  # texts that are enough to fit the prior, the projection and the penalty
_FIRST_PENALTY, _LOWER, _HIGHER = 0.5, (0.15, 0.05, 0.015), (1.5, 5, 15, 50)
_TOLERANCE, _RANK = 1e-2, 32  # a closer solution does no better on held-out texts
# Least squares shrinks the prior for its errors on frequent tokens, which the ridge then corrects.
_PRIOR_BOOST = 4 / 3
_VALUES_AT_ONCE = 1 << 25

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Targets:
    """Embeddings, which are scaled and projected only as they are read, to spare a copy."""

    embeddings: NDArray[Any]
    basis: Floats | None = None  # orthonormal columns, if there are to be fewer dimensions

    @property
    def width(self) -> int:
        """The number of dimensions to fit."""
        return int((self.embeddings if self.basis is None else self.basis).shape[1])

    def __getitem__(self, rows: Rows) -> Floats:
        unit: Floats = unit_rows(self.embeddings[rows])
        return unit if self.basis is None else unit @ self.basis


@dataclass(frozen=True, eq=False)
class Regression:
    """`token_vectors` has the encoder's own vector for each token, if there is an encoder."""

    counts: sparse.csr_array
    targets: Targets
    token_vectors: Floats | None
    threads: int
    seed: int

    def reduced(self, width: int, rows: Rows) -> Self:
        """Project onto the leading singular vectors of these rows. Centring would move cosines."""
        _, vectors = spectrum(self.targets[rows[:_SAMPLE]], self.threads)
        basis = vectors[:, : -width - 1 : -1].astype(np.float32)
        tokens = None if self.token_vectors is None else self.token_vectors @ basis
        return replace(self, targets=Targets(self.targets.embeddings, basis), token_vectors=tokens)

    def best_penalty(self, train: Rows, validation: Rows) -> float:
        """Choose the penalty that gives the validation texts the highest mean cosine."""
        problem = _Problem(self, train[:_SAMPLE], None)
        counts, expected = self.counts[validation], self.targets[validation]

        def attempt(penalty: float) -> tuple[float, None]:
            return -float(np.sum(unit_rows(counts @ problem.solve(penalty)) * expected)), None

        return PenaltySearch[None]().walk(attempt, _FIRST_PENALTY, _LOWER, _HIGHER)

    def path(self, rows: Rows, sizes: list[int], penalty: float) -> Iterator[Floats]:
        """Yield the weights for ever more of the rows. Each fit reweights the next one's rows."""
        weights = None
        for size in sizes:
            yield (weights := _Problem(self, rows[:size], weights).solve(penalty))


class _Problem:
    """One round of iteratively reweighted least squares, whose loss then follows the cosine."""

    def __init__(self, data: Regression, rows: Rows, previous: Floats | None) -> None:
        self._data, self._rows = data, rows
        counts = data.counts[rows]
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = (1 + np.log((1 + len(rows)) / (1 + frequencies))).astype(np.float32)
        self._seen = np.flatnonzero(frequencies)
        self._source = (counts * (1 / _lengths(counts, idf, previous))[:, None]).tocsr()
        self._prior = self._fitted_prior(idf)
        design = (self._source[:, self._seen] * idf[self._seen]).tocsr()
        # With rows of mean square 1, one penalty suits every round and any number of texts.
        scale = np.float32(np.mean(row_norms(design) ** 2) ** -0.5)
        self._factors = scale * idf[self._seen, None]
        self._solver = ExactSolver(design * scale, threads=data.threads, seed=data.seed, rank=_RANK)

    def solve(self, penalty: float) -> Floats:
        weights, size = self._prior.copy(), len(self._rows)
        for columns in spans(weights.shape[1], TILE * max(1, _VALUES_AT_ONCE // (size * TILE))):
            residuals, l2 = self._residuals(columns), penalty / size
            solution = self._solver.solve(
                residuals, l2, tolerance=_TOLERANCE, max_iterations=MAX_FINAL_ITERATIONS
            )
            weights[self._seen, columns] += solution.weights * self._factors
        return weights

    def _residuals(self, columns: slice) -> Floats:
        targets, prior = self._data.targets, np.ascontiguousarray(self._prior[:, columns])
        return fill_blocks(
            lambda some: targets[self._rows[some]][:, columns] - self._source[some] @ prior,
            (len(self._rows), prior.shape[1]),
            self._data.threads,
        )

    def _fitted_prior(self, idf: Floats) -> Floats:
        """Fit a mean vector, and a linear map of the tokens' own vectors, both weighted by IDF."""
        source, targets = self._source[:_SAMPLE], self._data.targets[self._rows[:_SAMPLE]]
        if (tokens := self._data.token_vectors) is None:
            tokens = np.zeros((len(idf), targets.shape[1]), np.float32)
            tokens[self._seen] = targets.mean(axis=0)
            return _rescaled(tokens * idf[:, None], source, targets)
        # The mean gets a scale of its own, since some encoders put all texts near it.
        is_known = tokens.any(axis=1, keepdims=True)
        average = tokens.sum(axis=0) / max(int(is_known.sum()), 1)
        mean: Floats = np.where(is_known, average, 0)
        common = _rescaled(mean * idf[:, None], source, targets)
        targets = targets - source @ common
        own = _rescaled((tokens - mean) * idf[:, None], source, targets)
        predicted = source @ own
        gram = predicted.T @ predicted
        penalty = np.trace(gram) * (1 / len(gram) + 1 / len(targets)) or 1
        gram[np.diag_indices_from(gram)] += penalty
        change = np.linalg.solve(gram, predicted.T @ (targets - predicted))
        return np.asarray(common + _PRIOR_BOOST * own + own @ change)


def _rescaled(weights: Floats, source: sparse.csr_array, targets: Floats) -> Floats:
    """Multiply the weights by the number that gives the least squared error."""
    predicted = source @ weights
    return weights * np.float32(np.vdot(predicted, targets) / (np.vdot(predicted, predicted) or 1))


def _lengths(counts: sparse.csr_array, idf: Floats, weights: Floats | None) -> Floats:
    """Return the length of each row's prediction, or at first that of its TF-IDF vector."""
    lengths = row_norms((counts * idf).tocsr())
    if weights is not None:
        blocks = spans(len(lengths), _SAMPLE)
        predicted = np.hstack([row_norms(counts[some] @ weights) for some in blocks])
        # A text of tokens that the last round did not see has hardly any prediction yet.
        lengths = np.maximum(predicted, np.mean(predicted / lengths) * lengths / 4)
    return lengths.astype(np.float32)
