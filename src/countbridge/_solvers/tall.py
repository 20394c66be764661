"""Parallel dense linear algebra on tall matrices.

Rows are processed in blocks of a fixed size, so results do not depend on the number of threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.lanes import aligned_empty
from countbridge._native.threads import batch_slices, run_in_threads

_BLOCK_ROWS = 4096

_Matrix = NDArray[np.float32]


def map_row_blocks(task: Callable[[slice], Any], n_rows: int, threads: int) -> list[Any]:
    """Call `task` with a slice for each block of rows, and return the results in order."""
    return run_in_threads(task, batch_slices(n_rows, _BLOCK_ROWS), threads)


def sum_blocks(task: Callable[[slice], NDArray[Any]], n_rows: int, threads: int) -> NDArray[Any]:
    """Call `task` with a slice for each block of rows, and sum the results in order."""
    return np.asarray(sum(map_row_blocks(task, n_rows, threads)))


def fill_blocks(
    compute_block: Callable[[slice], NDArray[Any]], shape: tuple[int, ...], threads: int
) -> _Matrix:
    """Build a float32 matrix of the given shape, calling `compute_block` for each row slice."""
    result = aligned_empty(*shape)

    def fill(rows: slice) -> None:
        result[rows] = compute_block(rows)

    map_row_blocks(fill, shape[0], threads)
    return result


def tall_matmul(tall: _Matrix, small: NDArray[Any], threads: int) -> _Matrix:
    """Compute `tall @ small` in the precision of `small`, and return it as float32."""
    return fill_blocks(lambda rows: tall[rows] @ small, (len(tall), small.shape[1]), threads)


def gram_eigh(tall: _Matrix, threads: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the eigenvalues (ascending) and eigenvectors of the Gram matrix `tall.T @ tall`."""

    def gram(rows: slice) -> NDArray[np.float64]:
        block = tall[rows].astype(np.float64)
        return block.T @ block

    return np.linalg.eigh(sum_blocks(gram, len(tall), threads))


def orthonormalize(tall: _Matrix, threads: int) -> _Matrix:
    """Return an orthonormal basis of the column space, with fewer columns if rank-deficient."""
    return tall_matmul(tall, orthonormalizer(gram_eigh(tall, threads), 1e-13), threads)


def orthonormalizer(spectrum: Any, tolerance: float) -> NDArray[np.float64]:
    """Return a matrix W such that X @ W has orthonormal columns, for a tall matrix X.

    `spectrum` is the (eigenvalues, eigenvectors) of XᵀX. Directions whose eigenvalue is below
    `tolerance` times the largest eigenvalue are dropped.
    """
    eigenvalues, eigenvectors = spectrum
    is_kept = eigenvalues > tolerance * eigenvalues.max(initial=0)
    return np.asarray(eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))
