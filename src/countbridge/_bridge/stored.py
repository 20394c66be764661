"""A saved map. docs/new-words.md lists its files."""

from dataclasses import asdict, dataclass
from typing import (
    Annotated,
    Any,
    ClassVar,
    NoReturn,
)

import numpy as np
from annotated_types import Ge, Le
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Band, Features, FittedMap, Placement, Spelling, Summary
from countbridge._bridge.matching import Matching
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._errors import CountbridgeError
from countbridge._io.folders import (
    MANIFEST,
    FolderReader,
    Format,
    check_replaceable,
    read_folder,
    write_folder,
)
from countbridge._io.paths import StrPath, user_path
from countbridge._io.records import validated
from countbridge._text.normalize import RULES_VERSION
from countbridge._text.vocabulary import Vocabulary

MAP = Format("map", 2)  # version 1 has neither `social` nor `rules`


@dataclass(frozen=True)
class _Header:
    dimensions: Annotated[int, Ge(1)]
    length: Annotated[float, Ge(1e-300), Le(1e19)]
    tokenized: bool
    folded: bool
    spelling: bool
    social: bool = False
    rules: Annotated[int, Ge(1), Le(RULES_VERSION)] = 1  # of the tokeniser


@dataclass(frozen=True)
class _Meta:
    """The record in meta.json. A field that a later version adds, at any depth, needs a default."""

    __pydantic_config__: ClassVar = {"allow_inf_nan": False}
    map: _Header
    summary: Summary
    context: ContextSpec
    weight: WeightSpec | None
    bands: list[Band]


def write_map(path: StrPath, fitted: FittedMap) -> None:
    """Store a map as a folder."""
    features, spelling = fitted.features, fitted.spelling
    header = _Header(
        fitted.weights.shape[1],
        fitted.placement.length,
        fitted.tokenized,
        fitted.matching.folded,
        spelling is not None,
        fitted.social,
        fitted.matching.rules,
    )
    meta = _Meta(header, fitted.summary, features.context, features.weight, fitted.bands)
    with write_folder(path, MAP) as folder:
        folder.meta.update(asdict(meta))
        folder.json("contexts", features.vocab.words)
        folder.array("counts", features.vocab.counts.astype(np.int64))
        folder.array("totals", features.totals)
        folder.array("weights", fitted.weights)
        folder.array("centre", fitted.placement.centre)
        folder.array("row_starts", fitted.rows.indptr.astype(np.int64))
        narrowest = _column_type(len(features.vocab))
        folder.array("row_columns", fitted.rows.indices.astype(narrowest, copy=False))
        folder.array("row_values", fitted.rows.data)
        folder.json("known", fitted.known)
        folder.json("anchors", fitted.anchors)
        folder.array("anchor_vectors", fitted.anchor_vectors)
        if spelling:
            folder.json("ngrams", spelling.ngrams)
            folder.array("ngram_idf", spelling.idf)
            folder.array("ngram_weights", spelling.weights)


def check_map_destination(path: StrPath) -> None:
    """Refuse now what `write_map` would refuse after a long fit."""
    if user_path(path).is_file():
        raise CountbridgeError(f"{path}: is a file, and a map is a folder; give a new name")
    check_replaceable(path, MAP)


def read_map(path: StrPath) -> FittedMap:
    """Open a stored map. Users pass these around, so every part of it is checked."""
    folder = read_folder(path, MAP)
    try:
        meta = validated(_Meta, folder.meta)
    except CountbridgeError as error:
        _reject(folder, MANIFEST, str(error))
    if np.any(np.diff([-1, *(band.occurrences for band in meta.bands)]) <= 0):
        _reject(folder, MANIFEST, "its bands are out of order")
    header, features = meta.map, _features(folder, meta)
    contexts, anchors = len(features.vocab), _words(folder, "anchors")
    centre = _array(folder, "centre", "f4", header.dimensions)
    if np.linalg.norm(centre) > 1.001:
        _reject(folder, "centre.npy", "it is no mean of unit vectors")
    return FittedMap(
        features=features,
        weights=_array(folder, "weights", "f4", contexts, header.dimensions),
        spelling=_spelling(folder, header.dimensions) if header.spelling else None,
        placement=Placement(centre, header.length),
        bands=meta.bands,
        rows=_rows(folder, contexts),
        tokenized=header.tokenized,
        social=header.social,
        matching=Matching(header.folded, header.rules),
        known=_words(folder, "known"),
        anchors=anchors,
        anchor_vectors=_array(folder, "anchor_vectors", "f4", len(anchors), header.dimensions),
        summary=meta.summary,
    )


def _features(folder: FolderReader, meta: _Meta) -> Features:
    words = _words(folder, "contexts")
    vocab = Vocabulary(words, _array(folder, "counts", "i8", len(words)))
    totals = _array(folder, "totals", "f8", len(words))
    if len(vocab.index) != len(words) or not words:
        _reject(folder, "contexts.json", "its words are not distinct")
    if totals.min() < 0 or not totals.any():
        _reject(folder, "totals.npy", "it holds no counts")
    return Features(vocab, totals, meta.context, meta.weight)


def _spelling(folder: FolderReader, dimensions: int) -> Spelling:
    ngrams = _words(folder, "ngrams")
    return Spelling(
        ngrams,
        _array(folder, "ngram_idf", "f4", len(ngrams)),
        _array(folder, "ngram_weights", "f2", len(ngrams), dimensions),
    )


def _rows(folder: FolderReader, size: int) -> sparse.csr_array:
    starts = _array(folder, "row_starts", "i8", size + 1)
    if starts[0] != 0 or np.any(np.diff(starts) < 0):
        _reject(folder, "row_starts.npy", "its rows are out of order")
    columns = _array(folder, "row_columns", _column_type(size), int(starts[-1]))
    if columns.min(initial=0) < 0 or columns.max(initial=0) >= size:
        _reject(folder, "row_columns.npy", "a column is out of range")
    values = _array(folder, "row_values", "f4", len(columns))
    index = np.int32 if len(columns) < 2**31 else np.int64
    parts = values, columns.astype(index, copy=False), starts.astype(index)
    return sparse.csr_array(parts, shape=(size, size))


def _column_type(contexts: int) -> str:
    return "u2" if contexts <= 2**16 else "i4"


def _array(folder: FolderReader, name: str, dtype: str, *shape: int) -> NDArray[Any]:
    array = folder.array(name)
    if array.dtype != dtype or array.shape != shape:
        found = f"{array.dtype} {array.shape}"
        _reject(folder, f"{name}.npy", f"it is {found}, not {np.dtype(dtype)} {shape}")
    if not np.isfinite(array).all():
        _reject(folder, f"{name}.npy", "it holds nan or inf")
    return array


def _words(folder: FolderReader, name: str) -> list[str]:
    words = folder.json(name)
    if not isinstance(words, list) or not set(map(type, words)) <= {str}:
        _reject(folder, f"{name}.json", "it is not a list of words")
    return words


def _reject(folder: FolderReader, file: str, fault: str) -> NoReturn:
    raise CountbridgeError(
        f"{folder.path / file}: is damaged ({fault}); restore the map, or fit it again"
    )
