"""Vectors for words from their occurrences in a text."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import FittedMap
from countbridge._bridge.matching import Matching
from countbridge._bridge.prediction import predict
from countbridge._bridge.source_rows import source_rows
from countbridge._bridge.training_set import matched_tokens
from countbridge._counting.cooccurrence import count_chunks
from countbridge._counting.rows import joined
from countbridge._errors import CountbridgeError, warn
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms
from countbridge._native.threads import thread_count
from countbridge._spaces.space import Space
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

_CHUNK_TOKENS = 1 << 23
_WORDS_AT_ONCE = 16_384
_EVIDENCE = np.array(["none", "context", "spelling", "context+spelling"])


class Induced(Space):
    """Vectors, and a `table` with a row for every word that was asked for.

    Its columns are `word`, `occurrences`, `evidence` and `expected_cosine`. A word whose evidence
    is "none" has no vector.
    """

    def __init__(
        self, words: Sequence[str], vectors: NDArray[np.float32], table: pd.DataFrame
    ) -> None:
        super().__init__(words, vectors)
        self.table = table


def induce(
    fitted: FittedMap,
    tokens: Tokens,
    words: Sequence[str] | None,
    *,
    min_count: int = 1,
    extend: Space | None = None,
    extend_name: str = "the vectors to extend",
    threads: int | None = None,
) -> Induced:
    """Without `words`: every word that occurs `min_count` times and has no vector yet."""
    tokens, counts = matched_tokens(tokens, fitted.matching)
    held: set[str] = set()  # a row of zeros is no vector
    if extend is not None:
        _check_same_space(fitted, extend, extend_name)
        held = set(compress(extend.words, extend.vectors.any(axis=1)))
    if words is None:
        known = set(fitted.known if extend is None else fitted.matching.forms(held))
        new = (form for form, count in counts.items() if count >= min_count and form not in known)
        words = sorted(new, key=lambda form: (-counts[form], form))
    elif old := [word for word in words if word in held]:
        warn(f"{extend_name}: kept the vectors that it has for {_some(old)}")
        words = [word for word in words if word not in held]
    vectors, table = _predict(fitted, tokens, counts, words, thread_count(threads))
    found = (table["evidence"] != "none").to_numpy(bool)
    if not found.all():
        missing = _some(table["word"][~found].tolist())
        warn(f"no vector for {missing}: not in the text, or only beside words unknown to the map")
    names, vectors = table["word"][found].tolist(), vectors[found]
    if extend is not None:
        names, vectors = _extended(extend, names, vectors, fitted.matching)
    return Induced(names, vectors, table)


def _extended(
    old: Space, words: list[str], vectors: NDArray[np.float32], matching: Matching
) -> tuple[list[str], NDArray[np.float32]]:
    """The old rows and then the new. A word whose old row is all zeros has it filled in place."""
    is_new = np.array([word not in old for word in words], bool)
    extended = np.concatenate([old.vectors, vectors[is_new]])
    position = matching.rows(words)
    empty = np.flatnonzero(~old.vectors.any(axis=1))
    for row, form in zip(empty, matching.forms(old.words[row] for row in empty), strict=True):
        if form in position:
            extended[row] = vectors[position[form]]
    return old.words + list(compress(words, is_new)), extended


def rows_in_text(
    fitted: FittedMap, tokens: Tokens, forms: Sequence[str], threads: int
) -> sparse.csr_array:
    """The source row of each form. Only these rows of the text's counts are kept."""
    features, contexts = fitted.features, fitted.features.vocab
    extra = [form for form in dict.fromkeys(forms) if form not in contexts.index]
    vocab = Vocabulary(contexts.words + extra, np.pad(contexts.counts, (0, len(extra))))
    ids = np.array([vocab.index[form] for form in forms], np.int64)
    counts = sparse.csr_array((len(ids), len(contexts)), dtype=np.int64)
    for chunk in count_chunks(tokens, vocab, features.context, threads, _CHUNK_TOKENS):
        counts = counts + joined(chunk).as_csr()[ids][:, : len(contexts)]
    return source_rows(counts, ids, features)


def _predict(
    fitted: FittedMap, tokens: Tokens, counts: Counter[str], words: Sequence[str], threads: int
) -> tuple[NDArray[np.float32], pd.DataFrame]:
    forms = fitted.matching.forms(words)
    occurrences = np.array([counts[form] for form in forms], np.int64)
    rows = rows_in_text(fitted, tokens, forms, threads)
    vectors = np.zeros((len(forms), fitted.weights.shape[1]), np.float32)
    evidence, expected = np.zeros(len(forms), np.int64), np.zeros(len(forms))
    for start in track(range(0, len(forms), _WORDS_AT_ONCE), "inducing", unit="block"):
        block = slice(start, start + _WORDS_AT_ONCE)
        prediction = predict(fitted, forms[block], rows[block], occurrences[block])
        vectors[block], expected[block] = prediction.vectors, prediction.expected_cosine
        spelled = prediction.spelling_scale * row_norms(prediction.evidence.spelling)
        evidence[block] = (prediction.context_scale > 0) + 2 * (spelled > 0)
    # A listed word that never occurs is more often a slip than a request to guess from its letters.
    evidence[occurrences == 0] = 0
    table = {
        "word": pd.Series(words, dtype=object),
        "occurrences": occurrences,
        "evidence": _EVIDENCE[evidence],
        "expected_cosine": np.where(evidence > 0, expected, np.nan),
    }
    return vectors, pd.DataFrame(table)


def _check_same_space(fitted: FittedMap, space: Space, name: str) -> None:
    dimensions = fitted.weights.shape[1]
    if is_sparse(space.vectors) or space.vectors.shape[1] != dimensions:
        raise CountbridgeError(
            f"{name}: has {space.vectors.shape[1]} dimensions, and the map gives {dimensions} "
            "dense ones; extend the vectors that the map was fitted to"
        )
    rows = fitted.matching.rows(space.words)
    for form, vector in zip(fitted.anchors, fitted.anchor_vectors, strict=True):
        if form in rows and (
            np.linalg.norm(space.vectors[rows[form]] - vector) > 0.01 * np.linalg.norm(vector)
        ):
            warn(
                f"{name}: its vector for {form!r} is not the one that the map was fitted to, "
                "so the new vectors may not belong in this space"
            )
            return


def _some(words: Sequence[str]) -> str:
    shown = ", ".join(repr(word[:40]) for word in words[:5])
    return shown + (f" and {len(words) - 5:,} more" if len(words) > 5 else "")
