"""Words with their vectors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._errors import CountbridgeError, require_gensim
from countbridge._native.matrices import dense, is_sparse, row_norms

if TYPE_CHECKING:
    import pandas as pd
    from gensim.models import KeyedVectors


class Space:
    """Words with their vectors.

    Args:
        words: Distinct strings.
        vectors: Shape (words, dimensions), dense or scipy sparse.

    Attributes:
        words: A list, in the order of the rows.
        vectors: Float32: a numpy array, or a scipy CSR array if it was given sparse.

    Example:
        >>> space = cb.Space(["cat", "dog"], [[1, 0], [0.5, 0.5]])
        >>> len(space), "cat" in space, space["dog"].tolist()
        (2, True, [0.5, 0.5])
    """

    def __init__(self, words: Iterable[str], vectors: Any) -> None:
        self.words: list[str] = _as_words(words)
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

    def neighbours(
        self, word: str | ArrayLike, top: int = 10, *, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """The nearest words by cosine, as a table of `word` and `cosine`.

        Args:
            word: A word, which is left out of its own list, or a vector.
            top: The most words to list.
            among: List only these words. Those that the space lacks are passed over.

        Example:
            >>> space.neighbours("cat").round(2).to_dict("list")
            {'word': ['dog'], 'cosine': [0.71]}
        """
        from countbridge._spaces.word_neighbours import neighbours_of

        return neighbours_of(self, word, top, among, "the space")

    @classmethod
    def from_gensim(cls, keyed_vectors: KeyedVectors) -> Space:
        """A copy of gensim's `KeyedVectors`.

        Example:
            >>> cb.Space.from_gensim(space.to_gensim())
            <Space of 2 words in 2 dimensions>
        """
        # gensim may hold unused rows anywhere, and keys need not be strings.
        index = keyed_vectors.key_to_index
        keys = sorted((key for key in index if key is not None), key=index.get)
        return cls(map(str, keys), keyed_vectors.vectors[[index[key] for key in keys]])

    def to_gensim(self) -> KeyedVectors:
        """A copy as gensim's `KeyedVectors`. The space must be dense.

        Example:
            >>> space.to_gensim().most_similar("cat")[0][0]
            'dog'
        """
        require_gensim("to_gensim")
        from gensim.models import KeyedVectors

        if is_sparse(self.vectors):
            raise CountbridgeError("gensim holds dense vectors only, and this space is sparse")
        keyed_vectors = KeyedVectors(self.vectors.shape[1])
        keyed_vectors.add_vectors(self.words, self.vectors)
        return keyed_vectors


def word_rows(space: Space) -> dict[str, int]:
    """Each word's row. The dictionary is the space's own: do not change it."""
    return space._index


def finite_norms(space: Space, name: object) -> NDArray[np.float64]:
    """The length of each vector. One with nan or inf is an error, which starts with `name`."""
    norms = row_norms(space.vectors)
    for row in np.flatnonzero(~np.isfinite(norms))[:1]:
        raise CountbridgeError(
            f"{name}: the vector of {space.words[row]!r:.60} holds nan or inf; remove that word"
        )
    return norms


def without_zero_rows(space: Space, name: object) -> Space:
    """Programs write a row of zeros for a word that they do not know, so it is no vector."""
    rows = np.flatnonzero(finite_norms(space, name))
    if len(rows) == len(space):
        return space
    return Space([space.words[row] for row in rows], space.vectors[rows])


def _as_words(words: Iterable[str]) -> list[str]:
    listed = list(words) if isinstance(words, Iterable) else [words]
    for word in listed:
        if not isinstance(word, str):
            raise CountbridgeError(
                f"words must be strings, not {word!r:.60}; convert them with str"
            )
    return listed


def _as_float32(vectors: Any) -> Any:
    if is_sparse(vectors):
        from scipy import sparse

        return sparse.csr_array(vectors).astype(np.float32, copy=False)
    try:
        return np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise CountbridgeError(f"vectors must be a matrix of numbers: {error}") from None
