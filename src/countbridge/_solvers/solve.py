"""`cb.solve`: input validation, choice of the L2 penalty, and dispatch to a solver."""

import math
from collections.abc import Iterable
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError, require_int
from countbridge._native.matrices import is_sparse, row_norms, to_dense
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._options import check_keywords
from countbridge._solvers.exact import DEFAULT_TOLERANCE, MAX_FINAL_ITERATIONS, ExactSolver
from countbridge._solvers.sgd import SGDSolver
from countbridge._solvers.tuning import geometric_search

_MAX_ABS_VALUE = 1e15  # its square, summed many times, must fit in float32
_DEFAULT_PASSES = 16
# To save time, cross-validation skips the remaining folds once it has held out about
# `_MIN_HELD_OUT_ROWS` rows.
_N_FOLDS, _MIN_HELD_OUT_ROWS = 10, 300
_TUNING_COLUMNS = 32  # the number of target columns that cross-validation samples
_INITIAL_ADAGRAD_L2 = 1e-4
_POWERS_OF_TEN = 10.0 ** np.arange(3, -13, -1)


@check_keywords()
def solve(
    S: Any,
    T: Any,
    l2: float | None = None,
    *,
    solver: Literal["exact", "adagrad"] | None = None,
    passes: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
) -> NDArray[np.float32]:
    """Solve a ridge regression with no intercept.

    Find the matrix C that minimises ‖SC − T‖² + n·l2·‖C‖², where n is the number of rows.

    Args:
        S: Feature matrix of shape (n, d), scipy sparse or dense. Usually one row of co-occurrence
            counts per word.
        T: Target matrix of shape (n, p). Usually the trained vectors of the same words.
        l2: Regularisation strength, per row of `S`. By default it is chosen by cross-validation.
        solver: "exact" (the default) finds the minimiser. "adagrad" runs Vowpal Wabbit's SGD
            update, with no intercept or clipping. It converges to a different solution, because it
            treats `l2` as Vowpal Wabbit's `--l2`, a weight decay applied at each step.
        passes: Number of passes over the rows for "adagrad". Defaults to 16.
        seed: Random seed for the cross-validation folds, the row order of "adagrad" and the
            preconditioner of "exact".
        threads: Number of threads. Defaults to all cores, and does not affect the result.
        tolerance: Relative residual at which "exact" stops. If it is not reached, you get a warning
            when `l2` is set and `solver` is left unset, and an error otherwise.

    Returns:
        The float32 matrix C, of shape (d, p). Predictions are `S @ C`.

    Raises:
        CountbridgeError: If `S` or `T` is not a non-empty matrix of finite real numbers, their row
            counts differ, an option is invalid, or the solver overflows or fails to converge.

    Example:
        >>> S = np.array([[1, 0], [0, 1], [1, 1]])
        >>> cb.solve(S, S @ [[2], [-3]]).round(3).tolist()
        [[2.0], [-3.0]]

    References:
        - Hoerl and Kennard (1970). Ridge Regression: Biased Estimation for Nonorthogonal Problems.
          Technometrics.
        - Duchi et al. (2011). Adaptive Subgradient Methods for Online Learning and Stochastic
          Optimization. JMLR.
        - Karampatziakis and Langford (2011). Online Importance Weight Aware Updates. UAI.
        - Ross et al. (2013). Normalized Online Learning. UAI.
    """
    if solver not in (None, "exact", "adagrad") or (passes is not None and solver is None):
        cause = "`passes` requires `solver`" if solver is None else f"unknown solver {solver!r}"
        raise CountbridgeError(
            f"{cause}; pass solver='exact' for the ridge solution, or solver='adagrad' for Vowpal "
            "Wabbit's update, whose `l2` has a different meaning and must be retuned"
        )
    passes = _DEFAULT_PASSES if passes is None else passes
    if l2 is not None and not (isinstance(l2, Real) and 0 <= l2 < _MAX_ABS_VALUE):
        raise CountbridgeError(f"`l2` must be a finite number of at least 0, not {l2!r}")
    if not isinstance(tolerance, Real) or not tolerance > 0:
        raise CountbridgeError(f"`tolerance` must be a positive number, not {tolerance!r}")
    require_int("passes", passes, 1)
    require_int("seed", seed, 0)
    source, targets = _check_matrix("S", S), to_dense(_check_matrix("T", T))
    if source.shape[0] != targets.shape[0]:
        raise CountbridgeError(
            f"S has {source.shape[0]} rows and T has {targets.shape[0]}; they must match"
        )
    n_threads, scale = thread_count(threads), np.float32(1)
    if solver == "adagrad":
        source = sparse.csr_array(source)
        l2 = _tune_adagrad_l2(source, targets, passes, seed, n_threads) if l2 is None else l2
        rows = np.arange(len(targets))
        return (
            SGDSolver(source, targets, rows, l2, seed, n_threads, weights_only=True)
            .train_until(passes)
            .weights
        )
    must_converge = solver == "exact" or l2 is None
    if l2 is None:
        # Rescale so that squares fit in float32. A power of two adds no rounding error.
        scale = np.float32(2.0 ** -np.frexp(abs(source).max())[1].clip(-126))
        l2 = _tune_exact_l2(source := source * scale, targets, seed, n_threads)
    solution = ExactSolver(source, threads=n_threads, seed=seed).solve(
        targets,
        l2,
        tolerance=tolerance,
        max_iterations=MAX_FINAL_ITERATIONS,
        must_converge=must_converge,
    )
    return solution.weights * scale


