import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from countbridge import CountbridgeError
from countbridge._studies.bollegala.pair import split_words


def vocabulary(size):
    words = [f"w{rank}" for rank in range(size)]
    return words, set(words[::4])


@pytest.mark.parametrize(("size", "band"), [(45_000, 10_000), (9_000, 3_000)])
def test_test_words_come_equally_from_three_bands(size, band):
    split = split_words(*vocabulary(size), validation=300, test=300, seed=0)
    assert np.bincount(split.test // band).tolist() == [100, 100, 100]
    assert len(split.validation) == 300


@given(size=st.integers(20, 4000), seed=st.integers(0, 99))
def test_the_sets_divide_the_vocabulary_and_spare_benchmark_words(size, seed):
    words, in_benchmark = vocabulary(size)
    split = split_words(words, in_benchmark, validation=300, test=300, seed=seed, further=3000)
    held_out = [*split.validation, *split.test, *split.further]
    assert sorted([*split.train, *held_out]) == list(range(size))
    assert len(split.train) > len(split.benchmark)
    assert min(len(split.validation), len(split.test)) >= 3
    assert not in_benchmark & {words[row] for row in held_out}


def test_further_words_are_drawn_like_test_words_and_change_neither_of_the_papers_sets():
    plain, split = (split_words(*vocabulary(45_000), 300, 300, 0, further) for further in (0, 3000))
    assert np.bincount(split.further // 10_000).tolist() == [1000] * 3
    assert np.array_equal(plain.test, split.test)
    assert np.array_equal(plain.validation, split.validation)


def test_a_tiny_vocabulary_is_refused():
    with pytest.raises(CountbridgeError, match="lower min_count"):
        split_words(*vocabulary(8), validation=300, test=300, seed=0)
