"""Export of a word's vectors per group, unit or occurrence, with their covariates.

A unit is an independent source of text, such as a speaker. The tables call an occurrence a `use`.
A *cell* is one of the groups being compared or, in a stratified design, one (group, stratum) pair.
The column `group` holds the cell's name.
"""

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
from countbridge._io.tsv import format_tsv
from countbridge._native.threads import batch_slices
from countbridge._spaces.space import Space
from countbridge._text.covariates import FILE, LINE

Level = Literal["group", "unit", "use"]

_BATCH_SIZE = 4096
_RESERVED_COLUMNS = r"word|key|group|unit|file|line|uses|d\d+"

# A table whose first column is `key`, and one vector per row.
_Rows = tuple[pd.DataFrame, NDArray[Any]]


class WordVectors(Space):
    """One word's vectors per group, unit or occurrence, as returned by `Contrast.vectors`.

    It is a `Space` whose `words` are the keys of the groups, units or occurrences.

    Attributes:
        table: One row per vector, in the same order, with its `key`, `group` and covariates.

    Example:
        >>> import pandas as pd
        >>> from gensim.test.utils import datapath
        >>> news = pd.read_table(datapath("lee_background.cor"), names=["text"], quoting=3)
        >>> news["place"] = ["home" if "Australia" in text else "abroad" for text in news["text"]]
        >>> police = cb.contrast(news, by="place", words=["police"]).vectors("police")
        >>> police.words, list(police.table)
        (['abroad', 'home'], ['key', 'group', 'units', 'uses'])
    """

    def __init__(self, table: pd.DataFrame, vectors: NDArray[Any]) -> None:  # noqa: DOC101, DOC103
        super().__init__(table["key"], vectors)
        self.table = table.reset_index(drop=True)

    def _repr_html_(self) -> str:
        return summary_html(repr(self)[1:-1], self.table)

    def to_frame(self) -> pd.DataFrame:
        """Combine `table` and the vectors in one data frame.

        Returns:
            The columns of `table`, followed by one column per dimension: `d1`, `d2` and so on.

        Example:
            >>> list(police.to_frame())[:6]
            ['key', 'group', 'units', 'uses', 'd1', 'd2']
        """
        return self.table.join(pd.DataFrame(self.vectors, columns=_dimension_names(self.vectors)))


def word_vectors(
    corpus: EmbeddedCorpus, document_means: DocumentMeans, level: Level
) -> WordVectors:
    """Return a word's vectors at the given level, with numeric covariates as numbers.

    As in the regression, duplicate documents and occurrences with no context are excluded.
    """
    if not len(document_means.documents):
        return WordVectors(pd.DataFrame({"key": []}), document_means.means)
    table, vectors = _build_rows(corpus, document_means, level)
    for column, labels in _covariates_by_column(corpus).items():
        if level != "group" and labels.numbers is not None and not labels.are_dates:
            table[column] = table[column].map(dict(zip(labels.names, labels.numbers, strict=True)))
    return WordVectors(table, vectors)


def format_vectors_tsv(corpus: EmbeddedCorpus, words: Iterable[str], level: Level) -> Iterator[str]:
    """Yield the text of vectors.tsv in batches of rows. Covariates are written as their labels."""
    header_is_written = False
    for word in track(list(words), "writing vectors", unit="word"):
        if not len((document_means := corpus.document_means(word)).documents):
            continue
        table, vectors = _build_rows(corpus, document_means, level)
        table.insert(0, "word", word)
        header, *line_starts = format_tsv(table).removesuffix("\n").split("\n")
        if not header_is_written:
            yield "\t".join([header, *_dimension_names(vectors)]) + "\n"
            header_is_written = True
        row_format = "%s" + "\t%.6g" * vectors.shape[1] + "\n"
        for batch in batch_slices(len(line_starts), _BATCH_SIZE):
            rows = zip(line_starts[batch], vectors[batch].tolist(), strict=True)
            yield "".join(row_format % (start, *values) for start, values in rows)


def _dimension_names(vectors: NDArray[Any]) -> list[str]:
    return [f"d{i + 1}" for i in range(vectors.shape[1])]


def _build_rows(corpus: EmbeddedCorpus, document_means: DocumentMeans, level: Level) -> _Rows:
    return {"group": _group_rows, "unit": _unit_rows, "use": _occurrence_rows}[level](
        corpus, document_means
    )


