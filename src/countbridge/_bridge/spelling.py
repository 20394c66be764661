"""Words as tf-idf rows of character n-grams."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Spelling
from countbridge._native.matrices import unit_rows

_LENGTHS = (3, 4, 5)
_MOST_NGRAMS = 200_000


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


def spelling_part(words: Sequence[str], spelling: Spelling) -> NDArray[np.float32]:
    """What spelling alone predicts: a row for each word."""
    rows = spelling_rows(words, spelling.ngrams, spelling.idf)
    used = np.unique(rows.indices)
    return np.asarray(rows[:, used] @ spelling.weights[used].astype(np.float32))
