"""Projection of the map's weights onto the independent components (ICA) of the target embedding.

The map is a matrix C with one row per context word. Figures 8 and 9 of Bollegala et al. (2017) show
its rows for groups of related words, and this module projects those same rows.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._native.matrices import unit_rows
from countbridge._spaces.space import Space

_MAX_COMPONENTS = 300  # the run time of ICA is quadratic in the number of components
_COMPONENTS_PER_GROUP, _WORDS_PER_LABEL = 3, 3
_COLUMNS = ["source", "target", "group", "word", "position", "component", "top_words", "weight"]


def component_rows(
    group_rows: pd.DataFrame, weights: NDArray[Any], target: Space, seed: int
) -> pd.DataFrame:
    """Build group_components.tsv: the loadings of each group's words on selected ICA components.

    `group_rows` lists the groups and their words. `weights` is C, whose context words are the words
    of `target`, in the same order. A word's loadings are its row of C, projected onto the
    components and then L2-normalised. For each group, the few components with the highest mean
    loading are selected. The table gives every word's loadings on all the selected components.
    """
    members = group_rows[_COLUMNS[:4]].drop_duplicates()
    if members.empty:
        return pd.DataFrame(columns=_COLUMNS)
    try:
        n_components = _MAX_COMPONENTS if weights.shape[1] > _MAX_COMPONENTS else None
        ica = target.components(n_components, seed, top=_WORDS_PER_LABEL)
    except CountbridgeError:  # the target has too few words or too low a rank, so skip ICA
        return pd.DataFrame(columns=_COLUMNS)
    word_ids = pd.Index(target.words).get_indexer(members["word"])
    loadings = unit_rows(weights[word_ids] @ ica.unmixing.matrix)
    labels = ica.table.groupby("component")["word"].agg(" ".join)
    selected_components = _top_components(loadings, members.groupby("group", sort=False).indices)
    records = [
        (*member, position, component, labels[component], float(word_loadings[component]))
        for member, word_loadings in zip(members.itertuples(index=False), loadings, strict=True)
        for position, component in enumerate(selected_components)
    ]
    return pd.DataFrame(records, columns=_COLUMNS)


def _top_components(loadings: NDArray[Any], groups: Mapping[str, Sequence[int]]) -> list[int]:
    """Return the components with the highest mean loading in each group, without duplicates."""
    means = (loadings[indices].mean(axis=0) for indices in groups.values())
    top_by_group = (
        np.argsort(-mean, kind="stable")[:_COMPONENTS_PER_GROUP].tolist() for mean in means
    )
    return list(dict.fromkeys(component for top in top_by_group for component in top))
