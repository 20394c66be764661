"""split.tsv: each vocabulary word's set, and whether a benchmark has it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._mapping.split import SETS, Split
from countbridge._storage.atomic import StrPath
from countbridge._storage.tables import read_table, write_table


def write_split(path: StrPath, words: Sequence[str], split: Split) -> None:
    in_benchmark = np.isin(np.arange(len(words)), split.benchmark)
    write_table(
        path, pd.DataFrame({"word": words, "split": split.labels(), "in_benchmark": in_benchmark})
    )


def read_split(path: StrPath, words: int) -> Split:
    table = read_table(path)
    if (
        list(table.columns) != ["word", "split", "in_benchmark"]
        or len(table) != words
        or set(table["split"]) != set(SETS)
        or table["in_benchmark"].dtype != bool
    ):
        raise CountbridgeError(
            f"{path}: is damaged (it is not a split of {words:,} words); delete it and run again"
        )
    train, validation, test = (np.flatnonzero(table["split"] == name) for name in SETS)
    return Split(train, validation, test, np.flatnonzero(table["in_benchmark"]))
