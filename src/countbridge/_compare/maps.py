"""The maps that `compare` sets side by side. Each has an intercept; a side may be sparse."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.products import multiply
from countbridge._solvers.search import PenaltySearch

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
        self._solver = ExactSolver(system, threads=threads, seed=seed)

    def fit(self, target: Any, validation_source: Any, validation_target: Any) -> Predictor:
        """The map to `target`, at the penalty with the least error on the validation rows."""
        if self._sparse_target:
            build, tuning_target = self._through_words, target
        else:
            columns = _tuning_columns(target, self._seed)
            build, tuning_target = self._through_weights, target[:, columns]
            validation_target = validation_target[:, columns]
        penalty = _best_penalty(
            lambda tried: build(tuning_target, tried)(validation_source), dense(validation_target)
        )
        return build(target, penalty)

    def _design(self, rows: Any) -> Any:
        if not is_sparse(rows):
            return rows - self._centre
        # Centring would fill the matrix, so a constant column stands in for it.
        constant = sparse.csr_array(np.full((rows.shape[0], 1), self._constant, np.float32))
        return sparse.hstack([rows, constant], format="csr")

    def _solve(self, right: NDArray[Any], penalty: float) -> NDArray[np.float32]:
        l2 = penalty * self._eigenvalue / self._equations
        return self._solver.solve(right, l2, tolerance=_TOLERANCE).weights

    def _through_weights(self, target: NDArray[Any], penalty: float) -> Predictor:
        mean = column_means(target).astype(np.float32)
        weights = self._solve(target - mean, penalty)
        return partial(self._by_weights, weights, mean)

    def _by_weights(self, weights: NDArray[Any], mean: NDArray[Any], rows: Any) -> NDArray[Any]:
        return np.asarray(multiply(self._design(rows), weights, self._threads) + mean)

    def _through_words(self, target: Any, penalty: float) -> Predictor:
        """The same map as a weighted sum of the training targets, with no matrix of weights."""
        return partial(self._by_words, target.T.tocsr(), column_means(target), penalty)

    def _by_words(
        self, transposed: Any, mean: NDArray[Any], penalty: float, rows: Any
    ) -> NDArray[Any]:
        shares = self._solve(dense(self._design(rows)).T, penalty)
        summed = multiply(transposed, shares, self._threads).T
        return np.asarray(summed + np.outer(1 - shares.sum(axis=0), mean), np.float32)


class DenseRidge:
    """`Ridge` between dense sides, where one eigendecomposition serves every penalty and target."""

    def __init__(self, source: NDArray[Any], seed: int) -> None:
        self._seed, self._centre = seed, column_means(source).astype(np.float32)
        self._design = source - self._centre
        precise = self._design.astype(np.float64)
        values, vectors = np.linalg.eigh(precise.T @ precise)
        self._values = np.maximum(values, 0).astype(np.float32)[:, None]
        self._vectors = vectors.astype(np.float32)
        self._eigenvalue = float(values.sum()) / min(source.shape) or 1.0

    def fit(self, target: Any, validation_source: Any, validation_target: Any) -> Predictor:
        """The map to `target`, at the penalty with the least error on the validation rows."""
        mean, columns = column_means(target).astype(np.float32), _tuning_columns(target, self._seed)
        coordinates = self._vectors.T @ (self._design.T @ (target - mean))
        rotated = (validation_source - self._centre) @ self._vectors

        def shrunk(penalty: float, columns: Any) -> NDArray[np.float32]:
            shift = float(penalty * self._eigenvalue)
            return np.asarray(coordinates[:, columns] / (self._values + shift))

        penalty = _best_penalty(
            lambda tried: rotated @ shrunk(tried, columns), (validation_target - mean)[:, columns]
        )
        return partial(_affine, self._centre, self._vectors @ shrunk(penalty, slice(None)), mean)


def procrustes(source: Any, target: Any) -> Predictor | None:
    """The best rotation, with one scale and a shift. None between two wide sparse spaces."""
    both_sparse = is_sparse(source) and is_sparse(target)
    if both_sparse and min(source.shape[1], target.shape[1]) > _WIDEST_PROCRUSTES:
        return None
    source_mean, target_mean = column_means(source), column_means(target)
    if not (is_sparse(source) or is_sparse(target)):
        return _dense_procrustes(source, target, source_mean, target_mean)
    cross = dense(source.T.astype(np.float64) @ target.astype(np.float64))
    cross -= source.shape[0] * np.outer(source_mean, target_mean)
    left, values, right = np.linalg.svd(cross, full_matrices=False)

    def project(rows: Any) -> NDArray[Any]:
        return np.asarray(rows @ left - source_mean @ left)

    scale = values.sum() / (np.sum(project(source) ** 2) or 1)
    return lambda rows: np.asarray(scale * project(rows) @ right + target_mean, np.float32)


def column_means(matrix: Any) -> NDArray[np.float64]:
    """The mean row of a dense or sparse matrix."""
    return np.asarray(matrix.sum(axis=0, dtype=np.float64) / matrix.shape[0])


def _dense_procrustes(source: NDArray[Any], target: NDArray[Any], *means: Any) -> Predictor:
    """Dense sides can be centred first, and then single precision is enough."""
    centre, mean = (each.astype(np.float32) for each in means)
    design = source - centre
    left, values, right = np.linalg.svd(design.T @ (target - mean), full_matrices=False)
    kept = design @ left if left.shape[1] < len(left) else design
    scale = float(values.sum() / (np.sum(row_norms(kept) ** 2) or 1))
    return partial(_affine, centre, scale * left @ right, mean)


def _affine(centre: Any, weights: Any, mean: Any, rows: NDArray[Any]) -> NDArray[np.float32]:
    return np.asarray((rows - centre) @ weights + mean, np.float32)


def _tuning_columns(target: Any, seed: int) -> NDArray[np.int64]:
    return np.random.default_rng(seed).permutation(int(target.shape[1]))[:_TUNING_COLUMNS]


def _best_penalty(predict: Callable[[float], NDArray[Any]], truth: NDArray[Any]) -> float:
    # It stops early, since the smallest penalties are the slowest to solve.
    search: PenaltySearch[None] = PenaltySearch(patience=2, least_gain=_SMALLEST_GAIN)
    for penalty in search.over(_PENALTIES):
        search.record(penalty, float(np.sum(row_norms(predict(penalty) - truth) ** 2)), None)
    return search.best.l2
