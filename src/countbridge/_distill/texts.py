"""Read the texts for distillation, and any precomputed embeddings of them."""

import json
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from operator import ne
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_majority
from countbridge._io.compression import wrap_read_errors
from countbridge._io.folders import ScratchArray
from countbridge._io.frames import is_frame
from countbridge._io.paths import user_path
from countbridge._native.matrices import row_norms
from countbridge._options import option
from countbridge._spaces.space import Space
from countbridge._text.corpus import open_corpus
from countbridge._text.covariates import LINE, Covariates, Fields, column_position
from countbridge._text.markup import remove_markup
from countbridge._text.spec import TextSpec

_NOT_FINITE_MESSAGE = "the embedding contains NaN or infinity; embed that text again, or remove it"
_PREVIEW_ITEMS = 100
_LOOKS_LIKE_PATH = re.compile(r"\S*[/\\*]\S*|[^\n]*\.[a-z]\w{0,6}")


@dataclass
class Texts:
    """A list of texts, with the file and line number of each."""

    texts: list[str] = field(default_factory=list)
    locations: list[tuple[str, int]] = field(default_factory=list)

    def location(self, row: int) -> str:
        """Format a text's file and line number for a message."""
        return "{}, line {}".format(*self.locations[row])

    def take(self, rows: Iterable[int]) -> "Texts":
        indices = list(rows)
        return Texts([self.texts[row] for row in indices], [self.locations[row] for row in indices])


def as_strings(texts: Any, caller: str) -> list[str]:
    """Convert an iterable or a one-column frame to a list of strings. Missing values become "".

    `caller` names the calling function in error messages.
    """
    shape = list(getattr(texts, "shape", ()))
    if shape[1:] == [1]:
        texts = np.asarray(texts)[:, 0]
    elif isinstance(texts, str) or len(shape) > 1 or not isinstance(texts, Iterable):
        raise CountbridgeError(f"{caller} takes a list of strings, or one column of texts")
    strings = []
    for text in texts:
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise CountbridgeError(f"{caller} takes strings, not {text!r:.40}")
        # Replace lone surrogates, which tokenisers reject.
        strings.append(text.encode(errors="replace").decode() if isinstance(text, str) else "")
    return strings


def read_texts(corpus: Any, spec: TextSpec) -> Texts:
    """Read one text per row, record or line, skipping blank ones."""
    return _drop_blank(_read_corpus(corpus, spec, None)[0])


def read_embedded_texts(corpus: Any, spec: TextSpec, embeddings: Any) -> tuple[Texts, NDArray[Any]]:
    """Read texts and their embeddings.

    `embeddings` is an array, a .npy file or a column name. An array or .npy file may have one
    embedding per line of the corpus, per non-blank line, or per corpus file. The first of these
    layouts that gives as many texts as embeddings is used.
    """
    # Turn off automatic line joining (None), as paragraphs would not match per-line embeddings.
    spec = replace(spec, join_lines=bool(spec.join_lines))
    if isinstance(embeddings, str) and not (
        embeddings.lower().endswith(".npy") or os.path.isfile(embeddings)
    ):
        return _read_corpus(corpus, spec, column=embeddings)
    name = "the embeddings"
    if isinstance(embeddings, str | os.PathLike):
        embeddings = _read_npy(name := os.fspath(embeddings))
    matrix = _as_matrix(name, embeddings)
    texts = _read_corpus(corpus, spec, None)[0]
    for apply_layout in (lambda lines: lines, _drop_blank, _join_by_file):
        if len((candidate := apply_layout(texts)).texts) == len(matrix):
            return candidate, matrix
    n_texts = len(_drop_blank(texts).texts)
    mismatch = f"embedding {n_texts + 1} has no text"
    if n_texts > len(matrix):
        location = _drop_blank(texts).location(len(matrix))
        mismatch = f"text {len(matrix) + 1} ({location}) has no embedding"
    raise CountbridgeError(
        f"{name}: has {len(matrix):,} rows, but the corpus has {n_texts:,} texts, so "
        f"{mismatch}; supply one row per text, in the same order"
    )


def _as_matrix(name: str, embeddings: Any) -> NDArray[Any]:
    """Convert embeddings to a matrix of finite numbers, without copying a numeric array."""
    try:
        matrix = np.asarray(embeddings)
    except (TypeError, ValueError):  # rows of different lengths
        matrix = np.array(None)
    if matrix.dtype == object and isinstance(embeddings, Iterable):
        vectors: list[NDArray[np.float32]] = []
        for row, cell in enumerate(matrix if matrix.ndim else embeddings, 1):
            vectors.append(as_vector(f"{name}, row {row}", cell, len(vectors[0]) if vectors else 0))
        matrix = np.array(vectors)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.shape[1]:
        raise CountbridgeError(
            f"{name}: must be a matrix of numbers with one row per text, but has shape "
            f"{matrix.shape} and type {matrix.dtype}"
        )
    if not (is_finite := row_norms(matrix) <= np.finfo(np.float32).max).all():
        raise CountbridgeError(f"{name}, row {1 + is_finite.argmin()}: {_NOT_FINITE_MESSAGE}")
    return matrix


