"""Dense work on tall matrices, by fixed blocks of rows, so that threads change no result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.lanes import aligned_empty
from countbridge._native.threads import run_in_threads, spans

_BLOCK_ROWS = 4096

_Matrix = NDArray[np.float32]


def each_block(task: Callable[[slice], Any], rows: int, threads: int) -> list[Any]:
    """What the task gives for each block of so many rows, in order."""
    return run_in_threads(task, spans(rows, _BLOCK_ROWS), threads)


def sum_blocks(term: Callable[[slice], NDArray[Any]], rows: int, threads: int) -> NDArray[Any]:
    """The sum of the blocks' terms."""
    return np.asarray(sum(each_block(term, rows, threads)))


def fill_blocks(
    block: Callable[[slice], NDArray[Any]], shape: tuple[int, ...], threads: int
) -> _Matrix:
    """The blocks, one below the other."""
    result = aligned_empty(*shape)

    def fill(rows: slice) -> None:
        result[rows] = block(rows)

    each_block(fill, shape[0], threads)
    return result


def times(tall: _Matrix, small: NDArray[Any], threads: int) -> _Matrix:
    """`tall @ small`, in the precision of `small`."""
    return fill_blocks(lambda rows: tall[rows] @ small, (len(tall), small.shape[1]), threads)


def spectrum(tall: _Matrix, threads: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The eigenvalues, rising, and the eigenvectors of the columns' Gram matrix."""

    def gram(rows: slice) -> NDArray[np.float64]:
        block = tall[rows].astype(np.float64)
        return block.T @ block

    return np.linalg.eigh(sum_blocks(gram, len(tall), threads))


def orthonormal(tall: _Matrix, threads: int) -> _Matrix:
    """Orthonormal columns that span these. There are fewer if these are redundant."""
    return times(tall, orthonormalizer(spectrum(tall, threads), 1e-13), threads)


def orthonormalizer(spectrum: Any, tolerance: float) -> NDArray[np.float64]:
    """Return the matrix that makes columns orthonormal, from the `eigh` of their Gram matrix.

    It drops each direction whose eigenvalue is under `tolerance` times the largest.
    """
    values, vectors = spectrum
    kept = values > tolerance * values.max(initial=0)
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))
