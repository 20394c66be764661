"""Corpus sampling (`corpus_share`), checked against plain lists of words."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countbridge._text import sampling
from countbridge._text.sampling import sample_tokens
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens


def build_corpus(documents):
    """Build a corpus of unique words, given the line lengths of each document."""
    ids, starts, n_words = [], [], 0
    for number, line_lengths in enumerate(documents):
        starts.append((len(ids), 0, number))
        for length in line_lengths:
            ids += [*range(n_words, n_words + length), LINE_END]
            n_words += length
    types, counts = list(map(str, range(n_words))), np.ones(n_words, np.int64)
    return Tokens(types, counts, np.array(ids, np.int32), np.array(starts, DOCUMENT), ["a"])


def document_of_each_word(tokens):
    positions = np.flatnonzero(tokens.ids != LINE_END)
    return dict(zip(tokens.ids[positions].tolist(), tokens.documents_at(positions), strict=True))


@given(
    documents=st.lists(st.lists(st.integers(1, 25), max_size=5), min_size=1, max_size=8).filter(
        any
    ),
    fractions=st.lists(st.floats(0.01, 1), min_size=2, max_size=2).map(sorted),
    seed=st.integers(0, 9),
)
@settings(max_examples=60)
def test_samples_are_nested_and_create_no_new_bigrams(documents, fractions, seed):
    corpus = build_corpus(documents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sampling, "_MAX_PASSAGE_TOKENS", 10)
        patch.setattr(sampling, "_BLOCK_SIZE", 16)
        small, large = samples = [sample_tokens(corpus, fraction, seed) for fraction in fractions]
    assert set(small.ids) <= set(large.ids)
    for sample, fraction in zip(samples, fractions, strict=True):
        words = sample.ids[sample.ids != LINE_END].tolist()
        assert words == sorted(words) == np.flatnonzero(sample.counts).tolist()
        assert 0 <= len(words) - fraction * len(corpus.types) <= 10
        assert sample.ids[-1] == LINE_END != sample.ids[0]
        bigrams = {pair for pair in pairwise(sample.ids) if min(pair) != LINE_END}
        assert bigrams == {pair for pair in pairwise(corpus.ids) if set(pair) <= set(words)}
        assert (LINE_END, LINE_END) not in pairwise(sample.ids)
        assert document_of_each_word(sample).items() <= document_of_each_word(corpus).items()


def test_sample_is_uniform_and_determined_by_seed():
    corpus = build_corpus([[200_000]])
    first, repeat, other = (sample_tokens(corpus, 0.25, seed).counts for seed in (0, 0, 1))
    assert first.reshape(2, -1).mean(axis=1) == pytest.approx(0.25, abs=0.1)
    assert np.array_equal(first, repeat)
    assert (first * other).sum() < 0.5 * first.sum()
