"""The linear maps that the other methods start from and have to beat, and one for all targets."""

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
from countbridge._solvers.scaled import ScaledProblem
from countbridge._solvers.tuning import Problem, Split
from countbridge._studies.bollegala.pair import PairProblem

_FOLDS = 5
_TOLERANCE = 1e-2  # a closer solution predicts no better
_PENALTY = 1e-4  # of the features' mean square; there are far more words than features

Matrix = NDArray[np.float32]

_ROUNDS = 10
_MIN_WORDS = 10


class Predictions(NamedTuple):
    """A fitted map, as its predictions for the whole vocabulary."""

    settings: str
    predicted: Matrix


@dataclass(frozen=True, eq=False)
class WordFeatures:
    """What is known of each word from its row alone, in few columns.

    A training word's `features` owe nothing to its own target, so a second model can learn from
    them what it will meet on unseen words.
    """

    features: Matrix  # linear in the row at unit length
    lengths: NDArray[np.float64]  # of the row as it is
    contexts: NDArray[np.float64]  # the logarithm of their number, which grows with frequency


def word_features(problem: Problem, l2: float, seed: int, threads: int) -> WordFeatures:
    """The features are `unit`'s predictions out of fold, and the sums of the contexts' vectors."""
    source, train = unit_rows(problem.source), problem.split.train
    panels, vectors = Panels(source), np.zeros(problem.targets.shape, np.float32)
    folds = np.array_split(np.random.default_rng(seed).permutation(train), _FOLDS)
    predicted, out_of_fold = np.zeros_like(vectors), []
    for fold in track(folds, "linear maps", unit="fold"):
        rows = np.setdiff1d(train, fold)
        scaled = ScaledProblem(Problem(source, problem.targets, Split(rows, fold, fold[:0])))
        solver = ExactSolver(scaled.problem.source, rows, threads=threads, seed=seed)
        solution = solver.solve(scaled.problem.targets[rows], l2, tolerance=_TOLERANCE)
        each = scaled.as_map(solution.weights).predict(panels, threads)
        predicted += each / _FOLDS
        out_of_fold.append(each[fold])
    predicted[np.concatenate(folds)] = np.vstack(out_of_fold)
    vectors[train] = problem.targets[train] - problem.targets[train].mean(axis=0)
    # A word that is its own context would otherwise be told its answer.
    sums = multiply(panels, vectors, threads) - source.diagonal()[:, None] * vectors
    contexts = np.log1p(np.diff(source.indptr))
    return WordFeatures(np.hstack([predicted, sums]), row_norms(problem.source), contexts)


def stacked_map(problem: Problem, known: WordFeatures) -> Predictions:
    """A regression on the features: the better of one for unit rows and one for plain rows."""
    plain: NDArray[Any] = known.features * known.lengths[:, None]
    forms = {"stacked_unit": known.features, "stacked": plain}
    targets, train = problem.targets, problem.split.train
    return best_of(
        problem, (Predictions(name, regressed(forms[name], targets, train)) for name in forms)
    )


def regressed(features: NDArray[Any], targets: Matrix, train: NDArray[np.int64]) -> Matrix:
    """Predictions for all words, by a linear regression with an intercept on the training words."""
    standard, centre = standardized(features, train), targets[train].mean(axis=0)
    weights, _ = DirectRidge(standard[train]).solve(targets[train] - centre, _PENALTY * len(train))
    return np.asarray(standard @ weights + centre)


def standardized(features: NDArray[Any], rows: NDArray[np.int64]) -> Matrix:
    """With each column's mean 0 and its variance 1 over these rows."""
    spreads = features[rows].std(axis=0, dtype=np.float64)
    centred = features - features[rows].mean(axis=0, dtype=np.float64)
    return np.asarray(centred / np.where(spreads > 0, spreads, 1), np.float32)


def best_of(problem: Problem, maps: Iterable[Predictions]) -> Predictions:
    """The map with the least squared error on the validation words, and of equal ones the first."""
    rows = problem.split.validation
    return min(maps, key=lambda each: np.sum((each.predicted[rows] - problem.targets[rows]) ** 2))


def shared_map(
    problems: Mapping[str, PairProblem], columns: int, seed: int, threads: int
) -> dict[str, Predictions]:
    """The map as each target sees it. The problems have one source, and tuning uses `columns`."""
    split, source = _common_split(problems), next(iter(problems.values())).source
    if len(split.train) < _MIN_WORDS or not len(split.validation):
        warn("the targets have too few words in common to share a map")
        return {}
    offsets = {name: each.targets[split.train].mean(axis=0) for name, each in problems.items()}
    spaces = {name: each.targets - offsets[name] for name, each in problems.items()}
    consensus, own_rotations = _aligned(list(spaces.values()), split.train)
    scaled = ScaledProblem(Problem(unit_rows(source), consensus, split)).problem
    solver = ExactSolver(scaled.source, split.train, threads=threads, seed=seed)
    problem = Problem(source, consensus, split)
    known = word_features(problem, best_l2(solver, scaled, columns, seed), seed, threads)
    settings, predicted = stacked_map(problem, known)
    maps = {}
    for (name, space), rotation in zip(spaces.items(), own_rotations, strict=True):
        rotated = predicted @ rotation.T
        seen = rotated[split.train].astype(np.float64)
        scale = float(np.vdot(seen, space[split.train]) / (np.vdot(seen, seen) or 1))
        maps[name] = Predictions(settings, scale * rotated + offsets[name])
    return maps


def _aligned(spaces: list[Matrix], rows: NDArray[np.int64]) -> tuple[Matrix, list[Matrix]]:
    """The mean of centred spaces once they are rotated to agree on these rows, and each rotation.

    This is generalised Procrustes analysis. Each space counts alike, whatever its scale.
    """
    width = max(space.shape[1] for space in spaces)
    scaled = [space / (np.linalg.norm(space[rows]) / len(rows) ** 0.5 or 1) for space in spaces]
    padded = [np.pad(space[rows], ((0, 0), (0, width - space.shape[1]))) for space in scaled]
    mean = padded[0]
    for _ in range(_ROUNDS):
        rotations = [orthogonal_procrustes(space, mean)[0] for space in padded]
        mean = np.mean(list(map(np.matmul, padded, rotations)), axis=0)
    rotations = [each[: space.shape[1]] for space, each in zip(spaces, rotations, strict=True)]
    return np.mean(list(map(np.matmul, scaled, rotations)), axis=0), rotations


def _common_split(problems: Mapping[str, PairProblem]) -> Split:
    """Targets from files have splits of their own, and no target's test word may be seen."""
    splits = [problem.split for problem in problems.values()]
    train = reduce(np.intersect1d, (split.train for split in splits))
    usable = reduce(np.intersect1d, (np.union1d(each.train, each.validation) for each in splits))
    return Split(train, np.setdiff1d(usable, train), train[:0])
