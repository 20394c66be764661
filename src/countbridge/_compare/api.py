"""`cb.compare`: measure how well two spaces map onto each other, on held-out words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from countbridge._compare.maps import Predictor, Ridge, column_means, fit_scaled_procrustes
from countbridge._compare.pairs import comparable_words, shared_words
from countbridge._errors import CountbridgeError, require_int, warn
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._native.matrices import is_sparse, row_norms, to_dense
from countbridge._native.threads import thread_count
from countbridge._options import check_keywords
from countbridge._spaces.nearest import neighbour_ranks
from countbridge._spaces.space import Space, word_rows
from countbridge._spaces.vector_files import as_space, display_name

if TYPE_CHECKING:
    from countbridge._report.style import Figure

METHODS = ("ridge", "procrustes", "shuffled")
_N_WORST_WORDS = 20

_N_FOLDS = 5
_RANK_SAMPLE_SIZE = 2000
_MAX_DENSE_TRAINING_WORDS = 50_000
_MAX_DENSE_VALIDATION_WORDS = 1000
_MAX_SPARSE_VALIDATION_WORDS = 128
_MAX_SPARSE_HELD_OUT_WORDS = 500
_VALUES_PER_BATCH = 1 << 25

_Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class DirectionResult:
    """The scores for mapping one space onto the other, per method and per word."""

    summary: pd.DataFrame
    words: pd.DataFrame
    predict: Predictor  # the ridge map that was fitted in the first cross-validation fold


@dataclass(frozen=True, eq=False)
class _Fold:
    train: _Rows
    validation: _Rows
    held_out: _Rows  # in random order
    rank_sample_size: int  # the rank statistics use this many words from the start of `held_out`


class Comparison:
    """The scores of linear maps between two spaces, as returned by `compare`.

    In each table, `direction` is `a_to_b` or `b_to_a`.

    Attributes:
        shared: Number of words that are in both spaces.
        summary: A data frame with one row per direction and `method`: `ridge`, `procrustes`, or
            `shuffled` (a baseline fitted on randomly paired words). `words` is the number of
            held-out words, `r2` is R² relative to predicting the mean vector, and `cosine` is the
            mean cosine between predicted and true vectors. `median_rank`, `top1` and `top10`
            summarise a held-out word's neighbour rank: its position when all shared words are
            sorted by cosine with its predicted vector. These three columns are estimated from a
            random sample of up to 2,000 words.
        words: A data frame with one row per direction and held-out `word`. `cosine` and
            `neighbour_rank` are for the ridge map, and `procrustes_cosine` and `shuffled_cosine`
            are for the other two methods. `neighbour_rank` is measured only for the worst-fitting
            words and for the random sample used in `summary`.

    Example:
        >>> rng, words = np.random.default_rng(0), [f"w{i}" for i in range(200)]
        >>> a = cb.Space(words, rng.normal(size=(200, 8)))
        >>> comparison = cb.compare(a, cb.Space(words, a.vectors @ rng.normal(size=(8, 8))))
        >>> comparison.shared, len(comparison.summary)
        (200, 6)
    """

    def __init__(  # noqa: DOC101, DOC103
        self, a: Space, b: Space, n_shared: int, directions: dict[str, DirectionResult]
    ) -> None:
        self.shared = n_shared
        self.summary = _stack_directions(
            {name: result.summary for name, result in directions.items()}
        )
        self.words = _stack_directions({name: result.words for name, result in directions.items()})
        # Only `likely_contexts` uses the attributes below. Their names assume one dense space and
        # one sparse space, and that method raises an error otherwise.
        sparse_direction = "b_to_a" if is_sparse(a.vectors) else "a_to_b"
        self._dense, self._sparse = (b, a) if sparse_direction == "b_to_a" else (a, b)
        self._predict_sparse = directions[sparse_direction].predict

    def __repr__(self) -> str:
        table = self.summary.round(3).to_string(index=False)
        return f"<Comparison on {self.shared:,} shared words>\n{table}"

    def _repr_html_(self) -> str:
        title = f"Comparison on {self.shared:,} shared words"
        return summary_html(title, self.summary, "Scores are measured on held-out words.")

    def plot(self) -> "Figure":
        """Plot each direction's scores, distribution of cosines and worst-fitting words.

        Returns:
            A matplotlib figure.

        Example:
            >>> comparison.plot().savefig("comparison.png")
        """
        from countbridge._compare.figure import draw_comparison  # matplotlib is slow to import

        return draw_comparison(self.summary, self.words, self.worst(), ("A", "B"))

    @check_keywords()
    def worst(self, n: int = _N_WORST_WORDS) -> pd.DataFrame:
        """List the held-out words that the ridge map predicts worst, by cosine.

        Args:
            n: Number of words per direction.

        Returns:
            A data frame with the columns `direction`, `word`, `cosine` and `neighbour_rank`.

        Example:
            >>> comparison.worst(3).shape
            (6, 4)
        """
        ordered = self.words.sort_values(["direction", "cosine"], kind="stable")
        columns = ["direction", "word", "cosine", "neighbour_rank"]
        return ordered.groupby("direction").head(n)[columns].reset_index(drop=True)

    @check_keywords()
    def likely_contexts(self, vector: str | ArrayLike, n: int = 10) -> pd.DataFrame:
        """Map a dense vector into the sparse space, and list its highest-valued contexts.

        Args:
            vector: A word of the dense space, or a vector of the same dimension.
            n: Number of contexts to return.

        Returns:
            A data frame with the columns `context`, `column` and `value`, by decreasing value.
            `column` is a column index of the sparse matrix. If the matrix is square, as
            co-occurrence counts are, its columns are taken to be the same words as its rows, and
            `context` gives the word. Otherwise `context` is a missing value.

        Raises:
            CountbridgeError: If the comparison is not between a dense and a sparse space, the word
                is unknown, or the vector is not finite or has the wrong dimension.

        Example:
            >>> from scipy import sparse
            >>> counts = cb.Space(a.words, sparse.random_array((200, 200), density=0.1, rng=0))
            >>> list(cb.compare(a, counts).likely_contexts("w7", n=5).columns)
            ['context', 'column', 'value']
        """
        if is_sparse(self._dense.vectors) or not is_sparse(self._sparse.vectors):
            raise CountbridgeError("likely_contexts needs one dense space and one sparse space")
        if isinstance(vector, str):
            if vector not in self._dense:
                raise CountbridgeError(f"the dense space has no vector for {vector!r}")
            vector = self._dense[vector]
        row, width = np.asarray(vector, np.float32), self._dense.vectors.shape[1]
        if row.shape != (width,) or not np.isfinite(row).all():
            raise CountbridgeError(
                f"`vector` must be a word, or a vector of {width} finite numbers"
            )
        [values] = self._predict_sparse(row[None])
        columns = np.argsort(-values, kind="stable")[:n]
        is_square = len(values) == len(self._sparse)
        contexts = [self._sparse.words[column] if is_square else None for column in columns]
        return pd.DataFrame({"context": contexts, "column": columns, "value": values[columns]})


@check_keywords()
def compare(a: Any, b: Any, *, seed: int = 0, threads: int | None = None) -> Comparison:
    """Fit linear maps in both directions between two spaces, and score them on held-out words.

    Words are matched exactly, and vectors are not normalised. Two dense spaces are compared by
    five-fold cross-validation. If either space is sparse, a single set of up to 500 words is held
    out.

    Args:
        a: A dense or sparse `Space`, gensim `KeyedVectors`, or the path to a vector file.
        b: The space to compare it with, in any of the same forms.
        seed: Random seed for assigning words to folds.
        threads: Number of threads. Defaults to all cores, and does not affect the result.

    Returns:
        A `Comparison`. In its `summary`, an `r2` of 1 is a perfect map, and 0 is no better than
        predicting the mean vector.

    Raises:
        CountbridgeError: If the spaces share fewer than 20 words, a vector is not finite, or a
            dense space has over 4,096 dimensions.

    Example:
        >>> rng, words = np.random.default_rng(0), [f"w{i}" for i in range(200)]
        >>> a = cb.Space(words, rng.normal(size=(200, 8)))
        >>> b = cb.Space(words, a.vectors @ rng.normal(size=(8, 8)))
        >>> comparison = cb.compare(a, b)
        >>> comparison.summary.query("method == 'ridge'")["r2"].round(2).tolist()
        [1.0, 1.0]
    """
    names = display_name(a, "space A"), display_name(b, "space B")
    require_int("seed", seed, 0)
    a, b = as_space(a), as_space(b)
    return Comparison(a, b, *_compare_spaces(a, b, names, seed, thread_count(threads)))


def _compare_spaces(
    a: Space, b: Space, names: tuple[str, str], seed: int, threads: int
) -> tuple[int, dict[str, DirectionResult]]:
    """Return the number of shared words, and the results for each direction."""
    words = shared_words(comparable_words(a, names[0]), comparable_words(b, names[1]))
    a_vectors, b_vectors = (
        space.vectors[[word_rows(space)[word] for word in words]] for space in (a, b)
    )
    folds = _make_folds(len(words), is_sparse(a_vectors) or is_sparse(b_vectors), seed)
    dense_dims = [vectors.shape[1] for vectors in (a_vectors, b_vectors) if not is_sparse(vectors)]
    if len(folds[0].train) < max(dense_dims, default=0):
        warn(
            f"each map is fitted on {len(folds[0].train):,} words, fewer than the "
            f"{max(dense_dims):,} dimensions of the vectors, so the scores understate the "
            "similarity of the spaces"
        )
    return len(words), {
        "a_to_b": _cross_validate(a_vectors, b_vectors, words, folds, seed, threads),
        "b_to_a": _cross_validate(b_vectors, a_vectors, words, folds, seed, threads),
    }


def _make_folds(n_words: int, any_sparse: bool, seed: int) -> list[_Fold]:
    """Split the words into cross-validation folds.

    If either space is sparse, fitting is slow, so only one fold is returned.
    """
    rng = np.random.default_rng(seed)
    held_out_sets = np.array_split(rng.permutation(n_words), _N_FOLDS)
    if any_sparse:
        held_out_sets = [held_out_sets[0][:_MAX_SPARSE_HELD_OUT_WORDS]]
    rank_sample_size = _RANK_SAMPLE_SIZE // len(held_out_sets)
    folds = []
    for held_out in held_out_sets:
        remaining = rng.permutation(np.setdiff1d(np.arange(n_words), held_out))
        max_validation = _MAX_SPARSE_VALIDATION_WORDS if any_sparse else _MAX_DENSE_VALIDATION_WORDS
        validation, train = np.split(remaining, [min(len(remaining) // 8, max_validation)])
        if not any_sparse:
            train = train[:_MAX_DENSE_TRAINING_WORDS]
        folds.append(_Fold(np.sort(train), validation, held_out, rank_sample_size))
    return folds


def _cross_validate(
    source: Any, target: Any, words: list[str], folds: list[_Fold], seed: int, threads: int
) -> DirectionResult:
    """Cross-validate every method for mapping `source` onto `target`."""
    fold_scores: dict[str, list[pd.DataFrame]] = {method: [] for method in METHODS}
    ridge_maps = []
    for fold in track(folds, "comparing", unit="fold"):
        maps = _fit_maps(source, target, fold, seed, threads)
        ridge_maps.append(maps["ridge"])
        for method, predict in maps.items():
            fold_scores[method].append(_score_fold(predict, source, target, fold, threads))
    scores = {
        method: pd.concat(frames).sort_index() for method, frames in fold_scores.items() if frames
    }
    ridge = scores["ridge"]
    per_word = pd.DataFrame(
        {
            "word": [words[row] for row in ridge.index],
            "cosine": ridge["cosine"],
            "neighbour_rank": ridge["rank"].astype("Int64"),
            **{
                f"{method}_cosine": scores[method]["cosine"] if method in scores else np.nan
                for method in METHODS[1:]
            },
        }
    )
    summary = pd.DataFrame(
        {"method": method, **(_summarise(scores[method]) if method in scores else {"words": 0})}
        for method in METHODS
    )
    return DirectionResult(summary, per_word.reset_index(drop=True), ridge_maps[0])


def _fit_maps(
    source: Any, target: Any, fold: _Fold, seed: int, threads: int
) -> dict[str, Predictor]:
    source_train, source_validation = source[fold.train], source[fold.validation]
    ridge = Ridge(source_train, is_sparse(target), threads, seed)
    # The baseline repeats the whole procedure, including tuning, on randomly paired words.
    shuffled = np.random.default_rng(seed).permutation(
        np.concatenate([fold.validation, fold.train])
    )
    shuffled_validation, shuffled_train = np.split(shuffled, [len(fold.validation)])
    maps = {
        "ridge": ridge.fit(target[fold.train], source_validation, target[fold.validation]),
        "procrustes": fit_scaled_procrustes(source_train, target[fold.train]),
        "shuffled": ridge.fit(
            target[shuffled_train], source_validation, target[shuffled_validation]
        ),
    }
    return {method: predict for method, predict in maps.items() if predict is not None}


def _score_fold(
    predict: Predictor, source: Any, target: Any, fold: _Fold, threads: int
) -> pd.DataFrame:
    """Score each held-out word of a fold.

    Neighbour ranks are costly, so they are computed only for a random sample and the worst-fitting
    words.
    """
    mean = column_means(target[fold.train])
    batch_scores = []
    for start, rows in _batches(fold.held_out, max(source.shape[1], target.shape[1])):
        predicted, truth = predict(source[rows]), to_dense(target[rows])
        norm_products = np.maximum(row_norms(predicted) * row_norms(truth), np.finfo(float).tiny)
        cosines = np.einsum("ij,ij->i", predicted, truth, dtype=np.float64) / norm_products
        is_sampled = start + np.arange(len(rows)) < fold.rank_sample_size
        to_rank = np.union1d(np.flatnonzero(is_sampled), np.argsort(cosines)[:_N_WORST_WORDS])
        ranks = np.full(len(rows), np.nan)
        ranks[to_rank] = neighbour_ranks(predicted[to_rank], target, rows[to_rank], threads)
        columns = {
            "residual_ss": row_norms(predicted - truth) ** 2,
            "total_ss": row_norms(truth - mean) ** 2,
            "cosine": cosines.clip(-1, 1),
            "rank": ranks,
            "sampled": is_sampled,
        }
        batch_scores.append(pd.DataFrame(columns, index=rows))
    return pd.concat(batch_scores)


def _batches(rows: _Rows, width: int) -> Iterator[tuple[int, _Rows]]:
    batch_size = max(1, _VALUES_PER_BATCH // width)
    return ((start, rows[start : start + batch_size]) for start in range(0, len(rows), batch_size))


def _summarise(scores: pd.DataFrame) -> dict[str, float]:
    ranks, total_ss = scores["rank"][scores["sampled"]], scores["total_ss"].sum()
    return {
        "r2": 1 - scores["residual_ss"].sum() / total_ss if total_ss else np.nan,
        "cosine": scores["cosine"].mean(),
        "median_rank": ranks.median(),
        "top1": (ranks == 1).mean(),
        "top10": (ranks <= 10).mean(),
        "words": len(scores),
    }


def _stack_directions(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["direction"]).reset_index(level=0).reset_index(drop=True)
