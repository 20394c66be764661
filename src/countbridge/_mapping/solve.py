"""`cb.solve`: checks its input and hands it to a solver."""

from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._mapping.exact import TOLERANCE, solve_exact
from countbridge._mapping.sgd import Descent, descend
from countbridge._space import dense, is_sparse
from countbridge._threads import thread_count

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
    """The d×p matrix C that minimises ‖SC − T‖² + n·l2·‖C‖², with no intercept.

    `S` is n×d, scipy sparse or dense, and `T` is n×p. `"sgd"` makes `passes` passes of AdaGrad.
    `"exact"` runs to a relative residual of `tolerance`, and warns if it does not get there.
    The result does not depend on `threads`, which defaults to all cores.
    """
    if solver not in ("sgd", "exact"):
        raise CountbridgeError(f"solver must be 'sgd' or 'exact', not {solver!r}")
    if not isinstance(l2, Real) or not 0 <= l2 < _LARGEST_VALUE:
        raise CountbridgeError(f"l2 must be a finite number of at least 0, not {l2!r}")
    if not isinstance(tolerance, Real) or not tolerance > 0:
        raise CountbridgeError(f"tolerance must be a number above 0, not {tolerance!r}")
    for name, value, least in (("passes", passes, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise CountbridgeError(
                f"{name} must be a whole number of at least {least}, not {value!r}"
            )
    source, targets = _matrix("S", S), dense(_matrix("T", T))
    if source.shape[0] != targets.shape[0]:
        raise CountbridgeError(
            f"S has {source.shape[0]} rows and T has {targets.shape[0]}; they must match"
        )
    threads = thread_count(threads)
    if solver == "exact":
        return solve_exact(source, targets, l2, tolerance=tolerance, threads=threads, seed=seed)
    descent = Descent(sparse.csr_array(source), targets, np.arange(len(targets)), l2, seed)
    return descend(descent, [passes], threads)[passes]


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
