"""coverage.tsv: each target's size, and how much of the corpus it has vectors for."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._text.vocabulary import Vocabulary


def coverage_table(
    vocab: Vocabulary,
    targets: Sequence[str],
    dimensions: int,
    from_files: Mapping[str, NDArray[np.float32]],
) -> pd.DataFrame:
    """A target that is not `from_files` is trained, in so many `dimensions`, for every word."""
    rows = []
    for target in targets:
        vectors = from_files.get(target)
        counts = vocab.counts if vectors is None else vocab.counts[vectors.any(axis=1)]
        size = ("trained", dimensions) if vectors is None else ("file", vectors.shape[1])
        shares = len(counts) / len(vocab), counts.sum() / vocab.counts.sum()
        rows.append((target, *size, len(counts), *shares))
    columns = ["target", "kind", "dimensions", "words", "word_share", "token_share"]
    return pd.DataFrame(rows, columns=columns)
