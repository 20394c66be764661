"""`cb.solve`: checks its input, chooses a penalty, and hands both to a solver."""

import math
from collections.abc import Iterable
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError, require_int
from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._options import check_keywords
from countbridge._solvers.exact import MAX_FINAL_ITERATIONS, TOLERANCE, ExactSolver
from countbridge._solvers.sgd import SGDSolver
from countbridge._solvers.tuning import search_by_factors

_LARGEST_VALUE = 1e15  # its square must fit in float32, with room for sums
_PASSES = 16
_FOLDS, _ENOUGH_HELD_OUT = 10, 300  # of the folds, only as many are used as hold so many rows
_TUNING_COLUMNS = 32
_USUAL_ADAGRAD_L2 = 1e-4
_DECADES = 10.0 ** np.arange(3, -13, -1)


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
    tolerance: float = TOLERANCE,
) -> NDArray[np.float32]:
    """Ridge regression: the matrix C that minimises ‖SC − T‖² + n·l2·‖C‖², with no intercept.

    Args:
        S: Shape (n, d), scipy sparse or dense. Usually a row of counts for each word.
        T: Shape (n, p). Usually the same words' trained vectors.
        l2: The penalty for each row of S. By default, the one that best predicts held-out rows.
        solver: "exact", the default, finds the minimiser. "adagrad" is the update of Vowpal Wabbit,
            without its constant and clipping. It does not reach that minimiser, since its `l2` is
            that program's `--l2`, which shrinks the weights at each step.
        passes: For "adagrad", how often each row is visited. By default 16 times.
        seed: Of the held-out rows, of AdaGrad's order, and of the exact solver's preconditioner.
        threads: By default all cores. The result does not depend on it.
        tolerance: For "exact", the relative residual to reach. If you name that solver, it is an
            error not to get there, and otherwise a warning.

    Returns:
        C, float32, of shape (d, p). A prediction is a row of S times C.

    Example:
        >>> S = np.array([[1, 0], [0, 1], [1, 1]])
        >>> cb.solve(S, S @ [[2], [-3]]).round(3).tolist()
        [[2.0], [-3.0]]
    """
    if solver not in (None, "exact", "adagrad") or (passes is not None and solver is None):
        given = "passes needs a solver" if solver is None else f"there is no solver {solver!r}"
        raise CountbridgeError(
            f"{given}; give solver='exact' for the ridge solution, or solver='adagrad' for Vowpal "
            "Wabbit's update, whose l2 has another meaning and must be chosen anew"
        )
    passes = _PASSES if passes is None else passes
    if l2 is not None and not (isinstance(l2, Real) and 0 <= l2 < _LARGEST_VALUE):
        raise CountbridgeError(f"l2 must be a finite number of at least 0, not {l2!r}")
    if not isinstance(tolerance, Real) or not tolerance > 0:
        raise CountbridgeError(f"tolerance must be a number above 0, not {tolerance!r}")
    require_int("passes", passes, 1)
    require_int("seed", seed, 0)
    source, targets = _matrix("S", S), dense(_matrix("T", T))
    if source.shape[0] != targets.shape[0]:
        raise CountbridgeError(
            f"S has {source.shape[0]} rows and T has {targets.shape[0]}; they must match"
        )
    workers, scale = thread_count(threads), np.float32(1)
    if solver == "adagrad":
        source = sparse.csr_array(source)
        l2 = _adagrad_l2(source, targets, passes, seed, workers) if l2 is None else l2
        rows = np.arange(len(targets))
        return SGDSolver(source, targets, rows, l2, seed, workers, bare=True).after(passes).weights
    is_strict = solver == "exact" or l2 is None
    if l2 is None:
        # A power of two loses nothing, and keeps every square within float32.
        scale = np.float32(2.0 ** -np.frexp(abs(source).max())[1].clip(-126))
        l2 = _exact_l2(source := source * scale, targets, seed, workers)
    solution = ExactSolver(source, threads=workers, seed=seed).solve(
        targets,
        l2,
        tolerance=tolerance,
        max_iterations=MAX_FINAL_ITERATIONS,
        must_converge=is_strict,
    )
    return solution.weights * scale


class _Folds:
    """Cross-validation, on a sample of the columns."""

    def __init__(self, source: Any, targets: NDArray[Any], seed: int) -> None:
        rng, rows = np.random.default_rng(seed), len(targets)
        self.targets = targets[:, rng.permutation(targets.shape[1])[:_TUNING_COLUMNS]]
        parts = np.array_split(rng.permutation(rows), min(rows, _FOLDS))
        self._source, self._held_out = source, parts[: -(-_ENOUGH_HELD_OUT // len(parts[0]))]
        self.trained = [np.delete(np.arange(rows), part) for part in self._held_out]

    def error(self, weights: Iterable[NDArray[np.float32] | None]) -> float:
        """The squared error of each fold's weights. None stands for a fit that failed."""
        total = 0.0
        for each, test in zip(weights, self._held_out, strict=True):
            if each is None:
                return math.inf
            total += float(np.sum(row_norms(self._source[test] @ each - self.targets[test]) ** 2))
        return total


def _adagrad_l2(source: Any, targets: NDArray[Any], passes: int, seed: int, threads: int) -> float:
    if len(targets) < 2:
        return 0.0
    folds = _Folds(source, targets, seed)

    def error(l2: float) -> float:
        runs = (
            SGDSolver(source, folds.targets, rows, l2, seed, threads, bare=True)
            for rows in folds.trained
        )
        return folds.error(run.after(passes).weights for run in runs)

    return search_by_factors(error, _USUAL_ADAGRAD_L2, (10, 0.1))


def _exact_l2(source: Any, targets: NDArray[Any], seed: int, threads: int) -> float:
    eigenvalue = float(np.sum(row_norms(source) ** 2)) / min(source.shape)  # the mean of SᵀS's
    if len(targets) < 2 or not eigenvalue:
        return 0.0
    folds = _Folds(source, targets, seed)
    solvers = [ExactSolver(source, rows, threads=threads, seed=seed) for rows in folds.trained]

    @cache
    def error(penalty: float) -> float:
        solutions = (
            solver.roughly(folds.targets[rows], penalty / len(rows))
            for solver, rows in zip(solvers, folds.trained, strict=True)
        )
        return folds.error(each.weights if each else None for each in solutions)

    start = eigenvalue
    with one_blas_thread():
        # Columns of unlike scales can give several minima, and here each try costs little.
        if solvers[0].is_direct:
            start = min(eigenvalue * _DECADES, key=error)
        best = search_by_factors(error, start, (0.1, 10))
        return search_by_factors(error, best, (10**-0.5, 10**0.5)) / len(targets)


def _matrix(name: str, given: Any) -> Any:
    """A float32 array or canonical CSR array. The caller's own is never changed."""
    try:
        if np.iscomplexobj(given):
            raise TypeError("it is complex")
        with np.errstate(over="ignore"):
            if is_sparse(given):
                matrix = sparse.csr_array(given).astype(np.float32, copy=False)
                matrix.check_format(full_check=True)
            else:
                matrix = np.asarray(given, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise CountbridgeError(f"{name} must be a matrix of real numbers: {error}") from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise CountbridgeError(f"{name} must have rows and columns, but has shape {matrix.shape}")
    if is_sparse(matrix) and not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    values = matrix.data if is_sparse(matrix) else matrix
    if not np.maximum(values.max(initial=0), -values.min(initial=0)) <= _LARGEST_VALUE:
        raise CountbridgeError(f"{name} holds nan, inf or a value beyond ±{_LARGEST_VALUE:g}")
    return matrix
