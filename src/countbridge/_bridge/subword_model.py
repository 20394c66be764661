"""The subword model, which predicts a word's vector from its spelling.

The model is a ridge regression on the tf-idf values of the word's character n-grams. Each
prediction comes with *signals*: features that are later used to estimate how reliable it is.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import SubwordModel, quantize
from countbridge._bridge.training_data import SparseRidge, TrainingData
from countbridge._native.matrices import row_norms, row_offsets, unit_rows
from countbridge._native.threads import batch_slices

N_SUBWORD_SIGNALS = 5

_NGRAM_LENGTHS = (3, 4, 5)
_MAX_NGRAMS = 200_000
_MIN_AFFIX_LENGTH, _MAX_AFFIX_LENGTH = 3, 30

_PENALTY = 0.5  # the ridge penalty λ, for a loss that is summed (not averaged) over words
_BATCH_COLUMNS = 32  # small, because the solver holds about a dozen copies of each batch


def char_ngrams(word: str) -> list[str]:
    """Return the distinct character 3- to 5-grams of the word, padded with `<` and `>`."""
    padded = f"<{word}>"
    ngrams = (padded[i : i + n] for n in _NGRAM_LENGTHS for i in range(len(padded) - n + 1))
    return list(dict.fromkeys(ngrams))


class NgramMatrix:
    """A binary word-by-n-gram matrix. `ngrams` names its columns, in order of first appearance."""

    def __init__(self, words: Sequence[str]) -> None:
        ngram_ids: defaultdict[str, int] = defaultdict(count().__next__)
        self._incidence = _incidence_matrix(words, ngram_ids.__getitem__)
        self.words, self.ngrams = words, list(ngram_ids)

    def fit_tfidf(
        self, rows: NDArray[np.intp]
    ) -> tuple[list[str], NDArray[np.float32], sparse.csr_array]:
        """Return the most frequent n-grams of the given rows, their idf, and the tf-idf matrix."""
        incidence = self._incidence[rows]
        doc_freq = np.bincount(incidence.indices, minlength=len(self.ngrams))
        top_ngrams = np.argsort(-doc_freq, kind="stable")[
            : min(np.count_nonzero(doc_freq), _MAX_NGRAMS)
        ]
        idf = (1 + np.log((1 + len(rows)) / (1 + doc_freq[top_ngrams]))).astype(np.float32)
        columns = np.full(len(self.ngrams), len(top_ngrams), np.int32)
        columns[top_ngrams] = np.arange(len(top_ngrams))
        source = _apply_idf(columns[incidence.indices], incidence.indptr, idf)
        return [self.ngrams[i] for i in top_ngrams], idf, source


def _incidence_matrix(words: Sequence[str], column_of: Callable[[str], int]) -> sparse.csr_array:
    ngram_ids = [list(map(column_of, char_ngrams(word))) for word in words]
    columns = np.fromiter(chain.from_iterable(ngram_ids), np.int32)
    indptr = row_offsets(np.fromiter(map(len, ngram_ids), np.int64))
    shape = len(words), int(columns.max(initial=0)) + 1
    return sparse.csr_array((np.ones(len(columns), np.bool_), columns, indptr), shape=shape)


def _apply_idf(
    columns: NDArray[np.int32], indptr: NDArray[np.integer], idf: NDArray[np.float32]
) -> sparse.csr_array:
    """Build L2-normalised tf-idf rows from CSR indices.

    In `columns`, every unknown n-gram has the index `len(idf)`. Unknown n-grams count towards the
    norm and are then dropped, so a word with an unfamiliar spelling gets a prediction near zero.
    """
    values = np.append(idf, idf.max(initial=1))[columns]
    rows = sparse.csr_array((values, columns, indptr), shape=(len(indptr) - 1, len(idf) + 1))
    return unit_rows(rows)[:, : len(idf)]


def tfidf_rows(words: Sequence[str], model: SubwordModel) -> sparse.csr_array:
    """Return the tf-idf vector of each word over the model's n-grams."""
    ngram_index, unknown_id = model.ngram_index, len(model.ngrams)
    incidence = _incidence_matrix(words, lambda ngram: ngram_index.get(ngram, unknown_id))
    return _apply_idf(incidence.indices, incidence.indptr, model.idf)


