"""À la carte embedding (Khodak et al. 2018), the peer of `new_words.py`.

A word's vector is a linear map of the sum of the vectors in its windows, averaged over its
occurrences. The map is fitted by least squares to the words above a count threshold, each weighted
by the logarithm of its count.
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
    """`vectors` has a row for each word of `vocab`; zeros if the word has no vector."""
    counts = count_cooccurrences(tokens, vocab, ContextSpec(window), threads)
    # A new word cannot be its own context. Leaving that out of training too helps the method.
    others = counts - sparse.diags_array(counts.diagonal(), dtype=counts.dtype)
    return multiply(others, vectors, threads)


def learn_transform(
    sums: Matrix, counts: NDArray[np.int64], vectors: Matrix, threshold: int
) -> Matrix:
    used = (counts >= threshold) & vectors.any(axis=1)
    averages = sums[used] / counts[used, None]
    weighted = averages.T * np.log(counts[used])
    return np.linalg.solve(weighted @ averages, weighted @ vectors[used]).astype(np.float32)
