"""The cross-study, which links the Levy study to the Bollegala study.

The Levy study builds one PPMI matrix (a source) for each setting, or combination of hyperparameter
values. As in the Bollegala study, a linear map is fitted from each source to each embedding (a
target), to find which source predicts that embedding best.
"""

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
from countbridge._studies.claims import ABOVE_ZERO, joint_verdict
from countbridge._studies.levy.scores import TableRow, build_table
from countbridge._studies.levy.setting import HYPERPARAMETER_VALUES, Setting, baseline, format_value
from countbridge._training.spec import Hyperparameter

_HELD_OUT_SPLITS = ("validation", "test")
_SOLVER_TOLERANCE = 3e-3
# Each step of the search multiplies or divides the L2 penalty by sqrt(10). The search stops after
# `_MAX_STEPS` steps in one direction, or when a step lowers the validation RMSE by less than the
# fraction `_MIN_GAIN`.
_MAX_STEPS = 5
_MIN_GAIN = 0.002

Errors = NDArray[np.float64]  # Euclidean error of each held-out word

_COUNT_HYPERPARAMETERS: tuple[Hyperparameter, ...] = ("win", "dyn", "sub", "del", "neg", "cds")


def source_errors(
    source: sparse.csr_array,
    targets: Mapping[str, NDArray[np.float32]],
    words: pd.DataFrame,
    seed: int,
    threads: int = 1,
) -> pd.DataFrame:
    """Fit a map from `source` to each target, and return the errors of the held-out words.

    `words` is the table in split.tsv. In the result, the column `mean_error` is each word's error
    under a baseline that always predicts the mean training vector.
    """
    splits = words["split"].to_numpy()
    held_out, train = np.isin(splits, _HELD_OUT_SPLITS), splits == "train"
    tables = []
    for name, (l2, errors) in fit_targets(source, targets, splits, seed, threads).items():
        mean_vector_errors = row_norms(targets[name][held_out] - targets[name][train].mean(axis=0))
        table = words.loc[held_out, ["word", "split"]]
        tables.append(table.assign(target=name, l2=l2, error=errors, mean_error=mean_vector_errors))
    return pd.concat(tables)


