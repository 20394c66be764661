"""Inputs for fitting one map: a pair of matrices, and a split of the vocabulary.

A pair is a count matrix (the source) and an embedding (the target). The split has the training,
validation and test sets of Bollegala et al. (2017). It also has a *further test set*: a second
sample of unseen words, which narrows the confidence intervals.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.stored import read_explicit
from countbridge._errors import CountbridgeError, damaged_file_error
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_columns, write_rows
from countbridge._options import option
from countbridge._solvers.tuning import SPLIT_NAMES, Problem, Split
from countbridge._studies.bollegala.paper import MAX_TEST_FREQUENCY_RANK
from countbridge._text.characters import normalize_word
from countbridge._training.model import read_trained

MIN_NON_BENCHMARK_WORDS = 10
FURTHER_TEST = "further"
ABSENT = "absent"  # split label of words that are missing from a user-supplied vector file

_N_FREQUENCY_BINS = 3
_MAX_SET_FRACTION = 0.1  # no held-out set takes more than this fraction of the vocabulary

_Rows = NDArray[np.int64]
WordOrder = Callable[[_Rows], _Rows]  # sorts candidate rows into the order in which to take them


@dataclass(frozen=True, eq=False)
class WordSplit(Split):
    """A split of the vocabulary into training, validation, test and further test rows."""

    further: _Rows
    benchmark: _Rows  # words that occur in a benchmark; always a subset of `train`
    vocab_size: int

    @property
    def rows_with_targets(self) -> _Rows:
        """Sorted rows of all words that have a target vector.

        This is the whole vocabulary unless the target comes from a user-supplied file.
        """
        return np.sort(np.concatenate([self.train, self.validation, self.test, self.further]))

    def labels(self) -> NDArray[np.object_]:
        """Return the split label of each word in the vocabulary."""
        labels = np.full(self.vocab_size, ABSENT, object)
        for name in (*SPLIT_NAMES, FURTHER_TEST):
            labels[getattr(self, name)] = name
        return labels

    def to_full_vocabulary(self, rows: _Rows, vocab_size: int) -> "WordSplit":
        """Reindex the split into a larger vocabulary, in which word `i` has row `rows[i]`."""
        train, validation, test = rows[self.train], rows[self.validation], rows[self.test]
        return WordSplit(
            train, validation, test, rows[self.further], rows[self.benchmark], vocab_size
        )


def non_benchmark_mask(words: Sequence[str], benchmark_words: Collection[str]) -> NDArray[np.bool_]:
    """Return a mask of the words that occur in no benchmark and so can be held out."""
    # Join phrases with underscores, as benchmark scoring does.
    benchmark_forms = {word.replace(" ", "_") for word in benchmark_words}
    return np.array([normalize_word(word) not in benchmark_forms for word in words], dtype=bool)


def split_words(
    words: Sequence[str],
    benchmark_words: Collection[str],
    validation: int,
    test: int,
    seed: int,
    further: int = 0,
    order: WordOrder | None = None,
) -> WordSplit:
    """Split a frequency-sorted vocabulary, keeping all benchmark words in the training set.

    `validation`, `test` and `further` are the requested sizes of the validation, test and further
    test sets. Each is capped at a tenth of the vocabulary. Both test sets are sampled equally from
    three frequency bins. The validation set is sampled from the whole vocabulary.

    `order` decides which words are held out first. By default, words are sorted by a seeded hash of
    their spelling. Runs with similar vocabularies therefore hold out mostly the same words, which
    keeps their results comparable.
    """
    can_hold_out = non_benchmark_mask(words, benchmark_words)
    benchmark_rows = np.flatnonzero(~can_hold_out)
    if can_hold_out.sum() < MIN_NON_BENCHMARK_WORDS:
        raise CountbridgeError(
            f"only {can_hold_out.sum()} of the {len(words)} vocabulary words are outside the "
            f"benchmarks, but validation and testing need at least {MIN_NON_BENCHMARK_WORDS}; "
            f"lower {option('min_count')} or use a larger corpus"
        )
    max_set_size = max(
        _N_FREQUENCY_BINS, min(int(len(words) * _MAX_SET_FRACTION), int(can_hold_out.sum()) // 3)
    )
    frequency_bins = np.array_split(
        np.arange(min(len(words), MAX_TEST_FREQUENCY_RANK)), _N_FREQUENCY_BINS
    )
    test_order, validation_order = (order, order) if order else _hash_orders(words, seed)

    def hold_out(n_words: int, bins: list[_Rows], sort: WordOrder) -> _Rows:
        quotas = map(len, np.array_split(np.arange(min(n_words, max_set_size)), len(bins)))
        sampled = [sort(bin_rows[can_hold_out[bin_rows]])[: next(quotas)] for bin_rows in bins]
        can_hold_out[rows := np.sort(np.concatenate(sampled))] = False
        return rows

    # Sample the further test set last, so that its size does not affect the other two sets.
    test_rows = hold_out(test, frequency_bins, test_order)
    validation_rows = hold_out(validation, [np.arange(len(words))], validation_order)
    further_rows = hold_out(min(further, int(can_hold_out.sum()) // 2), frequency_bins, test_order)
    train_rows = np.union1d(np.flatnonzero(can_hold_out), benchmark_rows)
    return WordSplit(
        train_rows, validation_rows, test_rows, further_rows, benchmark_rows, len(words)
    )


def _hash_orders(words: Sequence[str], seed: int) -> tuple[WordOrder, WordOrder]:
    """Return functions that sort rows by ascending and by descending word hash.

    Test and validation words are taken from opposite ends. Even if two runs have different
    vocabularies, one run's validation words are then not the other run's test words.
    """
    digests = b"".join(blake2b(f"{seed} {word}".encode(), digest_size=8).digest() for word in words)
    hashes = np.frombuffer(digests, ">u8")

    def ascending(rows: _Rows) -> _Rows:
        return rows[np.argsort(hashes[rows], kind="stable")]

    return ascending, lambda rows: ascending(rows)[::-1]


def write_split(path: StrPath, words: Sequence[str], split: WordSplit) -> None:
    """Write split.tsv, with each word's split label and whether it occurs in a benchmark."""
    in_benchmark = np.isin(np.arange(len(words)), split.benchmark)
    rows = zip(words, split.labels(), in_benchmark, strict=True)
    write_rows(path, ["word", "split", "in_benchmark"], rows, escape_formulas=False)


