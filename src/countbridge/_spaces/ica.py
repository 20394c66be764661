"""Independent component analysis (ICA) of word vectors (Yamagiwa et al. 2023).

The axes of a trained space are arbitrary. FastICA (Hyvärinen 1999) finds interpretable axes, on
which a few related words have large values and all other words are near zero. These axes are the
*components*, and a word's value on a component is its *loading*.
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

# ICA is fitted on the first `MAX_FIT_WORDS` rows, which usually hold the most frequent words.
MAX_FIT_WORDS = 30_000

_MIN_WORDS = 20
_MAX_ITERATIONS = 100
_RANK_TOLERANCE = 1e-8  # eigenvalues below this fraction of the largest count as zero

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Unmixing:
    """An affine map from L2-normalised vectors to components with zero mean and unit variance."""

    centre: _Matrix
    matrix: _Matrix  # shape (n_dimensions, n_components)

    def __call__(self, vectors: _Matrix) -> _Matrix:
        """Return the loadings of `vectors`. All-zero rows (missing vectors) stay zero."""
        with one_blas_thread():
            loadings = (unit_rows(vectors) - self.centre) @ self.matrix
        return np.asarray(loadings * vectors.any(axis=1, keepdims=True))


def fit_ica(vectors: Any, n_components: int | None, seed: int) -> Unmixing:
    """Fit `n_components` components with FastICA, and sort them by decreasing skewness.

    Each component's sign is chosen so that its skewness is positive.
    """
    require_int("seed", seed, 0)
    require_extra("sklearn", "sklearn", "finding components")
    from sklearn.decomposition import FastICA

    if is_sparse(vectors):
        raise CountbridgeError(
            "ICA needs dense vectors; the columns of a count matrix are already interpretable"
        )
    rows = vectors[:MAX_FIT_WORDS]
    rows = unit_rows(rows[rows.any(axis=1)]).astype(np.float64)
    with one_blas_thread(), progress("FastICA", _MAX_ITERATIONS, "iteration") as advance:
        n_components = _resolve_n_components(rows, n_components)

        def nonlinearity(values: NDArray[np.float64]) -> tuple[Any, Any]:
            """Return FastICA's nonlinearity g(u) = u², and the mean of its derivative.

            This choice of g maximises skewness, which suits components that have one long tail.
            """
            advance(1)
            return values**2, 2 * values.mean(axis=-1)

        rng = np.random.RandomState(np.random.MT19937(seed))
        model = FastICA(
            n_components,
            fun=nonlinearity,
            max_iter=_MAX_ITERATIONS,
            whiten_solver="eigh",
            random_state=rng,
        )
        # Ignore convergence warnings: the least skewed components are nearly Gaussian, so they may
        # never converge.
        with warnings.catch_warnings(action="ignore"):
            loadings = model.fit_transform(rows)
    skews = np.einsum("ij,ij,ij->j", loadings, loadings, loadings)
    matrix = model.components_.T * np.where(skews < 0, -1, 1)
    order = np.argsort(-np.abs(skews), kind="stable")
    return Unmixing(model.mean_.astype(np.float32), matrix[:, order].astype(np.float32))


def _resolve_n_components(rows: NDArray[np.float64], n_requested: int | None) -> int:
    """Validate the number of components, which defaults to the rank of the centred rows."""
    n_dimensions = rows.shape[1]
    if n_requested is not None:
        require_int("the number of components", n_requested, 1)
        if n_requested > n_dimensions:
            raise CountbridgeError(
                f"{n_requested:,} components were requested, but the vectors have {n_dimensions:,} "
                f"dimensions; request at most {n_dimensions:,}"
            )
    if len(rows) < _MIN_WORDS:
        raise CountbridgeError(f"ICA needs at least {_MIN_WORDS} non-zero vectors, got {len(rows)}")
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(rows, rowvar=False)))
    rank = int(np.sum(variances > _RANK_TOLERANCE * max(variances[-1], _RANK_TOLERANCE**0.5)))
    if rank < (n_requested or 1):
        raise CountbridgeError(
            f"the centred vectors have rank {rank:,}, so ICA can find at most {rank:,} components"
        )
    return n_requested or rank
