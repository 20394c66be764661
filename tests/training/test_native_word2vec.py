from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stream import prepared_chunks
from countbridge._errors import CountbridgeError
from countbridge._native.lanes import aligned_zeros
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import LINE_END
from countbridge._text.vocabulary import GAP, build_vocabulary
from countbridge._training import native_word2vec
from countbridge._training.native_word2vec import train
from countbridge._training.spec import paper_spec
from countbridge._training.word2vec_kernels import (
    SPARE_ROWS,
    Block,
    Windows,
    draw_pool,
    thin,
    train_windows,
)
from countbridge._training.word2vec_merge import merge

SPEC = paper_spec("sgns", 16, word2vec_backend="native")
BASELINE = replace(SPEC, context=ContextSpec(2, "none", delete_rare=True), sample=0, epochs=25)


@pytest.fixture(scope="module")
def chain():
    """Five words of uneven frequency, each of which hints at the next, and some rare ones."""
    rng, word, text = np.random.default_rng(0), 0, []
    for draw in rng.choice(7, 60_000, p=[0.25, 0.05, 0.03, 0.03, 0.04, 0.4, 0.2]).tolist():
        word = draw if draw < 5 else (word + 1) % 5
        text.append(f"w{word}" if draw < 6 else f"rare{len(text)}")
    tokens = tokenize_corpus([text[at : at + 30] for at in range(0, len(text), 30)])
    return tokens, build_vocabulary(tokens, 5)


def optimum(corpus, spec):
    """Levy and Goldberg (2014): w·c = log(pairs / (neg × the word's pairs × the noise's share))."""
    pairs = count_cooccurrences(*corpus, spec.context).toarray()
    ids = np.concatenate(list(prepared_chunks(*corpus, spec.context)))
    noise = np.bincount(ids[ids >= 0]) ** spec.cds
    return np.log(pairs / np.outer(spec.neg * pairs.sum(axis=1), noise / noise.sum()))


def test_sgns_reaches_its_closed_form_with_many_blocks_at_once(chain, monkeypatch):
    monkeypatch.setattr(native_word2vec, "_BLOCKS_AT_ONCE", (32,))
    model = train(*chain, BASELINE)
    np.testing.assert_allclose(model.words @ model.contexts.T, optimum(chain, BASELINE), atol=0.1)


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
def test_each_hyperparameter_moves_sgns_to_its_own_closed_form(chain, spec):
    model, expected = train(*chain, spec), optimum(chain, spec)
    error = np.abs(model.words @ model.contexts.T - expected).mean()
    assert error < 0.02
    assert error < np.abs(optimum(chain, BASELINE) - expected).mean() / 2


@given(st.booleans(), st.sampled_from([16, 48]), st.integers(1, 5), st.integers(0, 99))
def test_a_window_takes_the_plain_gradient_step(cbow, width, negatives, seed):
    rows = aligned_zeros(SPARE_ROWS + 7, width)
    rows[SPARE_ROWS:] = np.random.default_rng(seed).normal(0, 0.5, (7, width))
    a, b, c, far, beyond, centre, noise = range(SPARE_ROWS, len(rows))
    text = np.array([LINE_END, beyond, LINE_END, a, centre, b, GAP, c, far, LINE_END])
    offsets, expected = np.where(text < 0, text, text * width), rows.astype(np.float64)
    inputs = expected[[a, b, c]].mean(axis=0, keepdims=True) if cbow else expected[[a, b, c]]
    outputs = expected[[centre, noise]]
    gradients = 3e-4 * ([1, 0] - expit(inputs @ outputs.T)) * [1, negatives]
    expected[[a, b, c]] += gradients @ outputs
    expected[[centre, noise]] += gradients.T @ inputs
    spec, pool = Windows(3, False, negatives, cbow), np.array([noise * width])
    train_windows(rows, Block(offsets, offsets, pool, 4, 5), spec, 3e-4, np.uint64(seed))
    np.testing.assert_allclose(rows[SPARE_ROWS:], expected[SPARE_ROWS:], atol=1.5e-6)


def merged_change(changes):
    """Merge changes to a word's vector. The common direction is the first axis."""
    shared, directions = aligned_zeros(2, 16), np.eye(1, 16, dtype=np.float32).repeat(2, axis=0)
    copies = aligned_zeros(len(changes), 2, 16)
    copies[:, 1] = changes
    merge(shared, np.array([0]), np.ones((len(changes), 2), np.int32), copies, directions, 0.0)
    return shared[0]


def test_equal_changes_are_averaged():
    change = np.random.default_rng(0).normal(size=16)
    np.testing.assert_allclose(merged_change([change] * 4), change, rtol=1e-4)


def test_orthogonal_changes_are_summed_although_they_agree_along_the_common_direction():
    axes = np.eye(16)
    np.testing.assert_allclose(merged_change(axes[1:5] + 9 * axes[0]), [9, 1, 1, 1, 1] + [0] * 11)


def test_a_token_is_kept_with_its_words_probability():
    ids = np.tile(np.array([0, 1, GAP, LINE_END], np.int32), 10_000)
    kept, (first, last) = thin(ids, 4, np.array([0.3, 1.5]), np.uint64(0))
    shares = np.bincount(kept[first:last] - GAP) / 9998
    np.testing.assert_allclose(shares, [1, 1, 0.3, 1], atol=0.02)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=9).filter(any), st.integers(1, 200))
def test_a_pool_has_each_words_share_of_the_negatives(counts, size):
    pool = draw_pool(np.cumsum(counts) / sum(counts), size, np.uint64(size))
    found = np.bincount(pool, minlength=len(counts))
    assert np.abs(found - np.multiply(counts, size / sum(counts))).max() < 2
    assert not found[np.equal(counts, 0)].any()


@pytest.mark.parametrize("model", ["sgns", "cbow"])
@pytest.mark.parametrize("blocks", [4, 32])
def test_any_number_of_threads_gives_the_same_bytes(topic_lines, model, blocks, monkeypatch):
    monkeypatch.setattr(native_word2vec, "_BLOCKS_AT_ONCE", (blocks,))
    tokens = tokenize_corpus(topic_lines)
    corpus, spec = (tokens, build_vocabulary(tokens, 1)), replace(SPEC, model=model, dim=20)
    models = (train(*corpus, spec, threads) for threads in (1, 2, 3, 9))
    assert len({(each.words.tobytes(), each.contexts.tobytes()) for each in models}) == 1


def test_the_highest_step_of_the_config_learns_and_divergence_is_an_error(chain):
    spec = replace(BASELINE, step=0.5, epochs=5)
    model = train(*chain, spec)
    assert np.abs(model.words @ model.contexts.T - optimum(chain, spec)).mean() < 0.2
    with pytest.raises(CountbridgeError, match="diverged"):
        train(*chain, replace(spec, step=50))