class _CrossValidation:
    """K-fold cross-validation on a sample of the target columns."""

    def __init__(self, source: Any, targets: NDArray[Any], seed: int) -> None:
        rng, n_rows = np.random.default_rng(seed), len(targets)
        self.targets = targets[:, rng.permutation(targets.shape[1])[:_TUNING_COLUMNS]]
        folds = np.array_split(rng.permutation(n_rows), min(n_rows, _N_FOLDS))
        self._source, self._held_out = source, folds[: -(-_MIN_HELD_OUT_ROWS // len(folds[0]))]
        self.train_rows = [np.delete(np.arange(n_rows), fold) for fold in self._held_out]

    def error(self, weights_per_fold: Iterable[NDArray[np.float32] | None]) -> float:
        """Return the total held-out squared error, given one weight matrix per fold.

        None marks a fit that failed, which makes the error infinite.
        """
        total = 0.0
        for weights, rows in zip(weights_per_fold, self._held_out, strict=True):
            if weights is None:
                return math.inf
            total += float(
                np.sum(row_norms(self._source[rows] @ weights - self.targets[rows]) ** 2)
            )
        return total


def _tune_adagrad_l2(
    source: Any, targets: NDArray[Any], passes: int, seed: int, threads: int
) -> float:
    """Choose the AdaGrad solver's l2 by cross-validation."""
    if len(targets) < 2:
        return 0.0
    cv = _CrossValidation(source, targets, seed)

    def error(l2: float) -> float:
        solvers = (
            SGDSolver(source, cv.targets, rows, l2, seed, threads, weights_only=True)
            for rows in cv.train_rows
        )
        return cv.error(solver.train_until(passes).weights for solver in solvers)

    return geometric_search(error, _INITIAL_ADAGRAD_L2, (10, 0.1))


def _tune_exact_l2(source: Any, targets: NDArray[Any], seed: int, threads: int) -> float:
    """Choose the exact solver's l2 by cross-validation, with a coarse and then a fine search.

    The search is over the total penalty, which is l2 times the number of rows.
    """
    # The mean eigenvalue of the smaller Gram matrix, SᵀS or SSᵀ, sets the scale of the search.
    mean_eigenvalue = float(np.sum(row_norms(source) ** 2)) / min(source.shape)
    if len(targets) < 2 or not mean_eigenvalue:
        return 0.0
    cv = _CrossValidation(source, targets, seed)
    solvers = [ExactSolver(source, rows, threads=threads, seed=seed) for rows in cv.train_rows]

    @cache
    def error(penalty: float) -> float:
        solutions = (
            solver.solve_approximately(cv.targets[rows], penalty / len(rows))
            for solver, rows in zip(solvers, cv.train_rows, strict=True)
        )
        return cv.error(solution.weights if solution else None for solution in solutions)

    start = mean_eigenvalue
    with one_blas_thread():
        # The error can have several local minima if the columns have very different scales. A
        # direct solver can try many penalties cheaply, so scan a wide range for a starting point.
        if solvers[0].is_direct:
            start = min(mean_eigenvalue * _POWERS_OF_TEN, key=error)
        best = geometric_search(error, start, (0.1, 10))
        return geometric_search(error, best, (10**-0.5, 10**0.5)) / len(targets)


def _check_matrix(name: str, value: Any) -> Any:
    """Validate a matrix, and convert it to a float32 array or canonical CSR array.

    The input is never modified.
    """
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        with np.errstate(over="ignore"):
            if is_sparse(value):
                matrix = sparse.csr_array(value).astype(np.float32, copy=False)
                matrix.check_format(full_check=True)
            else:
                matrix = np.asarray(value, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise CountbridgeError(f"{name} must be a matrix of real numbers: {error}") from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise CountbridgeError(f"{name} must be a non-empty 2-D matrix; got shape {matrix.shape}")
    if is_sparse(matrix) and not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    values = matrix.data if is_sparse(matrix) else matrix
    if not np.maximum(values.max(initial=0), -values.min(initial=0)) <= _MAX_ABS_VALUE:
        raise CountbridgeError(f"{name} contains nan, inf or a value beyond ±{_MAX_ABS_VALUE:g}")
    return matrix
