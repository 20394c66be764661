"""What a map is learnt from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

SETS = ("train", "validation", "test")


@dataclass(frozen=True, eq=False)
class Split:
    """Three disjoint sets of sorted rows: to fit on, to choose settings by, and to report on."""

    train: NDArray[np.int64]
    validation: NDArray[np.int64]
    test: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Problem:
    """S and T, with a row for each word, and the split of those rows."""

    source: sparse.csr_array
    targets: NDArray[Any]
    split: Split

    def sample_targets(self, columns: int, seed: int) -> NDArray[Any]:
        """Up to so many columns of T, drawn at random, for tuning on."""
        drawn = np.random.default_rng(seed).permutation(self.targets.shape[1])[:columns]
        return self.targets[:, np.sort(drawn)]
