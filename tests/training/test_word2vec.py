"""Tests of the gensim backend for SGNS and CBOW."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from gensim.models import Word2Vec
from hypothesis import given
from hypothesis import strategies as st

from countbridge._counting.cooccurrence import count_cooccurrences, weight_scale
from countbridge._counting.spec import ContextSpec
from countbridge._counting.stream import filtered_chunks
from countbridge._errors import CountbridgeError
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.tokens import LINE_END
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.spec import bollegala_spec
from countbridge._training.word2vec import (
    MAX_SENTENCE_LENGTH,
    line_sentences,
    train_word2vec,
    window_pairs,
)

SPEC = bollegala_spec("sgns", 8, epochs=1)
split_points = st.lists(st.integers(0, 60), max_size=4).map(sorted)


@pytest.fixture(scope="module")
def corpus(topic_lines):
    tokens = tokenize_corpus(topic_lines)
    return tokens, build_vocabulary(tokens, 5)


def train(corpus, spec):
    tokens, vocab = corpus
    return train_word2vec(lambda: filtered_chunks(tokens, vocab, spec.context), len(vocab), spec)


def split_lines(ids):
    lines = [[]]
    for word in ids:
        lines.append([]) if word == LINE_END else lines[-1].append(word)
    return [line for line in lines if line]


@given(st.lists(st.integers(-1, 5), max_size=60), split_points)
def test_sentences_match_lines_for_any_chunking(ids, split_points):
    assert list(line_sentences(np.split(np.array(ids, np.int32), split_points))) == split_lines(ids)


@given(st.lists(st.integers(-2, 9), max_size=60), split_points, st.integers(1, 6))
def test_window_pairs_match_naive_loop(ids, split_points, window):
    expected = [
        [line[i - k], word]
        for line in split_lines(ids)
        for i, word in enumerate(line)
        for k in range(1, min(window, i) + 1)
        if word >= 0 and line[i - k] >= 0
    ]
    chunks = np.split(np.array(ids, np.int32), split_points)
    batches = window_pairs(chunks, ContextSpec(window), np.random.default_rng(0))
    assert [pair for pairs in batches for pair in pairs.tolist()] == expected


def test_dynamic_window_keeps_pairs_with_linear_probability():
    chunks = [np.arange(40_000, dtype=np.int32)]
    batches = window_pairs(chunks, ContextSpec(5, dyn="linear"), np.random.default_rng(0))
    distances = np.diff(np.vstack(list(batches))).ravel()
    np.testing.assert_allclose(
        np.bincount(distances)[1:] / 40_000, [1, 0.8, 0.6, 0.4, 0.2], atol=0.01
    )


@pytest.mark.parametrize("sub", ["none", "dirty", "clean"])
@pytest.mark.parametrize("delete_rare", [False, True])
def test_gensim_receives_exactly_the_counted_pairs(corpus, monkeypatch, sub, delete_rare):
    received = Counter()

    def record(model, sentences, total_words, epochs):
        sentences = list(sentences)
        assert (model.sample, model.shrink_windows) == (0, False)
        assert total_words == sum(map(len, sentences))
        for line in sentences:
            for i, word in enumerate(line):
                for other in line[max(0, i - model.window) : i]:
                    received.update([(word, other), (other, word)])

    monkeypatch.setattr(Word2Vec, "train", record)
    context = ContextSpec(3, "none", sub, 5e-3, delete_rare)
    train(corpus, replace(SPEC, context=context, sample=0))
    counts = count_cooccurrences(*corpus, context).todok()
    assert received == {pair: count // weight_scale(context) for pair, count in counts.items()}


@pytest.mark.parametrize("model", ["sgns", "cbow"])
def test_paper_settings_match_plain_gensim(corpus, topic_lines, model):
    _, vocab = corpus
    lines = [[word for word in line if word in vocab.index] for line in topic_lines]
    # These are the learning rates of the original word2vec.
    sg, alpha = {"sgns": (1, 0.025), "cbow": (0, 0.05)}[model]
    reference = Word2Vec(vector_size=8, sg=sg, alpha=alpha, seed=3, workers=1, sorted_vocab=0)
    reference.build_vocab_from_freq(dict(zip(vocab.words, vocab.counts.tolist(), strict=True)))
    reference.train(lines, total_words=sum(map(len, lines)), epochs=5)
    ours = train(corpus, bollegala_spec(model, 8, seed=3))
    assert np.array_equal(ours.words, reference.wv[vocab.words])
    assert np.array_equal(ours.contexts, reference.syn1neg)


def test_noise_distribution_is_correct_with_absent_words(monkeypatch):
    counts, probabilities = {1: 500, 2: 3, 4: 80, 7: 20}, {}

    def record(model, sentences, total_words, epochs):
        received = Counter(key for line in sentences for key in line)
        table = np.diff(model.cum_table, prepend=0) / model.cum_table[-1]
        probabilities.update(
            (count, table[model.wv.key_to_index[key]]) for key, count in received.items()
        )

    monkeypatch.setattr(Word2Vec, "train", record)
    ids = np.repeat(np.array(list(counts), np.int32), list(counts.values()))
    model = train_word2vec(lambda: [ids], 9, SPEC)
    total = sum(count**0.75 for count in counts.values())
    assert probabilities == pytest.approx({count: count**0.75 / total for count in counts.values()})
    assert np.flatnonzero(model.words.any(axis=1)).tolist() == list(counts)


def test_sgns_learns_from_pairs(corpus, topic_accuracy):
    context = ContextSpec(5, "linear", "clean", 1e-2)
    model = train(corpus, replace(SPEC, context=context, sample=0, epochs=5))
    assert topic_accuracy(corpus[1].words, model.words) > 0.9


def test_long_lines_are_not_truncated():
    ids = np.array([0, 1] * (2 * MAX_SENTENCE_LENGTH) + [2, 3] * 50 + [LINE_END], np.int32)
    assert [word for line in line_sentences([ids]) for word in line] == ids[:-1].tolist()
    spec = replace(SPEC, sample=0)
    once, twice = (train_word2vec(lambda: [ids], 5, replace(spec, epochs=n)) for n in (1, 2))
    assert (once.words != twice.words).any(axis=1).tolist() == [True] * 4 + [False]


def test_stream_error_is_raised_without_hanging():
    passes = iter(range(100))

    def read_chunks():
        yield np.array([0, 1, LINE_END], np.int32)
        if next(passes) > 0:
            raise OSError("disk failure")

    with pytest.raises(OSError, match="disk failure"):
        train_word2vec(read_chunks, 2, SPEC)


def test_corpus_without_pairs_is_rejected():
    with pytest.raises(CountbridgeError, match="share a window"):
        train_word2vec(lambda: [np.array([0, LINE_END, 1, LINE_END], np.int32)], 2, SPEC)
