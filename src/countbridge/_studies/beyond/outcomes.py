"""How each map does on each held-out word. All the study's tables are made from these rows."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from countbridge._native.matrices import row_norms
from countbridge._spaces.neighbours import neighbour_ranks
from countbridge._studies.beyond.linear import Map, Matrix
from countbridge._studies.bollegala.split import WordSplit

COLUMNS = ["target", "method", "settings", "word", "split", "error", "mean_error", "rank"]


def word_outcomes(
    target: str,
    vectors: Matrix,
    split: WordSplit,
    words: Sequence[str],
    maps: Mapping[str, Map],
    threads: int,
) -> pd.DataFrame:
    """A row for each method of `maps`, and each word that is held out from this target."""
    known = split.known
    rows = np.setdiff1d(known, split.train)
    held_out = pd.DataFrame(
        {"word": [words[row] for row in rows.tolist()], "split": split.labels()[rows]}
    )
    held_out["mean_error"] = row_norms(vectors[rows] - vectors[split.train].mean(axis=0))
    return pd.concat(
        held_out.assign(
            target=target,
            method=method,
            settings=settings,
            error=row_norms(found[rows] - vectors[rows]),
            rank=neighbour_ranks(found[rows], vectors[known], known.searchsorted(rows), threads),
        )[COLUMNS]
        for method, (settings, found) in maps.items()
    )
