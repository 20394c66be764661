"""Tests on a real matrix with over 2³¹ non-zeros.

Run them with `./run test -m large`. They need 62 GB of temporary disk space.
"""

import shutil

import numpy as np
import pytest
from scipy import sparse

from countbridge._counting.cooccurrence import CountingResources, count_chunks, count_on_disk
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.stored import read_counts, read_explicit, write_counts, write_explicit
from countbridge._counting.weighting import apply_weighting, apply_weighting_in_blocks
from countbridge._native.matrices import row_norms, row_offsets
from countbridge._solvers.products import multiply
from countbridge._solvers.sgd import SGDSolver, run_passes
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens
from countbridge._text.vocabulary import Vocabulary

pytestmark = pytest.mark.large

N_WORDS, N_TOKENS, CONTEXT = 50_000, 24_900_000, ContextSpec(window=100)
LAST_ROWS = np.arange(N_WORDS - 50, N_WORDS)  # these rows start beyond entry 2³¹


@pytest.fixture(scope="module")
def corpus():
    """Return a corpus of uniformly sampled words, whose count matrix is 86% dense."""
    ids = np.random.default_rng(0).integers(N_WORDS, size=N_TOKENS + 1, dtype=np.int32)
    ids[-1] = LINE_END
    words, counts = [f"w{number}" for number in range(N_WORDS)], np.bincount(ids[:-1])
    return Tokens(words, counts, ids, np.zeros(1, DOCUMENT), [""]), Vocabulary(words, counts)


@pytest.fixture(scope="module")
def last_counts(corpus):
    ids = corpus[0].ids[:-1]
    distances = np.r_[-CONTEXT.window : 0, 1 : CONTEXT.window + 1]
    windows = (np.add.outer(np.flatnonzero(ids == word), distances).ravel() for word in LAST_ROWS)
    clipped = (positions[(positions >= 0) & (positions < N_TOKENS)] for positions in windows)
    return np.array([np.bincount(ids[positions], minlength=N_WORDS) for positions in clipped])


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "matrix"
    shutil.rmtree(tmp_path)


def test_large_counts_are_stored_and_weighted(corpus, last_counts, folder):
    write_counts(folder, count_on_disk(*corpus, CONTEXT, CountingResources(folder, 2 * 10**9)))
    counts, scale = read_counts(folder)
    assert counts.indptr[LAST_ROWS[0]] > 2**31
    assert counts.data.sum() == sum(2 * (N_TOKENS - k) for k in range(1, CONTEXT.window + 1))
    assert np.array_equal(counts[LAST_ROWS].toarray(), last_counts)
    tail = np.empty((0, N_WORDS))
    for block in apply_weighting_in_blocks(counts, scale, WeightSpec("log")):
        tail = block if block.shape[0] >= len(LAST_ROWS) else sparse.vstack([tail, block], "csr")
    np.testing.assert_allclose(tail[-len(LAST_ROWS) :].toarray(), np.log1p(last_counts), rtol=1e-6)


def test_large_source_is_stored_multiplied_and_fitted(corpus, last_counts, folder):
    def log_weight(rows):
        parts = rows.counts, rows.columns, row_offsets(rows.lengths)
        return apply_weighting(
            sparse.csr_array(parts, (len(rows.lengths), N_WORDS)), 1, WeightSpec("log")
        )

    for blocks in count_chunks(*corpus, CONTEXT, 2, chunk_size=2 * N_TOKENS):
        write_explicit(folder, map(log_weight, blocks), WeightSpec("log"))
    source, last = read_explicit(folder), np.log1p(last_counts).astype(np.float32)
    assert source.indptr[LAST_ROWS[0]] > 2**31
    np.testing.assert_allclose(row_norms(source)[LAST_ROWS], row_norms(last), rtol=1e-6)
    dense = np.random.default_rng(0).standard_normal((N_WORDS, 4), np.float32)
    np.testing.assert_allclose(multiply(source, dense)[LAST_ROWS], last @ dense, atol=0.01)
    in_place = SGDSolver(source, dense, LAST_ROWS, 1e-3, 0)
    on_copy = SGDSolver(
        sparse.csr_array(last), dense[LAST_ROWS], np.arange(len(LAST_ROWS)), 1e-3, 0
    )
    np.testing.assert_array_equal(run_passes(in_place, [2])[2], run_passes(on_copy, [2])[2])
