"""Training, validation and test words, picked as Bollegala et al. pick them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError

SETS = ("train", "validation", "test")
_TEST_RANKS = 30_000
_BANDS = 3
_LARGEST_SHARE = 0.1
_FEWEST_WORDS = 10


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted vocabulary rows. `benchmark` words are all among the training words."""

    train: NDArray[np.int64]
    validation: NDArray[np.int64]
    test: NDArray[np.int64]
    benchmark: NDArray[np.int64]

    def labels(self) -> NDArray[np.object_]:
        labels = np.empty(len(self.train) + len(self.validation) + len(self.test), object)
        for name in SETS:
            labels[getattr(self, name)] = name
        return labels


def split_words(
    words: Sequence[str], in_benchmark: Collection[str], validation: int, test: int, seed: int
) -> Split:
    """Test words come equally from three bands of rank, and validation words from anywhere.

    Each set takes at most a tenth of a small vocabulary.
    """
    free = np.array([word not in in_benchmark for word in words], dtype=bool)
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
    return Split(train, np.sort(validation_rows), np.sort(test_rows), benchmark)