def read_split(path: StrPath, vocab_size: int) -> WordSplit:
    """Read split.tsv and check that it is a valid split of `vocab_size` words."""
    labels, in_benchmark = map(np.array, read_columns(path, "split", "in_benchmark"))
    if (
        len(labels) != vocab_size
        or set(labels) - {FURTHER_TEST, ABSENT} != set(SPLIT_NAMES)
        or set(in_benchmark) - {"True", "False"}
    ):
        raise damaged_file_error(path, f"it is not a valid split of {vocab_size:,} words")
    train, validation, test, further = (
        np.flatnonzero(labels == name) for name in (*SPLIT_NAMES, FURTHER_TEST)
    )
    benchmark = np.flatnonzero(in_benchmark == "True")
    return WordSplit(train, validation, test, further, benchmark, vocab_size)


@dataclass(frozen=True, eq=False)
class PairProblem(Problem):
    """A regression problem whose split also records which words occur in benchmarks."""

    split: WordSplit

    def training_rows(self, variant: str) -> NDArray[np.int64]:
        """Return the rows on which to train one variant of the map.

        The "in_sample" variant is trained with the benchmark words, and "held_out" without them.
        """
        train = self.split.train
        return np.setdiff1d(train, self.split.benchmark) if variant == "held_out" else train


def read_pair(source: StrPath, target: StrPath, split: StrPath) -> PairProblem:
    """Read a pair's matrices and split.

    The matrices are memory-mapped, so jobs on the same node share one copy.
    """
    targets = read_trained(target)
    return PairProblem(read_explicit(source), targets, read_split(split, len(targets)))


def read_chosen_hyperparameters(tuning_path: StrPath) -> tuple[float, int]:
    """Return the selected L2 penalty and number of SGD passes from a pair's tuning table."""
    l2, passes, is_chosen = read_columns(tuning_path, "l2", "passes", "chosen")
    if is_chosen.count("True") != 1:
        raise damaged_file_error(tuning_path, "exactly one row must be marked as chosen")
    row = is_chosen.index("True")
    return float(l2[row]), int(passes[row])
