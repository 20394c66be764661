"""Backward compatibility with the first release's training, validation and test split.

That release chose the words of each set from a random permutation of the vocabulary.
"""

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
    the validation and test sets are compared, because an old file may lack the further test set (a
    second sample of unseen words). The returned split has a further test set even if the file
    does not, provided that the current settings ask for one.
    """
    try:
        stored_labels = np.array(read_columns(path, "split")[0])
    except (CountbridgeError, FileNotFoundError):
        return None
    split = make_split(np.random.default_rng(seed).permutation)
    matches = all(
        np.array_equal(stored_labels == name, split.labels() == name) for name in _COMPARED_SPLITS
    )
    return split if matches else None
