"""`cb.solve`: checks its input and hands it to a solver."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError, require_whole
from countbridge._native.matrices import dense, is_sparse
from countbridge._native.threads import thread_count
from countbridge._solvers.exact import TOLERANCE, ExactSolver
from countbridge._solvers.sgd import Descent, descend

_LARGEST_VALUE = 1e15  # its square must fit in float32, with room for sums


def solve(
    S: Any,
    T: Any,
    l2: float = 1e-2,
    *,
    solver: Literal["sgd", "exact"] = "sgd",
    passes: int = 16,
    seed: int = 0,
    threads: int | None = None,
    tolerance: float = TOLERANCE,
) -> NDArray[np.float32]:
    """Ridge regression: the matrix C that minimises ‖SC − T‖² + n·l2·‖C‖², with no intercept.

    Args:
        S: Shape (n, d), scipy sparse or dense. Usually a row of counts for each word.
        T: Shape (n, p). Usually the same words' trained vectors.
        l2: The penalty for each row of S.
        solver: "sgd" for stochastic gradient descent, or "exact" for the minimiser itself.
        passes: For "sgd", how often each row is visited.
        seed: Of the order of the rows, or of the exact solver's preconditioner.
        threads: By default all cores. The result does not depend on it.
        tolerance: For "exact", the relative residual to reach. It warns if it does not get there.

    Returns:
        C, float32, of shape (d, p). A prediction is a row of S times C.

    Example:
        >>> S = np.array([[1, 0], [0, 1], [1, 1]])
        >>> cb.solve(S, S @ [[2], [-3]], l2=0, solver="exact").round(3).tolist()
        [[2.0], [-3.0]]
    """
    if solver not in ("sgd", "exact"):
        raise CountbridgeError(f"solver must be 'sgd' or 'exact', not {solver!r}")
    if not isinstance(l2, Real) or not 0 <= l2 < _LARGEST_VALUE:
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
    threads = thread_count(threads)
    if solver == "exact":
        exact = ExactSolver(source, threads=threads, seed=seed)
        return exact.solve(targets, l2, tolerance=tolerance, must_converge=True).weights
    descent = Descent(sparse.csr_array(source), targets, np.arange(len(targets)), l2, seed, threads)
    return descend(descent, [passes])[passes]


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
