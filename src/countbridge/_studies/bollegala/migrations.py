"""Backward compatibility with the first release, which split words by random permutation."""

from collections.abc import Callable

import numpy as np

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_columns
from countbridge._studies.bollegala.pair import WordOrder, WordSplit

_COMPARED_SPLITS = ("validation", "test")


def recover_legacy_split(
    path: StrPath, make_split: Callable[[WordOrder], WordSplit], seed: int
) -> WordSplit | None:
    """Return the legacy permutation-based split if it matches the split at `path`, else None.

    `make_split` splits the current vocabulary with the current settings, given a word order. Only
    the validation and test sets are compared. A stored split can therefore match even if it
    predates the extended test set (a second sample of unseen words), which the result then adds.
    """
    try:
        stored = np.array(read_columns(path, "split")[0])
    except (CountbridgeError, FileNotFoundError):
        return None
    split = make_split(np.random.default_rng(seed).permutation)
    matches = all(
        np.array_equal(stored == name, split.labels() == name) for name in _COMPARED_SPLITS
    )
    return split if matches else None
