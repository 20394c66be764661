"""From texts and their embeddings to token vectors: the split, the fit and its test."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._distill.encoders import Teacher
from countbridge._distill.quality import COLUMNS, agreement
from countbridge._distill.regression import Floats, Regression, Rows, Targets
from countbridge._distill.subwords import Subwords, subwords_of, train_subwords
from countbridge._distill.texts import Texts
from countbridge._errors import CountbridgeError, warn
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._native.threads import one_blas_thread

MIN_TEXTS = 100
_MIN_HELD_OUT, _MAX_HELD_OUT = 30, 2000
_MIN_CURVE_TEXTS, _CURVE_POINTS = 30, 6
_WORST_TEXTS = 20


class Fitted(NamedTuple):
    """The parts of a static encoder."""

    subwords: Subwords
    vectors: Floats
    quality: pd.DataFrame
    summary: dict[str, Any]
    worst: pd.DataFrame


def fit_encoder(
    found: Texts,
    teacher: Teacher | None,
    embeddings: NDArray[Any],
    subwords: Subwords | None,
    dim: int | None,
    seed: int,
    threads: int,
) -> Fitted:
    """Fit to the teacher, or else to the embeddings."""
    max_tokens, token_vectors = None, None
    if teacher and not subwords:
        subwords = subwords_of(getattr(teacher.encoder, "tokenizer", None))
        # What the teacher cuts off cannot have shaped its embedding.
        limit = getattr(teacher.encoder, "max_seq_length", None)
        max_tokens = limit if subwords and isinstance(limit, int) else None
    subwords = subwords or train_subwords(dict.fromkeys(found.texts))
    counts = subwords.count(found.texts, max_tokens)
    rows = _distinct_rows(found, counts)
    if teacher:
        found, counts, rows = found.take(rows), counts[rows], np.arange(len(rows))
        token_vectors = _token_vectors(teacher, subwords)
        _require_width(dim, token_vectors.shape[1])
        embeddings = teacher.embed(found.texts, "text", found.place)
    _require_width(dim, embeddings.shape[1])
    if not (lengths := row_norms(embeddings)[rows]).all():
        raise CountbridgeError(
            f"{found.place(rows[lengths.argmin()])}: its embedding is all zeros; embed that text "
            "again, or remove it"
        )
    data = Regression(counts, Targets(embeddings), token_vectors, threads, seed)
    with one_blas_thread():
        return _fit_and_test(found, subwords, data, rows, dim)


def _require_width(dim: int | None, width: int) -> None:
    if dim and dim > width:
        raise CountbridgeError(f"the embeddings have {width:,} dimensions, so {dim:,} are too many")


def _token_vectors(teacher: Teacher, subwords: Subwords) -> Floats:
    """Embed each token as a text of its own. One with no spelling gets zeros."""
    spellings = subwords.spellings()
    distinct = sorted(set(spellings) - {""})
    embedded = unit_rows(teacher.embed(distinct, "token", lambda at: repr(distinct[at])))
    rows = pd.Index(distinct).get_indexer(spellings)
    return np.where(rows[:, None] < 0, 0, embedded[rows])


def _distinct_rows(found: Texts, counts: sparse.csr_array) -> Rows:
    """Return the first text of each bag of tokens. Refuse too few, and warn of empty bags."""
    has_tokens = np.diff(counts.indptr) > 0
    hashes = counts @ np.random.default_rng(0).random(counts.shape[1])
    rows: Rows = np.sort(np.unique(hashes, return_index=True)[1])
    rows = np.compress(has_tokens[rows], rows)
    if len(rows) < MIN_TEXTS:
        raise CountbridgeError(
            f"the corpus has {len(rows):,} different texts with a known token, among "
            f"{len(found.texts):,}; give at least {MIN_TEXTS}, one on each line or in each row"
        )
    if not has_tokens.all():
        row = int(has_tokens.argmin())
        warn(
            f"{found.place(row)}: {found.texts[row]!r:.60} has no known token, and is left out "
            f"(such texts: {np.sum(~has_tokens):,})"
        )
    return rows


def _fit_and_test(
    found: Texts, subwords: Subwords, data: Regression, rows: Rows, dim: int | None
) -> Fitted:
    """Fit on ever more rows. All fits but the last leave the held-out texts out."""
    rows = np.random.default_rng(data.seed).permutation(rows)
    held_out = min(max(len(rows) // 10, _MIN_HELD_OUT), _MAX_HELD_OUT)
    train, test = rows[:-held_out], rows[-held_out:]
    expected = data.targets[test]
    if dim and dim < data.targets.width:
        data = data.reduced(dim, train)
    penalty = data.best_penalty(train[:-held_out], train[-held_out:])
    halves = (len(train) >> power for power in reversed(range(_CURVE_POINTS)))
    sizes = [size for size in halves if size >= _MIN_CURVE_TEXTS]
    # Whole texts, as `encode` will see them, although the teacher may have seen only their start.
    asked, basis = subwords.count([found.texts[row] for row in test]), data.targets.basis
    fits = iter(track(data.path(rows, [*sizes, len(rows)], penalty), "fitting", len(sizes) + 1))
    table = []
    for size, weights in zip(sizes, fits, strict=False):
        predicted = unit_rows(asked @ weights)
        predicted = predicted if basis is None else predicted @ basis.T
        table.append((size, *agreement(predicted, expected)))
    [vectors], quality = fits, pd.DataFrame(table, columns=COLUMNS)
    if quality["cosine"].iloc[-1] <= quality["cosine_of_mean"].iloc[-1]:
        warn("the fit is no better than the mean embedding; are the rows in the texts' order?")
    summary = {"texts": len(rows), "held_out": held_out, "penalty": penalty}
    worst = _worst(found, test, np.sum(predicted * expected, axis=1))
    return Fitted(subwords, vectors, quality, summary, worst)


def _worst(found: Texts, rows: Rows, cosines: NDArray[Any]) -> pd.DataFrame:
    order = np.argsort(cosines, kind="stable")[:_WORST_TEXTS]
    table = [(*found.places[rows[at]], float(cosines[at]), found.texts[rows[at]]) for at in order]
    return pd.DataFrame(table, columns=["file", "line", "cosine", "text"])
