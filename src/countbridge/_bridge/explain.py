"""Reads a component, a dimension, a word or a context through a map."""

from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.features import with_fading
from countbridge._bridge.model import FittedMap
from countbridge._bridge.phrases import EntryRows
from countbridge._bridge.predict import predict
from countbridge._errors import CountbridgeError
from countbridge._native.threads import one_blas_thread
from countbridge._spaces.space import Components, top_rows

_VALUES_AT_ONCE = 1 << 22
_COMMON_SHARE, _MAX_COMMON = 0.1, 2000


@dataclass(frozen=True, eq=False)
class Explanation:
    """A table, and for a heatmap the vectors behind it and the dimensions that matter most."""

    table: pd.DataFrame
    labels: list[str]
    vectors: NDArray[np.floating]  # a row for each label
    dimensions: NDArray[np.int64]  # all of them, the most telling first


def explain_dimension(fitted: FittedMap, dimension: int, top: int) -> Explanation:
    """The contexts that push a dimension up, and then down.

    A rare context can have a huge weight and still move almost no word. So contexts are ranked by
    influence: the weight times an exposure, which grows with the length of the context's column and
    is 1 for all common contexts, lest function words swamp the list in their turn.
    """
    size = fitted.weights.shape[1]
    if not 0 <= dimension < size:
        raise CountbridgeError(f"there is no dimension {dimension}; give one from 0 to {size - 1}")
    window = slice(len(fitted.features.vocab))
    exposure = _exposure(fitted.rows, window)
    weights = fitted.weights.take(window, slice(dimension, dimension + 1))[:, 0]
    influence = weights * exposure
    up, down = (np.argsort(sign * influence, kind="stable")[:top] for sign in (-1, 1))
    shown = np.append(up[influence[up] > 0], down[influence[down] < 0])
    labels = [fitted.features.vocab.words[context] for context in shown]
    table = {
        "direction": np.where(influence[shown] > 0, "up", "down"),
        "context": labels,
        "count": fitted.features.vocab.counts[shown],
        "weight": weights[shown],
        "influence": influence[shown],
    }
    vectors = fitted.weights.take(shown) * exposure[shown, None]
    alike = np.abs(influence[shown] @ vectors)
    alike[dimension] = np.inf
    return Explanation(pd.DataFrame(table), labels, vectors, _falling(alike))


def driving_contexts(fitted: FittedMap, components: Components, top: int) -> pd.DataFrame:
    """List the contexts that raise each component most. Influence is as for a dimension."""
    window = slice(len(fitted.features.vocab))
    with one_blas_thread():
        weights = fitted.weights.take(window) @ components.unmixing.matrix
    weights *= _exposure(fitted.rows, window)[:, None]
    return top_rows(weights, fitted.features.vocab.words, top, "context", "influence")


def explain_context(fitted: FittedMap, word: str, top: int) -> Explanation:
    """The dimensions that a context drives hardest, either way."""
    context = _context_id(fitted, word, "it is too rare in the map's corpus to be a context")
    weights = fitted.weights.take(context)
    order = _falling(np.abs(weights))
    squares = np.square(weights, dtype=np.float64)
    table = {
        "dimension": order[:top],
        "weight": weights[order[:top]],
        "share": squares[order[:top]] / (squares.sum() or 1),
    }
    labels = [fitted.features.vocab.words[context]]
    return Explanation(pd.DataFrame(table), labels, weights[None], order)


def stored_row(fitted: FittedMap, word: str) -> EntryRows:
    """A word's source row and count in the corpus that the map was fitted on."""
    advice = "give a corpus that has it, with --corpus (corpus=)"
    row = _context_id(fitted, word, advice)
    if not (stored := fitted.rows[[row]]).nnz:
        raise CountbridgeError(
            f"the map keeps no contexts for a word as rare as {word!r}; {advice}"
        )
    return EntryRows(stored, fitted.features.vocab.counts[[row]], fitted.matching.forms([word]))


def explain_word(fitted: FittedMap, word: str, found: EntryRows, top: int) -> Explanation:
    """The parts of a word's predicted vector.

    Their `vector`s sum to the prediction. A `contribution` is a part's length along the prediction,
    so those sum to the prediction's length, and the `share`s to 1.
    """
    prediction = predict(fitted, found.spellings, found.rows, found.occurrences)
    row = with_fading(found.rows, found.occurrences, fitted.features)
    # A context that stands next to the word has more than one column, and is one part.
    ids, part_of = np.unique(fitted.features.column_words[row.indices], return_inverse=True)
    values = sparse.csr_array((row.data, (part_of, row.indices)), shape=(len(ids), row.shape[1]))
    parts = prediction.context_scale[0] * fitted.weights.transform(values)
    spelled = prediction.spelling_scale[0] * prediction.evidence.spelling[0]
    if not found.occurrences[0] or not (parts.any() or spelled.any()):
        raise CountbridgeError(
            f"{word!r} is not in the text, or only beside words unknown to the map; give more text"
        )
    length = np.linalg.norm(prediction.vectors[0])
    direction = prediction.vectors[0] / length
    order = _falling(np.abs(parts @ direction))
    shown, words = order[:top], fitted.features.vocab.words
    others = {
        "other_contexts": parts[order[top:]].sum(axis=0),
        "spelling": spelled,
        "centre": fitted.scale.length * fitted.scale.centre,
    }
    if fitted.offset:
        scale, intercept = prediction.context_scale[0], fitted.offset.intercept
        unclipped = fitted.weights.transform(row)[0] + intercept
        clipping = prediction.evidence.context[0] - unclipped
        others |= {"intercept": scale * intercept, "clipping": scale * clipping}
    others = {name: vector for name, vector in others.items() if vector.any()}
    contexts = [words[context] for context in ids[shown]]
    vectors = np.vstack([parts[shown], *others.values()])
    table = {
        "part": ["context"] * len(shown) + list(others),
        "context": contexts + [""] * len(others),
        "value": np.pad(values.sum(axis=1)[shown], (0, len(others)), constant_values=np.nan),
        "contribution": vectors @ direction,
        "share": vectors @ direction / length,
        "vector": list(vectors),
    }
    labels = contexts + [f"({name.replace('_', ' ')})" for name in others]
    frame = pd.DataFrame(table)
    frame.attrs["listed_share"] = float(frame["share"][: len(shown)].sum())
    return Explanation(frame, labels, vectors, _falling(np.abs(direction)))


def _context_id(fitted: FittedMap, word: str, advice: str) -> int:
    vocab, [form] = fitted.features.vocab, fitted.matching.forms([word])
    if form not in vocab.index:
        close = get_close_matches(form, vocab.words, n=1, cutoff=0.8)
        hint = f" (it has {close[0]!r})" if close else ""
        raise CountbridgeError(f"the map does not have the word {word!r}{hint}; {advice}")
    return vocab.index[form]


def _exposure(rows: sparse.csr_array, columns: slice) -> NDArray[np.float64]:
    squares = np.zeros(rows.shape[1])
    for start in range(0, rows.nnz, _VALUES_AT_ONCE):
        part = slice(start, start + _VALUES_AT_ONCE)
        squares += np.bincount(rows.indices[part], rows.data[part] ** 2, len(squares))
    squares = squares[columns]
    common = min(_MAX_COMMON, int(_COMMON_SHARE * np.count_nonzero(squares)))
    return np.asarray(np.sqrt(np.minimum(1, squares / (np.sort(squares)[-1 - common] or 1))))


def _falling(values: NDArray[np.floating]) -> NDArray[np.int64]:
    return np.argsort(-values, kind="stable")
