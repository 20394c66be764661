"""`Space`, a vocabulary with one vector per word, and its independent `Components`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._errors import CountbridgeError, require_gensim, require_int
from countbridge._io.notebooks import summary_html
from countbridge._native.matrices import is_sparse, row_norms, to_dense
from countbridge._options import check_keywords, option
from countbridge._spaces.ica import MAX_FIT_WORDS, Unmixing, fit_ica
from countbridge._spaces.nearest import nearest_rows

if TYPE_CHECKING:
    import pandas as pd
    from gensim.models import KeyedVectors

_MAX_SUGGESTION_WORDS = 100_000  # how many words are searched for a "did you mean" suggestion
_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 6


class Space:
    """A vocabulary with one vector per word.

    It supports `len(space)`, `word in space`, iteration over the words, and `space[word]`, which
    returns a dense vector and raises KeyError for an unknown word.

    Args:
        words: Distinct strings.
        vectors: A dense or scipy sparse matrix of shape (n_words, n_dimensions).

    Attributes:
        words: The list of words, in row order.
        vectors: The float32 matrix: a numpy array, or a scipy CSR array if the input was sparse.

    Raises:
        CountbridgeError: If a word is repeated or is not a string, or if `vectors` is not a numeric
            matrix with one row per word.

    Example:
        >>> space = cb.Space(["cat", "dog"], [[1, 0], [0.5, 0.5]])
        >>> len(space), "cat" in space, space["dog"].tolist()
        (2, True, [0.5, 0.5])
    """

    @check_keywords()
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

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._index

    def __getitem__(self, word: str) -> NDArray[np.float32]:
        """Return the word's vector as a dense array. Raise KeyError for an unknown word."""
        return to_dense(self.vectors[[self._index[word]]]).ravel()

    def __repr__(self) -> str:
        return f"<Space of {len(self):,} words in {self.vectors.shape[1]:,} dimensions>"

    def _repr_html_(self) -> str:
        import pandas as pd

        values = to_dense(self.vectors[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS])
        table = pd.DataFrame(values, columns=[f"d{i + 1}" for i in range(values.shape[1])])
        table.insert(0, "word", self.words[:_PREVIEW_ROWS])
        return summary_html(
            repr(self)[1:-1], table, "Only the first words and dimensions are shown."
        )

    @check_keywords()
    def neighbours(
        self, word: str | ArrayLike, top: int = 10, *, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Find the nearest neighbours of a word or vector by cosine similarity.

        Args:
            word: A word, or a vector of shape (n_dimensions,). A word is excluded from its own
                neighbours.
            top: Maximum number of neighbours to return.
            among: Restrict the search to these words. Words that are not in the space are ignored.

        Returns:
            A data frame with the columns `word` and `cosine`, nearest first.

        Raises:
            CountbridgeError: If the word is unknown, the query vector is zero or has the wrong
                shape, no word of `among` is in the space, or a vector contains nan or inf.

        Example:
            >>> space.neighbours("cat").round(2).to_dict("list")
            {'word': ['dog'], 'cosine': [0.71]}
        """
        return find_neighbours(self, word, top, among, "the space")

    @check_keywords()
    def components(self, n: int | None = None, seed: int = 0, *, top: int = 10) -> Components:
        """Find interpretable directions by independent component analysis (ICA).

        Fits scikit-learn's FastICA to the first 30,000 vectors, after L2 normalisation. A word's
        value on a component is its *loading*. Each component lists its *top words*: those of the
        first 30,000 words that have the highest loadings. Requires the `sklearn` extra.

        Args:
            n: Number of components. Defaults to the rank of the vectors, which is usually the
                number of dimensions. If `n` is smaller, the space is first reduced by PCA.
            seed: Random seed for FastICA's initialisation. To check that a component is reliable,
                see whether another seed also finds it.
            top: Number of words to list per component.

        Returns:
            A `Components` object, with each component's top words and every word's loadings.

        Raises:
            CountbridgeError: If the vectors are sparse or not finite, there are fewer than 20
                vectors, `n` exceeds the rank of the vectors, or scikit-learn is not installed.

        Example:
            >>> skewed = np.random.default_rng(0).exponential(size=(500, 3)) ** 2
            >>> components = cb.Space([f"w{i}" for i in range(500)], skewed).components()
            >>> list(components.table), components.space
            (['component', 'rank', 'word', 'loading'], <Space of 500 words in 3 dimensions>)

        References:
            - Hyvärinen (1999). Fast and robust fixed-point algorithms for independent component
              analysis. IEEE Transactions on Neural Networks.
            - Yamagiwa et al. (2023). Discovering universal geometry in embeddings with ICA. EMNLP.
        """
        require_int("top", top, 1)
        require_finite(self, "the space")
        return Components(self, fit_ica(self.vectors, n, seed), top)

    @classmethod
    @check_keywords()
    def from_gensim(cls, keyed_vectors: KeyedVectors) -> Space:
        """Create a space from gensim `KeyedVectors`.

        Args:
            keyed_vectors: The vectors to copy. Keys that are not strings are converted with `str`.

        Returns:
            A dense `Space`, with the words in gensim's order.

        Example:
            >>> cb.Space.from_gensim(space.to_gensim())
            <Space of 2 words in 2 dimensions>
        """
        # Select the rows by key, because gensim's matrix may have unused rows at any position.
        index = keyed_vectors.key_to_index
        keys = sorted((key for key in index if key is not None), key=index.get)
        return cls(map(str, keys), keyed_vectors.vectors[[index[key] for key in keys]])

    def to_gensim(self) -> KeyedVectors:
        """Convert the space to gensim `KeyedVectors`.

        Returns:
            `KeyedVectors` with a copy of the words and vectors.

        Raises:
            CountbridgeError: If the space is sparse, or gensim is not installed.

        Example:
            >>> space.to_gensim().most_similar("cat")[0][0]
            'dog'
        """
        require_gensim("to_gensim")
        from gensim.models import KeyedVectors

        if is_sparse(self.vectors):
            raise CountbridgeError("gensim supports only dense vectors, but this space is sparse")
        keyed_vectors = KeyedVectors(self.vectors.shape[1])
        keyed_vectors.add_vectors(self.words, self.vectors)
        return keyed_vectors


class Components:
    """The independent components of a space, from `Space.components` or `Bridge.components`.

    Components are numbered from 0 in order of decreasing skewness. Each one's sign is chosen so
    that its long tail is positive.

    Attributes:
        table: A data frame of each component's top words, with the columns `component`, `rank`
            (from 1), `word` and `loading` (the word's value on the component, in standard
            deviations).
        contexts: For `Bridge.components`, a data frame of the contexts that increase each component
            most, with the columns `component`, `rank`, `context` and `influence`. Otherwise None.

    Example:
        >>> skewed = np.random.default_rng(0).exponential(size=(500, 3)) ** 2
        >>> components = cb.Space([f"w{i}" for i in range(500)], skewed).components(top=2)
        >>> components, len(components.table)
        (<3 components of 500 words>, 6)
    """

    def __init__(self, source: Space, unmixing: Unmixing, top: int) -> None:  # noqa: DOC101, DOC103
        self._source, self.unmixing = source, unmixing
        loadings = unmixing(source.vectors[:MAX_FIT_WORDS])
        self.table = top_rows(loadings, source.words, top, "word", "loading")
        self.contexts: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"<{self.unmixing.matrix.shape[1]:,} components of {len(self._source):,} words>"

    def _repr_html_(self) -> str:
        words = self.table.groupby("component")["word"].agg(", ".join).reset_index(name="words")
        return summary_html(repr(self)[1:-1], words, "The loadings are in .table and .space.")

    @cached_property
    def space(self) -> Space:
        """The loadings of every word, as a `Space` with one dimension per component.

        Returns:
            A dense `Space` of shape (n_words, n_components).

        Example:
            >>> components.space["w7"].shape
            (3,)
        """
        return Space(self._source.words, self.unmixing(self._source.vectors))


def top_rows(
    values: NDArray[Any], labels: list[str], top: int, label_name: str, value_name: str
) -> pd.DataFrame:
    """List the `top` highest-valued labels of each component.

    `values` has shape (n_labels, n_components). `label_name` and `value_name` name the result's
    last two columns.
    """
    import pandas as pd

    top = min(top, len(values))
    records = []
    for component, column in enumerate(values.T):
        rows = np.sort(np.argpartition(-column, top - 1)[:top])
        for rank, row in enumerate(rows[np.argsort(-column[rows], kind="stable")], 1):
            records.append((component, rank, labels[row], float(column[row])))
    return pd.DataFrame(records, columns=["component", "rank", label_name, value_name])


def word_rows(space: Space) -> dict[str, int]:
    """Return the space's word-to-row index. It is not a copy, so do not modify it."""
    return space._index


def finite_norms(space: Space, name: object) -> NDArray[np.float64]:
    """Return each vector's L2 norm.

    Raises CountbridgeError if a vector contains nan or inf. The message starts with `name`.
    """
    norms = row_norms(space.vectors)
    if not np.isfinite(norms).all():
        word = space.words[np.isfinite(norms).argmin()]
        raise CountbridgeError(
            f"{name}: the vector of {word!r:.60} contains nan or inf; remove that word"
        )
    return norms


def require_finite(space: Space, name: object) -> None:
    """Raise CountbridgeError if a vector contains nan or inf. The message starts with `name`."""
    finite_norms(space, name)


def drop_zero_rows(space: Space, name: object) -> Space:
    """Drop all-zero vectors, which some programs use to mark out-of-vocabulary words."""
    rows = np.flatnonzero(finite_norms(space, name))
    if len(rows) == len(space):
        return space
    return Space([space.words[row] for row in rows], space.vectors[rows])


def _as_words(words: Iterable[str]) -> list[str]:
    items = list(words) if isinstance(words, Iterable) else [words]
    for word in items:
        if not isinstance(word, str):
            raise CountbridgeError(
                f"words must be strings, not {word!r:.60}; convert them with str"
            )
    return items


def _as_float32(vectors: Any) -> Any:
    if is_sparse(vectors):
        from scipy import sparse

        return sparse.csr_array(vectors).astype(np.float32, copy=False)
    try:
        return np.asarray(vectors, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise CountbridgeError(f"vectors must be a matrix of numbers: {error}") from None


def find_neighbours(
    space: Space, query: Any, top: int, among: Iterable[str] | None, name: str
) -> pd.DataFrame:
    """Implement `Space.neighbours`. Error messages refer to the space as `name`."""
    import pandas as pd  # deferred: it is slow to import, and often not needed

    require_int("top", top, 1)
    query_word = _resolve_word(space, query, name) if isinstance(query, str) else None
    query_vector = (
        _as_query_vector(query, space.vectors.shape[1]) if query_word is None else space[query_word]
    )
    if not query_vector.any():
        raise CountbridgeError(
            f"{name}: {query_word or 'the vector'!r} is all zeros, so it has no neighbours"
        )
    if among is not None:
        space = _subspace(space, among, name)
    require_finite(space, name)
    [rows], [cosines] = nearest_rows(query_vector[None], space.vectors, top + 1)
    words = pd.Series([space.words[row] for row in rows], dtype=object)
    table = pd.DataFrame({"word": words, "cosine": cosines.astype(float)})
    return table[words != query_word].head(top).reset_index(drop=True)


def _resolve_word(space: Space, word: str, name: str) -> str:
    """Return the word as the space spells it, or raise an error that suggests a close match.

    A phrase such as `new york` is also looked up with no-break spaces and with underscores, because
    `write_vectors` writes phrases in those forms.
    """
    for form in (word, word.replace(" ", "\xa0"), word.replace(" ", "_")):
        if form in space:
            return form
    matches = [other for other in space.words if other.lower() == word.lower()]
    matches = matches or get_close_matches(
        word, space.words[:_MAX_SUGGESTION_WORDS], n=1, cutoff=0.8
    )
    hint = f"; did you mean {matches[0]!r}?" if matches else ""
    raise CountbridgeError(f"{name}: no vector for {word!r:.60}{hint}")


def _as_query_vector(query: Any, width: int) -> NDArray[np.float32]:
    try:
        vector = np.asarray(query, np.float32)
    except (TypeError, ValueError):
        vector = np.zeros(0, np.float32)
    if vector.shape != (width,) or not np.isfinite(vector).all():
        raise CountbridgeError(f"the query must be one word, or a vector of {width} finite numbers")
    return vector


def _subspace(space: Space, among: Iterable[str], name: str) -> Space:
    if isinstance(among, str):
        raise CountbridgeError("`among` must be a list of words, such as ['one', 'two']")
    candidates = (form for word in among for form in (word, str(word).replace(" ", "_")))
    if not (words := [form for form in dict.fromkeys(candidates) if form in space]):
        raise CountbridgeError(
            f"{name}: none of the words in {option('among')} has a vector; check their case"
        )
    return Space(words, space.vectors[[word_rows(space)[word] for word in words]])
