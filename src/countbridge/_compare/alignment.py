"""`cb.align`: map one space into another, with the method that scores best on held-out words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._compare.alignment_maps import Map
from countbridge._compare.alignment_selection import select_map
from countbridge._compare.csls import hubness, hubness_sample, nearest_by_csls
from countbridge._compare.pairs import (
    comparable_words,
    dictionary_pairs,
    look_up_words,
    shared_words,
)
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms, unit_rows
from countbridge._native.threads import batch_slices, one_blas_thread, thread_count
from countbridge._options import check_keywords
from countbridge._spaces.matching import Matching, NamedWords, choose_matching
from countbridge._spaces.nearest import nearest_rows
from countbridge._spaces.space import Space, word_rows
from countbridge._spaces.vector_files import Vectors, as_space, display_name
from countbridge._text.word_lists import as_word_list

if TYPE_CHECKING:
    from countbridge._report.style import Figure

INDUCE_ADVICE = (
    "The added vectors are approximate. If you have the source's training corpus, `fit` and "
    "`induce` give better ones."
)

_MAX_PAIRS = 50_000
_HUBNESS_SAMPLE_SIZE = 10_000
_N_NEAREST_ANCHORS = 15
_BATCH_SIZE = 1 << 14

_Matrix = NDArray[np.float32]


class _Translator:
    """Finds the nearest target words for source words, by CSLS: cosine with a penalty for hubs."""

    def __init__(
        self, source: Space, vocabulary: NamedWords, target: Space, mapping: Map, threads: int
    ) -> None:
        self.source, self.vocabulary, self.target = source, vocabulary, target
        self.mapping, self.threads = mapping, threads

    @cached_property
    def target_hubness(self) -> _Matrix:
        sample = _apply_map(self.mapping, hubness_sample(self.source.vectors, _HUBNESS_SAMPLE_SIZE))
        return hubness(self.target.vectors, sample, self.threads)

    def translate(self, words: list[str], top: int) -> pd.DataFrame:
        spellings = look_up_words(words, self.vocabulary)
        source_rows = [word_rows(self.source)[word] for word in spellings.values()]
        queries = _apply_map(self.mapping, self.source.vectors, source_rows)
        rows, scores = nearest_by_csls(
            queries, self.target.vectors, self.target_hubness, top, self.threads
        )
        return pd.DataFrame(
            {
                "word": [word for word in spellings for _ in range(rows.shape[1])],
                "rank": np.tile(np.arange(1, rows.shape[1] + 1), len(rows)),
                "translation": [self.target.words[row] for row in rows.ravel()],
                "score": scores.ravel().astype(float),
            }
        )


class Alignment:
    """A fitted map from a source space into a target space, as returned by `align`.

    Attributes:
        space: The source's vectors, mapped into the target space. If `align` was called with
            `extend=True`, this holds the target's own vectors, followed by mapped vectors for the
            source words that the target lacks.
        method: Name of the selected method.
        pairs: Number of word pairs that the map was fitted on.
        quality: A data frame that scores each candidate method on test words, which were used for
            neither fitting nor selection. The column `method` names the candidate, `chosen` marks
            the selected one, and `words` is the number of test words. Target words are ranked by
            their cosine with each mapped vector. The columns `top1` and `top10` say how often the
            correct word ranks first or in the top ten, and `median_rank` is its median rank.
            `top1_csls` is like `top1`, but ranks by cross-domain similarity local scaling (CSLS),
            as `translate` does. `cosine` is the mean cosine between the mapped vector and the
            correct word's vector.

    Example:
        >>> rng, words = np.random.default_rng(0), [f"w{i}" for i in range(200)]
        >>> source = cb.Space(words, rng.normal(size=(200, 8)))
        >>> target = cb.Space(words, source.vectors @ rng.normal(size=(8, 8)))
        >>> alignment = cb.align(source, target)
        >>> alignment.method, alignment.pairs
        ('least squares', 200)
    """

    def __init__(  # noqa: DOC101, DOC103
        self, space: Space, translator: _Translator, quality: pd.DataFrame, pairs: int, extend: bool
    ) -> None:
        self.space, self.quality, self.pairs = space, quality, pairs
        self._translator, self._mapping, self._is_extended = translator, translator.mapping, extend
        self.method: str = quality["method"][quality["chosen"]].item()

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _repr_html_(self) -> str:
        note = "Scores are measured on held-out words. The aligned vectors are in .space."
        note = f"{note} {INDUCE_ADVICE}" if self._is_extended else note
        return summary_html(self._title(), self.quality, note)

    def _title(self) -> str:
        return f"Alignment with method {self.method!r}, fitted on {self.pairs:,} word pairs"

    @check_keywords()
    def transform(self, vectors: Any) -> Any:
        """Map vectors from the source space into the target space.

        Args:
            vectors: One dense vector, a matrix with one vector per row, or a `Space`. The dimension
                must be that of the source.

        Returns:
            The mapped vectors: a `Space` if the input was one, and otherwise a float32 array.

        Raises:
            CountbridgeError: If the vectors are sparse, are not finite or have the wrong dimension.

        Example:
            >>> alignment.transform(source["w7"]).shape
            (8,)
        """
        if isinstance(vectors, Space):
            return Space(vectors.words, self.transform(vectors.vectors))
        width = len(self._mapping.matrix)
        try:
            rows = np.asarray(vectors, np.float32)
        except (TypeError, ValueError):
            rows = np.zeros(0, np.float32)
        if rows.ndim not in (1, 2) or rows.shape[-1] != width or not np.isfinite(rows).all():
            raise CountbridgeError(
                f"`vectors` must be a Space or dense vectors, each with {width} finite numbers"
            )
        return _apply_map(self._mapping, np.atleast_2d(rows)).reshape(*rows.shape[:-1], -1)

    @check_keywords()
    def translate(self, words: Iterable[str], top: int = 5) -> pd.DataFrame:
        """Find the best-matching target words for source words.

        Matches are ranked by cross-domain similarity local scaling (CSLS), which penalises hubs:
        target words that are close to many mapped vectors.

        Args:
            words: Source words. Any that have no vector are skipped, with a warning.
            top: Number of matches per word.

        Returns:
            A data frame with the columns `word`, `rank` (from 1), `translation` and `score` (the
            CSLS score).

        Raises:
            CountbridgeError: If none of the words has a vector in the source, or `top` is not a
                positive integer.

        Example:
            >>> alignment.translate(["w7"], top=1)[["word", "translation"]].to_dict("records")
            [{'word': 'w7', 'translation': 'w7'}]

        References:
            - Conneau et al. (2018). Word translation without parallel data. ICLR.
        """
        require_int("top", top, 1)
        return self._translator.translate(as_word_list(words), top)

    def plot(self) -> Figure:
        """Plot each method's retrieval accuracy on the test words, from `quality`.

        Returns:
            A matplotlib figure.

        Example:
            >>> alignment.plot().savefig("alignment.png")
        """
        from countbridge._compare.figure import draw_alignment  # matplotlib is slow to import

        return draw_alignment(self.quality)


@check_keywords()
def align(
    source: Vectors,
    target: Vectors,
    dictionary: Any = None,
    *,
    extend: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Alignment:
    """Align two vector spaces, by mapping every source vector into the target space.

    Fits orthogonal Procrustes, least-squares, whitened and self-learning maps on word pairs, and
    selects the method that retrieves the translations of validation words most accurately.
    Retrieval uses cross-domain similarity local scaling (CSLS). The selected method is scored on
    separate test words, and then refitted on all pairs.

    Args:
        source: The vectors to map: a dense `Space`, gensim `KeyedVectors`, or the path to a vector
            file.
        target: The space to map them into, in any of the same forms.
        dictionary: At least 20 (source word, target word) pairs, as the path to a two-column file,
            a dict, a list of pairs or a data frame. Defaults to the words that are spelt
            identically in both spaces.
        extend: Keep the target's vectors, and add only the source words that the target lacks. If
            there is no dictionary and the source is all lower case, an added word such as `london`
            copies the target's vector for `London`. If you have the source's corpus, `fit` and
            `Bridge.induce` give better vectors for out-of-vocabulary words.
        seed: Random seed for choosing the held-out words.
        threads: Number of threads. Defaults to all cores, and does not affect the result.

    Returns:
        An `Alignment`, with the mapped vectors in `space` and the scores in `quality`.

    Raises:
        CountbridgeError: If a space is sparse, is not finite or has over 4,096 dimensions, if the
            dictionary is malformed or reversed, or if fewer than 20 words can be paired.

    Example:
        >>> rng, words = np.random.default_rng(0), [f"w{i}" for i in range(200)]
        >>> source = cb.Space(words, rng.normal(size=(200, 8)))
        >>> target = cb.Space(words[:150], source.vectors[:150] @ rng.normal(size=(8, 8)))
        >>> alignment = cb.align(source, target)
        >>> alignment.method, alignment.space
        ('least squares', <Space of 200 words in 8 dimensions>)

    References:
        - Schönemann (1966). A generalized solution of the orthogonal Procrustes problem.
          Psychometrika.
        - Artetxe et al. (2017). Learning bilingual word embeddings with (almost) no bilingual data.
          ACL.
        - Artetxe et al. (2018). Generalizing and improving bilingual word embedding mappings with a
          multi-step framework of linear transformations. AAAI.
        - Conneau et al. (2018). Word translation without parallel data. ICLR.
    """
    source_name = display_name(source, "the source")
    target_name = display_name(target, "the target")
    require_int("seed", seed, 0)
    source, target, n_threads = as_space(source), as_space(target), thread_count(threads)
    if is_sparse(source.vectors) or is_sparse(target.vectors):
        raise CountbridgeError("align needs dense vectors; to map from counts, use `fit`")
    source_vocabulary = comparable_words(source, source_name)
    target_vocabulary = comparable_words(target, target_name)
    if dictionary is None:
        pairs = [(word, word) for word in shared_words(source_vocabulary, target_vocabulary)]
    else:
        pairs = dictionary_pairs(dictionary, source_vocabulary, target_vocabulary)
    pairs = pairs[:_MAX_PAIRS]
    if len(pairs) < (width := min(source.vectors.shape[1], target.vectors.shape[1])):
        warn(
            f"{len(pairs):,} word pairs are too few to determine a map in {width:,} dimensions; "
            "provide more pairs"
        )
    row_pairs = np.array(
        [(word_rows(source)[word], word_rows(target)[translation]) for word, translation in pairs]
    )
    with one_blas_thread():  # so that the result is the same for any `threads`
        mapping, quality = select_map(
            source.vectors, target.vectors, row_pairs, dictionary is not None, seed, n_threads
        )
    words_to_skip = set(target_vocabulary.words if extend else ())
    words = [word for word in source_vocabulary.words if word not in words_to_skip]
    mapped = Space(
        words, _apply_map(mapping, source.vectors, [word_rows(source)[word] for word in words])
    )
    if extend:
        anchors = _apply_map(mapping, source.vectors[row_pairs[:, 0]])
        _add_local_residuals(
            mapped.vectors, anchors, target.vectors[row_pairs[:, 1]] - anchors, n_threads
        )
        if dictionary is None:
            _copy_capitalised_vectors(
                mapped, target, target_vocabulary.words, choose_matching(source.words)
            )
        mapped = _extend_space(target, mapped)
    translator = _Translator(source, source_vocabulary, target, mapping, n_threads)
    return Alignment(mapped, translator, quality, len(pairs), extend)


def _apply_map(mapping: Map, vectors: _Matrix, rows: Sequence[int] | None = None) -> _Matrix:
    rows = range(len(vectors)) if rows is None else rows
    mapped = np.empty((len(rows), mapping.matrix.shape[1]), np.float32)
    with one_blas_thread():
        for batch in track(batch_slices(len(rows), _BATCH_SIZE), "mapping", unit="block"):
            mapped[batch] = mapping(vectors[rows[batch]])
    return mapped


def _add_local_residuals(
    mapped: _Matrix, anchors: _Matrix, residuals: _Matrix, threads: int
) -> None:
    """Correct the `mapped` vectors in place, using the map's errors on nearby paired words.

    An anchor is the mapped vector of a paired word, and its residual is the word's target vector
    minus the anchor. Each vector is shifted by the mean residual of its nearest anchors, and then
    rescaled to its previous norm.

    A mapped vector holds only the predictable part of a target vector. Without the correction,
    mapped vectors would tend to be closer to each other than to the target's own vectors.
    """
    nearest, _ = nearest_rows(mapped, anchors, _N_NEAREST_ANCHORS, threads)
    for batch in batch_slices(len(mapped), _BATCH_SIZE):
        mean_residual = sum(residuals[rows] for rows in nearest[batch].T) / nearest.shape[1]
        mapped[batch] = unit_rows(mapped[batch] + mean_residual) * row_norms(mapped[batch])[:, None]


def _copy_capitalised_vectors(
    additions: Space, target: Space, target_words: Sequence[str], matching: Matching
) -> None:
    """Give an added word such as `london` the target's vector for `London`, in place.

    A lower-cased source cannot distinguish the two spellings. If the source has capitals,
    `matching` is case-sensitive and nothing is copied.
    """
    index_by_spelling = matching.rows(target_words)
    for i, spelling in enumerate(matching.normalize(additions.words)):
        if spelling in index_by_spelling:
            additions.vectors[i] = target[target_words[index_by_spelling[spelling]]]


def _extend_space(target: Space, additions: Space) -> Space:
    """Return a copy of the target with the `additions` appended.

    An added word may already be in the target, with an all-zero vector. That vector is replaced.
    """
    rows = dict(word_rows(target))
    for word in additions.words:
        rows.setdefault(word, len(rows))
    vectors = np.pad(target.vectors, [(0, len(rows) - len(target)), (0, 0)])
    vectors[[rows[word] for word in additions.words]] = additions.vectors
    return Space(rows, vectors)
