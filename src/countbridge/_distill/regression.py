"""Ridge regression from token counts to text embeddings, regularised towards a prior.

The regression's weights are the token vectors. The *prior* is a first estimate of them. It is built
from the mean embedding and, if the *teacher* (the encoder being distilled) is available, from the
teacher's embedding of each token. docs/explanation/distillation.md describes the method.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.lanes import MAX_TILE_COLUMNS
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._native.threads import batch_slices
from countbridge._solvers.exact import MAX_FINAL_ITERATIONS, ExactSolver
from countbridge._solvers.tall import fill_blocks, gram_eigh
from countbridge._solvers.tuning import PenaltySearch

_SAMPLE_SIZE = 10_000  # enough texts to fit the prior, the projection and the penalty
_INITIAL_PENALTY, _LOWER_PENALTIES, _HIGHER_PENALTIES = 0.5, (0.15, 0.05, 0.015), (1.5, 5, 15, 50)
# The solver's tolerance and preconditioner rank. A tighter tolerance does not improve held-out
# scores.
_TOLERANCE, _SKETCH_RANK = 1e-2, 32
# Scales up the prior's token-specific part. `_scale_to_fit` shrinks that part, because it is
# inaccurate for frequent tokens. But the ridge regression later corrects the frequent tokens
# anyway, whereas rare tokens rely on the prior.
_PRIOR_BOOST = 4 / 3
_MAX_RESIDUALS_PER_BATCH = 1 << 25

Floats = NDArray[np.float32]
Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Targets:
    """Target embeddings, which are normalised and projected on access to avoid a full copy."""

    embeddings: NDArray[Any]
    basis: Floats | None = None  # orthonormal columns to project onto, if reducing dimensions

    @property
    def n_dims(self) -> int:
        """The number of dimensions after projection."""
        return int((self.embeddings if self.basis is None else self.basis).shape[1])

    def __getitem__(self, rows: Rows) -> Floats:
        normalized: Floats = unit_rows(self.embeddings[rows])
        return normalized if self.basis is None else normalized @ self.basis


@dataclass(frozen=True, eq=False)
class TokenRegression:
    """A regression from token counts, of shape (n_texts, n_tokens), to text embeddings.

    `teacher_vectors` holds the teacher's embedding of each token, or None if there is no teacher.
    """

    counts: sparse.csr_array
    targets: Targets
    teacher_vectors: Floats | None
    threads: int
    seed: int

    def reduce_dimensions(self, n_dims: int, rows: Rows) -> Self:
        """Project the targets onto their leading singular vectors, as estimated from `rows`.

        Unlike PCA, this does not centre the targets, because that would change their cosines.
        """
        _, singular_vectors = gram_eigh(self.targets[rows[:_SAMPLE_SIZE]], self.threads)
        basis = singular_vectors[:, : -n_dims - 1 : -1].astype(np.float32)
        teacher_vectors = None if self.teacher_vectors is None else self.teacher_vectors @ basis
        return replace(
            self, targets=Targets(self.targets.embeddings, basis), teacher_vectors=teacher_vectors
        )

    def select_penalty(self, train: Rows, validation: Rows) -> float:
        """Return the L2 penalty with the highest mean cosine on the validation texts."""
        problem = _IRLSRound(self, train[:_SAMPLE_SIZE], None)
        counts, targets = self.counts[validation], self.targets[validation]

        def evaluate(penalty: float) -> tuple[float, None]:
            return -float(np.sum(unit_rows(counts @ problem.solve(penalty)) * targets)), None

        return PenaltySearch[None]().line_search(
            evaluate, _INITIAL_PENALTY, _LOWER_PENALTIES, _HIGHER_PENALTIES
        )

    def fit_increasing_sizes(
        self, rows: Rows, sizes: list[int], penalty: float
    ) -> Iterator[Floats]:
        """Yield the token vectors fitted to the first `size` rows, for each size in turn.

        Each fit is one `_IRLSRound`, which scales its rows using the previous fit's predictions.
        """
        weights = None
        for size in sizes:
            yield (weights := _IRLSRound(self, rows[:size], weights).solve(penalty))


class _IRLSRound:
    """One round of iteratively reweighted least squares (IRLS).

    Each text's row of counts is divided by the norm of its predicted embedding under the previous
    round's weights, so that the squared error approximates a cosine loss.
    """

    def __init__(
        self, regression: TokenRegression, rows: Rows, previous_weights: Floats | None
    ) -> None:
        self._regression, self._rows = regression, rows
        counts = regression.counts[rows]
        doc_freq = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = (1 + np.log((1 + len(rows)) / (1 + doc_freq))).astype(np.float32)
        self._seen_tokens = np.flatnonzero(doc_freq)
        self._scaled_counts = (
            counts * (1 / _prediction_norms(counts, idf, previous_weights))[:, None]
        ).tocsr()
        self._prior = self._fit_prior(idf)
        design = (self._scaled_counts[:, self._seen_tokens] * idf[self._seen_tokens]).tocsr()
        # Scale the rows to a mean squared norm of 1, so that one penalty suits every round and any
        # number of texts.
        scale = np.float32(np.mean(row_norms(design) ** 2) ** -0.5)
        self._column_scales = scale * idf[self._seen_tokens, None]
        self._solver = ExactSolver(
            design * scale, threads=regression.threads, seed=regression.seed, rank=_SKETCH_RANK
        )

    def solve(self, penalty: float) -> Floats:
        """Return the token vectors: the prior plus a ridge fit to the prior's residuals."""
        weights, n_texts = self._prior.copy(), len(self._rows)
        for columns in batch_slices(
            weights.shape[1],
            MAX_TILE_COLUMNS * max(1, _MAX_RESIDUALS_PER_BATCH // (n_texts * MAX_TILE_COLUMNS)),
        ):
            residuals, l2 = self._residuals(columns), penalty / n_texts
            solution = self._solver.solve(
                residuals, l2, tolerance=_TOLERANCE, max_iterations=MAX_FINAL_ITERATIONS
            )
            weights[self._seen_tokens, columns] += solution.weights * self._column_scales
        return weights

    def _residuals(self, columns: slice) -> Floats:
        targets, prior = self._regression.targets, np.ascontiguousarray(self._prior[:, columns])
        return fill_blocks(
            lambda batch: (
                targets[self._rows[batch]][:, columns] - self._scaled_counts[batch] @ prior
            ),
            (len(self._rows), prior.shape[1]),
            self._regression.threads,
        )

    def _fit_prior(self, idf: Floats) -> Floats:
        """Fit the prior: a shared mean vector plus a linear map of the teacher's token vectors.

        Both parts are weighted by IDF. Without a teacher, only the mean is used.
        """
        counts = self._scaled_counts[:_SAMPLE_SIZE]
        targets = self._regression.targets[self._rows[:_SAMPLE_SIZE]]
        if (teacher_vectors := self._regression.teacher_vectors) is None:
            prior = np.zeros((len(idf), targets.shape[1]), np.float32)
            prior[self._seen_tokens] = targets.mean(axis=0)
            return _scale_to_fit(prior * idf[:, None], counts, targets)
        # Fit separate scales for the mean token vector and for the deviations from it, because some
        # encoders embed every text close to that mean.
        has_vector = teacher_vectors.any(axis=1, keepdims=True)
        mean_vector = teacher_vectors.sum(axis=0) / max(int(has_vector.sum()), 1)
        repeated_mean: Floats = np.where(has_vector, mean_vector, 0)
        mean_part = _scale_to_fit(repeated_mean * idf[:, None], counts, targets)
        targets = targets - counts @ mean_part
        deviations = teacher_vectors - repeated_mean
        token_part = _scale_to_fit(deviations * idf[:, None], counts, targets)
        # Learn a linear correction (an à la carte transform) by ridge regression from the token
        # part's predictions to the remaining error.
        predicted = counts @ token_part
        gram = predicted.T @ predicted
        penalty = np.trace(gram) * (1 / len(gram) + 1 / len(targets)) or 1
        gram[np.diag_indices_from(gram)] += penalty
        correction = np.linalg.solve(gram, predicted.T @ (targets - predicted))
        return np.asarray(mean_part + _PRIOR_BOOST * token_part + token_part @ correction)


def _scale_to_fit(weights: Floats, counts: sparse.csr_array, targets: Floats) -> Floats:
    """Multiply the weights by the scalar that minimises the squared error."""
    predicted = counts @ weights
    return weights * np.float32(np.vdot(predicted, targets) / (np.vdot(predicted, predicted) or 1))


def _prediction_norms(counts: sparse.csr_array, idf: Floats, weights: Floats | None) -> Floats:
    """Return the norm of each row's prediction, or of its tf-idf vector in the first round."""
    norms = row_norms((counts * idf).tocsr())
    if weights is not None:
        blocks = batch_slices(len(norms), _SAMPLE_SIZE)
        predicted_norms = np.hstack([row_norms(counts[batch] @ weights) for batch in blocks])
        # The counts will be divided by these norms, so apply a floor. A text whose tokens were all
        # unseen in the previous round has a prediction near zero.
        norms = np.maximum(predicted_norms, np.mean(predicted_norms / norms) * norms / 4)
    return norms.astype(np.float32)