def _read_npy(name: str) -> NDArray[Any]:
    with user_path(name).open("rb") as file:
        if not file.read(6).startswith(np.lib.format.MAGIC_PREFIX):
            raise CountbridgeError(
                f"{name}: is not a .npy file; save the embeddings with numpy.save, or put them "
                "in a column of the corpus and pass its name"
            )
    with wrap_read_errors(name):
        return np.asarray(np.lib.format.open_memmap(user_path(name), mode="r"))


def as_vector(location: str, cell: Any, n_dims: int) -> NDArray[np.float32]:
    """Convert one embedding to a finite float32 vector of length `n_dims` (any length if 0)."""
    try:
        with np.errstate(over="ignore"):
            # In a CSV file, a list is stored as a JSON string.
            vector = np.asarray(json.loads(cell) if isinstance(cell, str) else cell, np.float32)
    except (TypeError, ValueError, OverflowError, RecursionError):
        vector = np.zeros(0, np.float32)
    if vector.ndim != 1 or not len(vector):
        raise CountbridgeError(
            f"{location}: the embedding is {cell!r:.40}, not a list of numbers; embed that text "
            "again, or remove it"
        )
    if n_dims and len(vector) != n_dims:
        raise CountbridgeError(
            f"{location}: the embedding has {len(vector):,} values, but the first text's "
            f"embedding has {n_dims:,}; embed all texts with the same model"
        )
    if not np.isfinite(vector).all():
        raise CountbridgeError(f"{location}: {_NOT_FINITE_MESSAGE}")
    return vector


class _TextCollector(Covariates):
    """Captures each document's raw text, before any normalisation.

    It subclasses `Covariates`, because the corpus reader hands raw documents to such an object.

    If `column` is set, each document's embedding is read from it and appended to `embeddings`.
    """

    def __init__(self, column: str | None, embeddings: ScratchArray) -> None:
        super().__init__([column or LINE])
        self.raw_texts, self.n_dims = Texts(), 0
        self._column, self._embeddings = column, embeddings

    def require_columns(self, location: str, header: Any) -> None:
        if self._column and column_position(location, list(header), self._column) is None:
            choices = ", ".join(repr(name[:40]) for name in header[:30]) or "(there are none)"
            raise CountbridgeError(
                f"{location}: has no column {self._column!r}; set {option('embeddings')} to a .npy "
                f"file or to one of the columns {choices}"
            )

    def add_document(self, file: str, line: int, cells: Fields, text: str) -> bool:
        """Record the document, and return False so that the reader does not process it further."""
        if self._column:
            if not text.strip():
                return False
            self.require_columns(f"{file}, line {line}", keys := list(cells))
            cell = cells[keys[column_position(file, keys, self._column) or 0]]
            self._embeddings.append(vector := as_vector(f"{file}, line {line}", cell, self.n_dims))
            self.n_dims = len(vector)
        self.raw_texts.texts.append(text)
        self.raw_texts.locations.append((file, line))
        return False


def _read_corpus(
    corpus: Any, spec: TextSpec, column: str | None
) -> tuple[Texts, NDArray[np.float32]]:
    """Return all texts, and the embeddings in `column` (an empty array if it is None)."""
    is_iterable = isinstance(corpus, Iterable) and not isinstance(corpus, str | dict | Space)
    if is_iterable and not is_frame(corpus):
        corpus = _as_records(iter(corpus), spec.field or "text")
    with ScratchArray(np.float32, None) as embeddings:
        collector = _TextCollector(column, embeddings)
        deque(open_corpus(corpus, spec, collector).blocks, maxlen=0)
        texts = collector.raw_texts
        if collector.has_line_documents:  # drop the empty string after each file's final newline
            files = [file for file, _ in texts.locations]
            is_last_line = map(ne, files, [*files[1:], None])
            rows = enumerate(zip(texts.texts, is_last_line, strict=False))
            texts = texts.take(row for row, (text, is_last) in rows if text or not is_last)
        texts.texts = as_strings(texts.texts, "distill")
        if spec.strip_markup:
            texts.texts = [remove_markup(text, True) for text in texts.texts]
        return texts, embeddings.to_memmap().reshape(-1, collector.n_dims or 1)


def _as_records(items: Iterator[Any], key: str) -> Iterator[Any]:
    """Wrap each string or token list in a record, `{key: item}`.

    Nothing is wrapped if a preview shows that the items are mostly paths or records.
    """
    preview = list(islice(items, _PREVIEW_ITEMS)) or [""]
    is_path_or_record = (
        isinstance(item, os.PathLike | dict)
        or hasattr(item, "_asdict")
        or (isinstance(item, str) and (_LOOKS_LIKE_PATH.fullmatch(item) or os.path.exists(item)))
        for item in preview
    )
    if is_majority(is_path_or_record):
        return chain(preview, items)
    return (
        {key: list(item) if isinstance(item, tuple) else item} for item in chain(preview, items)
    )


def _drop_blank(texts: Texts) -> Texts:
    return texts.take(row for row, text in enumerate(texts.texts) if text.strip())


def _join_by_file(lines: Texts) -> Texts:
    """Join the lines of each file into a single text."""
    files = Texts()
    for file, rows in groupby(range(len(lines.texts)), lambda row: lines.locations[row][0]):
        files.texts.append("\n".join(lines.texts[row] for row in rows))
        files.locations.append((file, 1))
    return files