def predict_from_subwords(
    words: Sequence[str], model: SubwordModel
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Predict each word's vector from its n-grams. Return the vectors, and five signals per word.

    The first signal is the fraction of the word's squared tf-idf norm that comes from known
    n-grams. The other four come from `_affix_signals`.
    """
    rows = tfidf_rows(words, model)
    csr_parts = (rows.data, model.weight_rows[rows.indices], rows.indptr)
    predicted = model.weights.transform(
        sparse.csr_array(csr_parts, shape=(len(words), model.weights.shape[0]))
    )
    affix_signals = [_affix_signals(word, model.words, model.word_set) for word in words]
    return predicted, np.column_stack([row_norms(rows) ** 2, np.reshape(affix_signals, (-1, 4))])


def _affix_signals(word: str, sorted_words: list[str], known_words: set[str]) -> list[float]:
    """Measure how much of a word overlaps with known words.

    Returns four signals. The first three are these lengths, as fractions of the word's length:

    - its longest prefix that is a known word;
    - its longest suffix that is a known word;
    - the longest prefix that it shares with a known word.

    The fourth signal is 1 / len(word).
    """
    lengths = range(_MIN_AFFIX_LENGTH, min(len(word), _MAX_AFFIX_LENGTH) + 1)
    prefix_length = max((length for length in lengths if word[:length] in known_words), default=0)
    suffix_length = max((length for length in lengths if word[-length:] in known_words), default=0)
    position = bisect(sorted_words, word)
    neighbours = sorted_words[max(0, position - 1) : position + 1]
    shared_lengths = (
        length for other in neighbours for length in lengths if other.startswith(word[:length])
    )
    shared_length = max(shared_lengths, default=0)
    return [
        n_chars / max(1, len(word)) for n_chars in (prefix_length, suffix_length, shared_length, 1)
    ]


def fit_subword_model(
    matrix: NgramMatrix, data: TrainingData, threads: int, rows: NDArray[np.intp]
) -> SubwordModel:
    """Fit the subword model to the centred vectors of the words in the given rows of `matrix`."""
    words, (ngrams, idf, source) = [matrix.words[row] for row in rows], matrix.fit_tfidf(rows)
    # Identical columns get equal weights in ridge regression. A group of k such columns can
    # therefore be replaced by one of them, scaled by √k.
    first_columns, groups = _unique_columns(source)
    sqrt_sizes = np.sqrt(np.bincount(groups)).astype(np.float32)
    source = sparse.csr_array(source[:, first_columns] * sqrt_sizes)
    weights = _solve_ridge(source, data.centred_vectors(words), data.seed, threads)
    weights /= sqrt_sizes[:, None]
    return SubwordModel(ngrams, idf, quantize(weights), groups, sorted(words))


def _unique_columns(rows: sparse.csr_array) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Group identical columns. Return the first column of each group, and each column's group."""
    # Give each row a random number. A column's fingerprint is the sum over its non-zero rows.
    fingerprints = np.random.default_rng(0).random(rows.shape[0]) @ (rows > 0)
    _, first_columns, groups = np.unique(fingerprints, return_index=True, return_inverse=True)
    # Keep the original order, so that the most frequent n-grams stay adjacent in memory, for CPU
    # cache locality.
    return np.sort(first_columns), np.argsort(np.argsort(first_columns))[groups].astype(np.int32)


def _solve_ridge(
    source: sparse.csr_array, targets: NDArray[np.float16], seed: int, threads: int
) -> NDArray[np.float16]:
    """Solve the ridge regression, after eliminating the singleton columns.

    A singleton column is non-zero for only one word. It absorbs a fixed fraction of that word's
    residual, which is equivalent to down-weighting the word in the regression on the shared
    (non-singleton) columns. If the non-zero value is v, the word's sample weight is λ / (λ + v²).
    """
    is_shared = np.bincount(source.indices, minlength=source.shape[1]) > 1
    shared_columns, singletons = source[:, is_shared], source[:, ~is_shared]
    denominators = _PENALTY + singletons.power(2).sum(axis=1)[:, None]
    sqrt_sample_weights = np.sqrt(_PENALTY / denominators)
    ridge = SparseRidge(sparse.csr_array(shared_columns * sqrt_sample_weights), None, seed, threads)
    weights = np.empty((source.shape[1], targets.shape[1]), np.float16)
    for batch in batch_slices(targets.shape[1], _BATCH_COLUMNS):
        weights[is_shared, batch] = shared_weights = ridge.solve(
            sqrt_sample_weights * targets[:, batch], _PENALTY
        )
        residuals = targets[:, batch] - shared_columns @ shared_weights.astype(np.float32)
        weights[~is_shared, batch] = singletons.T @ (residuals / denominators)
    return weights
