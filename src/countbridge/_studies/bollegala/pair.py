"""What every step of a source and target pair reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.stored import read_explicit
from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath
from countbridge._io.tsv import read_table
from countbridge._solvers.problem import Problem
from countbridge._studies.bollegala.split import WordSplit, read_split
from countbridge._training.stored import read_trained


@dataclass(frozen=True, eq=False)
class PairProblem(Problem):
    """A problem whose split also knows the words of the benchmarks."""

    split: WordSplit

    def training_rows(self, variant: str) -> NDArray[np.int64]:
        """The variant `held_out` leaves out every word of the benchmarks."""
        train = self.split.train
        return np.setdiff1d(train, self.split.benchmark) if variant == "held_out" else train


def read_pair(source: StrPath, target: StrPath, split: StrPath) -> PairProblem:
    """The matrices are memory-mapped, so jobs on one node share them."""
    targets = read_trained(target)
    return PairProblem(read_explicit(source), targets, read_split(split, len(targets)))


def read_chosen(tuning: StrPath) -> tuple[float, int]:
    """The l2 and the passes that a pair's tuning table marks as chosen."""
    table = read_table(tuning).reindex(columns=["l2", "passes", "chosen"])
    if table["chosen"].eq(True).sum() != 1:
        raise CountbridgeError(f"{tuning}: is damaged (no row is chosen); delete it and run again")
    [row] = table[table["chosen"]].itertuples()
    return float(row.l2), int(row.passes)
