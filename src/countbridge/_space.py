"""Words with their vectors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


class Space:
    """Distinct `words`, and `vectors` with one float32 row for each.

    `vectors` is a numpy array, or a scipy CSR array if it was given sparse.
    """

    def __init__(self, words: Iterable[str], vectors: Any) -> None:
        self.words: list[str] = list(words)
        self.vectors: Any = _as_float32(vectors)
        self._index = {word: row for row, word in enumerate(self.words)}
        if self.vectors.ndim != 2 or self.vectors.shape[0] != len(self.words):
            raise CountbridgeError(
                f"{len(self.words)} words need a matrix with one row each, "
                f"not one of shape {self.vectors.shape}"
            )
        if len(self._index) != len(self.words):
            [(repeated, _)] = Counter(self.words).most_common(1)
            raise CountbridgeError(f"the word {repeated!r} has more than one vector; keep one")

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._index

    def __getitem__(self, word: str) -> NDArray[np.float32]:
        """The word's vector, dense. An unknown word raises KeyError."""
        return dense(self.vectors[[self._index[word]]]).ravel()

    def __repr__(self) -> str:
        return f"<Space of {len(self):,} words in {self.vectors.shape[1]:,} dimensions>"

    @classmethod
    def from_gensim(cls, keyed_vectors: KeyedVectors) -> Space:
        # gensim may hold unused rows at the end, and keys need not be strings.
        words = [str(key) for key in keyed_vectors.index_to_key if key is not None]
        return cls(words, np.array(keyed_vectors.vectors[: len(words)]))

    def to_gensim(self) -> KeyedVectors:
        from gensim.models import KeyedVectors

        if is_sparse(self.vectors):
            raise CountbridgeError("gensim holds dense vectors only, and this space is sparse")
        keyed_vectors = KeyedVectors(self.vectors.shape[1])
        keyed_vectors.add_vectors(self.words, self.vectors)
        return keyed_vectors


def word_rows(space: Space) -> dict[str, int]:
    """Each word's row. The dictionary is the space's own: do not change it."""
    return space._index


def is_sparse(matrix: Any) -> bool:
    # Asking scipy would cost every command its import.
    return hasattr(matrix, "tocsr")


def dense(matrix: Any) -> NDArray[Any]:
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def row_norms(matrix: Any) -> NDArray[np.float64]:
    """Euclidean lengths of the rows of a dense or CSR matrix."""
    if not is_sparse(matrix):
        return np.asarray(np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)))
    squares = np.zeros(matrix.shape[0])
    filled = np.flatnonzero(np.diff(matrix.indptr))
    for rows in np.array_split(filled, 1 + matrix.nnz // 2**22):
        if len(rows):
            start, stop = matrix.indptr[rows[0]], matrix.indptr[rows[-1] + 1]
            values = np.square(matrix.data[start:stop], dtype=np.float64)
            squares[rows] = np.add.reduceat(values, matrix.indptr[rows] - start)
    return np.sqrt(squares)


def unit_rows(matrix: Any) -> Any:
    """A float32 copy of a dense or CSR matrix with rows of length 1. Zero rows stay zero."""
    norms = row_norms(matrix)
    scale = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)
    if not is_sparse(matrix):
        return np.multiply(matrix, scale[:, None], dtype=np.float32)
    data = np.repeat(scale, np.diff(matrix.indptr))
    data *= matrix.data
    return type(matrix)((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _as_float32(vectors: Any) -> Any:
    if is_sparse(vectors):
        from scipy import sparse

        return sparse.csr_array(vectors).astype(np.float32, copy=False)
    try:
        return np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise CountbridgeError(f"vectors must be a matrix of numbers: {error}") from None
