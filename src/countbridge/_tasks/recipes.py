"""The two ways to learn a map.

Each recipe picks its settings on the tuning words, and can then fit any set of training words.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._mapping.exact import ExactSolver
from countbridge._mapping.fitted import Spelling
from countbridge._mapping.products import multiply
from countbridge._mapping.selection import best, tune
from countbridge._mapping.sgd import Descent, descend
from countbridge._space import unit_rows
from countbridge._specs import ContextSpec, WeightSpec
from countbridge._tasks.calibration import Judge
from countbridge._tasks.spelling import choose_ngrams, spelling_rows
from countbridge._tasks.training_set import Join, Split
from countbridge._vocab import Vocabulary

_Matrix = NDArray[np.float32]
_Rows = NDArray[np.int64]

_AVERAGE_PENALTIES = (1e-3, 1e-2, 1e-1, 1.0)  # as shares of the mean eigenvalue
_SHARPENINGS = (0.0, 0.4)
_CONTEXT_PENALTIES = (32.0, 8.0, 2.0, 0.5, 0.125)  # n·l2, on rows of at most unit length
_SPELLING_PENALTY = 0.5
# The objective is then within 0.1% of ‖T‖² of its minimum, far below the noise between words.
_TOLERANCE = 0.03
_SKETCH_RANK = 64  # rows of unit length under such penalties need little preconditioning

_PAPER_L2 = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
_PAPER_PASSES = (1, 2, 4, 8, 16)
_PAPER_TUNING_COLUMNS = 32


@dataclass(frozen=True, eq=False)
class Problem:
    """`source`, and the judge's targets, have a row for each of `split.words`."""

    joined: Join
    vocab: Vocabulary
    split: Split
    source: sparse.csr_array
    trials: sparse.csr_array  # source rows of tuning words, from all or some of their occurrences
    trial_rows: _Rows
    judge: Judge
    seed: int


@dataclass(frozen=True, eq=False)
class Learnt:
    trial: _Matrix  # C from the fitting words alone
    final: _Matrix  # C from all training words
    l2: float
    passes: int = 0


class PaperRecipe:
    """Bollegala et al.: AdaGrad from LOG counts to the vectors as they are."""

    context: ClassVar = ContextSpec()
    weight: ClassVar[WeightSpec | None] = WeightSpec("log")

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def learn(self) -> Learnt:
        problem, split = self._problem, self._problem.split
        source, threads = problem.source, problem.judge.threads
        targets = problem.joined.vectors([problem.vocab.words[word] for word in split.words])
        l2, passes, _ = best(
            tune(
                *(source, targets, split.fitting, split.tuning, _PAPER_L2, _PAPER_PASSES),
                columns=_PAPER_TUNING_COLUMNS,
                seed=problem.seed,
                threads=threads,
            )
        )
        trial, final = (
            descend(Descent(source, targets, rows, l2, problem.seed), [passes], threads)[passes]
            for rows in (split.fitting, np.arange(len(targets)))
        )
        return Learnt(trial, final, l2, passes)


class BestRecipe:
    """C = (E A + R) W, and likewise G W for spelling.

    E holds the contexts' own vectors and A is a p×p regression on their average, as in à la carte.
    R is a sparse ridge on what that leaves over. W sharpens.
    """

    context: ClassVar = ContextSpec(window=10, dyn="harmonic")
    weight: ClassVar[WeightSpec | None] = None

    def __init__(self, problem: Problem) -> None:
        self._problem, self._threads = problem, problem.judge.threads
        self._embeddings = self._centred(problem.vocab.words)
        # A rare word's row is noisy, so it counts for less.
        counts = problem.vocab.counts[problem.split.words]
        trust = np.sqrt(np.minimum(1, counts / (2 * np.median(counts)))).astype(np.float32)
        self._source = sparse.csr_array(sparse.diags_array(trust) @ problem.source)
        self._averages = multiply(self._source, self._embeddings, self._threads)
        self._targets = trust[:, None] * self._embeddings[problem.split.words]
        self._sharpener = np.eye(self._targets.shape[1], dtype=np.float32)

    def learn(self) -> Learnt:
        problem, fitting = self._problem, self._problem.split.fitting
        averages = multiply(problem.trials, self._embeddings, self._threads)
        transforms = {share: self._transform(fitting, share) for share in _AVERAGE_PENALTIES}
        share = max(transforms, key=lambda share: self._score(averages @ transforms[share]))
        self._sharpener = max(
            (_sharpener(self._embeddings[problem.split.words], power) for power in _SHARPENINGS),
            key=lambda sharpener: self._score(averages @ transforms[share] @ sharpener),
        )
        solver = self._solver(self._source[fitting])
        chosen, record = None, -1.0
        for penalty in _CONTEXT_PENALTIES:
            weights = self._weights(solver, fitting, transforms[share], penalty)
            score = self._score(multiply(problem.trials, weights, self._threads))
            if score <= record and penalty < 1:
                break  # smaller penalties cost the most, and would only overfit more
            if score > record:
                chosen, record = (weights, penalty), score
        assert chosen is not None
        trial, penalty = chosen
        everything = np.arange(len(self._targets))
        transform = self._transform(everything, share)
        final = self._weights(self._solver(self._source), everything, transform, penalty)
        return Learnt(trial, final, penalty / len(everything))

    def learn_spelling(self) -> tuple[Spelling, Spelling]:
        """After `learn`: one model without the held-out words, and one with them.

        Spelling needs no corpus, so it also learns from vectors whose words are never seen.
        """
        problem, split = self._problem, self._problem.split
        training = [problem.vocab.words[word] for word in split.words]
        held_out = {training[row] for row in (*split.tuning, *split.testing)}
        forms = list(dict.fromkeys([*training, *problem.joined.listed]))
        ngrams, idf = choose_ngrams(forms)
        source, targets = spelling_rows(forms, ngrams, idf), self._centred(forms)

        def learn(rows: _Rows) -> Spelling:
            weights = _ridge(self._solver(source[rows]), targets[rows], _SPELLING_PENALTY)
            return Spelling(ngrams, idf, (weights @ self._sharpener).astype(np.float16))

        fitting = np.flatnonzero([form not in held_out for form in forms])
        return learn(fitting), learn(np.arange(len(forms)))

    def _centred(self, forms: list[str]) -> _Matrix:
        vectors: _Matrix = unit_rows(self._problem.joined.vectors(forms))
        vectors[vectors.any(axis=1)] -= self._problem.judge.placement.centre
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
        seed = self._problem.seed
        return ExactSolver(source, threads=self._threads, seed=seed, rank=_SKETCH_RANK)

    def _score(self, directions: _Matrix) -> float:
        return self._problem.judge.mrr(directions, self._problem.trial_rows)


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
