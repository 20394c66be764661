"""Remove rare words and their contexts from a map, so that it is safer to share."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from countbridge._bridge.model import FeatureSpec, FittedMap, QuantizedMatrix
from countbridge._text.vocabulary import Vocabulary

MIN_STORED_COUNT = 5  # a rarer word may be a name or number from a single private sentence


def zero_rare_word_counts(rows: sparse.csr_array, feature_spec: FeatureSpec) -> None:
    """Zero the co-occurrence rows and columns of rare words, in place.

    The contexts of a rare word could reveal the sentences in which it occurred.
    """
    is_rare = feature_spec.vocab.counts < MIN_STORED_COUNT
    rows.data[is_rare[feature_spec.column_word_ids][rows.indices]] = 0
    rows.data[np.repeat(is_rare, np.diff(rows.indptr))] = 0
    rows.eliminate_zeros()


def strip_rare_words(fitted: FittedMap) -> FittedMap:
    """Return the map with the contexts of all rare words removed.

    A rare word stays in the vocabulary only if it has a vector. A map from `fit_map` already meets
    these conditions and is returned unchanged, but a map saved by an earlier release may not.
    """
    feature_spec, words_with_vectors = fitted.feature_spec, set(fitted.known_forms)
    vocab, is_rare = feature_spec.vocab, feature_spec.vocab.counts < MIN_STORED_COUNT
    kept = ~is_rare | np.array([word in words_with_vectors for word in vocab.words])
    # It is enough to check the rows: counts are symmetric, so an empty row means an empty column.
    if kept.all() and not np.diff(fitted.source_rows.indptr)[is_rare].any():
        return fitted
    columns, word_ids = np.flatnonzero(kept[feature_spec.column_word_ids]), np.flatnonzero(kept)
    feature_spec = replace(
        feature_spec,
        vocab=Vocabulary([vocab.words[i] for i in word_ids], vocab.counts[word_ids]),
        totals=feature_spec.totals[word_ids],
        n_adjacent=int(kept[: feature_spec.n_adjacent].sum()),
    )
    rows = fitted.source_rows[word_ids][:, columns].sorted_indices()
    zero_rare_word_counts(rows, feature_spec)
    values, scales = fitted.weights.values, fitted.weights.scales
    weights = QuantizedMatrix(values[columns], None if scales is None else scales[columns])
    return replace(fitted, feature_spec=feature_spec, weights=weights, source_rows=rows)
