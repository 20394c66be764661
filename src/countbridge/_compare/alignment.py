"""`cb.align`: moves one space into another, by the map that does best on held-out words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._compare.alignment_maps import Map, candidate_maps
from countbridge._compare.pairs import Pair, comparable_words, shared_words, translated_words
from countbridge._errors import CountbridgeError, require_whole, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms, unit_rows
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._spaces.matching import Matching, matching_for
from countbridge._spaces.space import Space, neighbour_ranks, word_rows
from countbridge._spaces.vector_files import Vectors, as_space, name_of

if TYPE_CHECKING:
    from countbridge._report.style import Figure

_MOST_PAIRS = 50_000
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 1500  # source words, to choose on and again to report on
_RANKED_AMONG = 50_000  # of the target's first words, beside those that are paired
_NEAR_TIE = 0.002  # of mean reciprocal ranks
_ROWS_AT_ONCE = 1 << 14

_Matrix = NDArray[np.float32]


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
    """

    def __init__(self, space: Space, move: Map, quality: pd.DataFrame, pairs: int) -> None:
        self.space, self._move, self.quality, self.pairs = space, move, quality, pairs
        self.method: str = quality["method"][quality["chosen"]].item()

    def __repr__(self) -> str:
        return f"<{self._title()}>"

    def _repr_html_(self) -> str:
        note = "The scores are of held-out words. The moved vectors are in .space."
        return summary_html(self._title(), self.quality, note)

    def _title(self) -> str:
        return f"Alignment by the method {self.method!r}, on {self.pairs:,} pairs of words"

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

    def plot(self) -> Figure:
        """A matplotlib figure of `quality`.

        Example:
            >>> alignment.plot().savefig("alignment.png")
        """
        from countbridge._compare.figure import draw_alignment  # matplotlib is slow to import

        return draw_alignment(self.quality)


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

    Several maps are fitted on pairs of words. The one that best finds held-out words' partners is
    scored on further words, and then fitted again on all pairs.

    Args:
        source, target: Each a dense `Space`, gensim's `KeyedVectors`, or a vector file.
        dictionary: Pairs of a source word and a target word: a file of two columns, a dict, a list
            of pairs or a frame. By default, the words that are spelt alike. At least 20 are needed.
        extend: Keep the target's vectors, and add only the words that it lacks. If the source has
            no capitals, a word such as `london` gets a copy of the target's `London`.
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
    require_whole("seed", seed, 0)
    source, target, workers = as_space(source), as_space(target), thread_count(threads)
    if is_sparse(source.vectors) or is_sparse(target.vectors):
        raise CountbridgeError("align takes dense vectors; to map from counts, use `fit`")
    sides = comparable_words(source, names[0]), comparable_words(target, names[1])
    if dictionary is None:
        pairs = [(word, word) for word in shared_words(*sides)][:_MOST_PAIRS]
    else:
        pairs = translated_words(dictionary, *sides)[:_MOST_PAIRS]
    if len(pairs) < (width := min(source.vectors.shape[1], target.vectors.shape[1])):
        warn(f"{len(pairs):,} pairs of words cannot fix a map of {width:,} dimensions; give more")
    with one_blas_thread():  # so that the result is the same for any `threads`
        paired = _Paired.of(source, target, pairs, workers)
        chosen, quality = _choose(paired, seed)
        [(_, move)] = islice(paired.candidates(np.ones(len(pairs), bool)), chosen, chosen + 1)
    known = set(sides[1].words if extend else ())
    words = [word for word in sides[0].words if word not in known]
    moved = Space(words, _moved(move, source.vectors, [word_rows(source)[word] for word in words]))
    if extend and dictionary is None:
        _copy_from_capitals(moved, target, sides[1].words, matching_for(source.words))
    return Alignment(_extended(target, moved) if extend else moved, move, quality, len(pairs))


@dataclass(frozen=True, eq=False)
class _Paired:
    """A row for each pair, and the target vectors among which a partner is looked for."""

    words: NDArray[np.int64]  # the source's row, which several pairs may share
    source: _Matrix
    partners: NDArray[np.int64]  # among `targets`
    targets: _Matrix
    threads: int

    @classmethod
    def of(cls, source: Space, target: Space, pairs: Sequence[Pair], threads: int) -> _Paired:
        words = np.array([word_rows(source)[word] for word, _ in pairs])
        partners = np.array([word_rows(target)[word] for _, word in pairs])
        among = np.union1d(np.arange(min(len(target), _RANKED_AMONG)), partners)
        return cls(
            words,
            source.vectors[words],
            among.searchsorted(partners),
            target.vectors[among],
            threads,
        )

    def candidates(self, used: NDArray[np.bool_]) -> Iterator[tuple[str, Map]]:
        return candidate_maps(self.source[used], self.targets[self.partners[used]])

    def scores(self, move: Map, held_out: NDArray[np.bool_]) -> dict[str, float]:
        """A word with several translations counts once, by the one that it comes nearest to."""
        moved, partners = move(self.source[held_out]), self.partners[held_out]
        truth = self.targets[partners]
        columns = {
            "word": self.words[held_out],
            "rank": neighbour_ranks(moved, self.targets, partners, self.threads),
            "cosine": np.einsum("ij,ij->i", unit_rows(moved), unit_rows(truth), dtype=np.float64),
            "error": row_norms(moved - truth),
        }
        best = pd.DataFrame(columns).sort_values("rank", kind="stable").drop_duplicates("word")
        return {
            "top1": (best["rank"] == 1).mean(),
            "top10": (best["rank"] <= 10).mean(),
            "median_rank": best["rank"].median(),
            "cosine": best["cosine"].mean(),
            "words": len(best),
            "mrr": (1 / best["rank"]).mean(),
            "error": best["error"].mean(),
        }


def _choose(paired: _Paired, seed: int) -> tuple[int, pd.DataFrame]:
    """The number of the best candidate, and the scores of each method's best on the test words."""
    words = np.random.default_rng(seed).permutation(np.unique(paired.words))
    size = min(int(_HELD_OUT_SHARE * len(words)), _MOST_HELD_OUT)
    test, validation = (np.isin(paired.words, words[at : at + size]) for at in (0, size))
    candidates = track(paired.candidates(~test & ~validation), "aligning", unit="map")
    tried = pd.DataFrame(
        {"method": name, **paired.scores(move, validation)} for name, move in candidates
    )

    def winner(rows: pd.DataFrame) -> int:
        """Of maps that find the right words equally often, the one that comes nearest to them."""
        return int(rows["error"][rows["mrr"] >= rows["mrr"].max() - _NEAR_TIE].idxmin())

    finalists = [winner(rows) for _, rows in tried.groupby("method")]
    chosen = winner(tried.loc[finalists])
    quality = pd.DataFrame(
        {"method": name, "chosen": number == chosen, **paired.scores(move, test)}
        for number, (name, move) in enumerate(paired.candidates(~test))
        if number in finalists
    )
    return chosen, quality.drop(columns=["mrr", "error"])


def _moved(move: Map, vectors: _Matrix, rows: Sequence[int] | None = None) -> _Matrix:
    rows = range(len(vectors)) if rows is None else rows
    moved = np.empty((len(rows), move.matrix.shape[1]), np.float32)
    with one_blas_thread():
        for start in track(range(0, len(rows), _ROWS_AT_ONCE), "moving", unit="block"):
            block = slice(start, start + _ROWS_AT_ONCE)
            moved[block] = move(vectors[rows[block]])
    return moved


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
