"""Which words map well, and how far frequency, senses and the target's instability explain that."""

from collections.abc import Iterator
from dataclasses import astuple

import numpy as np
import pandas as pd

from countbridge._stats.bootstrap import Floats, interval_from
from countbridge._stats.explained import explained_shares
from countbridge._studies.beyond.outputs import ALL_FACTORS, TWIN
from countbridge._studies.beyond.tables import best_source

_FACTORS = {"frequency": "count", "senses": "senses", "instability": "instability"}
_DEGREE = 3
_FEWEST_WORDS = 50
_COLUMNS = "target factor words alone alone_low alone_high added added_low added_high"


def word_table(outcomes: pd.DataFrame, vocabulary: pd.DataFrame) -> pd.DataFrame:
    """Each unseen word under its target's best linear map. `vocabulary` has counts and senses."""
    tables = []
    for _, own in outcomes.groupby("target", sort=False):
        linear = own[(own["method"] == "linear") & (own["source"] == best_source(own, "linear"))]
        twin = own[own["method"] == TWIN].set_index("word")["error"]
        unseen = linear[linear["split"] != "validation"]
        tables.append(unseen.assign(instability=unseen["word"].map(twin).astype(float)))
    table = pd.concat(tables).merge(vocabulary[["word", "count", "senses"]], on="word", how="left")
    table = table.assign(r2=1 - (table["error"] / table["mean_error"]) ** 2)
    columns = "target source word split count senses error r2 neighbour_rank instability"
    return table.rename(columns={"rank": "neighbour_rank"})[columns.split()]


def factor_table(words: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The share of the variance in log error that each factor explains: alone, and after the rest.

    A factor enters as a cubic in its logarithm. Only words that have every factor count.
    """

    def rows() -> Iterator[tuple[object, ...]]:
        for target, own in words.groupby("target", sort=False):
            factors = {name: column for name, column in _FACTORS.items() if own[column].count()}
            values = own[["error", *factors.values()]].astype(float)
            logs = np.log(values[(values > 0).all(axis=1)])
            if len(logs) < _FEWEST_WORDS:
                continue
            terms = {name: _powers(logs[column].to_numpy()) for name, column in factors.items()}
            share = explained_shares(logs["error"].to_numpy(), terms, seed)
            for name, some in ({name: {name} for name in terms} | {ALL_FACTORS: {*terms}}).items():
                alone, added = share(some), share(terms) - share(set(terms) - some)
                cells = (astuple(interval_from(each[0], each[1:])) for each in (alone, added))
                yield target, name, len(logs), *(cell for each in cells for cell in each)

    return pd.DataFrame(rows(), columns=_COLUMNS.split())


def _powers(values: Floats) -> Floats:
    standard = (values - values.mean()) / (values.std() or 1)
    return np.asarray(standard ** np.arange(1, 1 + _DEGREE)[:, None])
