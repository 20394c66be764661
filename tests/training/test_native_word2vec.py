"""Tests of native SGNS and CBOW against closed-form optima and reference gradients."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stream import filtered_chunks
from countbridge._errors import CountbridgeError
from countbridge._native.lanes import aligned_zeros
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import LINE_END
from countbridge._text.vocabulary import GAP, build_vocabulary
from countbridge._training import native_word2vec
from countbridge._training.native_word2vec import train
from countbridge._training.spec import bollegala_spec
from countbridge._training.word2vec_kernels import (
    RESERVED_ROWS,
    Block,
    WindowSpec,
    sample_negative_pool,
    subsample,
    train_windows,
)
from countbridge._training.word2vec_merge import merge_updates

SPEC = bollegala_spec("sgns", 16, word2vec_backend="native")
BASELINE = replace(SPEC, context=ContextSpec(2, "none", delete_rare=True), sample=0, epochs=25)


@pytest.fixture(scope="module")
def markov_corpus():
    """Return a Markov-chain corpus of five words with unequal frequencies, plus some rare words."""
    rng, word, text = np.random.default_rng(0), 0, []
    for outcome in rng.choice(7, 60_000, p=[0.25, 0.05, 0.03, 0.03, 0.04, 0.4, 0.2]).tolist():
        word = outcome if outcome < 5 else (word + 1) % 5
        text.append(f"w{word}" if outcome < 6 else f"rare{len(text)}")
    tokens = tokenize_corpus([text[i : i + 30] for i in range(0, len(text), 30)])
    return tokens, build_vocabulary(tokens, 5)


def optimum(corpus, spec):
    """Return the optimal SGNS dot products (Levy and Goldberg 2014).

    They are w·c = log(count(w, c) / (neg × count(w) × P_noise(c))).
    """
    pairs = count_cooccurrences(*corpus, spec.context).toarray()
    ids = np.concatenate(list(filtered_chunks(*corpus, spec.context)))
    noise = np.bincount(ids[ids >= 0]) ** spec.cds
    return np.log(pairs / np.outer(spec.neg * pairs.sum(axis=1), noise / noise.sum()))


def test_sgns_reaches_optimum_with_many_parallel_blocks(markov_corpus, monkeypatch):
    monkeypatch.setattr(native_word2vec, "_BLOCKS_PER_ROUND", (32,))
    model = train(*markov_corpus, BASELINE)
    np.testing.assert_allclose(
        model.words @ model.contexts.T, optimum(markov_corpus, BASELINE), atol=0.1
    )


def with_context(**changes):
    return replace(BASELINE, context=replace(BASELINE.context, **changes))


@pytest.mark.parametrize(
    "spec",
    [
        with_context(window=1),
        with_context(window=12),
        with_context(dyn="linear"),
        with_context(sub="dirty", sub_threshold=0.05),
        with_context(sub="clean", sub_threshold=0.05),
        with_context(delete_rare=False),
        replace(BASELINE, neg=1),
        replace(BASELINE, neg=15),
        replace(BASELINE, cds=0.2),
    ],
)
@pytest.mark.slow
def test_sgns_reaches_optimum_for_each_hyperparameter(markov_corpus, spec):
    model, expected = train(*markov_corpus, spec), optimum(markov_corpus, spec)
    error = np.abs(model.words @ model.contexts.T - expected).mean()
    assert error < 0.02
    assert error < np.abs(optimum(markov_corpus, BASELINE) - expected).mean() / 2


@given(st.booleans(), st.sampled_from([16, 48]), st.integers(1, 5), st.integers(0, 99))
def test_window_update_matches_reference_gradient(cbow, width, negatives, seed):
    rows = aligned_zeros(RESERVED_ROWS + 7, width)
    rows[RESERVED_ROWS:] = np.random.default_rng(seed).normal(0, 0.5, (7, width))
    a, b, c, far, beyond, centre, noise = range(RESERVED_ROWS, len(rows))
    text = np.array([LINE_END, beyond, LINE_END, a, centre, b, GAP, c, far, LINE_END])
    offsets, expected = np.where(text < 0, text, text * width), rows.astype(np.float64)
    inputs = expected[[a, b, c]].mean(axis=0, keepdims=True) if cbow else expected[[a, b, c]]
    outputs = expected[[centre, noise]]
    gradients = 3e-4 * ([1, 0] - expit(inputs @ outputs.T)) * [1, negatives]
    expected[[a, b, c]] += gradients @ outputs
    expected[[centre, noise]] += gradients.T @ inputs
    spec, pool = WindowSpec(3, False, negatives, cbow), np.array([noise * width])
    train_windows(rows, Block(offsets, offsets, pool, 4, 5), spec, 3e-4, np.uint64(seed))
    np.testing.assert_allclose(rows[RESERVED_ROWS:], expected[RESERVED_ROWS:], atol=1.5e-6)


def merged_update(updates):
    """Merge updates to one word vector, with the first axis as the common direction."""
    shared, directions = aligned_zeros(2, 16), np.eye(1, 16, dtype=np.float32).repeat(2, axis=0)
    copies = aligned_zeros(len(updates), 2, 16)
    copies[:, 1] = updates
    merge_updates(
        shared, np.array([0]), np.ones((len(updates), 2), np.int32), copies, directions, 0.0
    )
    return shared[0]


def test_identical_updates_are_averaged():
    update = np.random.default_rng(0).normal(size=16)
    np.testing.assert_allclose(merged_update([update] * 4), update, rtol=1e-4)


def test_orthogonal_components_are_summed_despite_common_direction():
    axes = np.eye(16)
    np.testing.assert_allclose(merged_update(axes[1:5] + 9 * axes[0]), [9, 1, 1, 1, 1] + [0] * 11)


def test_subsampling_keeps_tokens_with_given_probability():
    ids = np.tile(np.array([0, 1, GAP, LINE_END], np.int32), 10_000)
    kept, (first, last) = subsample(ids, 4, np.array([0.3, 1.5]), np.uint64(0))
    fractions = np.bincount(kept[first:last] - GAP) / 9998
    np.testing.assert_allclose(fractions, [1, 1, 0.3, 1], atol=0.02)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=9).filter(any), st.integers(1, 200))
def test_negative_pool_matches_noise_distribution(counts, size):
    pool = sample_negative_pool(np.cumsum(counts) / sum(counts), size, np.uint64(size))
    actual = np.bincount(pool, minlength=len(counts))
    assert np.abs(actual - np.multiply(counts, size / sum(counts))).max() < 2
    assert not actual[np.equal(counts, 0)].any()


@pytest.mark.parametrize("model", ["sgns", "cbow"])
@pytest.mark.parametrize("blocks", [4, 32])
def test_result_is_independent_of_thread_count(topic_lines, model, blocks, monkeypatch):
    monkeypatch.setattr(native_word2vec, "_BLOCKS_PER_ROUND", (blocks,))
    tokens = tokenize_corpus(topic_lines)
    corpus, spec = (tokens, build_vocabulary(tokens, 1)), replace(SPEC, model=model, dim=20)
    models = (train(*corpus, spec, threads) for threads in (1, 2, 3, 9))
    assert len({(result.words.tobytes(), result.contexts.tobytes()) for result in models}) == 1


def test_maximum_configurable_learning_rate_converges(markov_corpus):
    spec = replace(BASELINE, step=0.5, epochs=5)
    model = train(*markov_corpus, spec)
    assert np.abs(model.words @ model.contexts.T - optimum(markov_corpus, spec)).mean() < 0.2


def test_divergence_raises(markov_corpus):
    with pytest.raises(CountbridgeError, match="diverged"):
        train(*markov_corpus, replace(BASELINE, step=50, epochs=5))
