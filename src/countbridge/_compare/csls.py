"""Retrieval by cross-domain similarity local scaling, or CSLS (Conneau et al. 2018).

A few target words are hubs: they are close to many mapped vectors, so cosine retrieves them too
often. CSLS(x, y) = 2 cos(x, y) − r(x) − r(y), where r is a vector's *hubness*: its mean cosine with
its ten nearest neighbours in the other space.
"""

import numpy as np
from numpy.typing import NDArray

from countbridge._native.matrices import row_norms
from countbridge._spaces.nearest import nearest_rows

_N_NEIGHBOURS = 10
_SAMPLING_POOL_SIZE = 50_000  # sample only from the first rows, usually the most frequent words

_Matrix = NDArray[np.float32]


def hubness(rows: _Matrix, others: _Matrix, threads: int) -> _Matrix:
    """Return CSLS's r term: each row's mean cosine with its nearest neighbours in `others`."""
    return np.asarray(nearest_rows(rows, others, _N_NEIGHBOURS, threads)[1].mean(axis=1))


def hubness_sample(vectors: _Matrix, size: int) -> _Matrix:
    """Sample evenly spaced non-zero rows. Computing hubness from all rows takes quadratic time."""
    ids = np.flatnonzero(row_norms(vectors[:_SAMPLING_POOL_SIZE]))
    return vectors[ids[np.linspace(0, len(ids) - 1, min(size, len(ids))).astype(np.intp)]]


def nearest_by_csls(
    queries: _Matrix, targets: _Matrix, target_hubness: _Matrix, top: int, threads: int
) -> tuple[NDArray[np.intp], _Matrix]:
    """Return the indices and the CSLS scores of each query's `top` best targets, best first."""
    ids, cosines = nearest_rows(queries, targets, top, threads, target_hubness / 2)
    return ids, 2 * cosines - target_hubness[ids] - hubness(queries, targets, threads)[:, None]


def mutual_neighbours(
    source: _Matrix, target: _Matrix, sample_size: int, threads: int
) -> NDArray[np.intp]:
    """Return the (source index, target index) pairs that are each other's best match by CSLS."""

    def best_matches(
        queries: _Matrix, candidates: _Matrix, all_queries: _Matrix
    ) -> NDArray[np.intp]:
        """Match each of `queries`, which is a subset of `all_queries`, to its best candidate."""
        penalties = hubness(candidates, hubness_sample(all_queries, sample_size), threads) / 2
        return nearest_rows(queries, candidates, 1, threads, penalties)[0][:, 0]

    best_target_ids = best_matches(source, target, source)
    target_ids = np.unique(best_target_ids)
    source_ids = best_matches(target[target_ids], source, target)
    is_mutual = best_target_ids[source_ids] == target_ids
    return np.asarray(np.column_stack([source_ids, target_ids])[is_mutual])
