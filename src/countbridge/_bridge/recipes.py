"""The recipes by which `fit` learns a map.

Each recipe picks its settings on the validation words, and can then fit any set of training words.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.assembly import Learnt
from countbridge._bridge.calibration import Judge
from countbridge._bridge.fitted import Spelling
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.spelling import choose_ngrams, spelling_rows
from countbridge._bridge.training_set import Join
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._native.matrices import unit_rows
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.problem import Problem
from countbridge._solvers.products import multiply
from countbridge._solvers.search import Attempt, PenaltySearch
from countbridge._solvers.sgd import Descent, descend
from countbridge._solvers.sgd_tuning import tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._text.vocabulary import Vocabulary

_Matrix = NDArray[np.float32]
_Rows = NDArray[np.int64]

_AVERAGE_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)  # as shares of the mean eigenvalue
_SHARPENINGS = (0.0, 0.4)
_CONTEXT_PENALTIES = (32.0, 8.0, 2.0, 0.5, 0.125)  # n·l2, on rows of at most unit length
_SPELLING_PENALTY = 0.5
# The objective is then within 0.1% of ‖T‖² of its minimum, far below the noise between words.
_TOLERANCE = 0.03
_SKETCH_RANK = 64  # rows of unit length under such penalties need little preconditioning

_PAPER_GRID = Grid(passes=(1, 2, 4, 8, 16), tuning_columns=32)


@dataclass(frozen=True, eq=False)
class Material:
    """What a recipe learns from. The problem has a row for each of `words`."""

    problem: Problem
    joined: Join
    vocab: Vocabulary
    words: _Rows  # vocabulary ids
    trials: sparse.csr_array  # source rows of validation words, from all or some occurrences
    trial_rows: _Rows
    judge: Judge


@dataclass(frozen=True, eq=False)
class _PaperRecipe:
    """Bollegala et al.: AdaGrad from LOG counts to the vectors as they are, as in the study."""

    context: ClassVar = ContextSpec()
    weight: ClassVar[WeightSpec | None] = WeightSpec("log")
    centred: ClassVar[bool] = False  # whether predictions start from the mean direction
    with_unseen: ClassVar[bool] = False  # whether words that the corpus lacks are contexts too
    material: Material
    spec: MapSpec

    def learn(self) -> Learnt:
        problem, seed, threads = self.material.problem, self.spec.seed, self.material.judge.threads
        _, (l2, passes, _) = tune_sgd(problem, _PAPER_GRID, seed, threads)
        everything = np.arange(len(problem.targets))
        trial, final = (
            descend(Descent(problem.source, problem.targets, rows, l2, seed), [passes], threads)
            for rows in (problem.split.train, everything)
        )
        return Learnt(trial[passes], final[passes], l2, passes, len(everything))


class _BestRecipe:
    """C = (E A + R) W, and likewise G W for spelling.

    E holds the contexts' own vectors and A is a p×p regression on their average, as in à la carte.
    R is a sparse ridge on what that leaves over. W sharpens.
    """

    context: ClassVar = ContextSpec(window=10, dyn="harmonic")
    weight: ClassVar[WeightSpec | None] = None
    centred: ClassVar[bool] = True
    with_unseen: ClassVar[bool] = True

    def __init__(self, material: Material, spec: MapSpec) -> None:
        self._material, self._spec, self._threads = material, spec, material.judge.threads
        self._embeddings = self._centred(material.vocab.words)
        # A rare word's row is noisy, so it counts for less.
        counts = material.vocab.counts[material.words]
        trust = np.sqrt(np.minimum(1, counts / (2 * np.median(counts)))).astype(np.float32)
        self._source = sparse.csr_array(sparse.diags_array(trust) @ material.problem.source)
        self._averages = multiply(self._source, self._embeddings, self._threads)
        self._targets = trust[:, None] * self._embeddings[material.words]
        self._sharpener = np.eye(self._targets.shape[1], dtype=np.float32)

    def learn(self) -> Learnt:
        material, train = self._material, self._material.problem.split.train
        averages = multiply(material.trials, self._embeddings, self._threads)
        shares: PenaltySearch[_Matrix] = PenaltySearch()
        for share in shares.over(_AVERAGE_PENALTIES):
            transform = self._transform(train, share)
            shares.record(share, self._loss(averages @ transform), transform)
        self._sharpener = min(
            (_sharpener(self._embeddings[material.words], power) for power in _SHARPENINGS),
            key=lambda sharpener: self._loss(averages @ shares.best.fit @ sharpener),
        )
        trial = self._best_weights(train, shares.best.fit)
        everything = np.arange(len(self._targets))
        transform = self._transform(everything, shares.best.l2)
        final = self._weights(self._solver(self._source), everything, transform, trial.l2)
        spellings = self._learn_spelling() if self._spec.spelling else ()
        return Learnt(trial.fit, final, trial.l2 / len(everything), 0, len(everything), *spellings)

    def _best_weights(self, rows: _Rows, transform: _Matrix) -> Attempt[_Matrix]:
        solver = self._solver(self._source[rows])
        # The last penalty costs the most. It is left out unless the one before it gained.
        search: PenaltySearch[_Matrix] = PenaltySearch(patience=1, least_gain=1e-12, fewest=4)
        for penalty in search.over(_CONTEXT_PENALTIES):
            weights = self._weights(solver, rows, transform, penalty)
            loss = self._loss(multiply(self._material.trials, weights, self._threads))
            search.record(penalty, loss, weights)
        return search.best

    def _learn_spelling(self) -> tuple[Spelling, Spelling]:
        """One model without the held-out words, and one with them.

        Spelling needs no corpus, so it also learns from vectors whose words are never seen.
        """
        training, split = self._material.judge.words, self._material.problem.split
        held_out = {training[row] for row in (*split.validation, *split.test)}
        forms = list(dict.fromkeys([*training, *self._material.joined.listed]))
        ngrams, idf = choose_ngrams(forms)
        source, targets = spelling_rows(forms, ngrams, idf), self._centred(forms)

        def learn(rows: _Rows) -> Spelling:
            weights = _ridge(self._solver(source[rows]), targets[rows], _SPELLING_PENALTY)
            return Spelling(ngrams, idf, (weights @ self._sharpener).astype(np.float16))

        fitting = np.flatnonzero([form not in held_out for form in forms])
        return learn(fitting), learn(np.arange(len(forms)))

    def _centred(self, forms: list[str]) -> _Matrix:
        vectors: _Matrix = unit_rows(self._material.joined.vectors(forms))
        vectors[vectors.any(axis=1)] -= self._material.judge.placement.centre
        return vectors

    def _transform(self, rows: _Rows, share: float) -> _Matrix:
        averages = self._averages[rows]
        l2 = share * float(np.mean(averages**2))
        return self._solver(averages).solve(self._targets[rows], l2).weights

    def _weights(
        self, solver: ExactSolver, rows: _Rows, transform: _Matrix, penalty: float
    ) -> _Matrix:
        left_over = self._targets[rows] - self._averages[rows] @ transform
        return (self._embeddings @ transform + _ridge(solver, left_over, penalty)) @ self._sharpener

    def _solver(self, source: Any) -> ExactSolver:
        return ExactSolver(source, threads=self._threads, seed=self._spec.seed, rank=_SKETCH_RANK)

    def _loss(self, directions: _Matrix) -> float:
        return -self._material.judge.mrr(directions, self._material.trial_rows)


RECIPES: dict[Recipe, type[_BestRecipe | _PaperRecipe]] = {
    "best": _BestRecipe,
    "paper": _PaperRecipe,
}


def _ridge(solver: ExactSolver, targets: _Matrix, penalty: float) -> _Matrix:
    return solver.solve(targets, penalty / len(targets), tolerance=_TOLERANCE).weights


def _sharpener(centred: _Matrix, power: float) -> _Matrix:
    """A negative power of the covariance.

    Regression favours the directions that most words share. Damping them gives up a little cosine,
    and brings the right neighbours nearer.
    """
    values, vectors = np.linalg.eigh((centred.T @ centred).astype(np.float64))
    relative = np.maximum(values / (values.mean() or 1), 0.01)
    return np.asarray((vectors * relative**-power) @ vectors.T, np.float32)
