"""Neighbours by cosine: which are the nearest, and where a given one ranks."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.progress import track
from countbridge._native.blas import one_blas_thread
from countbridge._native.matrices import dense, row_norms, unit_rows
from countbridge._native.threads import map_in_threads, thread_count

_PREDICTIONS = 512
_TARGETS = 1024
_COSINES = 1 << 22  # at once, for each thread


def nearest_rows(
    queries: Any, targets: Any, top: int, threads: int | None = None
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each query's `top` nearest targets, nearest first, and their cosines.

    A target of zeros is no vector, so there may be fewer. Either matrix may be sparse.
    """
    norms = row_norms(targets)
    empty = np.flatnonzero(norms == 0)
    scales = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)
    top, step = min(top, len(norms) - len(empty)), max(1, _COSINES // max(1, len(norms)))
    rows = np.zeros((queries.shape[0], top), np.intp)
    cosines = np.zeros(rows.shape, np.float32)

    def find(first: int) -> None:
        block = slice(first, first + step)
        every = dense(unit_rows(queries[block]) @ targets.T)
        every *= -scales
        every[:, empty] = np.inf
        chosen = np.sort(np.argpartition(every, top - 1)[:, :top])
        order = np.argsort(np.take_along_axis(every, chosen, axis=1), kind="stable")
        rows[block] = np.take_along_axis(chosen, order, axis=1)
        cosines[block] = -np.take_along_axis(every, rows[block], axis=1).clip(-1, 1)

    firsts = range(0, len(rows) if top else 0, step)
    with one_blas_thread():
        blocks = map_in_threads(find, firsts, thread_count(threads))
        list(track(blocks, "nearest words", len(firsts), "block"))
    return rows, cosines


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
