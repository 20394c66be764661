"""Fit one count setting to a sample of every target's columns, by exact ridge."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import row_norms
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.search import PenaltySearch

_HELD_OUT = ("validation", "test")
_TOLERANCE = 3e-3
_MOST_STEPS = 5  # of half a decade, each way
_WORTHWHILE = 0.002  # a step must cut the validation RMSE by this share, or the search ends

Errors = NDArray[np.float64]  # Euclidean, for each held-out word


def source_errors(
    source: sparse.csr_array,
    targets: Mapping[str, NDArray[np.float32]],
    words: pd.DataFrame,
    seed: int,
    threads: int = 1,
) -> pd.DataFrame:
    """For each target, each held-out word's error and the mean vector's. `words` is split.tsv."""
    splits = words["split"].to_numpy()
    held_out, train = np.isin(splits, _HELD_OUT), splits == "train"
    tables = []
    for name, (l2, errors) in fit_targets(source, targets, splits, seed, threads).items():
        mean_errors = row_norms(targets[name][held_out] - targets[name][train].mean(axis=0))
        table = words.loc[held_out, ["word", "split"]]
        tables.append(table.assign(target=name, l2=l2, error=errors, mean_error=mean_errors))
    return pd.concat(tables)


def column_sample(vectors: NDArray[np.float32], columns: int) -> NDArray[np.float32]:
    """Evenly spaced, since SVD's columns are ordered by size."""
    width = vectors.shape[1]
    count = min(columns, width)
    return vectors[:, (2 * np.arange(count) + 1) * width // (2 * count)]


def fit_targets(
    source: Any,
    targets: Mapping[str, NDArray[np.float32]],
    splits: NDArray[Any],
    seed: int,
    threads: int,
) -> dict[str, tuple[float, Errors]]:
    """Each target's best l2 on the validation words, with the errors of all held-out words.

    Count settings differ in scale, so the search starts where n·l2 is a row's mean squared length,
    and walks each way while that helps.
    """
    train, held_out = np.flatnonzero(splits == "train"), np.flatnonzero(np.isin(splits, _HELD_OUT))
    validation = splits[held_out] == "validation"
    solver = ExactSolver(source, train, threads=threads, seed=seed)
    held_out_rows = source[held_out]
    searches = {name: PenaltySearch[Errors](patience=1, least_gain=_WORTHWHILE) for name in targets}

    def try_together(step: int, names: list[str]) -> None:
        l2 = 10 ** (step / 2)
        stacked = np.hstack([targets[name] for name in names])
        weights = solver.solve(stacked[train], l2, tolerance=_TOLERANCE).weights
        edges = np.cumsum([targets[name].shape[1] for name in names])[:-1]
        residuals = np.split(held_out_rows @ weights - stacked[held_out], edges, axis=1)
        for name, errors in zip(names, map(row_norms, residuals), strict=True):
            searches[name].record(l2, float(np.linalg.norm(errors[validation])), errors)

    start = round(2 * np.log10((np.mean(row_norms(source)[train] ** 2) or 1) / len(train)))
    try_together(start, list(targets))
    for direction in (-1, 1):
        walking = [name for name in targets if searches[name].best.l2 == 10 ** (start / 2)]
        for distance in range(1, 1 + _MOST_STEPS):
            if walking:
                try_together(start + direction * distance, walking)
            walking = [name for name in walking if not searches[name].is_over]
    return {name: (search.best.l2, search.best.fit) for name, search in searches.items()}
