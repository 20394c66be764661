"""Exact nearest-neighbour search among the rows of a matrix, by cosine similarity."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._io.progress import track
from countbridge._native.matrices import inverse_norms, row_norms, to_dense, unit_rows
from countbridge._native.threads import (
    batch_slices,
    map_in_threads,
    one_blas_thread,
    run_in_threads,
    thread_count,
)

_PREDICTION_BATCH_SIZE = 512
_TARGET_BATCH_SIZE = 1024
_COSINES_PER_BATCH = 1 << 22  # each thread holds one batch in memory


def nearest_rows(
    queries: Any,
    targets: Any,
    top: int,
    threads: int | None = None,
    penalties: NDArray[np.floating] | None = None,
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Find each query's `top` nearest targets, and return their row indices and their cosines.

    Both arrays are ordered nearest first. They have shape (n_queries, top), or fewer columns if
    there are not enough non-zero targets. `queries` and `targets` may be sparse. If `penalties` is
    given, each target is ranked by its cosine minus its penalty, as in cross-domain similarity
    local scaling (CSLS).
    """
    norms = row_norms(targets)
    zero_rows = np.flatnonzero(norms == 0)
    scales = inverse_norms(norms)
    top = min(top, len(norms) - len(zero_rows))
    batch_size = max(1, _COSINES_PER_BATCH // max(1, len(norms)))
    rows = np.zeros((queries.shape[0], top), np.intp)
    cosines = np.zeros(rows.shape, np.float32)

    def search_batch(start: int) -> None:
        batch = slice(start, start + batch_size)
        neg_cosines = to_dense(unit_rows(queries[batch]) @ targets.T)
        neg_cosines *= -scales
        distances = neg_cosines if penalties is None else neg_cosines + penalties
        distances[:, zero_rows] = np.inf
        if top == 1:  # argmin is several times faster than argpartition
            best_rows = distances.argmin(axis=1, keepdims=True)
        else:
            best_rows = np.sort(np.argpartition(distances, top - 1)[:, :top])
        order = np.argsort(np.take_along_axis(distances, best_rows, axis=1), kind="stable")
        rows[batch] = np.take_along_axis(best_rows, order, axis=1)
        cosines[batch] = -np.take_along_axis(neg_cosines, rows[batch], axis=1).clip(-1, 1)

    starts = range(0, len(rows) if top else 0, batch_size)
    with one_blas_thread():
        searches = map_in_threads(search_batch, starts, thread_count(threads))
        list(track(searches, "nearest words", len(starts), "block"))
    return rows, cosines


def neighbour_ranks(
    predicted: Any,
    targets: Any,
    true_rows: ArrayLike,
    threads: int | None = None,
    penalties: NDArray[np.floating] | None = None,
) -> NDArray[np.int64]:
    """Return the rank (from 1) of `targets[true_rows[i]]` among the neighbours of `predicted[i]`.

    Targets are ranked by cosine, minus their entry in `penalties` if that is given. Ties count
    against the prediction, so an all-zero prediction gets the worst rank. `predicted` and `targets`
    may be sparse.
    """
    true_indices, n_threads = np.asarray(true_rows, dtype=np.int64), thread_count(threads)
    norms, ranks = row_norms(targets), np.ones(len(true_indices), dtype=np.int64)
    scales = inverse_norms(norms)

    def count_closer(
        queries: Any, true_targets: NDArray[np.int64], true_scores: NDArray[Any], batch: slice
    ) -> Any:
        """For each query, count the wrong targets in `batch` that tie with or beat the true one."""
        scores = to_dense(queries @ targets[batch].T)
        scores *= scales[batch]
        if penalties is not None:
            scores -= penalties[batch]
        is_lower = scores < true_scores[:, None]
        # Mark each true target as lower, so that it is not counted as a tie with itself.
        in_batch = np.flatnonzero((batch.start <= true_targets) & (true_targets < batch.stop))
        is_lower[in_batch, true_targets[in_batch] - batch.start] = True
        return is_lower.shape[1] - is_lower.view(np.uint8).sum(axis=1, dtype=np.uint16)

    with one_blas_thread():
        for rows in track(
            batch_slices(len(true_indices), _PREDICTION_BATCH_SIZE), "neighbour ranks", unit="block"
        ):
            queries, true_targets = unit_rows(predicted[rows]), true_indices[rows]
            dot_products = np.diag(to_dense(queries @ targets[true_targets].T))
            true_scores = dot_products * scales[true_targets]
            if penalties is not None:
                true_scores -= penalties[true_targets]
            count_in_batch = partial(count_closer, queries, true_targets, true_scores)
            for n_closer in run_in_threads(
                count_in_batch, batch_slices(len(norms), _TARGET_BATCH_SIZE), n_threads
            ):
                ranks[rows] += n_closer
    return ranks
