"""Independent component analysis (ICA) of word vectors, after Yamagiwa et al. (2023).

Training leaves the axes of a space arbitrary. ICA finds new ones, along which a few related words
have large values and all others lie near zero.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, require_extra, require_int
from countbridge._io.progress import progress
from countbridge._native.matrices import is_sparse, unit_rows
from countbridge._native.threads import one_blas_thread

FITTED_WORDS = 30_000  # the first ones, which are usually the most frequent

_MIN_WORDS = 20
_MAX_ITERATIONS = 100
_RANK_TOLERANCE = 1e-8  # of an eigenvalue, relative to the largest

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Unmixing:
    """An affine map from unit vectors to components of mean 0 and variance 1."""

    centre: _Matrix
    matrix: _Matrix  # dimensions by components

    def __call__(self, vectors: _Matrix) -> _Matrix:
        """Return the loadings of these vectors. A row of zeros is no vector, and stays zero."""
        with one_blas_thread():
            loadings = (unit_rows(vectors) - self.centre) @ self.matrix
        return np.asarray(loadings * vectors.any(axis=1, keepdims=True))


def fit_ica(vectors: Any, n: int | None, seed: int) -> Unmixing:
    """Run FastICA. Components get a positive skew, and are sorted with the most skewed first."""
    require_int("seed", seed, 0)
    require_extra("sklearn", "sklearn", "finding components")
    from sklearn.decomposition import FastICA

    if is_sparse(vectors):
        raise CountbridgeError("components need dense vectors; counts can be read as they are")
    rows = vectors[:FITTED_WORDS]
    rows = unit_rows(rows[rows.any(axis=1)]).astype(np.float64)
    with one_blas_thread(), progress("FastICA", _MAX_ITERATIONS, "iteration") as advance:
        n = _number_of_components(rows, n)

        def skewness(values: NDArray[np.float64]) -> tuple[Any, Any]:
            """FastICA's "skew" contrast, which suits components with one long tail."""
            advance(1)
            return values**2, 2 * values.mean(axis=-1)

        random = np.random.RandomState(np.random.MT19937(seed))
        model = FastICA(
            n, fun=skewness, max_iter=_MAX_ITERATIONS, whiten_solver="eigh", random_state=random
        )
        # The last components are nearly Gaussian, and may never converge.
        with warnings.catch_warnings(action="ignore"):
            loadings = model.fit_transform(rows)
    skews = np.einsum("ij,ij,ij->j", loadings, loadings, loadings)
    matrix = model.components_.T * np.where(skews < 0, -1, 1)
    order = np.argsort(-np.abs(skews), kind="stable")
    return Unmixing(model.mean_.astype(np.float32), matrix[:, order].astype(np.float32))


def _number_of_components(rows: NDArray[np.float64], n: int | None) -> int:
    """Check the number that was asked for. By default it is the rank of the centred rows."""
    dimensions = rows.shape[1]
    if n is not None:
        require_int("the number of components", n, 1)
        if n > dimensions:
            raise CountbridgeError(
                f"{n:,} components were asked for, but the vectors have {dimensions:,} dimensions; "
                f"ask for at most {dimensions:,}"
            )
    if len(rows) < _MIN_WORDS:
        raise CountbridgeError(f"components need {_MIN_WORDS} vectors, and there are {len(rows)}")
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(rows, rowvar=False)))
    rank = int(np.sum(variances > _RANK_TOLERANCE * max(variances[-1], _RANK_TOLERANCE**0.5)))
    if rank < (n or 1):
        raise CountbridgeError(
            f"the vectors vary in only {rank:,} directions, so they have no more components"
        )
    return n or rank
