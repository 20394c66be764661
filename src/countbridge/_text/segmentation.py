"""Notices text in a script that puts no spaces between words."""

import re

import numpy as np
from numpy.typing import NDArray

# Each script, with a mean token length that its real words stay under.
_SCRIPTS = (
    ("[\u3040-\u30ff\u3400-\u9fff]", 4),  # Chinese and Japanese
    ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", 10),  # Thai, Lao, Burmese and Khmer
    ("[\u0f40-\u0fbc]", 16),  # Tibetan
)
_SHARE_OF_TEXT = 0.1


def looks_unsegmented(types: list[str], counts: NDArray[np.int64]) -> bool:
    """Whether much of the text is in such a script, in tokens far longer than its words."""
    sizes = counts * np.fromiter(map(len, types), np.int64, len(types))  # in characters
    wide = [id for id, word in enumerate(types) if not word.isascii()]
    enough = _SHARE_OF_TEXT * sizes.sum()
    if sizes[wide].sum() < enough:
        return False
    for pattern, longest_mean in _SCRIPTS:
        script = re.compile(pattern)
        found = [id for id in wide if script.search(types[id])]
        longest = longest_mean * (counts[found].sum() + 1)  # with room for one long name
        if sizes[found].sum() >= enough and sizes[found].sum() > longest:
            return True
    return False
