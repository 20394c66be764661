"""Truncated SVD of a sparse matrix, by randomised subspace iteration (Halko et al. 2011)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.progress import track
from countbridge._native.lanes import LANES
from countbridge._native.threads import one_blas_thread
from countbridge._solvers.products import Panels, multiply
from countbridge._solvers.tall import orthonormal, spectrum, times
from countbridge._training.model import TrainedModel

_SPARE_SHARE, _ROUNDS = 0.25, 6


def decompose(matrix: sparse.csr_array, dim: int, seed: int = 0, threads: int = 1) -> TrainedModel:
    """The `dim` largest singular values, falling, with their vectors."""
    size = min(matrix.shape)
    if dim > size:
        raise CountbridgeError(
            f"SVD cannot give {dim} dimensions for {size} words; lower dim or the minimum count"
        )
    if not matrix.nnz:
        raise CountbridgeError("the PPMI matrix is all zero; lower neg, or use more text")
    with one_blas_thread():  # threaded BLAS sums in an order that depends on the machine
        if size <= 4 * _searched(dim):
            left, values, right = np.linalg.svd(matrix.toarray(), full_matrices=False)
        else:
            left, values, right = _iterated(matrix, dim, seed, threads)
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


def _searched(dim: int) -> int:
    return -(-int(dim * (1 + _SPARE_SHARE) + 1) // LANES) * LANES


def _iterated(
    matrix: sparse.csr_array, dim: int, seed: int, threads: int
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float32]]:
    panels, rng = Panels(matrix, threads=threads), np.random.default_rng(seed)
    image = rng.standard_normal((matrix.shape[1], _searched(dim)), np.float32)
    for _ in track(range(_ROUNDS), "SVD", unit="round"):
        basis = orthonormal(multiply(panels, image, threads), threads)
        image = multiply(panels.T, basis, threads)
    squares, vectors = spectrum(image, threads)
    values = np.sqrt(np.maximum(squares, 0))
    right = times(image, vectors / np.where(values > 0, values, 1), threads)
    return times(basis, vectors, threads), values, right.T
