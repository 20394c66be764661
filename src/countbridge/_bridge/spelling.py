"""The map from spelling: a ridge from the tf-idf of a word's character n-grams to its vector."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import Spelling, quantize
from countbridge._bridge.training_data import SparseRidge, TrainingData
from countbridge._native.matrices import row_norms, row_offsets, unit_rows
from countbridge._native.threads import spans

SIGNS = 5  # that `spelling_part` gives for each word

_LENGTHS = (3, 4, 5)
_MAX_NGRAMS = 200_000
_SHORTEST_STEM, _LONGEST_STEM = 3, 30

_PENALTY = 0.5  # n·l2
_COLUMNS_AT_ONCE = 32  # the solver keeps a dozen copies of them


def ngrams_of(word: str) -> list[str]:
    """The distinct runs of 3 to 5 characters in `<word>`."""
    marked = f"<{word}>"
    found = (marked[at : at + n] for n in _LENGTHS for at in range(len(marked) - n + 1))
    return list(dict.fromkeys(found))


class Ngrams:
    """Which n-grams each of some words has. `names` are in the order in which they were met."""

    def __init__(self, words: Sequence[str]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._found = _occurrences(words, numbers.__getitem__)
        self.words, self.names = words, list(numbers)

    def tf_idf(
        self, rows: NDArray[np.intp]
    ) -> tuple[list[str], NDArray[np.float32], sparse.csr_array]:
        """For these words: their commonest n-grams, those n-grams' idf, and a row for each."""
        found = self._found[rows]
        frequencies = np.bincount(found.indices, minlength=len(self.names))
        common = np.argsort(-frequencies, kind="stable")[
            : min(np.count_nonzero(frequencies), _MAX_NGRAMS)
        ]
        idf = (1 + np.log((1 + len(rows)) / (1 + frequencies[common]))).astype(np.float32)
        columns = np.full(len(self.names), len(common), np.int32)
        columns[common] = np.arange(len(common))
        source = _weighted(columns[found.indices], found.indptr, idf)
        return [self.names[at] for at in common], idf, source


def _occurrences(words: Sequence[str], column_of: Callable[[str], int]) -> sparse.csr_array:
    found = [list(map(column_of, ngrams_of(word))) for word in words]
    columns = np.fromiter(chain.from_iterable(found), np.int32)
    starts = row_offsets(np.fromiter(map(len, found), np.int64))
    shape = len(words), int(columns.max(initial=0)) + 1
    return sparse.csr_array((np.ones(len(columns), np.bool_), columns, starts), shape=shape)


def _weighted(
    columns: NDArray[np.int32], starts: NDArray[np.integer], idf: NDArray[np.float32]
) -> sparse.csr_array:
    """Unknown n-grams, in the column after the last, count towards a row's unit length.

    So a strange word says little.
    """
    values = np.append(idf, idf.max(initial=1))[columns]
    rows = sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, len(idf) + 1))
    return unit_rows(rows)[:, : len(idf)]


def spelling_rows(words: Sequence[str], spelling: Spelling) -> sparse.csr_array:
    """The tf-idf of these words, in the map's n-grams."""
    columns, unknown = spelling.columns, len(spelling.ngrams)
    found = _occurrences(words, lambda ngram: columns.get(ngram, unknown))
    return _weighted(found.indices, found.indptr, spelling.idf)


def spelling_part(
    words: Sequence[str], spelling: Spelling
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """What spelling alone predicts for each word, and the signs of how far that can be trusted.

    The signs are the share of the word that known n-grams cover, the shares that are a known word
    at its start and at its end, the share that starts some known word, and 1 over its length.
    """
    rows = spelling_rows(words, spelling)
    shared = (rows.data, spelling.rows[rows.indices], rows.indptr)
    predicted = spelling.weights.transform(
        sparse.csr_array(shared, shape=(len(words), spelling.weights.shape[0]))
    )
    relatives = [_relatives(word, spelling.words, spelling.known) for word in words]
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


def learn_spelling(
    every: Ngrams, data: TrainingData, threads: int, rows: NDArray[np.intp]
) -> Spelling:
    """The map from these words' n-grams to their centred vectors."""
    words, (ngrams, idf, source) = [every.words[row] for row in rows], every.tf_idf(rows)
    # k equal columns get equal weights, so one that is √k times as long can stand for them all.
    columns, sets = _distinct_columns(source)
    roots = np.sqrt(np.bincount(sets)).astype(np.float32)
    source = sparse.csr_array(source[:, columns] * roots)
    weights = _ridge(source, data.centred(words), data.seed, threads)
    weights /= roots[:, None]
    return Spelling(ngrams, idf, quantize(weights), sets, sorted(words))


def _distinct_columns(rows: sparse.csr_array) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """One column for each set of equal ones, and the number of each column's set."""
    fingerprints = np.random.default_rng(0).random(rows.shape[0]) @ (rows > 0)
    _, first, sets = np.unique(fingerprints, return_index=True, return_inverse=True)
    # In their old order, the commonest lie together in the cache.
    return np.sort(first), np.argsort(np.argsort(first))[sets].astype(np.int32)


def _ridge(
    source: sparse.csr_array, targets: NDArray[np.float16], seed: int, threads: int
) -> NDArray[np.float16]:
    """A column that only one word has is no unknown: it takes a share of that word's error.

    With value v, it leaves the word λ / (λ + v²) as its sample weight for the other columns.
    """
    is_shared = np.bincount(source.indices, minlength=source.shape[1]) > 1
    shared, own = source[:, is_shared], source[:, ~is_shared]
    slack = _PENALTY + own.power(2).sum(axis=1)[:, None]
    root_weight = np.sqrt(_PENALTY / slack)
    ridge = SparseRidge(sparse.csr_array(shared * root_weight), None, seed, threads)
    weights = np.empty((source.shape[1], targets.shape[1]), np.float16)
    for tile in spans(targets.shape[1], _COLUMNS_AT_ONCE):
        weights[is_shared, tile] = solved = ridge.solve(root_weight * targets[:, tile], _PENALTY)
        errors = targets[:, tile] - shared @ solved.astype(np.float32)
        weights[~is_shared, tile] = own.T @ (errors / slack)
    return weights
