"""How well each of two spaces maps linearly onto the other, on words held out of the fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._compare.maps import DenseRidge, Predictor, Ridge, column_means, procrustes
from countbridge._errors import CountbridgeError, warn
from countbridge._io.progress import track
from countbridge._native.matrices import dense, is_sparse, row_norms
from countbridge._spaces.neighbours import neighbour_ranks
from countbridge._spaces.overlap import Side, mendable_cause, require_overlap
from countbridge._spaces.space import Space, finite_norms, word_rows

METHODS = ("ridge", "procrustes", "shuffled")
WORST_WORDS = 20

_FEWEST_WORDS = 20
_WIDEST_DENSE = 4096  # time grows with the cube of the width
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


def compare_spaces(
    a: Space, b: Space, names: tuple[str, str], seed: int, threads: int
) -> tuple[int, dict[str, Direction]]:
    """The number of shared words, and the results from A to B and from B to A."""
    for space, name in zip((a, b), names, strict=True):
        _require_narrow(space, name)
    words = _shared_words(a, b, names)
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


def _require_narrow(space: Space, name: str) -> None:
    width = space.vectors.shape[1]
    if width > _WIDEST_DENSE and not is_sparse(space.vectors):
        raise CountbridgeError(
            f"{name} has {width:,} dimensions, and compare takes dense vectors of at most "
            f"{_WIDEST_DENSE:,}; reduce them first, as by PCA, or give counts as a sparse matrix"
        )


def _shared_words(a: Space, b: Space, names: tuple[str, str]) -> list[str]:
    """Words spelt alike in both, in A's order. A zero vector has no cosine, and is left out."""
    sides = []
    for space, name in zip((a, b), names, strict=True):
        norms = finite_norms(space, name)
        if not norms.all():
            warn(f"{name}: {np.sum(norms == 0):,} words with a zero vector are left out")
        sides.append(Side(name, [space.words[row] for row in np.flatnonzero(norms)]))
    first, second = sides
    known = set(second.words)
    shared = [word for word in first.words if word in known]
    require_overlap(len(shared), _FEWEST_WORDS, first, second)
    if 2 * len(shared) <= min(len(a), len(b)) and (
        cause := mendable_cause(2 * len(shared), *sides)
    ):
        warn(f"{first.name} and {second.name} share only {len(shared):,} words; {cause}")
    return shared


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
    any_sparse = is_sparse(source) or is_sparse(target)
    ridge = (
        Ridge(train, is_sparse(target), threads, seed) if any_sparse else DenseRidge(train, seed)
    )
    # The baseline is the whole procedure, tuning included, on words paired at random.
    mixed = np.random.default_rng(seed).permutation(np.concatenate([fold.validation, fold.train]))
    mixed_validation, mixed_train = np.split(mixed, [len(fold.validation)])
    maps = {
        "ridge": ridge.fit(target[fold.train], validation, target[fold.validation]),
        "procrustes": procrustes(train, target[fold.train]),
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
