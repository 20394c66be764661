"""Notices text in a script that puts no spaces between words."""

import re

import numpy as np
from numpy.typing import NDArray

# Each script, with a mean token length that its real words stay under.
_SCRIPTS = (
    ("[\u3040-\u30ff\u3400-\u9fff]", 4),  # Chinese and Japanese
    ("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]", 10),  # Thai, Lao, Burmese and Khmer
)
_SHARE_OF_TOKENS = 0.1


def looks_unsegmented(types: list[str], counts: NDArray[np.int64]) -> bool:
    """Whether many tokens are in such a script, and far longer than its words."""
    wide = [(id, word) for id, word in enumerate(types) if not word.isascii()]
    enough = _SHARE_OF_TOKENS * counts.sum()
    if counts[[id for id, _ in wide]].sum() < enough:
        return False
    for pattern, longest_mean in _SCRIPTS:
        script = re.compile(pattern)
        found = [(int(counts[id]), len(word)) for id, word in wide if script.search(word)]
        occurrences = sum(count for count, _ in found)
        characters = sum(count * length for count, length in found)
        if occurrences >= enough and characters > longest_mean * occurrences:
            return True
    return False
