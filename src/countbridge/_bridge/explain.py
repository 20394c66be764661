"""Explain an ICA component, a dimension, a word or a context in terms of a map's weights.

The map predicts a word's vector from its contexts, the words that occur near it. Each context has
a weight on each dimension.

A rare context can have a large weight but affect almost no words. Contexts are therefore ranked by
influence = weight × exposure. A context's *exposure* measures how common it is in the training
corpus. Exposure ranges from 0 to 1, and is 1 for all frequent contexts.
"""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import downweight_adjacent
from countbridge._bridge.model import FittedMap
from countbridge._bridge.phrases import EntryContexts
from countbridge._bridge.predict import predict
from countbridge._errors import CountbridgeError
from countbridge._native.threads import one_blas_thread
from countbridge._options import option
from countbridge._spaces.space import Components, top_rows

_NONZEROS_PER_BATCH = 1 << 22
# The tenth of the contexts with the largest column norms count as frequent, but at most 2000 do.
_FREQUENT_FRACTION, _MAX_FREQUENT_CONTEXTS = 0.1, 2000


@dataclass(frozen=True, eq=False)
class Explanation:
    """An explanation as a table, with the data needed to draw it as a heatmap."""

    table: pd.DataFrame
    labels: list[str]
    vectors: NDArray[np.floating]  # (n_labels, n_dims)
    dimensions: NDArray[np.int64]  # all dimensions, most relevant first


def explain_dimension(fitted: FittedMap, dimension: int, top: int) -> Explanation:
    """List the contexts that most raise a dimension, followed by those that most lower it."""
    n_dims = fitted.weights.shape[1]
    if not 0 <= dimension < n_dims:
        raise CountbridgeError(
            f"{option('dimension', dimension)} is out of range; choose from 0 to {n_dims - 1}"
        )
    columns = _window_columns(fitted)
    exposure = _context_exposure(fitted.source_rows, columns)
    weights = fitted.weights.take(columns, slice(dimension, dimension + 1))[:, 0]
    influence = weights * exposure
    highest_ids, lowest_ids = (
        np.argsort(sign * influence, kind="stable")[:top] for sign in (-1, 1)
    )
    top_ids = np.append(
        highest_ids[influence[highest_ids] > 0], lowest_ids[influence[lowest_ids] < 0]
    )
    labels = [fitted.feature_spec.vocab.words[context] for context in top_ids]
    table = {
        "direction": np.where(influence[top_ids] > 0, "up", "down"),
        "context": labels,
        "count": fitted.feature_spec.vocab.counts[top_ids],
        "weight": weights[top_ids],
        "influence": influence[top_ids],
    }
    vectors = fitted.weights.take(top_ids) * exposure[top_ids, None]
    relevance = np.abs(influence[top_ids] @ vectors)
    relevance[dimension] = np.inf
    return Explanation(pd.DataFrame(table), labels, vectors, _argsort_descending(relevance))


def top_component_contexts(fitted: FittedMap, components: Components, top: int) -> pd.DataFrame:
    """List the contexts with the highest influence on each component."""
    columns = _window_columns(fitted)
    with one_blas_thread():
        weights = fitted.weights.take(columns) @ components.unmixing.matrix
    weights *= _context_exposure(fitted.source_rows, columns)[:, None]
    return top_rows(weights, fitted.feature_spec.vocab.words, top, "context", "influence")


def explain_context(fitted: FittedMap, word: str, top: int) -> Explanation:
    """List the dimensions on which a context has the largest absolute weights."""
    context = _word_id(fitted, word, "choose a word that is frequent in the training corpus")
    weights = fitted.weights.take(context)
    order = _argsort_descending(np.abs(weights))
    squares = np.square(weights, dtype=np.float64)
    table = {
        "dimension": order[:top],
        "weight": weights[order[:top]],
        "share": squares[order[:top]] / (squares.sum() or 1),
    }
    labels = [fitted.feature_spec.vocab.words[context]]
    return Explanation(pd.DataFrame(table), labels, weights[None], order)


def get_training_contexts(fitted: FittedMap, word: str) -> EntryContexts:
    """Return a word's weighted context counts, and its frequency, in the map's training corpus."""
    advice = f"use {option('corpus')} to pass a text that contains it"
    word_id = _word_id(fitted, word, advice)
    if not (row := fitted.source_rows[[word_id]]).nnz:
        raise CountbridgeError(
            f"the map keeps no contexts for {word!r}, because it is rare; {advice}"
        )
    return EntryContexts(
        row, fitted.feature_spec.vocab.counts[[word_id]], fitted.matching.normalize([word])
    )


