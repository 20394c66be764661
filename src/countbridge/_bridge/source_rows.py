"""From counts of a word's contexts to the row that a map multiplies."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Features
from countbridge._counting.cooccurrence import weight_scale
from countbridge._counting.weighting import weigh
from countbridge._native.matrices import unit_rows

_ROWS_AT_ONCE = 2048


def source_rows(
    counts: sparse.csr_array, own_columns: NDArray[np.integer], features: Features
) -> sparse.csr_array:
    """`own_columns` has the column of each row's word, or any number that is no column."""
    if features.weight is not None:
        return weigh(counts, weight_scale(features.context), features.weight, features.totals)
    shares = (features.totals / features.totals.sum()).astype(np.float32)
    blocks = (slice(at, at + _ROWS_AT_ONCE) for at in range(0, counts.shape[0] or 1, _ROWS_AT_ONCE))
    parts = [_root_excess(counts[rows], own_columns[rows], shares) for rows in blocks]
    return sparse.vstack(parts, format="csr")


def _root_excess(
    counts: sparse.csr_array, own_columns: NDArray[np.integer], shares: NDArray[np.float32]
) -> sparse.csr_array:
    """max(0, ∛observed − ∛expected), at unit length.

    Like PPMI it discounts what chance explains, but it keeps the common words that are most of the
    evidence about a word seen twice, and does not favour a rare context met once.
    """
    rows = counts.astype(np.float32)
    lengths = np.diff(rows.indptr)
    # A new word has no vector to lend to itself, so no training word may have one.
    rows.data[rows.indices == np.repeat(own_columns, lengths)] = 0
    expected = np.repeat(rows.sum(axis=1), lengths) * shares[rows.indices]
    rows.data = np.maximum(np.cbrt(rows.data) - np.cbrt(expected), 0)
    rows.eliminate_zeros()
    return unit_rows(rows)
