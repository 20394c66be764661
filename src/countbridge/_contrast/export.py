"""A word's vectors for each group, unit or use, with their covariates."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.direction import GroupRegression
from countbridge._io.notebooks import summary_html
from countbridge._spaces.space import Space

Level = Literal["group", "unit", "use"]

_Rows = tuple[pd.DataFrame, NDArray[Any]]  # a table that starts with `key`, and its vectors


class WordVectors(Space):
    """One word's vectors. `table` has a row for each, in the same order."""

    def __init__(self, table: pd.DataFrame, vectors: NDArray[Any]) -> None:
        super().__init__(table["key"], vectors)
        self.table = table.reset_index(drop=True)

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.table)

    def to_frame(self) -> pd.DataFrame:
        """`table`, with the dimensions as further columns: `d1`, `d2` and so on."""
        columns = [f"d{at + 1}" for at in range(self.vectors.shape[1])]
        return self.table.join(pd.DataFrame(self.vectors, columns=columns))


def word_vectors(corpus: EmbeddedCorpus, sample: DocumentMeans, level: Level) -> WordVectors:
    """As in the statistics, copies of a text and uses with no context are left out."""
    if not len(sample.documents):
        return WordVectors(pd.DataFrame({"key": []}), sample.means)
    return WordVectors(*{"group": _groups, "unit": _units, "use": _uses}[level](corpus, sample))


def _groups(corpus: EmbeddedCorpus, sample: DocumentMeans) -> _Rows:
    design, model = corpus.design, GroupRegression(corpus, sample)
    names = [design.cell_names[cell] for cell in model.cells]
    table = pd.DataFrame({"key": names, "group": names, "units": model.units})
    parts = pd.DataFrame(map(design.cell_parts, model.cells), table.index)
    table = table.assign(uses=model.uses.astype(int)).join(parts)
    return table[model.is_estimable], model.means[model.is_estimable]


def _units(corpus: EmbeddedCorpus, sample: DocumentMeans) -> _Rows:
    """A unit has a row for each group that it is in. A covariate that varies within it is NA."""
    design, documents = corpus.design, sample.documents
    by_row = _described(corpus, documents).groupby(
        [design.units[documents], design.cells(documents)]
    )
    table, rows = by_row.first().where(by_row.nunique() == 1), by_row.ngroup().to_numpy()
    uses = np.bincount(rows, sample.counts)
    sums = np.zeros((len(table), sample.means.shape[1]))
    np.add.at(sums, rows, sample.counts[:, None] * sample.means)
    units, cells = (table.index.get_level_values(level) for level in (0, 1))
    keys = _unit_names(corpus, units.to_numpy())
    if units.has_duplicates:
        keys = [f"{key}, {design.cell_names[cell]}" for key, cell in zip(keys, cells, strict=True)]
    return _keyed(keys, table.assign(uses=uses.astype(int))), sums / uses[:, None]


def _uses(corpus: EmbeddedCorpus, sample: DocumentMeans) -> _Rows:
    vectors = corpus.embedder.embed(sample.uses)
    kept = vectors.any(axis=1) & corpus.design.is_original[sample.use_documents]
    table = _described(corpus, sample.use_documents[kept])
    return _keyed([f"use{at + 1}" for at in range(len(table))], table), vectors[kept]


def _keyed(keys: list[str], table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"key": keys}).join(table.reset_index(drop=True))


def _described(corpus: EmbeddedCorpus, documents: NDArray[np.intp]) -> pd.DataFrame:
    """Where these documents are, and what is known of them. A covariate keeps its own name."""
    design, places = corpus.design, corpus.documents.tokens.documents[documents]
    columns: dict[str, Any] = {
        "group": np.array(design.cell_names, object)[design.cells(documents)],
        "unit": _unit_names(corpus, design.units[documents]),
        "file": np.array(corpus.documents.file_names, object)[places["file"]],
        "line": places["line"],
    }
    for name, labels in design.covariates.items():
        is_number = labels.numbers is not None and not labels.are_dates
        values = np.asarray(labels.numbers) if is_number else np.array(labels.names, object)
        is_taken = re.fullmatch(r"key|word|d\d+", name)
        columns[f"{name}_" if is_taken else name] = values[labels.codes[documents]]
    return pd.DataFrame(columns)


def _unit_names(corpus: EmbeddedCorpus, units: NDArray[np.intp]) -> list[str]:
    """Without a column of units, they are numbered in the order of the corpus."""
    if labels := corpus.design.covariates.get(corpus.spec.unit or ""):
        return [labels.names[unit] for unit in units]
    return [f"unit{unit + 1}" for unit in units]
