"""Training, validation and test words, picked as Bollegala et al. pick them, and split.tsv."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table, write_table
from countbridge._solvers.problem import SETS, Split
from countbridge._text.normalize import normalize_word

_TEST_RANKS = 30_000
_BANDS = 3
_LARGEST_SHARE = 0.1
_FEWEST_WORDS = 10


@dataclass(frozen=True, eq=False)
class WordSplit(Split):
    """A split of the vocabulary. The words of the benchmarks are all among the training words."""

    benchmark: NDArray[np.int64]


def split_words(
    words: Sequence[str], in_benchmark: Collection[str], validation: int, test: int, seed: int
) -> WordSplit:
    """Test words come equally from three bands of rank, and validation words from anywhere.

    Each set takes at most a tenth of a small vocabulary.
    """
    reserved = {word.replace(" ", "_") for word in in_benchmark}  # as scoring matches phrases
    free = np.array([normalize_word(word) not in reserved for word in words], dtype=bool)
    benchmark = np.flatnonzero(~free)
    if free.sum() < _FEWEST_WORDS:
        raise CountbridgeError(
            f"the vocabulary has {len(words)} words, {free.sum()} of them outside the benchmarks, "
            f"and validation and testing need {_FEWEST_WORDS}; lower min_count or add text"
        )
    most = max(_BANDS, min(int(len(words) * _LARGEST_SHARE), int(free.sum()) // 3))
    random = np.random.default_rng(seed)
    bands = np.array_split(np.arange(min(len(words), _TEST_RANKS)), _BANDS)
    quotas = [len(part) for part in np.array_split(np.arange(min(test, most)), _BANDS)]
    test_rows = np.concatenate(
        [
            random.permutation(band[free[band]])[:quota]
            for band, quota in zip(bands, quotas, strict=True)
        ]
    )
    free[test_rows] = False
    validation_rows = random.permutation(np.flatnonzero(free))[: min(validation, most)]
    train = np.setdiff1d(np.arange(len(words)), np.concatenate([test_rows, validation_rows]))
    return WordSplit(train, np.sort(validation_rows), np.sort(test_rows), benchmark)


def write_split(path: StrPath, words: Sequence[str], split: WordSplit) -> None:
    """Write each word's set, and whether a benchmark has it."""
    in_benchmark = np.isin(np.arange(len(words)), split.benchmark)
    write_table(
        path, pd.DataFrame({"word": words, "split": split.labels(), "in_benchmark": in_benchmark})
    )


def read_split(path: StrPath, words: int) -> WordSplit:
    """Read the split of a vocabulary of so many words."""
    table = read_table(path).reindex(columns=["split", "in_benchmark"])
    if (
        len(table) != words
        or set(table["split"]) != set(SETS)
        or table["in_benchmark"].dtype != bool
    ):
        raise CountbridgeError(
            f"{path}: is damaged (it is not a split of {words:,} words); delete it and run again"
        )
    train, validation, test = (np.flatnonzero(table["split"] == name) for name in SETS)
    return WordSplit(train, validation, test, np.flatnonzero(table["in_benchmark"]))
