"""Truncated SVD of a sparse matrix, by randomised subspace iteration (Halko et al. 2011)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.progress import progress
from countbridge._native.lanes import LANES
from countbridge._native.threads import one_blas_thread
from countbridge._solvers.products import for_products, multiply
from countbridge._solvers.tall import orthonormal, spectrum, times
from countbridge._training.model import TrainedModel

_LARGEST_EXACT = 1000
_WIDTH = 1.25  # of the subspace, over the dimensions that are wanted
_ROOTS = (1 + np.cos(np.pi * np.array([1, 3, 5]) / 6)) / 2  # of degree 3, between 0 and 1
_SETTLED = 0.05  # the most that a squared value may have grown; it then has far less to go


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
        if size <= max(_LARGEST_EXACT, 4 * dim):
            left, values, right = np.linalg.svd(matrix.toarray(), full_matrices=False)
        else:
            left, values, right = _iterated(matrix, dim, seed, threads)
    # A matrix of low rank has fewer.
    lacking = (0, max(0, dim - len(values)))
    left, right = np.pad(left, [(0, 0), lacking]), np.pad(right, [lacking, (0, 0)])
    values = np.pad(values, lacking)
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


def _iterated(
    matrix: sparse.csr_array, dim: int, seed: int, threads: int
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float32]]:
    """Multiplies a random subspace by M Mᵀ less a shift, until its singular values settle.

    The shifts are the roots of a Chebyshev polynomial that is small on all that lies below the
    subspace's own spectrum. That takes about half the rounds that plain powers take.
    """
    operator, width = for_products(matrix, threads=threads), LANES * math.ceil(dim * _WIDTH / LANES)
    image = np.random.default_rng(seed).standard_normal((matrix.shape[1], width), np.float32)
    basis = np.zeros((matrix.shape[0], width), np.float32)
    squares, shifts = np.zeros(width), [0.0, 0.0]
    with progress("SVD", unit=" rounds") as advance:
        while True:
            for shift in shifts:
                shifted = multiply(operator, image, threads)
                shifted -= shift * basis
                basis = orthonormal(shifted, threads)
                image = multiply(operator.T, basis, threads)
                advance(1)
            before, (squares, vectors) = squares, spectrum(image, threads)
            if len(squares) < width or np.all(squares[-dim:] <= (1 + _SETTLED) * before[-dim:]):
                break
            shifts = (squares[0] * _ROOTS).tolist()
    values = np.sqrt(np.maximum(squares, 0))
    right = times(image, vectors / np.where(values > 0, values, 1), threads)
    return times(basis, vectors, threads), values, right.T