def explain_word(
    fitted: FittedMap, word: str, word_contexts: EntryContexts, top: int
) -> Explanation:
    """Decompose a word's predicted vector into additive parts.

    `word_contexts` holds the word's weighted context counts. Each row of the table is one part.
    The `top` contexts get a row each, and the remaining contexts share one row. Further rows hold
    the parts that do not come from a context, such as the word's spelling.

    The `vector` column sums to the prediction. `contribution` is the projection of a part onto the
    prediction, so the contributions sum to the prediction's norm. The `share` column sums to 1.
    """
    prediction = predict(
        fitted, word_contexts.subword_forms, word_contexts.rows, word_contexts.occurrences
    )
    row = downweight_adjacent(word_contexts.rows, word_contexts.occurrences, fitted.feature_spec)
    # A context word can have three feature columns: anywhere in the window, immediately left, and
    # immediately right. Merge them into one part.
    context_ids, part_ids = np.unique(
        fitted.feature_spec.column_word_ids[row.indices], return_inverse=True
    )
    row_by_context = sparse.csr_array(
        (row.data, (part_ids, row.indices)), shape=(len(context_ids), row.shape[1])
    )
    context_parts = prediction.context_scale[0] * fitted.weights.transform(row_by_context)
    subword_part = prediction.subword_scale[0] * prediction.evidence.subword[0]
    if not word_contexts.occurrences[0] or not (context_parts.any() or subword_part.any()):
        raise CountbridgeError(
            f"{word!r} does not occur in the text, or has no context words that the map knows; "
            "use more text"
        )
    norm = np.linalg.norm(prediction.vectors[0])
    direction = prediction.vectors[0] / norm
    order = _argsort_descending(np.abs(context_parts @ direction))
    top_ids, words = order[:top], fitted.feature_spec.vocab.words
    other_parts = {
        "other_contexts": context_parts[order[top:]].sum(axis=0),
        "spelling": subword_part,
        "centre": fitted.scale.median_norm * fitted.scale.centre,
    }
    if fitted.offset:
        scale, intercept = prediction.context_scale[0], fitted.offset.intercept
        unclipped = fitted.weights.transform(row)[0] + intercept
        clipping = prediction.evidence.context[0] - unclipped
        other_parts |= {"intercept": scale * intercept, "clipping": scale * clipping}
    other_parts = {name: vector for name, vector in other_parts.items() if vector.any()}
    contexts = [words[context] for context in context_ids[top_ids]]
    vectors = np.vstack([context_parts[top_ids], *other_parts.values()])
    weighted_counts = row_by_context.sum(axis=1)[top_ids]
    table = {
        "part": ["context"] * len(top_ids) + list(other_parts),
        "context": contexts + [""] * len(other_parts),
        "value": np.pad(weighted_counts, (0, len(other_parts)), constant_values=np.nan),
        "contribution": vectors @ direction,
        "share": vectors @ direction / norm,
        "vector": list(vectors),
    }
    labels = contexts + [f"({name.replace('_', ' ')})" for name in other_parts]
    frame = pd.DataFrame(table)
    top_contexts_share = float(frame["share"][: len(top_ids)].sum())
    frame.attrs["listed_share"] = top_contexts_share
    return Explanation(frame, labels, vectors, _argsort_descending(np.abs(direction)))


def _window_columns(fitted: FittedMap) -> slice:
    """Return the feature columns for whole-window counts, without those for adjacent words."""
    return slice(len(fitted.feature_spec.vocab))


def _word_id(fitted: FittedMap, word: str, advice: str) -> int:
    """Return a word's index in the map's vocabulary, or raise an error that ends with `advice`."""
    vocab, [form] = fitted.feature_spec.vocab, fitted.matching.normalize([word])
    if form not in vocab.index:
        suggestions = get_close_matches(form, vocab.words, n=1, cutoff=0.8)
        hint = f" (did you mean {suggestions[0]!r}?)" if suggestions else ""
        raise CountbridgeError(f"{word!r} is not in the map's vocabulary{hint}; {advice}")
    return vocab.index[form]


def _context_exposure(rows: sparse.csr_array, columns: slice) -> NDArray[np.float64]:
    """Return each context's exposure: min(1, L2 norm of its column / reference norm).

    The reference norm is the 90th percentile of the non-zero column norms, or the norm at about
    rank 2000 if that is larger. Without the cap of 1, function words would dominate every ranking
    by influence.
    """
    squared_norms = np.zeros(rows.shape[1])
    for start in range(0, rows.nnz, _NONZEROS_PER_BATCH):
        batch = slice(start, start + _NONZEROS_PER_BATCH)
        squared_norms += np.bincount(rows.indices[batch], rows.data[batch] ** 2, len(squared_norms))
    squared_norms = squared_norms[columns]
    n_frequent = min(
        _MAX_FREQUENT_CONTEXTS, int(_FREQUENT_FRACTION * np.count_nonzero(squared_norms))
    )
    return np.asarray(
        np.sqrt(np.minimum(1, squared_norms / (np.sort(squared_norms)[-1 - n_frequent] or 1)))
    )


def _argsort_descending(values: NDArray[np.floating]) -> NDArray[np.int64]:
    return np.argsort(-values, kind="stable")
