"""À la carte embedding (Khodak et al. 2018), the baseline in `new_words.py`.

A word's vector is a linear transform of the sum of the vectors in its context window, averaged over
its occurrences. The transform is fitted by weighted least squares on the words above a count
threshold, with log counts as weights.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec
from countbridge._solvers.products import multiply
from countbridge._text.tokens import Tokens
from countbridge._text.vocabulary import Vocabulary

Matrix = NDArray[np.float32]


def context_sums(
    tokens: Tokens, vocab: Vocabulary, vectors: Matrix, window: int, threads: int
) -> Matrix:
    """Sum the context vectors of each word. `vectors` has zero rows for words without a vector."""
    counts = count_cooccurrences(tokens, vocab, ContextSpec(window), threads)
    # An OOV word cannot be its own context. Excluding self-contexts in training too improves this
    # baseline.
    off_diagonal = counts - sparse.diags_array(counts.diagonal(), dtype=counts.dtype)
    return multiply(off_diagonal, vectors, threads)


def learn_transform(
    sums: Matrix, counts: NDArray[np.int64], vectors: Matrix, threshold: int
) -> Matrix:
    is_training = (counts >= threshold) & vectors.any(axis=1)
    averages = sums[is_training] / counts[is_training, None]
    weighted = averages.T * np.log(counts[is_training])
    return np.linalg.solve(weighted @ averages, weighted @ vectors[is_training]).astype(np.float32)
