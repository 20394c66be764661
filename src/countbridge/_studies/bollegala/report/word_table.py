"""The per-word table of the page, which stays small at any size of vocabulary."""

import numpy as np
import pandas as pd

from countbridge._report.blocks import SortableTable
from countbridge._studies.bollegala.paper import pair_title
from countbridge._studies.bollegala.study import Study

MOST_ROWS = 30_000

_COLUMNS = {
    "word": "Word",
    "rank": "Frequency rank",
    "count": "Occurrences",
    "split": "Split",
    "error": "RMSE per dimension",
    "neighbour_rank": "Neighbour rank",
    "pos": "Part of speech",
    "senses": "Senses",
}


def word_table(study: Study) -> SortableTable:
    """The words of Figure 1, or a selection of MOST_ROWS of them."""
    words = study.words[list(_COLUMNS)].dropna(axis="columns", how="all")
    note = "`tables/words.tsv` has the same words."
    if len(words) > MOST_ROWS:
        note = (
            f"These are {MOST_ROWS:,} of {len(words):,} words: all that are held out, the "
            "most frequent, those with the largest errors, and an even spread of the rest. "
            "`tables/words.tsv` has them all."
        )
        words = words.iloc[_selection(words)]
    whole_numbers = {name: "Int64" for name in ("neighbour_rank", "senses") if name in words}
    cells = words.round({"error": 4}).astype(whole_numbers).astype(object)
    return SortableTable(
        f"The words of Figure 1, {pair_title(*study.featured)}. Click a heading to sort.",
        [_COLUMNS[name] for name in words],
        cells.where(words.notna(), None).to_numpy().tolist(),
        note,
    )


def _selection(words: pd.DataFrame) -> list[int]:
    by_priority = np.concatenate(
        [
            np.flatnonzero(words["split"] != "train"),
            np.arange(MOST_ROWS // 3),
            np.argsort(-words["error"].to_numpy(), kind="stable")[: MOST_ROWS // 30],
        ]
    )
    first = pd.unique(by_priority)[:MOST_ROWS]
    rest = np.setdiff1d(np.arange(len(words)), first)
    spread = rest[np.linspace(0, len(rest) - 1, MOST_ROWS - len(first)).astype(int)]
    return sorted([*first, *spread])
