"""A user's file of vectors as a target, and how much of the corpus each target covers."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._io.paths import StrPath
from countbridge._spaces.matching import MIN_SHARED, NamedWords, matching_for, require_overlap
from countbridge._spaces.space import without_zero_rows
from countbridge._spaces.vector_files import read_vectors
from countbridge._studies.bollegala.pair import MIN_FREE_WORDS, outside_benchmarks
from countbridge._text.vocabulary import Vocabulary


def vectors_for(words: list[str], file: StrPath) -> NDArray[np.float32]:
    """Words are matched as `fit` matches them. One that the file lacks gets a row of zeros."""
    space = without_zero_rows(read_vectors(file), file)
    matching = matching_for(words)
    row_of = matching.rows(space.words)
    rows = np.array([row_of.get(form, -1) for form in matching.forms(words)], np.int64)
    shared = list(compress(words, rows >= 0))
    sides = NamedWords("the corpus's vocabulary", words), NamedWords(str(file), space.words)
    require_overlap(len(shared), MIN_SHARED, *sides)
    if (free := outside_benchmarks(shared, benchmark_words()).sum()) < MIN_FREE_WORDS:
        raise CountbridgeError(
            f"{file}: shares {len(shared):,} words with the corpus, but only {free} outside the "
            f"benchmarks, and validation and testing need {MIN_FREE_WORDS}; give more vectors"
        )
    vectors: NDArray[np.float32] = space.vectors[rows]
    if not np.ptp(vectors[rows >= 0], axis=0).any():
        raise CountbridgeError(f"{file}: no two vectors differ, so there is nothing to learn")
    vectors[rows < 0] = 0
    return vectors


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
