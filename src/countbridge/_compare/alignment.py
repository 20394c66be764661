"""`cb.align`: moves one space into another, by the map that does best on held-out words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._compare.alignment_choice import choose_map
from countbridge._compare.alignment_maps import Map
from countbridge._compare.csls import hubness, hubness_sample, nearest_by_csls
from countbridge._compare.pairs import comparable_words, listed_as, shared_words, translated_words
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms, unit_rows
from countbridge._native.threads import one_blas_thread, spans, thread_count
from countbridge._options import check_keywords
from countbridge._spaces.matching import Matching, NamedWords, matching_for
from countbridge._spaces.space import Space, nearest_rows, word_rows
from countbridge._spaces.vector_files import Vectors, as_space, name_of
from countbridge._text.word_lists import word_list

if TYPE_CHECKING:
    from countbridge._report.style import Figure

INDUCE_ADVICE = (
    "The added vectors are rough. If you have the text that the source was trained on, `fit` and "
    "`induce` give better ones."
)

_MAX_PAIRS = 50_000
_HUBNESS_SAMPLE = 10_000
_RESIDUAL_NEIGHBOURS = 15
_ROWS_AT_ONCE = 1 << 14

_Matrix = NDArray[np.float32]


class _Translator:
    """Retrieves target words for source words, by CSLS."""

    def __init__(
        self, source: Space, listed: NamedWords, target: Space, move: Map, threads: int
    ) -> None:
        self.source, self.listed, self.target = source, listed, target
        self.move, self.threads = move, threads

    @cached_property
    def target_hubness(self) -> _Matrix:
        sample = _moved(self.move, hubness_sample(self.source.vectors, _HUBNESS_SAMPLE))
        return hubness(self.target.vectors, sample, self.threads)

    def table(self, words: list[str], top: int) -> pd.DataFrame:
        listed = listed_as(words, self.listed)
        source_rows = [word_rows(self.source)[word] for word in listed.values()]
        queries = _moved(self.move, self.source.vectors, source_rows)
        rows, scores = nearest_by_csls(
            queries, self.target.vectors, self.target_hubness, top, self.threads
        )
        return pd.DataFrame(
            {
                "word": [word for word in listed for _ in range(rows.shape[1])],
                "rank": np.tile(np.arange(1, rows.shape[1] + 1), len(rows)),
                "translation": [self.target.words[row] for row in rows.ravel()],
                "score": scores.ravel().astype(float),
            }
        )


class Alignment:
    """A map from one space into another. Get one from `align`.

    Attributes:
        space: The source's words in the target's space. With `extend`, the target's own vectors
            come first, and then only the words that it lacks.
        method: The one that was chosen.
        pairs: The number of pairs of words that the map was fitted on.
        quality: A row for each `method`, on so many `words` that took no part in a fit or a choice.
            `top1` and `top10` are the shares whose true word is the nearest in the target, or among
            the ten nearest. `median_rank` and the mean `cosine` are also of the true word.
            `top1_csls` is `top1` with retrieval by CSLS, as in `translate`.
    """

    def __init__(
        self, space: Space, translator: _Translator, quality: pd.DataFrame, pairs: int, extend: bool
    ) -> None:
        self.space, self.quality, self.pairs = space, quality, pairs
        self._translator, self._move, self._is_extended = translator, translator.move, extend
        self.method: str = quality["method"][quality["chosen"]].item()

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _repr_html_(self) -> str:
        note = "The scores are of held-out words. The moved vectors are in .space."
        note = f"{note} {INDUCE_ADVICE}" if self._is_extended else note
        return summary_html(self._title(), self.quality, note)

    def _title(self) -> str:
        return f"Alignment by the method {self.method!r}, on {self.pairs:,} pairs of words"

    @check_keywords()
    def transform(self, vectors: Any) -> Any:
        """Move further vectors of the source's kind: one, a matrix of them, or a `Space`.

        Example:
            >>> alignment.transform(old["w7"]).shape
            (8,)
        """
        if isinstance(vectors, Space):
            return Space(vectors.words, self.transform(vectors.vectors))
        width = len(self._move.matrix)
        try:
            rows = np.asarray(vectors, np.float32)
        except (TypeError, ValueError):
            rows = np.zeros(0, np.float32)
        if rows.ndim not in (1, 2) or rows.shape[-1] != width or not np.isfinite(rows).all():
            raise CountbridgeError(f"give a Space or dense vectors, of {width} finite numbers each")
        return _moved(self._move, np.atleast_2d(rows)).reshape(*rows.shape[:-1], -1)

    @check_keywords()
    def translate(self, words: Iterable[str], top: int = 5) -> pd.DataFrame:
        """Find the best matches in the target for words of the source.

        Matches are ranked by cross-domain similarity local scaling (CSLS; Conneau et al. 2018),
        which discounts the target words that are near everything.

        Args:
            words: Words of the source. Those that it lacks are named in a warning. It is an error
                if it lacks them all.
            top: The number of matches for each word.

        Returns:
            A table of `word`, `rank` (from 1), `translation` and `score`, which is the CSLS.

        Example:
            >>> alignment.translate(["w7"], top=1)[["word", "translation"]].to_dict("records")
            [{'word': 'w7', 'translation': 'w7'}]
        """
        require_int("top", top, 1)
        return self._translator.table(word_list(words), top)

    def plot(self) -> Figure:
        """A matplotlib figure of `quality`.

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
    """Move every vector of one space into another.

    Several maps are fitted on pairs of words. The one that most often finds held-out words'
    partners by CSLS is scored on further words, and then fitted again on all pairs.

    Args:
        source, target: Each a dense `Space`, gensim's `KeyedVectors`, or a vector file.
        dictionary: Pairs of a source word and a target word: a file of two columns, a dict, a list
            of pairs or a frame. By default, the words that are spelt alike. At least 20 are needed.
        extend: Keep the target's vectors, and add only the words that it lacks. If the source has
            no capitals, a word such as `london` gets a copy of the target's `London`. If you
            have the source's corpus, `fit` and `Bridge.induce` give new words better vectors.
        seed: Picks the held-out words.
        threads: By default all cores. The result does not depend on it.

    Example:
        >>> random, words = np.random.default_rng(0), [f"w{number}" for number in range(200)]
        >>> old = cb.Space(words, random.normal(size=(200, 8)))
        >>> new = cb.Space(words[:150], old.vectors[:150] @ random.normal(size=(8, 8)))
        >>> alignment = cb.align(old, new)
        >>> alignment.method, alignment.space
        ('least squares', <Space of 200 words in 8 dimensions>)
    """
    names = name_of(source, "the source"), name_of(target, "the target")
    require_int("seed", seed, 0)
    source, target, workers = as_space(source), as_space(target), thread_count(threads)
    if is_sparse(source.vectors) or is_sparse(target.vectors):
        raise CountbridgeError("align takes dense vectors; to map from counts, use `fit`")
    sides = comparable_words(source, names[0]), comparable_words(target, names[1])
    if dictionary is None:
        pairs = [(word, word) for word in shared_words(*sides)][:_MAX_PAIRS]
    else:
        pairs = translated_words(dictionary, *sides)[:_MAX_PAIRS]
    if len(pairs) < (width := min(source.vectors.shape[1], target.vectors.shape[1])):
        warn(f"{len(pairs):,} pairs of words cannot fix a map of {width:,} dimensions; give more")
    rows = np.array([(word_rows(source)[one], word_rows(target)[other]) for one, other in pairs])
    with one_blas_thread():  # so that the result is the same for any `threads`
        move, quality = choose_map(
            source.vectors, target.vectors, rows, dictionary is not None, seed, workers
        )
    known = set(sides[1].words if extend else ())
    words = [word for word in sides[0].words if word not in known]
    moved = Space(words, _moved(move, source.vectors, [word_rows(source)[word] for word in words]))
    if extend:
        anchors = _moved(move, source.vectors[rows[:, 0]])
        _add_local_residuals(moved.vectors, anchors, target.vectors[rows[:, 1]] - anchors, workers)
        if dictionary is None:
            _copy_from_capitals(moved, target, sides[1].words, matching_for(source.words))
        moved = _extended(target, moved)
    translator = _Translator(source, sides[0], target, move, workers)
    return Alignment(moved, translator, quality, len(pairs), extend)


