"""Read the texts to distil from, and the embeddings that the user may have for them."""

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
from countbridge._io.cells import mostly
from countbridge._io.compression import reporting_damage
from countbridge._io.folders import ScratchArray
from countbridge._io.frames import is_frame
from countbridge._io.paths import user_path
from countbridge._native.matrices import row_norms
from countbridge._text.corpus import open_corpus
from countbridge._text.covariates import LINE, Covariates, Fields, column_position
from countbridge._text.markup import without_markup
from countbridge._text.spec import TextSpec

_NOT_FINITE = "the embedding holds nan or inf; embed that text again, or remove it"
_PREVIEW_ITEMS = 100
_LOOKS_LIKE_PATH = re.compile(r"\S*[/\\*]\S*|[^\n]*\.[a-z]\w{0,6}")


@dataclass
class Texts:
    """Texts, with the file and line that each came from."""

    texts: list[str] = field(default_factory=list)
    places: list[tuple[str, int]] = field(default_factory=list)

    def place(self, row: int) -> str:
        """Say where a text is, for a message."""
        return "{}, line {}".format(*self.places[row])

    def take(self, rows: Iterable[int]) -> "Texts":
        """Return these rows."""
        kept = list(rows)
        return Texts([self.texts[row] for row in kept], [self.places[row] for row in kept])


def as_strings(texts: Any, user: str) -> list[str]:
    """List some texts. A frame of one column is its texts, and an empty cell is an empty text."""
    shape = list(getattr(texts, "shape", ()))
    if shape[1:] == [1]:
        texts = np.asarray(texts)[:, 0]
    elif isinstance(texts, str) or len(shape) > 1 or not isinstance(texts, Iterable):
        raise CountbridgeError(f"{user} takes a list of strings, or one column of texts")
    strings = []
    for text in texts:
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise CountbridgeError(f"{user} takes strings, not {text!r:.40}")
        # Half of a surrogate pair is no character, and no tokeniser takes it.
        strings.append(text.encode(errors="replace").decode() if isinstance(text, str) else "")
    return strings


def read_texts(corpus: Any, spec: TextSpec) -> Texts:
    """Read a text from each row, record or line. Blank ones are left out."""
    return _filled(_read(corpus, spec, None)[0])


def read_embedded_texts(corpus: Any, spec: TextSpec, given: Any) -> tuple[Texts, NDArray[Any]]:
    """Read texts and their embeddings: an array, a .npy file, or a column of the corpus."""
    # Lines that were joined into paragraphs would no longer match the embeddings.
    spec = replace(spec, join_lines=bool(spec.join_lines))
    if isinstance(given, str) and not (given.lower().endswith(".npy") or os.path.isfile(given)):
        return _read(corpus, spec, given)
    name = "the embeddings"
    if isinstance(given, str | os.PathLike):
        given = _read_npy(name := os.fspath(given))
    embeddings = _as_matrix(name, given)
    texts = _read(corpus, spec, None)[0]
    for reading in (lambda same: same, _filled, _whole_files):
        if len((found := reading(texts)).texts) == len(embeddings):
            return found, embeddings
    size = len(_filled(texts).texts)
    fault = f"row {size + 1} has no text"
    if size > len(embeddings):
        fault = f"text {len(embeddings) + 1} ({_filled(texts).place(len(embeddings))}) has no row"
    raise CountbridgeError(
        f"{name}: has {len(embeddings):,} rows, but the corpus has {size:,} texts, so {fault}; "
        "give one row for each text, in the same order"
    )


def _as_matrix(name: str, given: Any) -> NDArray[Any]:
    """Convert to a matrix of finite numbers. A numeric array is not copied."""
    try:
        matrix = np.asarray(given)
    except (TypeError, ValueError):  # ragged
        matrix = np.array(None)
    if matrix.dtype == object and isinstance(given, Iterable):
        vectors: list[NDArray[np.float32]] = []
        for row, cell in enumerate(matrix if matrix.ndim else given, 1):
            vectors.append(as_vector(f"{name}, row {row}", cell, len(vectors[0]) if vectors else 0))
        matrix = np.array(vectors)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.shape[1]:
        raise CountbridgeError(
            f"{name}: must be a matrix of numbers with a row for each text, but has shape "
            f"{matrix.shape} and type {matrix.dtype}"
        )
    if not (is_finite := row_norms(matrix) <= np.finfo(np.float32).max).all():
        raise CountbridgeError(f"{name}, row {1 + is_finite.argmin()}: {_NOT_FINITE}")
    return matrix


