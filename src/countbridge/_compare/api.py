"""`cb.compare`: how well each of two spaces maps onto the other, on words held out of the fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from countbridge._compare.maps import Predictor, Ridge, column_means, scaled_rotation
from countbridge._compare.pairs import comparable_words, shared_words
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._native.threads import thread_count
from countbridge._options import check_keywords
from countbridge._spaces.space import Space, neighbour_ranks, word_rows
from countbridge._spaces.vector_files import as_space, name_of

if TYPE_CHECKING:
    from countbridge._report.style import Figure

METHODS = ("ridge", "procrustes", "shuffled")
WORST_WORDS = 20

_FOLDS = 5
_RANKED_WORDS = 2000
_DENSE_TRAINING_WORDS = 50_000
_DENSE_VALIDATION_WORDS = 1000
_SPARSE_VALIDATION_WORDS = 128
_SPARSE_HELD_OUT_WORDS = 500
_BLOCK_VALUES = 1 << 25

_Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Direction:
    """The results of mapping one space onto the other: by method, and by word."""

    summary: pd.DataFrame
    words: pd.DataFrame
    predict: Predictor  # the first fold's ridge map


@dataclass(frozen=True, eq=False)
class _Fold:
    train: _Rows
    validation: _Rows
    held_out: _Rows  # in random order
    ranked: int  # this many of the first held-out words are the sample for neighbour ranks


class Comparison:
    """What `compare` found. A `direction` is `a_to_b` or `b_to_a`.

    Attributes:
        shared: The number of words in both spaces.
        summary: A row for each direction and method (`ridge`, `procrustes`, `shuffled`), over the
            held-out `words`: `r2` against the mean vector, the mean `cosine`, and the true vector's
            place among all shared words as `median_rank`, `top1` and `top10`. The ranks are of a
            random sample of up to 2,000 words.
        words: A row for each direction and held-out word: the ridge map's `cosine` and, where it
            was measured, `neighbour_rank`; then `procrustes_cosine` and `shuffled_cosine`.
    """

    def __init__(self, a: Space, b: Space, shared: int, directions: dict[str, Direction]) -> None:
        self.shared = shared
        self.summary = _stacked({name: found.summary for name, found in directions.items()})
        self.words = _stacked({name: found.words for name, found in directions.items()})
        inverse = "b_to_a" if is_sparse(a.vectors) else "a_to_b"
        self._dense, self._sparse = (b, a) if inverse == "b_to_a" else (a, b)
        self._inverse = directions[inverse].predict

    def __repr__(self) -> str:
        table = self.summary.round(3).to_string(index=False)
        return f"<Comparison on {self.shared:,} shared words>\n{table}"

    def _repr_html_(self) -> str:
        title = f"Comparison on {self.shared:,} shared words"
        return summary_html(title, self.summary, "The scores are of held-out words.")

    def plot(self) -> "Figure":
        """A matplotlib figure of the scores, the cosines and the words that fit worst.

        Example:
            >>> comparison.plot().savefig("comparison.png")
        """
        from countbridge._compare.figure import draw_comparison  # matplotlib is slow to import

        return draw_comparison(self.summary, self.words, self.worst(), ("A", "B"))

    @check_keywords()
    def worst(self, n: int = WORST_WORDS) -> pd.DataFrame:
        """The `n` held-out words in each direction that the ridge map fits worst, by cosine.

        Example:
            >>> comparison.worst(3).shape
            (6, 4)
        """
        ordered = self.words.sort_values(["direction", "cosine"], kind="stable")
        columns = ["direction", "word", "cosine", "neighbour_rank"]
        return ordered.groupby("direction").head(n)[columns].reset_index(drop=True)

    @check_keywords()
    def likely_contexts(self, vector: str | ArrayLike, n: int = 10) -> pd.DataFrame:
        """Read a vector of the dense space, or a word's, as the sparse columns that it predicts.

        Returns the `n` largest `value`s, each with its `column` and `context`. The context is the
        word of the same number if the sparse space is square, as counts are, and else missing.

        Example:
            >>> from scipy import sparse
            >>> counts = cb.Space(a.words, sparse.random_array((200, 200), density=0.1, rng=0))
            >>> list(cb.compare(a, counts).likely_contexts("w7", n=5).columns)
            ['context', 'column', 'value']
        """
        if is_sparse(self._dense.vectors) or not is_sparse(self._sparse.vectors):
            raise CountbridgeError("likely contexts need one dense space and one sparse space")
        if isinstance(vector, str):
            if vector not in self._dense:
                raise CountbridgeError(f"the dense space has no vector for {vector!r}")
            vector = self._dense[vector]
        row, width = np.asarray(vector, np.float32), self._dense.vectors.shape[1]
        if row.shape != (width,) or not np.isfinite(row).all():
            raise CountbridgeError(f"give a vector of {width} finite numbers, or a word")
        [values] = self._inverse(row[None])
        columns = np.argsort(-values, kind="stable")[:n]
        square = len(values) == len(self._sparse)
        contexts = [self._sparse.words[column] if square else None for column in columns]
        return pd.DataFrame({"context": contexts, "column": columns, "value": values[columns]})


@check_keywords()
def compare(a: Any, b: Any, *, seed: int = 0, threads: int | None = None) -> Comparison:
    """Fit linear maps both ways between two spaces, and score them on held-out words.

    Words are matched exactly, and vectors are taken as they are. Between dense spaces every shared
    word is held out once, in five folds. With a sparse space, up to 500 are.

    Args:
        a, b: Each a `Space` (dense or sparse), gensim's `KeyedVectors`, or a vector file. They must
            share at least 20 words. Dense ones may have up to 4,096 dimensions.
        seed: Picks the folds.
        threads: By default all cores.

    Returns:
        A `Comparison`. An `r2` of 1 is a perfect map, and 0 is no better than the mean vector.

    Example:
        >>> random, words = np.random.default_rng(0), [f"w{number}" for number in range(200)]
        >>> a = cb.Space(words, random.normal(size=(200, 8)))
        >>> b = cb.Space(words, a.vectors @ random.normal(size=(8, 8)))
        >>> comparison = cb.compare(a, b)
        >>> comparison.summary.query("method == 'ridge'")["r2"].round(2).tolist()
        [1.0, 1.0]
    """
    names = name_of(a, "space A"), name_of(b, "space B")
    require_int("seed", seed, 0)
    a, b = as_space(a), as_space(b)
    return Comparison(a, b, *_compare_spaces(a, b, names, seed, thread_count(threads)))


def _compare_spaces(
    a: Space, b: Space, names: tuple[str, str], seed: int, threads: int
) -> tuple[int, dict[str, Direction]]:
    """The number of shared words, and the results from A to B and from B to A."""
    words = shared_words(comparable_words(a, names[0]), comparable_words(b, names[1]))
    left, right = (space.vectors[[word_rows(space)[word] for word in words]] for space in (a, b))
    folds = _folds(len(words), is_sparse(left) or is_sparse(right), seed)
    widths = [side.shape[1] for side in (left, right) if not is_sparse(side)]
    if len(folds[0].train) < max(widths, default=0):
        warn(
            f"each map is fitted on {len(folds[0].train):,} words, fewer than the {max(widths):,} "
            "dimensions, so the scores understate how alike the spaces are"
        )
    return len(words), {
        "a_to_b": _direction(left, right, words, folds, seed, threads),
        "b_to_a": _direction(right, left, words, folds, seed, threads),
    }


def _folds(words: int, any_sparse: bool, seed: int) -> list[_Fold]:
    """Every word is held out once, unless a sparse side makes more than one fit too slow."""
    random = np.random.default_rng(seed)
    parts = np.array_split(random.permutation(words), _FOLDS)
    if any_sparse:
        parts = [parts[0][:_SPARSE_HELD_OUT_WORDS]]
    folds = []
    for held_out in parts:
        rest = random.permutation(np.setdiff1d(np.arange(words), held_out))
        most = _SPARSE_VALIDATION_WORDS if any_sparse else _DENSE_VALIDATION_WORDS
        validation, train = np.split(rest, [min(len(rest) // 8, most)])
        if not any_sparse:
            train = train[:_DENSE_TRAINING_WORDS]
        folds.append(_Fold(np.sort(train), validation, held_out, _RANKED_WORDS // len(parts)))
    return folds


def _direction(
    source: Any, target: Any, words: list[str], folds: list[_Fold], seed: int, threads: int
) -> Direction:
    parts: dict[str, list[pd.DataFrame]] = {method: [] for method in METHODS}
    ridge_maps = []
    for fold in track(folds, "comparing", unit="fold"):
        maps = _fit(source, target, fold, seed, threads)
        ridge_maps.append(maps["ridge"])
        for method, predict in maps.items():
            parts[method].append(_measure(predict, source, target, fold, threads))
    measured = {method: pd.concat(part).sort_index() for method, part in parts.items() if part}
    ridge = measured["ridge"]
    per_word = pd.DataFrame(
        {
            "word": [words[row] for row in ridge.index],
            "cosine": ridge["cosine"],
            "neighbour_rank": ridge["rank"].astype("Int64"),
            **{
                f"{method}_cosine": measured[method]["cosine"] if method in measured else np.nan
                for method in METHODS[1:]
            },
        }
    )
    summary = pd.DataFrame(
        {"method": method, **(_summarise(measured[method]) if method in measured else {"words": 0})}
        for method in METHODS
    )
    return Direction(summary, per_word.reset_index(drop=True), ridge_maps[0])


def _fit(source: Any, target: Any, fold: _Fold, seed: int, threads: int) -> dict[str, Predictor]:
    train, validation = source[fold.train], source[fold.validation]
    ridge = Ridge(train, is_sparse(target), threads, seed)
    # The baseline is the whole procedure, tuning included, on words paired at random.
    mixed = np.random.default_rng(seed).permutation(np.concatenate([fold.validation, fold.train]))
    mixed_validation, mixed_train = np.split(mixed, [len(fold.validation)])
    maps = {
        "ridge": ridge.fit(target[fold.train], validation, target[fold.validation]),
        "procrustes": scaled_rotation(train, target[fold.train]),
        "shuffled": ridge.fit(target[mixed_train], validation, target[mixed_validation]),
    }
    return {method: predict for method, predict in maps.items() if predict is not None}


def _measure(
    predict: Predictor, source: Any, target: Any, fold: _Fold, threads: int
) -> pd.DataFrame:
    """A row for each held-out word. Ranks are for the sample, and for the words fitted worst."""
    mean = column_means(target[fold.train])
    parts = []
    for start, rows in _blocks(fold.held_out, max(source.shape[1], target.shape[1])):
        predicted, truth = predict(source[rows]), dense(target[rows])
        lengths = np.maximum(row_norms(predicted) * row_norms(truth), np.finfo(float).tiny)
        cosines = np.einsum("ij,ij->i", predicted, truth, dtype=np.float64) / lengths
        sampled = start + np.arange(len(rows)) < fold.ranked
        ranked = np.union1d(np.flatnonzero(sampled), np.argsort(cosines)[:WORST_WORDS])
        ranks = np.full(len(rows), np.nan)
        ranks[ranked] = neighbour_ranks(predicted[ranked], target, rows[ranked], threads)
        columns = {
            "error": row_norms(predicted - truth) ** 2,
            "spread": row_norms(truth - mean) ** 2,
            "cosine": cosines.clip(-1, 1),
            "rank": ranks,
            "sampled": sampled,
        }
        parts.append(pd.DataFrame(columns, index=rows))
    return pd.concat(parts)


def _blocks(rows: _Rows, width: int) -> Iterator[tuple[int, _Rows]]:
    size = max(1, _BLOCK_VALUES // width)
    return ((start, rows[start : start + size]) for start in range(0, len(rows), size))


def _summarise(measured: pd.DataFrame) -> dict[str, float]:
    ranks, spread = measured["rank"][measured["sampled"]], measured["spread"].sum()
    return {
        "r2": 1 - measured["error"].sum() / spread if spread else np.nan,
        "cosine": measured["cosine"].mean(),
        "median_rank": ranks.median(),
        "top1": (ranks == 1).mean(),
        "top10": (ranks <= 10).mean(),
        "words": len(measured),
    }


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["direction"]).reset_index(level=0).reset_index(drop=True)
