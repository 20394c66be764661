"""The rows of C behind Figures 8 and 9, projected on the target's independent components."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._native.matrices import unit_rows
from countbridge._spaces.space import Space

_MAX_COMPONENTS = 300  # the time grows with the square of this
_PER_GROUP, _LABEL_WORDS = 3, 3
_COLUMNS = ["source", "target", "group", "word", "position", "component", "top_words", "weight"]


def component_rows(
    group_rows: pd.DataFrame, weights: NDArray[Any], target: Space, seed: int
) -> pd.DataFrame:
    """Tabulate the words of `group_rows` on the components that each group raises most.

    `weights` is C, with a row for each word of `target`. Each projected row is scaled to length 1.
    """
    members = group_rows[_COLUMNS[:4]].drop_duplicates()
    if members.empty:
        return pd.DataFrame(columns=_COLUMNS)
    try:
        n = _MAX_COMPONENTS if weights.shape[1] > _MAX_COMPONENTS else None
        found = target.components(n, seed, top=_LABEL_WORDS)
    except CountbridgeError:  # too few words or directions, which need not stop the study
        return pd.DataFrame(columns=_COLUMNS)
    rows = pd.Index(target.words).get_indexer(members["word"])
    projected = unit_rows(weights[rows] @ found.unmixing.matrix)
    labels = found.table.groupby("component")["word"].agg(" ".join)
    shown = _strongest(projected, members.groupby("group", sort=False).indices)
    cells = [
        (*member, position, component, labels[component], float(row[component]))
        for member, row in zip(members.itertuples(index=False), projected, strict=True)
        for position, component in enumerate(shown)
    ]
    return pd.DataFrame(cells, columns=_COLUMNS)


def _strongest(projected: NDArray[Any], groups: Mapping[str, Sequence[int]]) -> list[int]:
    means = (projected[rows].mean(axis=0) for rows in groups.values())
    tops = (np.argsort(-mean, kind="stable")[:_PER_GROUP].tolist() for mean in means)
    return list(dict.fromkeys(component for top in tops for component in top))
