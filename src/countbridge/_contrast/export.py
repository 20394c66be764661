"""A word's vectors for each group, unit or use, with their covariates."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._contrast.corpus import DocumentMeans, EmbeddedCorpus
from countbridge._contrast.design import is_built_in
from countbridge._contrast.group_means import GroupRegression
from countbridge._contrast.labels import Labels
from countbridge._io.notebooks import summary_html
from countbridge._io.progress import track
from countbridge._io.tsv import table_text
from countbridge._native.threads import spans
from countbridge._spaces.space import Space
from countbridge._text.covariates import FILE, LINE

Level = Literal["group", "unit", "use"]

_ROWS_AT_ONCE = 4096
_OWN_COLUMNS = r"word|key|group|unit|file|line|uses|d\d+"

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
        return self.table.join(pd.DataFrame(self.vectors, columns=_dimensions(self.vectors)))


def word_vectors(corpus: EmbeddedCorpus, sample: DocumentMeans, level: Level) -> WordVectors:
    """As in the statistics, copies of a text and uses with no context are left out."""
    if not len(sample.documents):
        return WordVectors(pd.DataFrame({"key": []}), sample.means)
    table, vectors = _rows(corpus, sample, level)
    for column, labels in _covariates(corpus).items():
        if level != "group" and labels.numbers is not None and not labels.are_dates:
            table[column] = table[column].map(dict(zip(labels.names, labels.numbers, strict=True)))
    return WordVectors(table, vectors)


def vectors_text(corpus: EmbeddedCorpus, words: Iterable[str], level: Level) -> Iterator[str]:
    """The table of these words' vectors, a few rows at a time. Covariates stay as given."""
    has_header = False
    for word in track(list(words), "writing vectors", unit="word"):
        if not len((sample := corpus.document_means(word)).documents):
            continue
        table, vectors = _rows(corpus, sample, level)
        table.insert(0, "word", word)
        header, *labels = table_text(table).removesuffix("\n").split("\n")
        if not has_header:
            yield "\t".join([header, *_dimensions(vectors)]) + "\n"
        has_header, row = True, "%s" + "\t%.6g" * vectors.shape[1] + "\n"
        for part in spans(len(labels), _ROWS_AT_ONCE):
            rows = zip(labels[part], vectors[part].tolist(), strict=True)
            yield "".join(row % (label, *values) for label, values in rows)


def _dimensions(vectors: NDArray[Any]) -> list[str]:
    return [f"d{at + 1}" for at in range(vectors.shape[1])]


def _rows(corpus: EmbeddedCorpus, sample: DocumentMeans, level: Level) -> _Rows:
    return {"group": _groups, "unit": _units, "use": _uses}[level](corpus, sample)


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
    by_row = (
        _described(corpus, documents)
        .astype({"line": "Int64"})
        .groupby([design.units[documents], design.cells(documents)])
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
    """Where these documents are, and what is known of them."""
    design, places = corpus.design, corpus.documents.tokens.documents[documents]
    columns: dict[str, Any] = {
        "group": np.array(design.cell_names, object)[design.cells(documents)],
        "unit": _unit_names(corpus, design.units[documents]),
        "file": np.array(corpus.documents.file_names, object)[places["file"]],
        "line": places["line"],
    }
    return pd.DataFrame(columns | covariates_of(corpus, documents))


def covariates_of(
    corpus: EmbeddedCorpus, documents: NDArray[np.intp], own_columns: str = _OWN_COLUMNS
) -> dict[str, NDArray[Any]]:
    """Return these documents' covariates, under names that the regex `own_columns` leaves free."""
    return {
        column: np.array(labels.names, object)[labels.codes[documents]]
        for column, labels in _covariates(corpus, own_columns).items()
    }


def _covariates(corpus: EmbeddedCorpus, own_columns: str = _OWN_COLUMNS) -> dict[str, Labels]:
    """By their columns' names. One that has the name of a column of ours gains an underscore."""
    given, found = corpus.design.covariates, {}
    for name, labels in given.items():
        column = name
        while re.fullmatch(own_columns, column) or (column != name and column in given):
            column += "_"
        if name not in (FILE, LINE) or not is_built_in(corpus.documents, name):
            found[column] = labels
    return found


def _unit_names(corpus: EmbeddedCorpus, units: NDArray[np.intp]) -> list[str]:
    """Without a column of units, they are numbered in the order of the corpus."""
    if labels := corpus.design.covariates.get(corpus.design.unit or ""):
        return [labels.names[unit] for unit in units]
    return [f"unit{unit + 1}" for unit in units]
