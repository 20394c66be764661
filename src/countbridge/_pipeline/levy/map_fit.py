"""Fit one count setting to a sample of every target's columns, by exact ridge."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._mapping.exact import ExactSolver
from countbridge._space import row_norms
from countbridge._storage.atomic import StrPath
from countbridge._storage.matrices import read_explicit, read_trained
from countbridge._storage.tables import read_table, write_table

_TOLERANCE = 3e-3
_MOST_STEPS = 5  # of half a decade, each way
_WORTHWHILE = 0.998  # a step must cut the validation RMSE to this share, or the search ends

Errors = NDArray[np.float64]  # Euclidean, for each held-out word


def fit_source(
    source: StrPath,
    targets: Mapping[str, StrPath],
    split: StrPath,
    out: StrPath,
    *,
    columns: int,
    seed: int,
    threads: int = 1,
) -> None:
    """Write each held-out word's error, and the mean vector's, for each target."""
    words = read_table(split)
    sampled = {name: column_sample(read_trained(path), columns) for name, path in targets.items()}
    splits = words["split"].to_numpy()
    fits = fit_targets(read_explicit(source), sampled, splits, seed, threads)
    held_out = splits != "train"
    tables = []
    for name, (l2, errors) in fits.items():
        mean_errors = row_norms(sampled[name][held_out] - sampled[name][~held_out].mean(axis=0))
        table = words.loc[held_out, ["word", "split"]]
        tables.append(table.assign(target=name, l2=l2, error=errors, mean_error=mean_errors))
    write_table(out, pd.concat(tables))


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
    train, held_out = np.flatnonzero(splits == "train"), np.flatnonzero(splits != "train")
    validation = splits[held_out] == "validation"
    solver = ExactSolver(source[train], threads=threads, seed=seed)
    held_out_rows = source[held_out]

    def errors_at(step: int, names: list[str]) -> dict[str, Errors]:
        stacked = np.hstack([targets[name] for name in names])
        weights = solver.solve(stacked[train], 10 ** (step / 2), tolerance=_TOLERANCE).weights
        edges = np.cumsum([targets[name].shape[1] for name in names])[:-1]
        residuals = np.split(held_out_rows @ weights - stacked[held_out], edges, axis=1)
        return dict(zip(names, map(row_norms, residuals), strict=True))

    def loss(errors: Errors) -> float:
        return float(np.linalg.norm(errors[validation]))

    start = round(2 * np.log10((np.mean(row_norms(source)[train] ** 2) or 1) / len(train)))
    best = {name: (start, errors) for name, errors in errors_at(start, list(targets)).items()}
    for direction in (-1, 1):
        walking = [name for name in targets if best[name][0] == start]
        for step in start + direction * np.arange(1, 1 + _MOST_STEPS):
            found = errors_at(step, walking) if walking else {}
            ratios = {name: loss(found[name]) / (loss(best[name][1]) or 1) for name in found}
            best |= {name: (step, found[name]) for name in found if ratios[name] < 1}
            walking = [name for name in found if ratios[name] < _WORTHWHILE]
    return {name: (10 ** (step / 2), errors) for name, (step, errors) in best.items()}
