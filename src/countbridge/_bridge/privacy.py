"""Keeps rare words, and what stood beside them, out of a map, since maps are passed on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from countbridge._bridge.model import Features, FittedMap, Quantized
from countbridge._text.vocabulary import Vocabulary

MIN_STORED_COUNT = 5  # a rarer word may be a name or a number from one private sentence


def drop_rare_rows(rows: sparse.csr_array, features: Features) -> None:
    """Empty each rare word's row and column in place, since they would give its sentences away."""
    is_rare = features.vocab.counts < MIN_STORED_COUNT
    rows.data[is_rare[features.column_words][rows.indices]] = 0
    rows.data[np.repeat(is_rare, np.diff(rows.indptr))] = 0
    rows.eliminate_zeros()


def private(fitted: FittedMap) -> FittedMap:
    """The map without rare words' rows, and without the rare words that the vectors do not list.

    A map from `fit` is so already. One that an earlier release stored may not be.
    """
    features, known = fitted.features, set(fitted.known)
    vocab, is_rare = features.vocab, features.vocab.counts < MIN_STORED_COUNT
    kept = ~is_rare | np.array([word in known for word in vocab.words])
    # Counts are symmetric, so a rare word has a column only if it has a row.
    if kept.all() and not np.diff(fitted.rows.indptr)[is_rare].any():
        return fitted
    columns, words = np.flatnonzero(kept[features.column_words]), np.flatnonzero(kept)
    features = replace(
        features,
        vocab=Vocabulary([vocab.words[at] for at in words], vocab.counts[words]),
        totals=features.totals[words],
        adjacent=int(kept[: features.adjacent].sum()),
    )
    drop_rare_rows(rows := fitted.rows[words][:, columns].sorted_indices(), features)
    values, scales = fitted.weights.values, fitted.weights.scales
    weights = Quantized(values[columns], None if scales is None else scales[columns])
    return replace(fitted, features=features, weights=weights, rows=rows)
