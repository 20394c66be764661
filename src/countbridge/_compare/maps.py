"""The maps that `compare` sets side by side. Each has an intercept; a side may be sparse."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._solvers.direct import DirectRidge, procrustes
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.products import multiply
from countbridge._solvers.tuning import PenaltySearch

Predictor = Callable[[Any], NDArray[Any]]  # a few source rows to dense target rows

_PENALTIES = 10.0 ** np.arange(2, -8, -1)  # relative to the Gram matrix's mean eigenvalue
_TOLERANCE = 1e-3
_SMALLEST_GAIN = 1e-3
_TUNING_COLUMNS = 64
_WIDEST_PROCRUSTES = 1500


class Ridge:
    """Ridge maps from one source, each with the penalty that suits its validation words best."""

    def __init__(self, source: Any, sparse_target: bool, threads: int, seed: int) -> None:
        self._sparse_target, self._threads, self._seed = sparse_target, threads, seed
        if is_sparse(source):
            self._constant = float(np.sqrt(np.mean(row_norms(source) ** 2)))
        else:
            self._centre = column_means(source).astype(np.float32)
        design = self._design(source)
        self._eigenvalue = float(np.sum(row_norms(design) ** 2)) / min(design.shape) or 1.0
        system = design.T if sparse_target else design
        self._equations = system.shape[0]
        self._solver: ExactSolver | DirectRidge
        if sparse_target or is_sparse(source):
            self._solver = ExactSolver(system, threads=threads, seed=seed)
        else:
            self._solver = DirectRidge(system)

    def fit(self, target: Any, validation_source: Any, validation_target: Any) -> Predictor:
        """The map to `target`, at the penalty with the least error on the validation rows."""
        sample, truth = target, dense(validation_target)
        if not self._sparse_target:
            random = np.random.default_rng(self._seed)
            columns = random.permutation(int(target.shape[1]))[:_TUNING_COLUMNS]
            sample, truth = target[:, columns], truth[:, columns]
        # It stops early, since the smallest penalties are the slowest to solve.
        search: PenaltySearch[None] = PenaltySearch(patience=2, min_gain=_SMALLEST_GAIN)
        maps = self._maps(sample, _PENALTIES)  # in the order in which the search asks for them

        def attempt(_: float) -> tuple[float, None]:
            return float(np.sum(row_norms(next(maps)(validation_source) - truth) ** 2)), None

        search.walk(attempt, _PENALTIES[0], _PENALTIES[1:])
        return next(self._maps(target, [search.best.l2]))

    def _maps(self, target: Any, penalties: Iterable[float]) -> Iterator[Predictor]:
        if self._sparse_target:
            transposed, mean = target.T.tocsr(), column_means(target)
            return (partial(self._by_words, transposed, mean, each) for each in penalties)
        centre = column_means(target).astype(np.float32)
        path = self._path(target - centre, penalties)
        return (partial(self._by_weights, weights, centre) for weights in path)

    def _path(self, right: NDArray[Any], penalties: Iterable[float]) -> Iterator[NDArray[Any]]:
        scaled = (penalty * self._eigenvalue for penalty in penalties)
        if isinstance(solver := self._solver, DirectRidge):
            return solver.path(right, scaled)
        l2s = (penalty / self._equations for penalty in scaled)
        return (solver.solve(right, l2, tolerance=_TOLERANCE).weights for l2 in l2s)

    def _design(self, rows: Any) -> Any:
        if not is_sparse(rows):
            return rows - self._centre
        # Centring would fill the matrix, so a constant column stands in for it.
        constant = sparse.csr_array(np.full((rows.shape[0], 1), self._constant, np.float32))
        return sparse.hstack([rows, constant], format="csr")

    def _by_weights(self, weights: NDArray[Any], mean: NDArray[Any], rows: Any) -> NDArray[Any]:
        return np.asarray(multiply(self._design(rows), weights, self._threads) + mean)

    def _by_words(
        self, transposed: Any, mean: NDArray[Any], penalty: float, rows: Any
    ) -> NDArray[Any]:
        """The same map as a weighted sum of the training targets, with no matrix of weights."""
        [shares] = self._path(dense(self._design(rows)).T, [penalty])
        summed = multiply(transposed, shares, self._threads).T
        return np.asarray(summed + np.outer(1 - shares.sum(axis=0), mean), np.float32)


def scaled_rotation(source: Any, target: Any) -> Predictor | None:
    """The best rotation, with one scale and an offset. None between two wide sparse spaces."""
    both_sparse = is_sparse(source) and is_sparse(target)
    if both_sparse and min(source.shape[1], target.shape[1]) > _WIDEST_PROCRUSTES:
        return None
    centre, mean = column_means(source), column_means(target)
    if is_sparse(source) or is_sparse(target):
        cross = dense(source.T.astype(np.float64) @ target.astype(np.float64))
        cross -= source.shape[0] * np.outer(centre, mean)
    else:  # dense sides can be centred first, and then single precision is enough
        centre, mean = centre.astype(np.float32), mean.astype(np.float32)
        cross = (source - centre).T @ (target - mean)
    rotation = procrustes(cross)

    def project(rows: Any) -> NDArray[Any]:
        return np.asarray(rows @ rotation.left - centre @ rotation.left)

    scale = rotation.scale(project(source))
    return lambda rows: np.asarray(scale * project(rows) @ rotation.right + mean, np.float32)


def column_means(matrix: Any) -> NDArray[np.float64]:
    """The mean row of a dense or sparse matrix."""
    return np.asarray(matrix.sum(axis=0, dtype=np.float64) / matrix.shape[0])
