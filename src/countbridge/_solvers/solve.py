"""`cb.solve`: checks its input, chooses a penalty, and hands both to a solver."""

import math
from functools import cache
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError, require_whole
from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._solvers.exact import MAX_ITERATIONS, MOST_ITERATIONS, TOLERANCE, ExactSolver
from countbridge._solvers.sgd import Descent, descend
from countbridge._solvers.tuning import walk_to_optimum

_LARGEST_VALUE = 1e15  # its square must fit in float32, with room for sums
_PASSES = 16
_FOLDS, _ENOUGH_HELD_OUT = 10, 300  # of the folds, only as many are used as hold so many rows
_TUNING_COLUMNS = 32
_DECADES = 10.0 ** np.arange(3, -13, -1)


def solve(
    S: Any,
    T: Any,
    l2: float | None = None,
    *,
    solver: Literal["sgd", "exact"] | None = None,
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
        solver: "sgd" for stochastic gradient descent, or "exact" for the minimiser itself. The
            default is "exact", unless you give `l2` or `passes`.
        passes: For "sgd", how often each row is visited. By default 16 times.
        seed: Of the held-out rows, of SGD's order, and of the exact solver's preconditioner.
        threads: By default all cores. The result does not depend on it.
        tolerance: For "exact", the relative residual to reach. It is an error not to get there.

    Returns:
        C, float32, of shape (d, p). A prediction is a row of S times C.

    Example:
        >>> S = np.array([[1, 0], [0, 1], [1, 1]])
        >>> cb.solve(S, S @ [[2], [-3]]).round(3).tolist()
        [[2.0], [-3.0]]
    """
    solver = solver or ("exact" if l2 is None and passes is None else "sgd")
    passes = _PASSES if passes is None else passes
    if solver not in ("sgd", "exact"):
        raise CountbridgeError(f"solver must be 'sgd' or 'exact', not {solver!r}")
    if l2 is not None and not (isinstance(l2, Real) and 0 <= l2 < _LARGEST_VALUE):
        raise CountbridgeError(f"l2 must be a finite number of at least 0, not {l2!r}")
    if not isinstance(tolerance, Real) or not tolerance > 0:
        raise CountbridgeError(f"tolerance must be a number above 0, not {tolerance!r}")
    require_whole("passes", passes, 1)
    require_whole("seed", seed, 0)
    source, targets = _matrix("S", S), dense(_matrix("T", T))
    if source.shape[0] != targets.shape[0]:
        raise CountbridgeError(
            f"S has {source.shape[0]} rows and T has {targets.shape[0]}; they must match"
        )
    workers, scale, limit = thread_count(threads), np.float32(1), MAX_ITERATIONS
    if l2 is None:
        # A power of two loses nothing, and keeps every square within float32.
        scale = np.float32(2.0 ** -np.frexp(abs(source).max())[1].clip(-126))
        source, limit = source * scale, MOST_ITERATIONS
        l2 = _held_out_l2(source, targets, passes if solver == "sgd" else None, seed, workers)
    if solver == "sgd":
        return _sgd(source, targets, l2, passes, seed, workers) * scale
    exact = ExactSolver(source, threads=workers, seed=seed)
    solution = exact.solve(
        targets, l2, tolerance=tolerance, max_iterations=limit, must_converge=True
    )
    return solution.weights * scale


def _sgd(
    source: Any, targets: NDArray[Any], l2: float, passes: int, seed: int, threads: int
) -> NDArray[np.float32]:
    descent = Descent(sparse.csr_array(source), targets, np.arange(len(targets)), l2, seed, threads)
    return descend(descent, [passes])[passes]


def _held_out_l2(
    source: Any, targets: NDArray[Any], passes: int | None, seed: int, threads: int
) -> float:
    """By cross-validation, for SGD of so many `passes` or else for the exact solver."""
    rng, rows = np.random.default_rng(seed), len(targets)
    eigenvalue = float(np.sum(row_norms(source) ** 2)) / min(source.shape)  # the mean of SᵀS's
    if rows < 2 or not eigenvalue:
        return 0.0
    sample = targets[:, rng.permutation(targets.shape[1])[:_TUNING_COLUMNS]]
    parts = np.array_split(rng.permutation(rows), min(rows, _FOLDS))
    held_out = parts[: -(-_ENOUGH_HELD_OUT // len(parts[0]))]
    trained = [np.delete(np.arange(rows), part) for part in held_out]
    solvers = (
        []
        if passes
        else [ExactSolver(source, each, threads=threads, seed=seed) for each in trained]
    )

    @cache
    def error(penalty: float) -> float:
        total = 0.0
        for fold, (train, test) in enumerate(zip(trained, held_out, strict=True)):
            l2 = penalty / len(train)
            if passes:
                weights = _sgd(source[train], sample[train], l2, passes, seed, threads)
            elif (rough := solvers[fold].roughly(sample[train], l2)) is None:
                return math.inf
            else:
                weights = rough.weights
            total += float(np.sum(row_norms(source[test] @ weights - sample[test]) ** 2))
        return total

    start = eigenvalue
    with one_blas_thread():
        # Columns of unlike scales can give several minima, and here each try costs little.
        if solvers and solvers[0].is_direct:
            start = min(eigenvalue * _DECADES, key=error)
        best = walk_to_optimum(error, start, (0.1, 10))
        return walk_to_optimum(error, best, (10**-0.5, 10**0.5)) / rows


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
