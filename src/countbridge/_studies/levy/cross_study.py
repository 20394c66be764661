"""Across the two studies: which PPMI setting is the best source for each trained space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from countbridge._native.matrices import row_norms
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.tuning import PenaltySearch
from countbridge._stats.bootstrap import Interval, compare_rmse, rmse_interval
from countbridge._studies.claims import ABOVE, jointly
from countbridge._studies.levy.scores import TableRow, frame
from countbridge._studies.levy.setting import VALUES, Setting, baseline, value_text
from countbridge._training.spec import Hyperparameter

_HELD_OUT = ("validation", "test")
_TOLERANCE = 3e-3
_MAX_STEPS = 5  # of half a decade, each way
_WORTHWHILE = 0.002  # a step must cut the validation RMSE by this share, or the search ends

Errors = NDArray[np.float64]  # Euclidean, for each held-out word

_OF_COUNTS: tuple[Hyperparameter, ...] = ("win", "dyn", "sub", "del", "neg", "cds")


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
    searches = {name: PenaltySearch[Errors](patience=1, min_gain=_WORTHWHILE) for name in targets}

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
        for distance in range(1, 1 + _MAX_STEPS):
            if walking:
                try_together(start + direction * distance, walking)
            walking = [name for name in walking if not searches[name].is_over]
    return {name: (search.best.l2, search.best.fit) for name, search in searches.items()}


class MapErrors:
    """The held-out words' errors, from each source's table."""

    def __init__(self, tables: Mapping[Setting, pd.DataFrame], seed: int) -> None:
        self.sources = sorted(tables, key=lambda source: len(source.changes))
        self.targets = [*dict.fromkeys(name for each in tables.values() for name in each["target"])]
        self.seed = seed
        self._rows = {
            (source, *key): rows
            for source, table in tables.items()
            for key, rows in table.groupby(["target", "split"])
        }

    def column(
        self, source: Setting, target: str, name: str = "error", split: str = "test"
    ) -> NDArray[np.float64]:
        """One value for each word of the split."""
        return np.asarray(self._rows[source, target, split][name], dtype=np.float64)

    def rmse(self, source: Setting, target: str, name: str = "error", split: str = "test") -> float:
        """The root mean square of that column."""
        return float(np.sqrt(np.mean(self.column(source, target, name, split) ** 2)))

    def best(self, sources: Sequence[Setting], target: str) -> Setting:
        """The source with the least validation error."""
        return min(sources, key=lambda source: self.rmse(source, target, split="validation"))

    def change(self, source: Setting, reference: Setting, target: str) -> Interval:
        """A source's test RMSE minus the reference's, paired by word."""
        ours, theirs = self.column(source, target), self.column(reference, target)
        found = compare_rmse(ours, theirs, seed=self.seed)
        return Interval(found.difference, found.low, found.high)


def map_table(errors: MapErrors) -> pd.DataFrame:
    """levy_maps.tsv: the errors of every source, for every target."""

    def rows() -> Iterator[TableRow]:
        for target in errors.targets:
            for source in errors.sources:
                test, spread = (
                    errors.column(source, target),
                    errors.rmse(source, target, "mean_error"),
                )
                rmse = rmse_interval(test, seed=errors.seed)
                yield (
                    *(target, source.description),
                    *(value_text(source.value(name)) for name in _OF_COUNTS),
                    errors.column(source, target, "l2")[0],
                    errors.rmse(source, target, split="validation"),
                    *astuple(rmse),
                    1 - (rmse.estimate / spread) ** 2 if spread else np.nan,
                    len(test),
                )

    columns = f"target source {' '.join(_OF_COUNTS)} l2 validation_rmse rmse low high r2 words"
    return frame(list(rows()), columns)


def source_table(errors: MapErrors) -> pd.DataFrame:
    """The best value of each hyperparameter varied alone, and the best source of `all`.

    They are chosen on the validation words. `change` is from the baseline, on the test words.
    """
    base = baseline("ppmi")

    def rows() -> Iterator[TableRow]:
        for target in errors.targets:
            for name in _OF_COUNTS:
                rivals = [source for source in errors.sources if set(source.changes) <= {name}]
                if len(rivals) > 1:
                    best = errors.best(rivals, target)
                    change = errors.change(best, base, target)
                    yield (target, name, value_text(best.value(name)), *astuple(change))
            best = errors.best(errors.sources, target)
            yield (target, "all", best.description, *astuple(errors.change(best, base, target)))

    return frame(list(rows()), "target hyperparameter best change low high")


def shift_table(errors: MapErrors) -> pd.DataFrame:
    """Does PPMI shifted by log k map best to SGNS with k negatives?

    `excess` is a shift's test RMSE minus that of the matching shift. For each k, the hypothesis
    holds if every other shift is clearly worse, and fails if any is clearly better. It holds
    `overall` only for every k, since one shift that is best for all targets would match once.
    """
    shifted = {neg: baseline("ppmi").changed("neg", neg) for neg in VALUES["neg"]}
    rows: list[TableRow] = []
    for negatives, matching in shifted.items():
        target = baseline("sgns").changed("neg", negatives).name
        if target not in errors.targets or not set(shifted.values()) <= set(errors.sources):
            continue
        excess = {neg: errors.change(source, matching, target) for neg, source in shifted.items()}
        others = (excess[neg] for neg in shifted if neg != negatives)
        verdict = jointly(ABOVE.judge(other.low, other.high) for other in others)
        rows += [
            (negatives, neg, errors.rmse(source, target), *astuple(excess[neg]), verdict)
            for neg, source in shifted.items()
        ]
    table = frame(rows, "negatives shift rmse excess low high verdict")
    return table.assign(overall=jointly(table["verdict"]))
