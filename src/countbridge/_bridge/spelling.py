"""Words as tf-idf rows of character n-grams."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Spelling
from countbridge._native.matrices import row_norms, unit_rows

SIGNS = 5  # that `spelling_part` gives for each word

_LENGTHS = (3, 4, 5)
_MOST_NGRAMS = 200_000
_SHORTEST_STEM, _LONGEST_STEM = 3, 30


def ngrams_of(word: str) -> list[str]:
    """The distinct runs of 3 to 5 characters in `<word>`."""
    marked = f"<{word}>"
    found = (marked[at : at + n] for n in _LENGTHS for at in range(len(marked) - n + 1))
    return list(dict.fromkeys(found))


def choose_ngrams(words: Sequence[str]) -> tuple[list[str], NDArray[np.float32]]:
    """The commonest n-grams, and their inverse document frequencies."""
    common = Counter(chain.from_iterable(map(ngrams_of, words))).most_common(_MOST_NGRAMS)
    frequencies = np.array([count for _, count in common])
    idf = 1 + np.log((1 + len(words)) / (1 + frequencies))
    return [ngram for ngram, _ in common], idf.astype(np.float32)


def spelling_rows(
    words: Sequence[str], ngrams: Sequence[str], idf: NDArray[np.float32]
) -> sparse.csr_array:
    """Unknown n-grams count towards a row's unit length, so that a strange word says little."""
    known = len(ngrams)
    index = {ngram: column for column, ngram in enumerate(ngrams)}
    found = [[index.get(ngram, known) for ngram in ngrams_of(word)] for word in words]
    columns = np.fromiter(chain.from_iterable(found), np.int32)
    starts = np.cumsum([0, *map(len, found)])
    values = np.append(idf, idf.max(initial=1))[columns]
    rows = sparse.csr_array((values, columns, starts), shape=(len(words), known + 1))
    return unit_rows(rows)[:, :known]


def spelling_part(
    words: Sequence[str], spelling: Spelling
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """What spelling alone predicts for each word, and the signs of how far that can be trusted.

    The signs are the share of the word that known n-grams cover, the shares that are a known word
    at its start and at its end, the share that starts some known word, and 1 over its length.
    """
    rows = spelling_rows(words, spelling.ngrams, spelling.idf)
    shared = (rows.data, spelling.rows[rows.indices], rows.indptr)
    predicted = spelling.weights.after(
        sparse.csr_array(shared, shape=(len(words), spelling.weights.shape[0]))
    )
    known = set(spelling.words)
    relatives = [_relatives(word, spelling.words, known) for word in words]
    return predicted, np.column_stack([row_norms(rows) ** 2, np.reshape(relatives, (-1, 4))])


def _relatives(word: str, ordered: list[str], known: set[str]) -> list[float]:
    lengths = range(_SHORTEST_STEM, min(len(word), _LONGEST_STEM) + 1)
    start = max((length for length in lengths if word[:length] in known), default=0)
    end = max((length for length in lengths if word[-length:] in known), default=0)
    at = bisect(ordered, word)
    nearby = ordered[max(0, at - 1) : at + 1]
    shared = (length for other in nearby for length in lengths if other.startswith(word[:length]))
    common = max(shared, default=0)
    return [part / max(1, len(word)) for part in (start, end, common, 1)]
