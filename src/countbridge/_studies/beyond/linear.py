"""The linear maps that the other methods start from, and have to beat."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from countbridge._io.progress import track
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._solvers.direct import DirectRidge
from countbridge._solvers.problem import Problem
from countbridge._solvers.products import Panels, multiply
from countbridge._solvers.sgd import Descent, descend

_FOLDS = 5
_SHIFT = 1e-4  # of the features' mean square; there are far more words than features

Matrix = NDArray[np.float32]


class Map(NamedTuple):
    """A fitted map, as its predictions for the whole vocabulary."""

    settings: str
    predicted: Matrix


@dataclass(frozen=True, eq=False)
class Digest:
    """What is known of each word from its row alone, in few columns.

    A training word's `features` owe nothing to its own target, so a second model can learn from
    them what it will meet on unseen words.
    """

    features: Matrix  # linear in the row at unit length
    lengths: NDArray[np.float64]  # of the row as it is
    contexts: NDArray[np.float64]  # the logarithm of their number, which grows with frequency


def digest(problem: Problem, l2: float, passes: int, seed: int, threads: int) -> Digest:
    """The features are SGD's predictions out of fold, and the sums of the contexts' vectors."""
    source, train = unit_rows(problem.source), problem.split.train
    panels, vectors = Panels(source), np.zeros(problem.targets.shape, np.float32)
    folds = np.array_split(np.random.default_rng(seed).permutation(train), _FOLDS)
    predicted, out_of_fold = np.zeros_like(vectors), []
    for fold in track(folds, "linear maps", unit="fold"):
        descent = Descent(source, problem.targets, np.setdiff1d(train, fold), l2, seed, threads)
        each = multiply(panels, descend(descent, [passes])[passes], threads)
        predicted += each / _FOLDS
        out_of_fold.append(each[fold])
    predicted[np.concatenate(folds)] = np.vstack(out_of_fold)
    vectors[train] = problem.targets[train] - problem.targets[train].mean(axis=0)
    # A word that is its own context would otherwise be told its answer.
    sums = multiply(panels, vectors, threads) - source.diagonal()[:, None] * vectors
    contexts = np.log1p(np.diff(source.indptr))
    return Digest(np.hstack([predicted, sums]), row_norms(problem.source), contexts)


def stacked_map(problem: Problem, known: Digest) -> Map:
    """A regression on the features: the better of one for unit rows and one for plain rows."""
    plain: NDArray[Any] = known.features * known.lengths[:, None]
    forms = {"stacked_unit": known.features, "stacked": plain}
    targets, train = problem.targets, problem.split.train
    return best_of(problem, (Map(name, regressed(forms[name], targets, train)) for name in forms))


def regressed(features: NDArray[Any], targets: Matrix, train: NDArray[np.int64]) -> Matrix:
    """Predictions for all words, by a linear regression with an intercept on the training words."""
    standard, centre = standardized(features, train), targets[train].mean(axis=0)
    weights, _ = DirectRidge(standard[train]).solve(targets[train] - centre, _SHIFT * len(train))
    return np.asarray(standard @ weights + centre)


def standardized(features: NDArray[Any], rows: NDArray[np.int64]) -> Matrix:
    """With each column's mean 0 and its variance 1 over these rows."""
    spreads = features[rows].std(axis=0, dtype=np.float64)
    centred = features - features[rows].mean(axis=0, dtype=np.float64)
    return np.asarray(centred / np.where(spreads > 0, spreads, 1), np.float32)


def best_of(problem: Problem, maps: Iterable[Map]) -> Map:
    """The map with the least squared error on the validation words, and of equal ones the first."""
    rows = problem.split.validation
    return min(maps, key=lambda each: np.sum((each.predicted[rows] - problem.targets[rows]) ** 2))
