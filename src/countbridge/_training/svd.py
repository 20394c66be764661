"""Truncated SVD of a sparse matrix, by ARPACK's Lanczos method."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds

from countbridge._errors import CountbridgeError
from countbridge._io.progress import progress
from countbridge._native.threads import one_blas_thread
from countbridge._training.model import TrainedModel

_TOLERANCE = 1e-2  # svds squares it: residuals are 1e-4 of each squared singular value


def decompose(matrix: sparse.csr_array, dim: int, seed: int = 0) -> TrainedModel:
    """The `dim` largest singular values, falling, with their vectors."""
    size = min(matrix.shape)
    if dim > size:
        raise CountbridgeError(
            f"SVD cannot give {dim} dimensions for {size} words; lower dim or the minimum count"
        )
    if not matrix.nnz:
        raise CountbridgeError("the PPMI matrix is all zero; lower neg, or use more text")
    with one_blas_thread():  # threaded BLAS sums in an order that depends on the machine
        if size <= 2 * dim + 1:  # Lanczos would keep as many vectors as the matrix has rows
            left, values, right = np.linalg.svd(matrix.toarray(), full_matrices=False)
        else:
            left, values, right = _lanczos(matrix, dim, seed)
    order = np.argsort(-values, kind="stable")[:dim]
    left, values, right = left[:, order], values[order], right[order].T
    signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(dim)])
    # Past the matrix's rank the vectors are arbitrary, and eig = 0 would give them full weight.
    signs[values <= values[0] * 1e-5] = 0
    # Rounding noise in the row of a word without contexts would pass for a direction.
    left[np.diff(matrix.indptr) == 0] = 0
    return TrainedModel(
        np.ascontiguousarray(left * signs, dtype=np.float32),
        np.ascontiguousarray(right * signs, dtype=np.float32),
        values.astype(np.float32),
    )


def _lanczos(
    matrix: sparse.csr_array, dim: int, seed: int
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32]]:
    with progress("SVD", unit=" products") as advance:

        def multiply(vector: NDArray[np.float32]) -> NDArray[np.float32]:
            advance(1)
            return np.asarray(matrix @ vector)

        operator = LinearOperator(
            matrix.shape,
            matvec=multiply,
            matmat=multiply,
            rmatvec=matrix.T.dot,
            rmatmat=matrix.T.dot,
            dtype=matrix.dtype,
        )
        start = np.random.default_rng(seed).standard_normal(min(matrix.shape), dtype=np.float32)
        left, values, right = svds(operator, k=dim, tol=_TOLERANCE, v0=start, rng=seed)
    return left, values, right
