"""Cuts a vocabulary from a tokenised corpus."""

import numpy as np

from countbridge._errors import CountbridgeError
from countbridge._vocab import Tokens, Vocabulary


def build_vocabulary(tokens: Tokens, min_count: int) -> Vocabulary:
    """The words seen at least `min_count` times, by falling count, ties by code point."""
    if min_count < 1:
        raise CountbridgeError(f"min-count must be at least 1, not {min_count}")
    highest = int(tokens.counts.max(initial=0))
    if highest < min_count:
        raise CountbridgeError(
            f"no word of the corpus reaches min-count {min_count}: the highest count is "
            f"{highest}; lower min-count or give more text"
        )
    kept = np.flatnonzero(tokens.counts >= min_count).tolist()
    by_word = np.array(sorted(kept, key=tokens.types.__getitem__))
    order = by_word[np.argsort(-tokens.counts[by_word], kind="stable")]
    return Vocabulary([tokens.types[id] for id in order.tolist()], tokens.counts[order])
