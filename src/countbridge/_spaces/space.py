"""Words with their vectors, their neighbours by cosine, and their independent components."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from countbridge._errors import CountbridgeError, require_gensim, require_int
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import dense, is_sparse, row_norms, unit_rows
from countbridge._native.threads import (
    map_in_threads,
    one_blas_thread,
    run_in_threads,
    spans,
    thread_count,
)
from countbridge._options import check_keywords
from countbridge._spaces.ica import FITTED_WORDS, Unmixing, fit_ica

if TYPE_CHECKING:
    import pandas as pd
    from gensim.models import KeyedVectors

_HINTED_WORDS = 100_000
_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 6

_PREDICTIONS = 512
_TARGETS = 1024
_COSINES = 1 << 22  # at once, for each thread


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
        """The word's vector, dense. An unknown word raises KeyError."""
        return dense(self.vectors[[self._index[word]]]).ravel()

    def __repr__(self) -> str:
        return f"<Space of {len(self):,} words in {self.vectors.shape[1]:,} dimensions>"

    def _repr_html_(self) -> str:
        import pandas as pd

        values = dense(self.vectors[:_SHOWN_ROWS, :_SHOWN_COLUMNS])
        table = pd.DataFrame(values, columns=[f"d{at + 1}" for at in range(values.shape[1])])
        table.insert(0, "word", self.words[:_SHOWN_ROWS])
        return summary_html(repr(self)[1:-1], table, "Its first words and dimensions.")

    @check_keywords()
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
        return neighbours_of(self, word, top, among, "the space")

    @check_keywords()
    def components(self, n: int | None = None, seed: int = 0, *, top: int = 10) -> Components:
        """Find directions that can be read, by independent component analysis (ICA).

        It runs scikit-learn's FastICA on the first 30,000 vectors, scaled to length 1, and so needs
        the extra `sklearn`. The top words are taken from those too.

        Args:
            n: The number of components. By default it is that of the dimensions. With fewer, the
                space is first reduced by PCA.
            seed: Of FastICA's start. Trust a component that returns under another seed.
            top: The number of words to list for each component.

        Example:
            >>> sparse = np.random.default_rng(0).exponential(size=(500, 3)) ** 2
            >>> found = cb.Space([f"w{number}" for number in range(500)], sparse).components()
            >>> list(found.table), found.space
            (['component', 'rank', 'word', 'loading'], <Space of 500 words in 3 dimensions>)
        """
        require_int("top", top, 1)
        finite_norms(self, "the space")
        return Components(self, fit_ica(self.vectors, n, seed), top)

    @classmethod
    @check_keywords()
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


class Components:
    """The independent components of a space. Get them from `Space.components` or `Bridge`'s.

    Components are numbered from 0, with the most skewed first. Each has the sign that makes its
    long tail positive.

    Attributes:
        table: The top words of each `component`, with their `rank` (from 1) and their `loading`, in
            standard deviations.
        contexts: With a map, the contexts that raise each `component` most, with their `rank` and
            `influence`. Otherwise None.
    """

    def __init__(self, source: Space, unmixing: Unmixing, top: int) -> None:
        self._source, self.unmixing = source, unmixing
        loadings = unmixing(source.vectors[:FITTED_WORDS])
        self.table = top_rows(loadings, source.words, top, "word", "loading")
        self.contexts: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"<{self.unmixing.matrix.shape[1]:,} components of {len(self._source):,} words>"

    def _repr_html_(self) -> str:
        words = self.table.groupby("component")["word"].agg(", ".join).reset_index(name="words")
        return summary_html(repr(self)[1:-1], words, "The loadings are in .table and .space.")

    @cached_property
    def space(self) -> Space:
        """Every word's loadings, with a dimension for each component.

        Example:
            >>> found.space["w7"].shape
            (3,)
        """
        return Space(self._source.words, self.unmixing(self._source.vectors))


def top_rows(
    values: NDArray[Any], labels: list[str], top: int, label_name: str, value_name: str
) -> pd.DataFrame:
    """List the labels of the rows with the largest values, for each component (column)."""
    import pandas as pd

    top = min(top, len(values))
    cells = []
    for component, column in enumerate(values.T):
        rows = np.sort(np.argpartition(-column, top - 1)[:top])
        for rank, row in enumerate(rows[np.argsort(-column[rows], kind="stable")], 1):
            cells.append((component, rank, labels[row], float(column[row])))
    return pd.DataFrame(cells, columns=["component", "rank", label_name, value_name])


def word_rows(space: Space) -> dict[str, int]:
    """Each word's row. The dictionary is the space's own: do not change it."""
    return space._index


