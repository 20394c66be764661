"""Fit token vectors to text embeddings, and evaluate the fit on held-out texts.

The embeddings are either precomputed or come from the *teacher*, the encoder being distilled.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._distill.encoders import Teacher
from countbridge._distill.quality import QUALITY_COLUMNS, quality_metrics
from countbridge._distill.regression import Floats, Rows, Targets, TokenRegression
from countbridge._distill.subwords import SubwordTokenizer, copy_tokenizer, train_wordpiece
from countbridge._distill.texts import Texts
from countbridge._errors import CountbridgeError, warn
from countbridge._io.progress import track
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._native.threads import one_blas_thread
from countbridge._options import option

MIN_TEXTS = 100
_MIN_HELD_OUT, _MAX_HELD_OUT = 30, 2000
# The learning curve's smallest training set, and its maximum number of points.
_MIN_CURVE_TEXTS, _MAX_CURVE_POINTS = 30, 6
_N_WORST_TEXTS = 20


class FittedEncoder(NamedTuple):
    """The constructor arguments of `StaticEncoder`."""

    tokenizer: SubwordTokenizer
    vectors: Floats
    quality: pd.DataFrame
    summary: dict[str, Any]
    worst: pd.DataFrame  # the held-out texts with the lowest cosine to their true embeddings


def fit_encoder(
    corpus: Texts,
    teacher: Teacher | None,
    embeddings: NDArray[Any],
    tokenizer: SubwordTokenizer | None,
    dim: int | None,
    seed: int,
    threads: int,
) -> FittedEncoder:
    """Fit token vectors to the teacher's embeddings of the corpus.

    If there is no teacher, the precomputed `embeddings` are used instead.
    """
    max_tokens, token_vectors = None, None
    if teacher and not tokenizer:
        tokenizer = copy_tokenizer(getattr(teacher.encoder, "tokenizer", None))
        # The teacher ignores tokens past its length limit, so do not count them.
        limit = getattr(teacher.encoder, "max_seq_length", None)
        max_tokens = limit if tokenizer and isinstance(limit, int) else None
    tokenizer = tokenizer or train_wordpiece(dict.fromkeys(corpus.texts))
    counts = tokenizer.count(corpus.texts, max_tokens)
    rows = _deduplicate(corpus, counts)
    if teacher:
        corpus, counts, rows = corpus.take(rows), counts[rows], np.arange(len(rows))
        token_vectors = _embed_tokens(teacher, tokenizer)
        _check_dim(dim, token_vectors.shape[1])
        embeddings = teacher.embed(corpus.texts, "text", corpus.location)
    _check_dim(dim, embeddings.shape[1])
    if not (norms := row_norms(embeddings)[rows]).all():
        raise CountbridgeError(
            f"{corpus.location(rows[norms.argmin()])}: its embedding is all zeros; embed that text "
            "again, or remove it"
        )
    regression = TokenRegression(counts, Targets(embeddings), token_vectors, threads, seed)
    with one_blas_thread():
        return _fit_and_evaluate(corpus, tokenizer, regression, rows, dim)


def _check_dim(dim: int | None, n_dims: int) -> None:
    if dim and dim > n_dims:
        raise CountbridgeError(
            f"{option('dim', dim)} is too large; the embeddings have only {n_dims:,} dimensions"
        )


def _embed_tokens(teacher: Teacher, tokenizer: SubwordTokenizer) -> Floats:
    """Embed each token as a one-token text. A token that decodes to "" gets a zero vector."""
    token_texts = tokenizer.token_texts()
    distinct_texts = sorted(set(token_texts) - {""})
    vectors = unit_rows(teacher.embed(distinct_texts, "token", lambda i: repr(distinct_texts[i])))
    rows = pd.Index(distinct_texts).get_indexer(token_texts)
    return np.where(rows[:, None] < 0, 0, vectors[rows])


def _deduplicate(corpus: Texts, counts: sparse.csr_array) -> Rows:
    """Return the indices of the texts to keep.

    A text is dropped if it has the same token counts as an earlier text. A text with no known
    tokens is dropped with a warning. Raises if fewer than `MIN_TEXTS` texts remain.
    """
    has_tokens = np.diff(counts.indptr) > 0
    hashes = counts @ np.random.default_rng(0).random(counts.shape[1])
    rows: Rows = np.sort(np.unique(hashes, return_index=True)[1])
    rows = np.compress(has_tokens[rows], rows)
    if len(rows) < MIN_TEXTS:
        raise CountbridgeError(
            f"the corpus has only {len(rows):,} distinct texts with known tokens, out of "
            f"{len(corpus.texts):,} texts in all; use at least {MIN_TEXTS} distinct texts, each "
            "on its own line or table row"
        )
    if not has_tokens.all():
        row = int(has_tokens.argmin())
        warn(
            f"{corpus.location(row)}: {corpus.texts[row]!r:.60} has no known tokens and is skipped "
            f"(texts affected: {np.sum(~has_tokens):,})"
        )
    return rows


def _fit_and_evaluate(
    corpus: Texts,
    tokenizer: SubwordTokenizer,
    regression: TokenRegression,
    rows: Rows,
    dim: int | None,
) -> FittedEncoder:
    """Compute a learning curve on held-out texts, then refit on all texts.

    Each point of the curve has twice as many training texts as the point before.
    """
    rows = np.random.default_rng(regression.seed).permutation(rows)
    n_held_out = min(max(len(rows) // 10, _MIN_HELD_OUT), _MAX_HELD_OUT)
    train, held_out = rows[:-n_held_out], rows[-n_held_out:]
    true_embeddings = regression.targets[held_out]
    if dim and dim < regression.targets.n_dims:
        regression = regression.reduce_dimensions(dim, train)
    penalty = regression.select_penalty(train[:-n_held_out], train[-n_held_out:])
    candidate_sizes = (len(train) >> power for power in reversed(range(_MAX_CURVE_POINTS)))
    sizes = [size for size in candidate_sizes if size >= _MIN_CURVE_TEXTS]
    # Evaluate on untruncated texts, as `encode` sees them, even if the teacher truncated them.
    held_out_counts = tokenizer.count([corpus.texts[row] for row in held_out])
    basis = regression.targets.basis
    fits = iter(
        track(
            regression.fit_increasing_sizes(rows, [*sizes, len(rows)], penalty),
            "fitting",
            len(sizes) + 1,
        )
    )
    table = []
    for size, weights in zip(sizes, fits, strict=False):
        predicted = unit_rows(held_out_counts @ weights)
        predicted = predicted if basis is None else predicted @ basis.T
        table.append((size, *quality_metrics(predicted, true_embeddings)))
    [vectors] = fits  # the one remaining fit uses all texts
    quality = pd.DataFrame(table, columns=QUALITY_COLUMNS)
    baseline_cosine = quality["cosine_of_mean"].iloc[-1]
    if quality["cosine"].iloc[-1] <= baseline_cosine:
        warn(
            "the encoder's predictions are no better than the mean of the embeddings; check that "
            "the embeddings are in the same order as the texts"
        )
    summary = {"texts": len(rows), "held_out": n_held_out, "penalty": penalty}
    worst = _worst_texts(corpus, held_out, np.sum(predicted * true_embeddings, axis=1))
    return FittedEncoder(tokenizer, vectors, quality, summary, worst)


def _worst_texts(corpus: Texts, rows: Rows, cosines: NDArray[Any]) -> pd.DataFrame:
    order = np.argsort(cosines, kind="stable")[:_N_WORST_TEXTS]
    table = [(*corpus.locations[rows[i]], float(cosines[i]), corpus.texts[rows[i]]) for i in order]
    return pd.DataFrame(table, columns=["file", "line", "cosine", "text"])
