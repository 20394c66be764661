"""The splits of the first release, which were drawn by a shuffle."""

from collections.abc import Callable

import numpy as np

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_columns
from countbridge._studies.bollegala.pair import WordOrder, WordSplit

_PAPERS = ("validation", "test")


def shuffled_split(
    path: StrPath, draw: Callable[[WordOrder], WordSplit], seed: int
) -> WordSplit | None:
    """The split at `path`, if it was drawn by a shuffle, from today's words and settings.

    Splits were so drawn before they were hashed. Further words are added if it has none.
    """
    try:
        stored = np.array(read_columns(path, "split")[0])
    except (CountbridgeError, FileNotFoundError):
        return None
    split = draw(np.random.default_rng(seed).permutation)
    is_same = all(np.array_equal(stored == name, split.labels() == name) for name in _PAPERS)
    return split if is_same else None
