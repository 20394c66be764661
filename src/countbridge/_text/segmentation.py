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
_SHARE_OF_TEXT, _USUAL_LENGTH = 0.1, 5


def looks_unsegmented(types: list[str], counts: NDArray[np.int64]) -> bool:
    """Whether much of the text is in such a script, in tokens far longer than its words."""
    wide = [(int(counts[id]), word) for id, word in enumerate(types) if not word.isascii()]
    enough = _SHARE_OF_TEXT * _USUAL_LENGTH * counts.sum()  # in characters
    if sum(count * len(word) for count, word in wide) < enough:
        return False
    for pattern, longest_mean in _SCRIPTS:
        script = re.compile(pattern)
        found = [(count, len(word)) for count, word in wide if script.search(word)]
        occurrences = sum(count for count, _ in found) + 1  # with room for one long name
        characters = sum(count * length for count, length in found)
        if characters >= enough and characters > longest_mean * occurrences:
            return True
    return False
