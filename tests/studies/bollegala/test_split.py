import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripts import run_script

from countbridge import CountbridgeError
from countbridge._io.tsv import read_table
from countbridge._studies.bollegala.pair import split_words

RELEASED = Path(__file__).parents[2] / "released" / "data"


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


def held_out(words, split):
    return {words[row] for row in [*split.test, *split.further]}


@given(seed=st.integers(0, 99))
@settings(max_examples=10)
def test_a_benchmark_of_ones_own_replaces_only_its_own_words(seed):
    words, in_benchmark = vocabulary(6000)
    before = split_words(words, in_benchmark, 300, 300, seed, 3000)
    own = {words[before.test[0]], *words[1:40]}
    after = split_words(words, in_benchmark | own, 300, 300, seed, 3000)
    for name in ("test", "validation"):
        old, new = ({words[row] for row in getattr(split, name)} for split in (before, after))
        assert old - own == old & new


def test_two_vocabularies_hold_out_the_same_words_though_their_ranks_differ():
    words, in_benchmark = vocabulary(20_000)
    noise = np.random.default_rng(0).lognormal(0, 0.3, len(words))
    others = [words[row] for row in np.argsort(np.arange(len(words)) * noise)[:8000]]
    large, small = (split_words(each, in_benchmark, 300, 300, 0, 3000) for each in (words, others))
    in_large = held_out(words, large) & set(others)
    assert len(in_large & held_out(others, small)) > 0.97 * len(in_large)
    assert not in_large & {others[row] for row in small.validation}
    reseeded = held_out(words, split_words(words, in_benchmark, 300, 300, 1, 3000))
    assert len(reseeded & held_out(words, large)) < 0.25 * len(reseeded)


def test_a_released_split_is_kept_until_its_words_or_benchmarks_change(tmp_path):
    with tarfile.open(next(RELEASED.glob("82aaa23*"))) as archive:
        archive.extractall(tmp_path, filter="data")
    results = next(tmp_path.rglob("results/tiny"))
    config = json.loads((results / "provenance.json").read_text())["config"]
    sizes = {name: config["fit"][f"{name}_words"] for name in ("validation", "test", "further")}
    stored = (results / "split.tsv").read_bytes()
    word = read_table(results / "split.tsv").query("split == 'test'")["word"].iloc[0]

    def drawn(*more):
        own = [tmp_path / "pairs.txt", tmp_path / "analogies.txt", *more]
        inputs = {"vocab": results / "vocab.tsv", "vectors": []}
        params = {"own_benchmarks": own, "sizes": sizes, "seed": config["seed"]}
        run_script("split", inputs, results / "split.tsv", **params)
        return (results / "split.tsv").read_bytes()

    assert drawn() == stored
    (tmp_path / "own.txt").write_text(f"{word} the 1\nthe of 2\nof a 3\n")
    assert f"\n{word}\ttrain\tTrue\n".encode() in drawn(tmp_path / "own.txt")