def finite_norms(space: Space, name: object) -> NDArray[np.float64]:
    """The length of each vector. One with nan or inf is an error, which starts with `name`."""
    norms = row_norms(space.vectors)
    if not np.isfinite(norms).all():
        word = space.words[np.isfinite(norms).argmin()]
        raise CountbridgeError(
            f"{name}: the vector of {word!r:.60} holds nan or inf; remove that word"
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


def neighbours_of(
    space: Space, word: Any, top: int, among: Iterable[str] | None, name: str
) -> pd.DataFrame:
    """`Space.neighbours`, where `name` stands for the space in errors."""
    import pandas as pd  # slow to import, and most users of a Space need none

    require_int("top", top, 1)
    own = _as_listed(space, word, name) if isinstance(word, str) else None
    query = _query_vector(word, space.vectors.shape[1]) if own is None else space[own]
    if not query.any():
        raise CountbridgeError(
            f"{name}: {own or 'the vector'!r} is all zeros, and so has no neighbours"
        )
    if among is not None:
        space = _subspace(space, among, name)
    finite_norms(space, name)
    [rows], [cosines] = nearest_rows(query[None], space.vectors, top + 1)
    words = pd.Series([space.words[row] for row in rows], dtype=object)
    table = pd.DataFrame({"word": words, "cosine": cosines.astype(float)})
    return table[words != own].head(top).reset_index(drop=True)


def _as_listed(space: Space, word: str, name: str) -> str:
    """A phrase is also found in the form in which it is written to a file."""
    for key in (word, word.replace(" ", "\xa0"), word.replace(" ", "_")):
        if key in space:
            return key
    close = [each for each in space.words if each.lower() == word.lower()]
    close = close or get_close_matches(word, space.words[:_HINTED_WORDS], n=1, cutoff=0.8)
    hint = f"; it has {close[0]!r}" if close else ""
    raise CountbridgeError(f"{name}: has no vector for {word!r:.60}{hint}")


def _query_vector(given: Any, width: int) -> NDArray[np.float32]:
    try:
        vector = np.asarray(given, np.float32)
    except (TypeError, ValueError):
        vector = np.zeros(0, np.float32)
    if vector.shape != (width,) or not np.isfinite(vector).all():
        raise CountbridgeError(f"give one word, or a vector of {width} finite numbers")
    return vector


def _subspace(space: Space, among: Iterable[str], name: str) -> Space:
    if isinstance(among, str):
        raise CountbridgeError("among must be a list of words, such as ['one', 'two']")
    keys = (key for word in among for key in (word, str(word).replace(" ", "_")))
    if not (words := [key for key in dict.fromkeys(keys) if key in space]):
        raise CountbridgeError(f"{name}: has none of the words to look among; check their case")
    return Space(words, space.vectors[[word_rows(space)[word] for word in words]])


def nearest_rows(
    queries: Any,
    targets: Any,
    top: int,
    threads: int | None = None,
    penalties: NDArray[np.floating] | None = None,
) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """Each query's `top` nearest targets, nearest first, and their cosines.

    A target of zeros is no vector, so there may be fewer. Either matrix may be sparse.
    With `penalties`, targets are ranked by their cosine minus their own penalty.
    """
    norms = row_norms(targets)
    empty = np.flatnonzero(norms == 0)
    scales = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)
    top, step = min(top, len(norms) - len(empty)), max(1, _COSINES // max(1, len(norms)))
    rows = np.zeros((queries.shape[0], top), np.intp)
    cosines = np.zeros(rows.shape, np.float32)

    def find(first: int) -> None:
        block = slice(first, first + step)
        every = dense(unit_rows(queries[block]) @ targets.T)
        every *= -scales
        keys = every if penalties is None else every + penalties
        keys[:, empty] = np.inf
        if top == 1:  # several times as fast as a partition
            chosen = keys.argmin(axis=1, keepdims=True)
        else:
            chosen = np.sort(np.argpartition(keys, top - 1)[:, :top])
        order = np.argsort(np.take_along_axis(keys, chosen, axis=1), kind="stable")
        rows[block] = np.take_along_axis(chosen, order, axis=1)
        cosines[block] = -np.take_along_axis(every, rows[block], axis=1).clip(-1, 1)

    firsts = range(0, len(rows) if top else 0, step)
    with one_blas_thread():
        blocks = map_in_threads(find, firsts, thread_count(threads))
        list(track(blocks, "nearest words", len(firsts), "block"))
    return rows, cosines


def neighbour_ranks(
    predicted: Any,
    targets: Any,
    true_rows: ArrayLike,
    threads: int | None = None,
    penalties: NDArray[np.floating] | None = None,
) -> NDArray[np.int64]:
    """The rank by cosine, from 1, of `targets[true_rows[i]]` among all targets for `predicted[i]`.

    Ties count against the prediction, so a zero vector ranks last. Either matrix may be sparse.
    `penalties` are as for `nearest_rows`.
    """
    truths, workers = np.asarray(true_rows, dtype=np.int64), thread_count(threads)
    norms, ranks = row_norms(targets), np.ones(len(truths), dtype=np.int64)
    scales = (1 / np.where(norms > 0, norms, 1)).astype(np.float32)

    def rivals(block: Any, own: NDArray[np.int64], to_beat: NDArray[Any], some: slice) -> Any:
        cosines = dense(block @ targets[some].T)
        cosines *= scales[some]
        if penalties is not None:
            cosines -= penalties[some]
        lower = cosines < to_beat[:, None]
        here = np.flatnonzero((some.start <= own) & (own < some.stop))
        lower[here, own[here] - some.start] = True
        return lower.shape[1] - lower.view(np.uint8).sum(axis=1, dtype=np.uint16)

    with one_blas_thread():
        for rows in track(spans(len(truths), _PREDICTIONS), "neighbour ranks", unit="block"):
            block, own = unit_rows(predicted[rows]), truths[rows]
            to_beat = np.diag(dense(block @ targets[own].T)) * scales[own]
            if penalties is not None:
                to_beat -= penalties[own]
            count = partial(rivals, block, own, to_beat)
            for found in run_in_threads(count, spans(len(norms), _TARGETS), workers):
                ranks[rows] += found
    return ranks
