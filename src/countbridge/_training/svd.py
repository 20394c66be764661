"""Truncated SVD of a sparse matrix, by randomised subspace iteration (Halko et al. 2011)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.progress import progress
from countbridge._native.lanes import LANES
from countbridge._native.threads import one_blas_thread
from countbridge._options import option
from countbridge._solvers.products import multiply, prepare_for_multiply
from countbridge._solvers.tall import gram_eigh, orthonormalize, tall_matmul
from countbridge._training.model import TrainedModel

_MAX_EXACT_SIZE = 1000  # a matrix whose shorter side is at most this long gets a dense SVD
_OVERSAMPLING = 1.25  # subspace size relative to the requested number of dimensions
# The roots of the Chebyshev polynomial of degree 3, mapped to [0, 1]. A cycle of the iteration
# takes one step for each root.
_CHEBYSHEV_ROOTS = (1 + np.cos(np.pi * np.array([1, 3, 5]) / 6)) / 2
# Stop when no squared singular value grows by more than this fraction in a cycle. The remaining
# relative error is then much smaller than this fraction.
_TOLERANCE = 0.05


def truncated_svd(
    matrix: sparse.csr_array, dim: int, seed: int = 0, threads: int = 1
) -> TrainedModel:
    """Return the `dim` largest singular values, in descending order, and the singular vectors."""
    max_rank = min(matrix.shape)
    if dim > max_rank:
        raise CountbridgeError(
            f"SVD cannot compute {dim} dimensions for {max_rank} words; lower "
            f"{option('dimensions', flag='--dim')} or {option('min_count')}"
        )
    if not matrix.nnz:
        raise CountbridgeError(
            f"the PPMI matrix is all zeros; lower {option('neg')} or use more text"
        )
    with one_blas_thread():  # multithreaded BLAS sums in a machine-dependent order
        if max_rank <= max(_MAX_EXACT_SIZE, 4 * dim):
            left, values, right = np.linalg.svd(matrix.toarray(), full_matrices=False)
        else:
            left, values, right = _randomized_svd(matrix, dim, seed, threads)
    # A low-rank matrix may yield fewer than `dim` components, so pad with zeros.
    padding = (0, max(0, dim - len(values)))
    left, right = np.pad(left, [(0, 0), padding]), np.pad(right, [padding, (0, 0)])
    values = np.pad(values, padding)
    order = np.argsort(-values, kind="stable")[:dim]
    left, values, right = left[:, order], values[order], right[order].T
    signs = np.sign(left[np.abs(left).argmax(axis=0), np.arange(dim)])
    # Zero the singular vectors beyond the matrix's rank. They are arbitrary, and would get full
    # weight with the option `eig=0`, which ignores the singular values.
    signs[values <= values[0] * 1e-5] = 0
    # If a word has no contexts, its row of `left` is rounding noise that looks like a real vector.
    left[np.diff(matrix.indptr) == 0] = 0
    return TrainedModel(
        np.ascontiguousarray(left * signs, dtype=np.float32),
        np.ascontiguousarray(right * signs, dtype=np.float32),
        values.astype(np.float32),
    )


def _randomized_svd(
    matrix: sparse.csr_array, dim: int, seed: int, threads: int
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float32]]:
    """Return (U, singular values, Vᵀ) by subspace iteration with Chebyshev acceleration.

    With M = `matrix`, a random basis is repeatedly multiplied by M Mᵀ − shift·I, until the
    estimated eigenvalues of M Mᵀ converge. The shifts are the roots of a Chebyshev polynomial that
    damps all eigenvalues below the smallest estimate. This needs about half as many steps as plain
    power iteration.
    """
    operator, basis_size = (
        prepare_for_multiply(matrix, threads=threads),
        LANES * math.ceil(dim * _OVERSAMPLING / LANES),
    )
    # After the first step, `projection` is always Mᵀ times `basis`.
    projection = np.random.default_rng(seed).standard_normal(
        (matrix.shape[1], basis_size), np.float32
    )
    basis = np.zeros((matrix.shape[0], basis_size), np.float32)
    eigenvalues, shifts = np.zeros(basis_size), [0.0, 0.0]
    with progress("SVD", unit=" steps") as advance:
        while True:
            for shift in shifts:
                shifted = multiply(operator, projection, threads)
                shifted -= shift * basis
                basis = orthonormalize(shifted, threads)
                projection = multiply(operator.T, basis, threads)
                advance(1)
            old_eigenvalues = eigenvalues
            eigenvalues, eigenvectors = gram_eigh(projection, threads)
            if len(eigenvalues) < basis_size or np.all(
                eigenvalues[-dim:] <= (1 + _TOLERANCE) * old_eigenvalues[-dim:]
            ):
                break
            shifts = (eigenvalues[0] * _CHEBYSHEV_ROOTS).tolist()
    values = np.sqrt(np.maximum(eigenvalues, 0))
    right = tall_matmul(projection, eigenvectors / np.where(values > 0, values, 1), threads)
    return tall_matmul(basis, eigenvectors, threads), values, right.T