def _group_rows(corpus: EmbeddedCorpus, document_means: DocumentMeans) -> _Rows:
    """Return each cell's mean, adjusted for the control variables. Omit inestimable means."""
    design, model = corpus.design, GroupRegression(corpus, document_means)
    names = [design.cell_names[cell] for cell in model.cells]
    table = pd.DataFrame({"key": names, "group": names, "units": model.n_units})
    cell_fields = pd.DataFrame(map(design.cell_fields, model.cells), table.index)
    table = table.assign(uses=model.n_occurrences.astype(int)).join(cell_fields)
    return table[model.is_estimable], model.means[model.is_estimable]


def _unit_rows(corpus: EmbeddedCorpus, document_means: DocumentMeans) -> _Rows:
    """Return one row per unit and cell. A covariate is NA if the row's documents disagree on it."""
    design, documents = corpus.design, document_means.documents
    grouped = (
        _describe_documents(corpus, documents)
        .astype({"line": "Int64"})
        .groupby([design.unit_ids[documents], design.cells(documents)])
    )
    table = grouped.first().where(grouped.nunique() == 1)
    row_of_document = grouped.ngroup().to_numpy()
    counts = np.bincount(row_of_document, document_means.counts)
    sums = np.zeros((len(table), document_means.means.shape[1]))
    np.add.at(sums, row_of_document, document_means.counts[:, None] * document_means.means)
    units, cells = (table.index.get_level_values(i) for i in (0, 1))
    keys = _unit_names(corpus, units.to_numpy())
    if units.has_duplicates:
        keys = [f"{key}, {design.cell_names[cell]}" for key, cell in zip(keys, cells, strict=True)]
    return _prepend_keys(keys, table.assign(uses=counts.astype(int))), sums / counts[:, None]


def _occurrence_rows(corpus: EmbeddedCorpus, document_means: DocumentMeans) -> _Rows:
    """Return one row per occurrence, except those in duplicate documents or with no context."""
    vectors = corpus.embedder.embed(document_means.occurrences)
    is_kept = vectors.any(axis=1) & corpus.design.is_original[document_means.occurrence_documents]
    table = _describe_documents(corpus, document_means.occurrence_documents[is_kept])
    return _prepend_keys([f"use{i + 1}" for i in range(len(table))], table), vectors[is_kept]


def _prepend_keys(keys: list[str], table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"key": keys}).join(table.reset_index(drop=True))


def _describe_documents(corpus: EmbeddedCorpus, documents: NDArray[np.intp]) -> pd.DataFrame:
    """Tabulate the group, unit, file, line and covariates of these documents."""
    design, locations = corpus.design, corpus.documents.tokens.documents[documents]
    columns: dict[str, Any] = {
        "group": np.array(design.cell_names, object)[design.cells(documents)],
        "unit": _unit_names(corpus, design.unit_ids[documents]),
        "file": np.array(corpus.documents.file_names, object)[locations["file"]],
        "line": locations["line"],
    }
    return pd.DataFrame(columns | covariate_columns(corpus, documents))


def covariate_columns(
    corpus: EmbeddedCorpus, documents: NDArray[np.intp], reserved: str = _RESERVED_COLUMNS
) -> dict[str, NDArray[Any]]:
    """Return these documents' covariates, under column names that avoid the regex `reserved`."""
    return {
        column: np.array(labels.names, object)[labels.codes[documents]]
        for column, labels in _covariates_by_column(corpus, reserved).items()
    }


def _covariates_by_column(
    corpus: EmbeddedCorpus, reserved: str = _RESERVED_COLUMNS
) -> dict[str, Labels]:
    """Return the covariates by column name, except the built-in `file` and `line`.

    Underscores are appended to a name that matches the regex `reserved`.
    """
    covariates, renamed = corpus.design.covariates, {}
    for name, labels in covariates.items():
        column = name
        while re.fullmatch(reserved, column) or (column != name and column in covariates):
            column += "_"
        if name not in (FILE, LINE) or not is_built_in(corpus.documents, name):
            renamed[column] = labels
    return renamed


def _unit_names(corpus: EmbeddedCorpus, units: NDArray[np.intp]) -> list[str]:
    """Return the units' labels. Without a unit column, the units are numbered in corpus order."""
    if labels := corpus.design.covariates.get(corpus.design.unit_column or ""):
        return [labels.names[unit] for unit in units]
    return [f"unit{unit + 1}" for unit in units]
