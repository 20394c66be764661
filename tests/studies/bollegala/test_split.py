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
    """Return the words, and the subset (every fourth word) that occurs in benchmarks."""
    words = [f"w{rank}" for rank in range(size)]
    return words, set(words[::4])


@pytest.mark.parametrize(("size", "bin_size"), [(45_000, 10_000), (9_000, 3_000)])
def test_test_set_is_balanced_across_frequency_bins(size, bin_size):
    split = split_words(*vocabulary(size), validation=300, test=300, seed=0)
    assert np.bincount(split.test // bin_size).tolist() == [100, 100, 100]
    assert len(split.validation) == 300


@given(size=st.integers(20, 4000), seed=st.integers(0, 99))
def test_split_partitions_vocabulary_and_trains_on_benchmark_words(size, seed):
    words, in_benchmark = vocabulary(size)
    split = split_words(words, in_benchmark, validation=300, test=300, seed=seed, further=3000)
    held_out = [*split.validation, *split.test, *split.further]
    assert sorted([*split.train, *held_out]) == list(range(size))
    assert len(split.train) > len(split.benchmark)
    assert min(len(split.validation), len(split.test)) >= 3
    assert not in_benchmark & {words[row] for row in held_out}


def test_further_test_set_is_balanced_and_leaves_others_unchanged():
    without_further, split = (
        split_words(*vocabulary(45_000), 300, 300, 0, further) for further in (0, 3000)
    )
    assert np.bincount(split.further // 10_000).tolist() == [1000] * 3
    assert np.array_equal(without_further.test, split.test)
    assert np.array_equal(without_further.validation, split.validation)


def test_too_small_vocabulary_raises():
    with pytest.raises(CountbridgeError, match="lower `min_count`"):
        split_words(*vocabulary(8), validation=300, test=300, seed=0)


def all_test_words(words, split):
    return {words[row] for row in [*split.test, *split.further]}


@given(seed=st.integers(0, 99))
@settings(max_examples=10)
def test_custom_benchmark_displaces_only_its_words(seed):
    words, in_benchmark = vocabulary(6000)
    before = split_words(words, in_benchmark, 300, 300, seed, 3000)
    custom = {words[before.test[0]], *words[1:40]}
    after = split_words(words, in_benchmark | custom, 300, 300, seed, 3000)
    for name in ("test", "validation"):
        old, new = ({words[row] for row in getattr(split, name)} for split in (before, after))
        assert old - custom == old & new


def test_held_out_words_are_stable_across_vocabularies():
    words, in_benchmark = vocabulary(20_000)
    noise = np.random.default_rng(0).lognormal(0, 0.3, len(words))
    smaller_vocab = [words[row] for row in np.argsort(np.arange(len(words)) * noise)[:8000]]
    large, small = (
        split_words(vocab, in_benchmark, 300, 300, 0, 3000) for vocab in (words, smaller_vocab)
    )
    in_large = all_test_words(words, large) & set(smaller_vocab)
    assert len(in_large & all_test_words(smaller_vocab, small)) > 0.97 * len(in_large)
    assert not in_large & {smaller_vocab[row] for row in small.validation}
    reseeded = all_test_words(words, split_words(words, in_benchmark, 300, 300, 1, 3000))
    assert len(reseeded & all_test_words(words, large)) < 0.25 * len(reseeded)


def test_legacy_split_is_kept_until_benchmarks_change(tmp_path):
    with tarfile.open(next(RELEASED.glob("82aaa23*"))) as archive:
        archive.extractall(tmp_path, filter="data")
    results = next(tmp_path.rglob("results/tiny"))
    config = json.loads((results / "provenance.json").read_text())["config"]
    sizes = {name: config["fit"][f"{name}_words"] for name in ("validation", "test", "further")}
    stored = (results / "split.tsv").read_bytes()
    word = read_table(results / "split.tsv").query("split == 'test'")["word"].iloc[0]

    def run_split(*extra_benchmarks):
        benchmarks = [tmp_path / "pairs.txt", tmp_path / "analogies.txt", *extra_benchmarks]
        inputs = {"vocab": results / "vocab.tsv", "vectors": []}
        params = {"user_benchmarks": benchmarks, "sizes": sizes, "seed": config["seed"]}
        run_script("split", inputs, results / "split.tsv", **params)
        return (results / "split.tsv").read_bytes()

    assert run_split() == stored
    (tmp_path / "custom.txt").write_text(f"{word} the 1\nthe of 2\nof a 3\n")
    assert f"\n{word}\ttrain\tTrue\n".encode() in run_split(tmp_path / "custom.txt")
