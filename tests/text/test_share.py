"""`corpus_share`, against plain lists of words."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from countbridge._text import share
from countbridge._text.share import share_of
from countbridge._text.tokens import DOCUMENT, LINE_END, Tokens


def numbered(documents):
    """A corpus of documents with lines of these lengths, in which no word occurs twice."""
    ids, starts, words = [], [], 0
    for number, lines in enumerate(documents):
        starts.append((len(ids), 0, number))
        for length in lines:
            ids += [*range(words, words + length), LINE_END]
            words += length
    types, counts = list(map(str, range(words))), np.ones(words, np.int64)
    return Tokens(types, counts, np.array(ids, np.int32), np.array(starts, DOCUMENT), ["a"])


def document_of_each_word(tokens):
    positions = np.flatnonzero(tokens.ids != LINE_END)
    return dict(zip(tokens.ids[positions].tolist(), tokens.documents_at(positions), strict=True))


@given(
    documents=st.lists(st.lists(st.integers(1, 25), max_size=5), min_size=1, max_size=8).filter(
        any
    ),
    shares=st.lists(st.floats(0.01, 1), min_size=2, max_size=2).map(sorted),
    seed=st.integers(0, 9),
)
@settings(max_examples=60)
def test_shares_nest_and_invent_no_neighbours(documents, shares, seed):
    whole = numbered(documents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(share, "_LONGEST_PASSAGE", 10)
        patch.setattr(share, "_BLOCK", 16)
        small, large = parts = [share_of(whole, each, seed) for each in shares]
    assert set(small.ids) <= set(large.ids)
    for part, asked in zip(parts, shares, strict=True):
        words = part.ids[part.ids != LINE_END].tolist()
        assert words == sorted(words) == np.flatnonzero(part.counts).tolist()
        assert 0 <= len(words) - asked * len(whole.types) <= 10
        assert part.ids[-1] == LINE_END != part.ids[0]
        neighbours = {pair for pair in pairwise(part.ids) if min(pair) != LINE_END}
        assert neighbours == {pair for pair in pairwise(whole.ids) if set(pair) <= set(words)}
        assert (LINE_END, LINE_END) not in pairwise(part.ids)
        assert document_of_each_word(part).items() <= document_of_each_word(whole).items()


def test_a_share_is_spread_over_the_corpus_and_follows_the_seed():
    whole = numbered([[200_000]])
    first, again, other = (share_of(whole, 0.25, seed).counts for seed in (0, 0, 1))
    assert first.reshape(2, -1).mean(axis=1) == pytest.approx(0.25, abs=0.1)
    assert np.array_equal(first, again)
    assert (first * other).sum() < 0.5 * first.sum()