def _read_npy(name: str) -> NDArray[Any]:
    with user_path(name).open("rb") as file:
        if not file.read(6).startswith(np.lib.format.MAGIC_PREFIX):
            raise CountbridgeError(
                f"{name}: is not a .npy file; save the embeddings with numpy.save, or put them "
                "in a column of the corpus and give its name"
            )
    with reporting_damage(name):
        return np.asarray(np.lib.format.open_memmap(user_path(name), mode="r"))


def as_vector(place: str, cell: Any, width: int) -> NDArray[np.float32]:
    """Convert one embedding, which must have this `width` unless that is 0."""
    try:
        with np.errstate(over="ignore"):  # CSV holds a list as text
            vector = np.asarray(json.loads(cell) if isinstance(cell, str) else cell, np.float32)
    except (TypeError, ValueError, OverflowError, RecursionError):
        vector = np.zeros(0, np.float32)
    if vector.ndim != 1 or not len(vector):
        raise CountbridgeError(
            f"{place}: the embedding is {cell!r:.40}, not a list of numbers; embed that text "
            "again, or remove it"
        )
    if width and len(vector) != width:
        raise CountbridgeError(
            f"{place}: the embedding has {len(vector):,} values, and the first one has {width:,}; "
            "embed all texts with one model"
        )
    if not np.isfinite(vector).all():
        raise CountbridgeError(f"{place}: {_NOT_FINITE}")
    return vector


class _Collector(Covariates):
    """Takes each document as its reader finds it. A table's cells are then still unchanged."""

    def __init__(self, column: str | None, values: ScratchArray) -> None:
        super().__init__([column or LINE])
        self.found, self.width = Texts(), 0
        self._column, self._values = column, values

    def require(self, place: str, header: Any) -> None:
        if self._column and column_position(place, list(header), self._column) is None:
            listed = ", ".join(repr(name[:40]) for name in header[:30]) or "none"
            raise CountbridgeError(
                f"{place}: has no column {self._column!r}; give the embeddings as a .npy file, or "
                f"name one of its columns, which are {listed}"
            )

    def admits(self, file: str, line: int, cells: Fields, text: str) -> bool:
        if self._column:
            if not text.strip():
                return False
            self.require(f"{file}, line {line}", keys := list(cells))
            cell = cells[keys[column_position(file, keys, self._column) or 0]]
            self._values.append(vector := as_vector(f"{file}, line {line}", cell, self.width))
            self.width = len(vector)
        self.found.texts.append(text)
        self.found.places.append((file, line))
        return False


def _read(corpus: Any, spec: TextSpec, column: str | None) -> tuple[Texts, NDArray[np.float32]]:
    if isinstance(corpus, Iterable) and not (isinstance(corpus, str | dict) or is_frame(corpus)):
        corpus = _as_records(iter(corpus), spec.field or "text")
    with ScratchArray(np.float32, None) as values:
        collector = _Collector(column, values)
        deque(open_corpus(corpus, spec, collector).blocks, maxlen=0)
        found = collector.found
        if collector.has_lines:  # nothing after a file's last line break is no line
            files = [file for file, _ in found.places]
            ends = map(ne, files, [*files[1:], None])
            rows = enumerate(zip(found.texts, ends, strict=False))
            found = found.take(row for row, (text, is_end) in rows if text or not is_end)
        found.texts = as_strings(found.texts, "distill")
        if spec.strip_markup:
            found.texts = [without_markup(text, True) for text in found.texts]
        return found, values.mapped().reshape(-1, collector.width or 1)


def _as_records(items: Iterator[Any], key: str) -> Iterator[Any]:
    """Turn strings and token lists into records. Paths and records are left as they are."""
    first = list(islice(items, _PREVIEW_ITEMS)) or [""]
    is_other = (
        isinstance(item, os.PathLike | dict)
        or hasattr(item, "_asdict")
        or (isinstance(item, str) and (_LOOKS_LIKE_PATH.fullmatch(item) or os.path.exists(item)))
        for item in first
    )
    if mostly(is_other):
        return chain(first, items)
    return ({key: list(each) if isinstance(each, tuple) else each} for each in chain(first, items))


def _filled(found: Texts) -> Texts:
    return found.take(row for row, text in enumerate(found.texts) if text.strip())


def _whole_files(found: Texts) -> Texts:
    files = Texts()
    for file, rows in groupby(range(len(found.texts)), lambda row: found.places[row][0]):
        files.texts.append("\n".join(found.texts[row] for row in rows))
        files.places.append((file, 1))
    return files
