"""Match benchmark words to the rows of a space, and compute cosine similarities between rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.matrices import is_sparse, row_norms, to_dense, unit_rows
from countbridge._text.characters import normalize_word

OOV = -1  # row index of an out-of-vocabulary word

_PAIR_BATCH_SIZE = 512
# If at least this fraction of a sparse column is non-zero, a dense copy of the column is faster to
# multiply, because it can use SIMD instructions.
_MIN_DENSITY_TO_COPY = 1 / 16
_MAX_DENSE_BYTES = 1 << 28


class WordMatcher:
    """A case-insensitive lookup from benchmark words to the rows of a space.

    Words that `normalize_word` makes equal, such as `Paris` and `paris`, are *variants*. A lookup
    finds the variant with the earliest row, as in gensim. `canonical_rows[i]` is that earliest row
    for the word in row i.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._first_row: dict[str, int] = {}
        first_rows = (
            self._first_row.setdefault(normalize_word(word), row) for row, word in enumerate(words)
        )
        self.canonical_rows = np.fromiter(first_rows, np.int64, len(words))
        # In Turkish, I is the capital of dotless ı, but Python lower-cases I to i. Lookups
        # therefore fall back on treating ı and i as the same letter.
        self._turkish_rows = {
            w.replace("ı", "i"): row for w, row in self._first_row.items() if "ı" in w
        }

    def find_rows(self, items: Sequence[Sequence[str]], words_per_item: int) -> NDArray[np.int64]:
        """Return the row of each word, or OOV, in an array of shape (n_items, words_per_item).

        An item is one entry of a benchmark, such as a word pair or an analogy question.
        """
        words = list(chain.from_iterable(items))
        # Look up each distinct word once, because analogy sets reuse a small vocabulary.
        row_by_word = {word: self._find_row(word) for word in set(words)}
        return np.fromiter(map(row_by_word.get, words), np.int64, len(words)).reshape(
            -1, words_per_item
        )

    def _find_row(self, word: str) -> int:
        # A phrase may be written as `ice cream` or `ice_cream`.
        for form in (word, word.replace(" ", "_"), word.replace("_", " ")):
            if form in self._first_row:
                return self._first_row[form]
        with_dotted_i = word.replace("ı", "i")
        return self._turkish_rows.get(with_dotted_i, self._first_row.get(with_dotted_i, OOV))


def covered_items(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the indices of the items that have no out-of-vocabulary word."""
    return np.flatnonzero((rows != OOV).all(axis=1))


@dataclass(frozen=True, eq=False)
class CosineSimilarity:
    """Cosine similarity between the rows of a matrix, or dot product if `normalise` is False."""

    vectors: Any
    normalise: bool = True

    def pair_cosines(self, pairs: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the similarity of each pair of rows. `pairs` has shape (n_pairs, 2)."""
        cosines = np.zeros(len(pairs))
        for start in range(0, len(pairs), _PAIR_BATCH_SIZE):
            # Sort within each pair, so that (a, b) and (b, a) give exactly the same value.
            first, second = np.sort(pairs[start : start + _PAIR_BATCH_SIZE]).T
            left, right = (self.vectors[rows].astype(np.float64) for rows in (first, second))
            batch_cosines = (left * right).sum(axis=1) / (self._norms(left) * self._norms(right))
            if self.normalise:
                # Remove rounding error from self-similarities, so that they tie exactly.
                batch_cosines = np.where(first == second, batch_cosines.round(), batch_cosines)
            cosines[start : start + _PAIR_BATCH_SIZE] = batch_cosines
        return cosines

    def gram(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the dense matrix of pairwise similarities between the given rows."""
        vectors = self.vectors[rows].astype(np.float64)
        norms = self._norms(vectors)
        return np.asarray(to_dense(vectors @ vectors.T) / np.outer(norms, norms))

    def normalised_rows(self, rows: NDArray[np.int64] | slice) -> Any:
        """Return the given rows, L2-normalised unless `normalise` is False."""
        return unit_rows(self.vectors[rows]) if self.normalise else self.vectors[rows]

    def _norms(self, vectors: Any) -> NDArray[np.float64]:
        """Return each row's L2 norm, or 1 if the row is all zeros or `normalise` is False."""
        norms = row_norms(vectors) if self.normalise else np.ones(vectors.shape[0])
        return np.where(norms > 0, norms, 1)


class QueryMatrix:
    """Query vectors, preprocessed for repeated multiplication with blocks of candidate vectors.

    The columns of sparse vectors are called *contexts*. Sparse queries are stored transposed, with
    one row per context. The contexts with the most non-zero entries also get a dense copy.
    """

    def __init__(self, queries: Any) -> None:
        self._queries = queries
        if is_sparse(queries):
            n_queries = queries.shape[0]
            self._by_context = queries.T.tocsr()
            nonzeros_per_context = np.diff(self._by_context.indptr)
            n_faster_if_dense = np.count_nonzero(
                nonzeros_per_context >= _MIN_DENSITY_TO_COPY * n_queries
            )
            max_dense = _MAX_DENSE_BYTES // (4 * n_queries)
            n_dense = min(int(n_faster_if_dense), max_dense)
            dense_contexts = np.argsort(-nonzeros_per_context, kind="stable")[:n_dense]
            self._dense_rows = self._by_context[dense_contexts].toarray()
            self._dense_index = np.full(len(nonzeros_per_context), -1, dtype=np.int32)
            self._dense_index[dense_contexts] = np.arange(len(dense_contexts))

    def cosines(self, block: Any) -> NDArray[np.float32]:
        """Return `queries @ block.T`, which holds cosines if both have L2-normalised rows."""
        if not is_sparse(block):
            return np.asarray(self._queries @ block.T)
        out = np.empty((self._queries.shape[0], block.shape[0]), dtype=np.float32)
        _sparse_products(
            _csr_arrays(block),
            _csr_arrays(self._by_context),
            self._dense_index,
            self._dense_rows,
            out,
        )
        return out


_CsrArrays = tuple[NDArray[Any], NDArray[Any], NDArray[np.float32]]


def _csr_arrays(matrix: Any) -> _CsrArrays:
    return matrix.indptr, matrix.indices, matrix.data


@kernel(fastmath={"contract"})
def _sparse_products(
    block: _CsrArrays,
    by_context: _CsrArrays,
    dense_index: NDArray[np.int32],
    dense_rows: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """Write `queries @ block.T` to `out`, given the transposed queries in `by_context`.

    `dense_index[context]` is the context's row in `dense_rows`, or -1 if it has no dense copy.
    """
    row_starts, contexts, values = block
    context_starts, queries, query_values = by_context
    sums = np.empty(out.shape[0], dtype=np.float32)
    for row in range(out.shape[1]):
        sums[:] = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            context, value = contexts[entry], values[entry]
            if dense_index[context] >= 0:
                dense_row = dense_rows[dense_index[context]]
                for query in range(len(sums)):
                    sums[query] += value * dense_row[query]
            else:
                start, stop = context_starts[context], context_starts[context + 1]
                for i in range(np.uint64(start), np.uint64(stop)):
                    sums[np.uint32(queries[i])] += value * query_values[i]
        out[:, row] = sums
