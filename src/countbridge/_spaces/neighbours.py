"""Where a word's true vector ranks among the neighbours of its prediction."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.progress import track
from countbridge._native.blas import one_blas_thread
from countbridge._native.matrices import dense, row_norms, unit_rows
from countbridge._native.threads import map_in_threads, thread_count

_PREDICTIONS = 512
_TARGETS = 1024


def neighbour_ranks(
    predicted: Any, targets: Any, true_rows: ArrayLike, threads: int | None = None
) -> NDArray[np.int64]:
    """The rank by cosine, from 1, of `targets[true_rows[i]]` among all targets for `predicted[i]`.

    Ties count against the prediction, so a zero vector ranks last. Either matrix may be sparse.
    """
    truths = np.asarray(true_rows, dtype=np.int64)
    norms = row_norms(targets)
    scales = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)

    def rank(first: int) -> NDArray[np.int64]:
        block = unit_rows(predicted[first : first + _PREDICTIONS])
        own = truths[first : first + _PREDICTIONS]
        to_beat = np.diag(dense(block @ targets[own].T)) * scales[own]
        ranks = np.ones(len(own), dtype=np.int64)
        for start in range(0, targets.shape[0], _TARGETS):
            cosines = dense(block @ targets[start : start + _TARGETS].T)
            cosines *= scales[start : start + _TARGETS]
            lower = cosines < to_beat[:, None]
            here = np.flatnonzero((start <= own) & (own < start + _TARGETS))
            lower[here, own[here] - start] = True
            ranks += lower.shape[1] - lower.view(np.uint8).sum(axis=1, dtype=np.uint16)
        return ranks

    firsts = range(0, len(truths), _PREDICTIONS)
    with one_blas_thread():
        blocks = map_in_threads(rank, firsts, thread_count(threads))
        parts = list(track(blocks, "neighbour ranks", len(firsts), "block"))
    return np.concatenate([np.zeros(0, dtype=np.int64), *parts])