def _moved(move: Map, vectors: _Matrix, rows: Sequence[int] | None = None) -> _Matrix:
    rows = range(len(vectors)) if rows is None else rows
    moved = np.empty((len(rows), move.matrix.shape[1]), np.float32)
    with one_blas_thread():
        for block in track(spans(len(rows), _ROWS_AT_ONCE), "moving", unit="block"):
            moved[block] = move(vectors[rows[block]])
    return moved


def _add_local_residuals(
    moved: _Matrix, anchors: _Matrix, residuals: _Matrix, threads: int
) -> None:
    """Correct each moved row by the mean residual of its nearest anchors, and keep its length.

    Moved rows have only what the map can predict, and so would be each other's neighbours. The
    residuals of the paired words nearby restore part of the rest.
    """
    nearest, _ = nearest_rows(moved, anchors, _RESIDUAL_NEIGHBOURS, threads)
    for block in spans(len(moved), _ROWS_AT_ONCE):
        mean = sum(residuals[rows] for rows in nearest[block].T) / nearest.shape[1]
        moved[block] = unit_rows(moved[block] + mean) * row_norms(moved[block])[:, None]


def _copy_from_capitals(
    new: Space, target: Space, listed: Sequence[str], matching: Matching
) -> None:
    """A source in lower case means by `london` what the target lists as `London`."""
    rows = matching.rows(listed)
    for at, form in enumerate(matching.forms(new.words)):
        if form in rows:
            new.vectors[at] = target[listed[rows[form]]]


def _extended(target: Space, new: Space) -> Space:
    """A row of zeros in the target is no vector, and is filled where it stands."""
    rows = dict(word_rows(target))
    for word in new.words:
        rows.setdefault(word, len(rows))
    vectors = np.pad(target.vectors, [(0, len(rows) - len(target)), (0, 0)])
    vectors[[rows[word] for word in new.words]] = new.vectors
    return Space(rows, vectors)