def evenly_spaced_columns(vectors: NDArray[np.float32], max_columns: int) -> NDArray[np.float32]:
    """Return at most `max_columns` evenly spaced columns.

    Taking the leading columns would bias the sample, because SVD sorts columns by singular value.
    """
    width = vectors.shape[1]
    n_columns = min(max_columns, width)
    return vectors[:, (2 * np.arange(n_columns) + 1) * width // (2 * n_columns)]


def fit_targets(
    source: Any,
    targets: Mapping[str, NDArray[np.float32]],
    splits: NDArray[Any],
    seed: int,
    threads: int,
) -> dict[str, tuple[float, Errors]]:
    """Tune the L2 penalty for each target, and return (penalty, errors of the held-out words).

    Sources differ in scale, so the search starts where n_train * l2 equals the mean squared row
    norm. It then lowers the penalty while the validation error improves. If the first step down is
    no better, it raises the penalty instead.
    """
    train = np.flatnonzero(splits == "train")
    held_out = np.flatnonzero(np.isin(splits, _HELD_OUT_SPLITS))
    is_validation = splits[held_out] == "validation"
    solver = ExactSolver(source, train, threads=threads, seed=seed)
    held_out_rows = source[held_out]
    searches = {name: PenaltySearch[Errors](patience=1, min_gain=_MIN_GAIN) for name in targets}

    def evaluate_penalty(exponent: int, names: list[str]) -> None:
        """Solve for the named targets in one batch, and record their validation errors."""
        l2 = 10 ** (exponent / 2)  # sqrt(10) ** exponent
        stacked = np.hstack([targets[name] for name in names])
        weights = solver.solve(stacked[train], l2, tolerance=_SOLVER_TOLERANCE).weights
        boundaries = np.cumsum([targets[name].shape[1] for name in names])[:-1]
        residuals = np.split(held_out_rows @ weights - stacked[held_out], boundaries, axis=1)
        for name, errors in zip(names, map(row_norms, residuals), strict=True):
            searches[name].record(l2, float(np.linalg.norm(errors[is_validation])), errors)

    start = round(2 * np.log10((np.mean(row_norms(source)[train] ** 2) or 1) / len(train)))
    evaluate_penalty(start, list(targets))
    for direction in (-1, 1):
        still_searching = [name for name in targets if searches[name].best.l2 == 10 ** (start / 2)]
        for n_steps in range(1, 1 + _MAX_STEPS):
            if still_searching:
                evaluate_penalty(start + direction * n_steps, still_searching)
            still_searching = [name for name in still_searching if not searches[name].should_stop]
    return {name: (search.best.l2, search.best.fit) for name, search in searches.items()}


class MapErrors:
    """The held-out errors of the maps from every PPMI source to every target."""

    def __init__(self, tables: Mapping[Setting, pd.DataFrame], seed: int) -> None:
        self.sources = sorted(tables, key=lambda source: len(source.changes))
        self.targets = [
            *dict.fromkeys(name for table in tables.values() for name in table["target"])
        ]
        self.seed = seed
        self._rows = {
            (source, *key): rows
            for source, table in tables.items()
            for key, rows in table.groupby(["target", "split"])
        }

    def column(
        self, source: Setting, target: str, column: str = "error", split: str = "test"
    ) -> NDArray[np.float64]:
        """Return a column of the error table, with one value per word in the split."""
        return np.asarray(self._rows[source, target, split][column], dtype=np.float64)

    def rmse(
        self, source: Setting, target: str, column: str = "error", split: str = "test"
    ) -> float:
        """Return the root mean square of a column over the words in the split."""
        return float(np.sqrt(np.mean(self.column(source, target, column, split) ** 2)))

    def best_source(self, sources: Sequence[Setting], target: str) -> Setting:
        """Return the source with the lowest validation RMSE."""
        return min(sources, key=lambda source: self.rmse(source, target, split="validation"))

    def rmse_difference(self, source: Setting, reference: Setting, target: str) -> Interval:
        """Return the test RMSE of `source` minus that of `reference`, paired by word."""
        errors, reference_errors = self.column(source, target), self.column(reference, target)
        result = compare_rmse(errors, reference_errors, seed=self.seed)
        return Interval(result.difference, result.low, result.high)


def map_table(errors: MapErrors) -> pd.DataFrame:
    """Build levy_maps.tsv: the errors of the map from every source to every target."""

    def rows() -> Iterator[TableRow]:
        for target in errors.targets:
            for source in errors.sources:
                test_errors = errors.column(source, target)
                mean_vector_rmse = errors.rmse(source, target, "mean_error")
                rmse = rmse_interval(test_errors, seed=errors.seed)
                yield (
                    *(target, source.description),
                    *(format_value(source.value(name)) for name in _COUNT_HYPERPARAMETERS),
                    errors.column(source, target, "l2")[0],
                    errors.rmse(source, target, split="validation"),
                    *astuple(rmse),
                    1 - (rmse.estimate / mean_vector_rmse) ** 2 if mean_vector_rmse else np.nan,
                    len(test_errors),
                )

    columns = (
        f"target source {' '.join(_COUNT_HYPERPARAMETERS)} "
        "l2 validation_rmse rmse low high r2 words"
    )
    return build_table(list(rows()), columns)


def source_table(errors: MapErrors) -> pd.DataFrame:
    """Build levy_sources.tsv: the best value of each hyperparameter, for each target.

    Hyperparameters are varied one at a time from the baseline PPMI setting. An extra row, labelled
    `all`, gives the best of all sources. Sources are selected on the validation words. `change` is
    the selected source's test RMSE minus that of the baseline setting.
    """
    baseline_source = baseline("ppmi")

    def rows() -> Iterator[TableRow]:
        for target in errors.targets:
            for name in _COUNT_HYPERPARAMETERS:
                candidates = [source for source in errors.sources if set(source.changes) <= {name}]
                if len(candidates) > 1:
                    best = errors.best_source(candidates, target)
                    change = errors.rmse_difference(best, baseline_source, target)
                    yield (target, name, format_value(best.value(name)), *astuple(change))
            best = errors.best_source(errors.sources, target)
            change = errors.rmse_difference(best, baseline_source, target)
            yield (target, "all", best.description, *astuple(change))

    return build_table(list(rows()), "target hyperparameter best change low high")


def shift_table(errors: MapErrors) -> pd.DataFrame:
    """Build levy_shift.tsv: which shift of PPMI best predicts each SGNS model.

    The hypothesis is that SGNS with k negatives is best predicted with the matching shift, log k.
    `excess` is a shift's test RMSE minus that of the matching shift. For each k, the hypothesis
    holds if every other shift has a significantly higher RMSE, and fails if any has a significantly
    lower one.

    The hypothesis holds `overall` only if it holds for every k. A single k would be weak evidence:
    if the same shift were best for every SGNS model, the hypothesis would still hold, by
    coincidence, for the k that matches that shift.
    """
    sources = {k: baseline("ppmi").with_value("neg", k) for k in HYPERPARAMETER_VALUES["neg"]}
    rows: list[TableRow] = []
    for n_negatives, matching_source in sources.items():
        target = baseline("sgns").with_value("neg", n_negatives).name
        if target not in errors.targets or not set(sources.values()) <= set(errors.sources):
            continue
        excess = {
            k: errors.rmse_difference(source, matching_source, target)
            for k, source in sources.items()
        }
        verdict = joint_verdict(
            ABOVE_ZERO.judge(excess[k].low, excess[k].high) for k in sources if k != n_negatives
        )
        rows += [
            (n_negatives, k, errors.rmse(source, target), *astuple(excess[k]), verdict)
            for k, source in sources.items()
        ]
    table = build_table(rows, "negatives shift rmse excess low high verdict")
    return table.assign(overall=joint_verdict(table["verdict"]))
