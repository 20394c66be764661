"""Two linear maps from a count matrix (the source) to an embedding space (the target).

The *stacked map* has two stages. The first computes features for each word: the out-of-fold
prediction of a ridge regression, and a sum of the word's context vectors. The second regresses the
target vectors on those features. nonlinear.py and local.py add corrections to this map.

The *shared map* is a single stacked map that serves several target spaces.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from countbridge._errors import warn
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.exact import ExactSolver, best_l2
from countbridge._solvers.products import Panels, multiply
from countbridge._solvers.scaled_ridge import ScaledProblem
from countbridge._solvers.tuning import Problem, Split
from countbridge._studies.bollegala.pair import PairProblem

_N_FOLDS = 5
_SOLVER_TOLERANCE = 1e-2  # a tighter tolerance does not improve the predictions
# L2 penalty per training word. It can be small, because the words far outnumber the features.
_STACKING_PENALTY = 1e-4

Matrix = NDArray[np.float32]

_PROCRUSTES_ITERATIONS = 10
_MIN_TRAIN_WORDS = 10


class Predictions(NamedTuple):
    """A fitted map, represented by its predictions for the whole vocabulary."""

    settings: str  # a label for the selected variant and hyperparameters, such as "stacked_unit"
    predicted: Matrix


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """Low-dimensional features of each word, computed from its source row.

    A training word's features do not depend on its own target vector, so a second-stage model that
    is trained on them generalises to unseen words.
    """

    features: Matrix  # linear functions of the L2-normalised source row
    source_norms: NDArray[np.float64]  # L2 norm of the source row before normalisation
    # log(1 + number of distinct contexts), a proxy for the word's frequency.
    log_n_contexts: NDArray[np.float64]


def compute_word_features(problem: Problem, l2: float, seed: int, threads: int) -> WordFeatures:
    """Compute the features for stacking: out-of-fold predictions and context-vector sums.

    The predictions come from ridge regression on L2-normalised source rows (the `unit` method in
    our result tables). A word's context-vector sum adds up the centred target vectors of its
    context words, weighted by the entries of its source row. Only context words in the training set
    contribute.
    """
    source, train = unit_rows(problem.source), problem.split.train
    source_panels, train_vectors = Panels(source), np.zeros(problem.targets.shape, np.float32)
    folds = np.array_split(np.random.default_rng(seed).permutation(train), _N_FOLDS)
    predictions, out_of_fold_predictions = np.zeros_like(train_vectors), []
    for fold in track(folds, "linear maps", unit="fold"):
        fit_rows = np.setdiff1d(train, fold)
        scaled = ScaledProblem(Problem(source, problem.targets, Split(fit_rows, fold, fold[:0])))
        solver = ExactSolver(scaled.problem.source, fit_rows, threads=threads, seed=seed)
        solution = solver.solve(scaled.problem.targets[fit_rows], l2, tolerance=_SOLVER_TOLERANCE)
        fold_predictions = scaled.as_map(solution.weights).predict(source_panels, threads)
        predictions += fold_predictions / _N_FOLDS
        out_of_fold_predictions.append(fold_predictions[fold])
    predictions[np.concatenate(folds)] = np.vstack(out_of_fold_predictions)
    train_vectors[train] = problem.targets[train] - problem.targets[train].mean(axis=0)
    # Subtract the diagonal term. Otherwise, a word that occurs in its own context would leak its
    # target vector into its features.
    context_sums = (
        multiply(source_panels, train_vectors, threads) - source.diagonal()[:, None] * train_vectors
    )
    log_n_contexts = np.log1p(np.diff(source.indptr))
    return WordFeatures(
        np.hstack([predictions, context_sums]), row_norms(problem.source), log_n_contexts
    )


def fit_stacked_map(problem: Problem, word_features: WordFeatures) -> Predictions:
    """Regress the target vectors on the word features.

    The features are tried both as they are and multiplied by the source row norms, and the variant
    with the lower validation error is returned.
    """
    rescaled_features: NDArray[Any] = word_features.features * word_features.source_norms[:, None]
    variants = {"stacked_unit": word_features.features, "stacked": rescaled_features}
    targets, train = problem.targets, problem.split.train
    return select_best(
        problem,
        (
            Predictions(name, fit_predict_linear(variants[name], targets, train))
            for name in variants
        ),
    )


def fit_predict_linear(features: NDArray[Any], targets: Matrix, train: NDArray[np.int64]) -> Matrix:
    """Fit a linear regression with an intercept on the `train` rows, and predict all rows."""
    standardized, intercept = standardize(features, train), targets[train].mean(axis=0)
    weights, _ = DirectRidge(standardized[train]).solve(
        targets[train] - intercept, _STACKING_PENALTY * len(train)
    )
    return np.asarray(standardized @ weights + intercept)


def standardize(features: NDArray[Any], rows: NDArray[np.int64]) -> Matrix:
    """Scale each column to zero mean and unit variance, as measured on the given rows."""
    stds = features[rows].std(axis=0, dtype=np.float64)
    centred = features - features[rows].mean(axis=0, dtype=np.float64)
    return np.asarray(centred / np.where(stds > 0, stds, 1), np.float32)


def select_best(problem: Problem, candidates: Iterable[Predictions]) -> Predictions:
    """Return the candidate with the lowest squared validation error. Ties go to the first."""
    rows = problem.split.validation
    return min(
        candidates, key=lambda fit: np.sum((fit.predicted[rows] - problem.targets[rows]) ** 2)
    )


def fit_shared_map(
    problems: Mapping[str, PairProblem], n_tuning_dims: int, seed: int, threads: int
) -> dict[str, Predictions]:
    """Fit one map for all target spaces, and return its predictions for each space.

    The map is fitted to the consensus: the mean of the spaces after Procrustes alignment. Only a
    rotation, a scale and an offset are fitted separately for each space. All problems must have the
    same source. The L2 penalty is tuned on `n_tuning_dims` random dimensions of the consensus.
    """
    split, source = _common_split(problems), next(iter(problems.values())).source
    if len(split.train) < _MIN_TRAIN_WORDS or not len(split.validation):
        warn("the targets have too few words in common to share a map")
        return {}
    offsets = {name: pair.targets[split.train].mean(axis=0) for name, pair in problems.items()}
    spaces = {name: pair.targets - offsets[name] for name, pair in problems.items()}
    consensus, rotations = _generalised_procrustes(list(spaces.values()), split.train)
    tuning_problem = ScaledProblem(Problem(unit_rows(source), consensus, split)).problem
    solver = ExactSolver(tuning_problem.source, split.train, threads=threads, seed=seed)
    problem = Problem(source, consensus, split)
    word_features = compute_word_features(
        problem, best_l2(solver, tuning_problem, n_tuning_dims, seed), seed, threads
    )
    settings, predicted = fit_stacked_map(problem, word_features)
    predictions_by_space = {}
    for (name, space), rotation in zip(spaces.items(), rotations, strict=True):
        rotated = predicted @ rotation.T
        rotated_train = rotated[split.train].astype(np.float64)
        scale = float(
            np.vdot(rotated_train, space[split.train])
            / (np.vdot(rotated_train, rotated_train) or 1)
        )
        predictions_by_space[name] = Predictions(settings, scale * rotated + offsets[name])
    return predictions_by_space


def _generalised_procrustes(
    spaces: list[Matrix], rows: NDArray[np.int64]
) -> tuple[Matrix, list[Matrix]]:
    """Align centred spaces on the given rows, and return their mean and their rotations.

    This is generalised Procrustes analysis (Gower 1975). The spaces are first scaled to the same
    norm, so that they have equal weight. They are then zero-padded to the same width.
    """
    width = max(space.shape[1] for space in spaces)
    scaled = [space / (np.linalg.norm(space[rows]) / len(rows) ** 0.5 or 1) for space in spaces]
    padded = [np.pad(space[rows], ((0, 0), (0, width - space.shape[1]))) for space in scaled]
    mean = padded[0]
    for _ in range(_PROCRUSTES_ITERATIONS):
        rotations = [orthogonal_procrustes(space, mean)[0] for space in padded]
        mean = np.mean(list(map(np.matmul, padded, rotations)), axis=0)
    rotations = [
        rotation[: space.shape[1]] for space, rotation in zip(spaces, rotations, strict=True)
    ]
    return np.mean(list(map(np.matmul, scaled, rotations)), axis=0), rotations


def _common_split(problems: Mapping[str, PairProblem]) -> Split:
    """Return a split that excludes the test words of every problem.

    The problems' splits can differ, because a target space that is read from a file has its own.
    """
    splits = [problem.split for problem in problems.values()]
    train = reduce(np.intersect1d, (split.train for split in splits))
    non_test = reduce(np.intersect1d, (np.union1d(s.train, s.validation) for s in splits))
    return Split(train, np.setdiff1d(non_test, train), train[:0])
