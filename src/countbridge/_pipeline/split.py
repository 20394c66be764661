"""The step that picks validation and test words."""

from collections.abc import Iterable

from countbridge._catalogue import benchmark_words
from countbridge._counting.normalize import normalize_word
from countbridge._mapping.split import split_words
from countbridge._storage.benchmarks import load_benchmark
from countbridge._storage.split import write_split
from countbridge._storage.vocab import read_vocab


def make_split(
    vocab: str, own_benchmarks: Iterable[str], out: str, *, validation: int, test: int, seed: int
) -> None:
    words = read_vocab(vocab).words
    own = (word for path in own_benchmarks for word in load_benchmark(path).words)
    reserved = benchmark_words().union(map(normalize_word, own))
    in_benchmark = {word for word in words if normalize_word(word) in reserved}
    write_split(out, words, split_words(words, in_benchmark, validation, test, seed))
