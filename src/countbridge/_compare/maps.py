"""Ridge and Procrustes maps for `compare`. Both have an intercept, and accept sparse input."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import is_sparse, row_norms, to_dense
from countbridge._solvers.direct import DirectRidge, procrustes
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.products import multiply
from countbridge._solvers.tuning import PenaltySearch

Predictor = Callable[[Any], NDArray[Any]]  # maps a batch of source rows to dense target rows

_PENALTIES = 10.0 ** np.arange(2, -8, -1)  # relative to the Gram matrix's mean eigenvalue
_SOLVER_TOLERANCE = 1e-3
_MIN_GAIN = 1e-3  # the relative drop in validation error that counts as an improvement
_N_TUNING_COLUMNS = 64  # the penalty for a dense target is tuned on this many random columns
_MAX_SPARSE_PROCRUSTES_WIDTH = 1500


class Ridge:
    """Ridge regression from one source matrix to any target, with a tuned L2 penalty."""

    def __init__(self, source: Any, sparse_target: bool, threads: int, seed: int) -> None:
        self._sparse_target, self._threads, self._seed = sparse_target, threads, seed
        if is_sparse(source):
            self._intercept_feature = float(np.sqrt(np.mean(row_norms(source) ** 2)))
        else:
            self._source_mean = column_means(source).astype(np.float32)
        design = self._design_matrix(source)
        self._mean_eigenvalue = float(np.sum(row_norms(design) ** 2)) / min(design.shape) or 1.0
        # For a sparse target, solve the dual problem. See `_predict_dual`.
        solver_matrix = design.T if sparse_target else design
        self._n_solver_rows = solver_matrix.shape[0]
        self._solver: ExactSolver | DirectRidge
        if sparse_target or is_sparse(source):
            self._solver = ExactSolver(solver_matrix, threads=threads, seed=seed)
        else:
            self._solver = DirectRidge(solver_matrix)

    def fit(self, target: Any, validation_source: Any, validation_target: Any) -> Predictor:
        """Return the map to `target`, using the L2 penalty with the lowest validation error."""
        tuning_target, true_rows = target, to_dense(validation_target)
        if not self._sparse_target:
            rng = np.random.default_rng(self._seed)
            columns = rng.permutation(int(target.shape[1]))[:_N_TUNING_COLUMNS]
            tuning_target, true_rows = target[:, columns], true_rows[:, columns]
        # Stop the search early, because the smallest penalties are the slowest to solve.
        search: PenaltySearch[None] = PenaltySearch(patience=2, min_gain=_MIN_GAIN)
        predictors = self._predictors(tuning_target, _PENALTIES)

        def validation_error(_: float) -> tuple[float, None]:
            # The search tries `_PENALTIES` in order, so the next predictor has the right penalty.
            predicted = next(predictors)(validation_source)
            return float(np.sum(row_norms(predicted - true_rows) ** 2)), None

        search.line_search(validation_error, _PENALTIES[0], _PENALTIES[1:])
        return next(self._predictors(target, [search.best.l2]))

    def _predictors(self, target: Any, penalties: Iterable[float]) -> Iterator[Predictor]:
        """Return one predictor per penalty. Each is fitted only when it is needed."""
        if self._sparse_target:
            predict_dual = partial(self._predict_dual, target.T.tocsr(), column_means(target))
            return (partial(predict_dual, penalty) for penalty in penalties)
        target_mean = column_means(target).astype(np.float32)
        solutions = self._solve_path(target - target_mean, penalties)
        return (partial(self._predict_primal, weights, target_mean) for weights in solutions)

    def _solve_path(self, rhs: NDArray[Any], penalties: Iterable[float]) -> Iterator[NDArray[Any]]:
        """Solve lazily along the regularisation path, for the right-hand side `rhs`."""
        absolute_penalties = (penalty * self._mean_eigenvalue for penalty in penalties)
        if isinstance(solver := self._solver, DirectRidge):
            return solver.path(rhs, absolute_penalties)
        # ExactSolver multiplies its `l2` by the number of rows.
        l2s = (penalty / self._n_solver_rows for penalty in absolute_penalties)
        return (solver.solve(rhs, l2, tolerance=_SOLVER_TOLERANCE).weights for l2 in l2s)

    def _design_matrix(self, rows: Any) -> Any:
        if not is_sparse(rows):
            return rows - self._source_mean
        # Centring would make the matrix dense, so add a constant column for the intercept instead.
        column = sparse.csr_array(np.full((rows.shape[0], 1), self._intercept_feature, np.float32))
        return sparse.hstack([rows, column], format="csr")

    def _predict_primal(
        self, weights: NDArray[Any], target_mean: NDArray[Any], rows: Any
    ) -> NDArray[Any]:
        return np.asarray(multiply(self._design_matrix(rows), weights, self._threads) + target_mean)

    def _predict_dual(
        self, target_transposed: Any, target_mean: NDArray[Any], penalty: float, rows: Any
    ) -> NDArray[Any]:
        """Predict each row as a weighted sum of the training targets.

        This dual form avoids the weight matrix, which would be huge for a wide sparse target.
        """
        [coefficients] = self._solve_path(to_dense(self._design_matrix(rows)).T, [penalty])
        weighted_sums = multiply(target_transposed, coefficients, self._threads).T
        mean_terms = np.outer(1 - coefficients.sum(axis=0), target_mean)
        return np.asarray(weighted_sums + mean_terms, np.float32)


def fit_scaled_procrustes(source: Any, target: Any) -> Predictor | None:
    """Fit orthogonal Procrustes with a global scale and an intercept.

    Returns None if both spaces are sparse and too wide for a dense SVD.
    """
    both_sparse = is_sparse(source) and is_sparse(target)
    if both_sparse and min(source.shape[1], target.shape[1]) > _MAX_SPARSE_PROCRUSTES_WIDTH:
        return None
    source_mean, target_mean = column_means(source), column_means(target)
    if is_sparse(source) or is_sparse(target):
        cross_products = to_dense(source.T.astype(np.float64) @ target.astype(np.float64))
        cross_products -= source.shape[0] * np.outer(source_mean, target_mean)
    else:  # dense matrices can be centred first, and then float32 is accurate enough
        source_mean, target_mean = source_mean.astype(np.float32), target_mean.astype(np.float32)
        cross_products = (source - source_mean).T @ (target - target_mean)
    rotation = procrustes(cross_products)

    def project(rows: Any) -> NDArray[Any]:
        return np.asarray(rows @ rotation.left - source_mean @ rotation.left)

    scale = rotation.optimal_scale(project(source))
    return lambda rows: np.asarray(scale * project(rows) @ rotation.right + target_mean, np.float32)


def column_means(matrix: Any) -> NDArray[np.float64]:
    """Return the float64 column means of a dense or sparse matrix."""
    return np.asarray(matrix.sum(axis=0, dtype=np.float64) / matrix.shape[0])
