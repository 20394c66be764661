"""The join of the two studies: which count setting is the best source for each trained space."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._stats.bootstrap import Interval, compare_rmse, rmse_interval
from countbridge._studies.claims import ABOVE, jointly
from countbridge._studies.levy.score_tables import Row, frame
from countbridge._studies.levy.setting import VALUES, Hyperparameter, Setting, baseline, value_text

_OF_COUNTS: tuple[Hyperparameter, ...] = ("win", "dyn", "sub", "del", "neg", "cds")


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
        """In test RMSE, paired by word."""
        ours, theirs = self.column(source, target), self.column(reference, target)
        found = compare_rmse(ours, theirs, seed=self.seed)
        return Interval(found.difference, found.low, found.high)


def map_table(errors: MapErrors) -> pd.DataFrame:
    """levy_maps.tsv: the errors of every source, for every target."""

    def rows() -> Iterator[Row]:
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

    def rows() -> Iterator[Row]:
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
    rows: list[Row] = []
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
