"""The step that measures each word's error under each method."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._evaluation.neighbours import neighbour_ranks
from countbridge._mapping.products import multiply
from countbridge._pipeline.pair import PairFiles
from countbridge._space import row_norms
from countbridge._storage.fits import read_fit
from countbridge._storage.matrices import read_explicit
from countbridge._storage.tables import write_table
from countbridge._storage.vocab import read_vocab

_MOST_RANKED = 40_000  # each is compared with the whole vocabulary


def measure_errors(
    files: PairFiles,
    out: str,
    *,
    vocab: str,
    sgd: str,
    exact: str | None,
    unit_source: str,
    unit: str,
    seed: int,
    threads: int,
) -> None:
    source, targets, split = files.read()
    table = pd.DataFrame({"word": read_vocab(vocab).words, "split": split.labels()})

    def error(matrix: Any, weights: NDArray[Any]) -> NDArray[np.float64]:
        return row_norms(multiply(matrix, weights, threads) - targets)

    predicted = multiply(source, read_fit(sgd).weights(), threads)
    ranked = np.union1d(_spread(len(targets)), np.union1d(split.validation, split.test))
    ranks = neighbour_ranks(predicted[ranked], targets, ranked, threads)
    table["neighbour_rank"] = pd.Series(ranks, index=ranked, dtype="Int64")
    table["sgd"] = row_norms(predicted - targets)
    del predicted
    if exact:
        table["exact"] = error(source, read_fit(exact).weights())
    shape = (source.shape[1], targets.shape[1])
    table["rand"] = error(source, np.random.default_rng(seed).standard_normal(shape, np.float32))
    table["zero"] = row_norms(targets)
    table["mean"] = row_norms(targets - targets[split.train].mean(axis=0, dtype=np.float64))
    table["sgd_unit"] = error(read_explicit(unit_source), read_fit(unit).weights())
    write_table(out, table)


def _spread(words: int) -> NDArray[np.int64]:
    return np.linspace(0, words - 1, min(words, _MOST_RANKED)).round().astype(np.int64)
