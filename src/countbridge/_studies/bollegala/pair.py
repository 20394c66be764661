"""What every step of a pair reads: its two matrices, and the split of its words."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.stored import read_explicit
from countbridge._errors import CountbridgeError, damaged
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_columns, write_rows
from countbridge._solvers.tuning import SETS, Problem, Split
from countbridge._studies.bollegala.paper import TEST_RANKS
from countbridge._text.characters import normalize_word
from countbridge._training.model import read_trained

MIN_FREE_WORDS = 10
FURTHER = "further"  # more test words than the paper's, to judge its claims by
ABSENT = "absent"  # words that a file of vectors lacks

_BANDS = 3
_LARGEST_SHARE = 0.1

_Rows = NDArray[np.int64]
WordOrder = Callable[[_Rows], _Rows]


@dataclass(frozen=True, eq=False)
class WordSplit(Split):
    """A split of the vocabulary. The words of the benchmarks are all among the training words."""

    further: _Rows
    benchmark: _Rows
    size: int  # of the vocabulary

    @property
    def known(self) -> _Rows:
        """The rows of all four sets. Only a target from a file leaves any out."""
        return np.sort(np.concatenate([self.train, self.validation, self.test, self.further]))

    def labels(self) -> NDArray[np.object_]:
        """The name of each row's set."""
        labels = np.full(self.size, ABSENT, object)
        for name in (*SETS, FURTHER):
            labels[getattr(self, name)] = name
        return labels

    def within(self, rows: _Rows, size: int) -> "WordSplit":
        """The same split, if its words are these rows of a vocabulary of that size."""
        train, validation, test = rows[self.train], rows[self.validation], rows[self.test]
        return WordSplit(train, validation, test, rows[self.further], rows[self.benchmark], size)


def outside_benchmarks(words: Sequence[str], in_benchmark: Collection[str]) -> NDArray[np.bool_]:
    """Whether each word is free to be held out."""
    reserved = {word.replace(" ", "_") for word in in_benchmark}  # as scoring matches phrases
    return np.array([normalize_word(word) not in reserved for word in words], dtype=bool)


def split_words(
    words: Sequence[str],
    in_benchmark: Collection[str],
    validation: int,
    test: int,
    seed: int,
    further: int = 0,
    order: WordOrder | None = None,
) -> WordSplit:
    """Test and further words come equally from three bands of rank, validation words from anywhere.

    Each set takes at most a tenth of a small vocabulary. Words are taken in the `order` of a hash
    of the word and the seed, so two vocabularies hold out much the same of the words they share.
    """
    free = outside_benchmarks(words, in_benchmark)
    benchmark = np.flatnonzero(~free)
    if free.sum() < MIN_FREE_WORDS:
        raise CountbridgeError(
            f"the vocabulary has {len(words)} words, {free.sum()} of them outside the benchmarks, "
            f"and validation and testing need {MIN_FREE_WORDS}; lower min_count or add text"
        )
    most = max(_BANDS, min(int(len(words) * _LARGEST_SHARE), int(free.sum()) // 3))
    by_rank = np.array_split(np.arange(min(len(words), TEST_RANKS)), _BANDS)
    for_testing, for_validation = (order, order) if order else _hashed_orders(words, seed)

    def take(number: int, bands: list[_Rows], ordered: WordOrder) -> _Rows:
        quotas = map(len, np.array_split(np.arange(min(number, most)), len(bands)))
        drawn = [ordered(band[free[band]])[: next(quotas)] for band in bands]
        free[rows := np.sort(np.concatenate(drawn))] = False
        return rows

    # Further words are drawn last, so that their number changes neither of the paper's sets.
    test_rows = take(test, by_rank, for_testing)
    validation_rows = take(validation, [np.arange(len(words))], for_validation)
    further_rows = take(min(further, int(free.sum()) // 2), by_rank, for_testing)
    train = np.union1d(np.flatnonzero(free), benchmark)
    return WordSplit(train, validation_rows, test_rows, further_rows, benchmark, len(words))


def _hashed_orders(words: Sequence[str], seed: int) -> tuple[WordOrder, WordOrder]:
    """Up and down the hashes, so that one vocabulary is not tuned on another's test words."""
    digests = b"".join(blake2b(f"{seed} {word}".encode(), digest_size=8).digest() for word in words)
    hashes = np.frombuffer(digests, ">u8")

    def rising(rows: _Rows) -> _Rows:
        return rows[np.argsort(hashes[rows], kind="stable")]

    return rising, lambda rows: rising(rows)[::-1]


def write_split(path: StrPath, words: Sequence[str], split: WordSplit) -> None:
    """Write each word's set, and whether a benchmark has it."""
    in_benchmark = np.isin(np.arange(len(words)), split.benchmark)
    rows = zip(words, split.labels(), in_benchmark, strict=True)
    write_rows(path, ["word", "split", "in_benchmark"], rows, escapes=False)


def read_split(path: StrPath, words: int) -> WordSplit:
    """Read the split of a vocabulary of so many words."""
    labels, in_benchmark = map(np.array, read_columns(path, "split", "in_benchmark"))
    if (
        len(labels) != words
        or set(labels) - {FURTHER, ABSENT} != set(SETS)
        or set(in_benchmark) - {"True", "False"}
    ):
        raise damaged(path, f"it is not a split of {words:,} words")
    train, validation, test, further = (np.flatnonzero(labels == name) for name in (*SETS, FURTHER))
    benchmark = np.flatnonzero(in_benchmark == "True")
    return WordSplit(train, validation, test, further, benchmark, words)


@dataclass(frozen=True, eq=False)
class PairProblem(Problem):
    """A problem whose split also knows the words of the benchmarks."""

    split: WordSplit

    def training_rows(self, variant: str) -> NDArray[np.int64]:
        """The variant `held_out` leaves out every word of the benchmarks."""
        train = self.split.train
        return np.setdiff1d(train, self.split.benchmark) if variant == "held_out" else train


def read_pair(source: StrPath, target: StrPath, split: StrPath) -> PairProblem:
    """The matrices are memory-mapped, so jobs on one node share them."""
    targets = read_trained(target)
    return PairProblem(read_explicit(source), targets, read_split(split, len(targets)))


def read_chosen(tuning: StrPath) -> tuple[float, int]:
    """The l2 and the passes that a pair's tuning table marks as chosen."""
    l2, passes, chosen = read_columns(tuning, "l2", "passes", "chosen")
    if chosen.count("True") != 1:
        raise damaged(tuning, "no row is chosen")
    row = chosen.index("True")
    return float(l2[row]), int(passes[row])
