"""Load the user's vector files as targets, and measure how much of the corpus each one covers.

A target is an embedding that the Bollegala study predicts from co-occurrence counts.
"""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._evaluation.catalogue import benchmark_words
from countbridge._io.paths import StrPath
from countbridge._spaces.matching import (
    MIN_SHARED_WORDS,
    NamedWords,
    choose_matching,
    require_overlap,
)
from countbridge._spaces.space import drop_zero_rows
from countbridge._spaces.vector_files import read_vectors
from countbridge._studies.bollegala.pair import MIN_NON_BENCHMARK_WORDS, non_benchmark_mask
from countbridge._text.vocabulary import Vocabulary


def read_target_vectors(words: list[str], file: StrPath) -> NDArray[np.float32]:
    """Read a vector file and return a matrix with one row for each of `words`.

    Words are matched in the same way as in `countbridge.fit`. Missing words get a zero vector.
    """
    space = drop_zero_rows(read_vectors(file), file)
    matching = choose_matching(words)
    row_by_form = matching.rows(space.words)  # a form is a spelling, possibly case-folded
    rows = np.array([row_by_form.get(form, -1) for form in matching.normalize(words)], np.int64)
    shared_words = list(compress(words, rows >= 0))
    vocabularies = NamedWords("the corpus vocabulary", words), NamedWords(str(file), space.words)
    require_overlap(len(shared_words), MIN_SHARED_WORDS, *vocabularies)
    n_non_benchmark_words = non_benchmark_mask(shared_words, benchmark_words()).sum()
    if n_non_benchmark_words < MIN_NON_BENCHMARK_WORDS:
        raise CountbridgeError(
            f"{file}: shares {len(shared_words):,} words with the corpus, but only "
            f"{n_non_benchmark_words} of them are outside the benchmarks (the validation and test "
            f"sets need at least {MIN_NON_BENCHMARK_WORDS} such words); use a file with a larger "
            "vocabulary"
        )
    vectors: NDArray[np.float32] = space.vectors[rows]
    if not np.ptp(vectors[rows >= 0], axis=0).any():
        raise CountbridgeError(f"{file}: all vectors are identical, so there is nothing to learn")
    vectors[rows < 0] = 0
    return vectors


def coverage_table(
    vocab: Vocabulary,
    targets: Sequence[str],
    dimensions: int,
    file_vectors: Mapping[str, NDArray[np.float32]],
) -> pd.DataFrame:
    """Build coverage.tsv: the fraction of word types and tokens that each target covers.

    `file_vectors` holds the targets that were read from files. All other targets are trained on the
    corpus, so they cover every word and have the configured number of `dimensions`.
    """
    rows = []
    for target in targets:
        vectors = file_vectors.get(target)
        counts = vocab.counts if vectors is None else vocab.counts[vectors.any(axis=1)]
        kind, n_dims = ("trained", dimensions) if vectors is None else ("file", vectors.shape[1])
        fractions = len(counts) / len(vocab), counts.sum() / vocab.counts.sum()
        rows.append((target, kind, n_dims, len(counts), *fractions))
    columns = ["target", "kind", "dimensions", "words", "word_share", "token_share"]
    return pd.DataFrame(rows, columns=columns)
