"""A saved map. docs/maps.md lists its files."""

from dataclasses import asdict, dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from countbridge._bridge.fitted import (
    Band,
    Features,
    FittedMap,
    Forecast,
    Layout,
    Placement,
    Spelling,
    Summary,
)
from countbridge._bridge.forecast import SHAPE, SIGNALS
from countbridge._bridge.matching import Matching
from countbridge._bridge.stored_parts import (
    read_array,
    read_packed,
    read_words,
    reject,
    write_packed,
)
from countbridge._bridge.stored_rows import read_rows, write_rows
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
from countbridge._text.vocabulary import Vocabulary

MAP = Format("map", 4)  # earlier versions lack the fields that have defaults


@dataclass(frozen=True)
class _Header:
    dimensions: Annotated[int, Ge(1)]
    length: Annotated[float, Ge(1e-300), Le(1e19)]
    tokenized: bool
    folded: bool
    spelling: bool
    social: bool = False
    forecast: bool = False
    old_vectors: bool = False


@dataclass(frozen=True)
class _Meta:
    """The record in meta.json. A field that a later version adds, at any depth, needs a default."""

    __pydantic_config__: ClassVar = {"allow_inf_nan": False}
    map: _Header
    summary: Summary
    context: ContextSpec
    weight: WeightSpec | None
    bands: list[Band]
    layout: Layout | None = None  # with one, the matrices are packed


def write_map(path: StrPath, fitted: FittedMap) -> None:
    """Store a map as a folder."""
    features, spelling, forecast = fitted.features, fitted.spelling, fitted.forecast
    header = _Header(
        fitted.weights.shape[1],
        fitted.placement.length,
        fitted.tokenized,
        fitted.matching.folded,
        spelling is not None,
        fitted.social,
        forecast is not None,
        fitted.old_vectors is not None,
    )
    meta = _Meta(
        header, fitted.summary, features.context, features.weight, fitted.bands, features.layout
    )
    with write_folder(path, MAP) as folder:
        folder.meta.update(asdict(meta))
        folder.json("contexts", features.vocab.words)
        folder.array("counts", features.vocab.counts.astype(np.int64))
        folder.array("totals", features.totals)
        write_packed(folder, "weights", fitted.weights)
        folder.array("centre", fitted.placement.centre)
        write_rows(folder, fitted.rows, features)
        folder.json("known", fitted.known)
        folder.json("anchors", fitted.anchors)
        folder.array("anchor_vectors", fitted.anchor_vectors)
        if spelling:
            folder.json("ngrams", spelling.ngrams)
            folder.array("ngram_idf", spelling.idf)
            write_packed(folder, "ngram_weights", spelling.weights)
        if spelling and features.layout:
            folder.array("ngram_rows", spelling.rows)
            folder.json("spelt", spelling.words)
        if forecast:
            folder.array("name_direction", forecast.names)
            folder.array("signal_means", forecast.means)
            folder.array("signal_spreads", forecast.spreads)
            folder.array("forecast", forecast.weights)
        if fitted.old_vectors:
            folder.json("old_words", fitted.old_words)
            write_packed(folder, "old_vectors", fitted.old_vectors)


def check_map_destination(path: StrPath) -> None:
    """Refuse now what `write_map` would refuse after a long fit."""
    if user_path(path).is_file():
        raise CountbridgeError(f"{path}: is a file, and a map is a folder; give a new name")
    check_replaceable(path, MAP)


def read_map(path: StrPath) -> FittedMap:
    """Open a stored map of any version."""
    folder = read_folder(path, MAP)
    try:
        meta = validated(_Meta, folder.meta)
    except CountbridgeError as error:
        reject(folder, MANIFEST, str(error))
    if np.any(np.diff([-1, *(band.occurrences for band in meta.bands)]) <= 0):
        reject(folder, MANIFEST, "its bands are out of order")
    header, features = meta.map, _features(folder, meta)
    anchors, weight_type = read_words(folder, "anchors"), "i1" if meta.layout else "f4"
    old_words, old_vectors = [], None
    if header.old_vectors:
        old_words = read_words(folder, "old_words")
        old_vectors = read_packed(folder, "old_vectors", "i1", len(old_words), header.dimensions)
    centre = read_array(folder, "centre", "f4", header.dimensions)
    if np.linalg.norm(centre) > 1.001:
        reject(folder, "centre.npy", "it is no mean of unit vectors")
    return FittedMap(
        features=features,
        weights=read_packed(
            folder, "weights", weight_type, len(features.column_words), header.dimensions
        ),
        spelling=_spelling(folder, meta) if header.spelling else None,
        placement=Placement(centre, header.length),
        bands=meta.bands,
        rows=read_rows(folder, features),
        tokenized=header.tokenized,
        social=header.social,
        matching=Matching(header.folded),
        known=read_words(folder, "known"),
        anchors=anchors,
        anchor_vectors=read_array(folder, "anchor_vectors", "f4", len(anchors), header.dimensions),
        summary=meta.summary,
        forecast=_forecast(folder, header.dimensions) if header.forecast else None,
        old_words=old_words,
        old_vectors=old_vectors,
    )


def _features(folder: FolderReader, meta: _Meta) -> Features:
    words = read_words(folder, "contexts")
    vocab = Vocabulary(words, read_array(folder, "counts", "i8", len(words)))
    totals = read_array(folder, "totals", "f8", len(words))
    if len(vocab.index) != len(words) or not words:
        reject(folder, "contexts.json", "its words are not distinct")
    if totals.min() < 0 or not totals.any():
        reject(folder, "totals.npy", "it holds no counts")
    if meta.layout and (meta.layout.adjacent > len(words) or meta.weight):
        reject(folder, MANIFEST, "its layout does not fit its contexts")
    return Features(vocab, totals, meta.context, meta.weight, meta.layout)


def _spelling(folder: FolderReader, meta: _Meta) -> Spelling:
    ngrams, dimensions = read_words(folder, "ngrams"), meta.map.dimensions
    idf = read_array(folder, "ngram_idf", "f4", len(ngrams))
    if not meta.layout:
        weights = read_packed(folder, "ngram_weights", "f2", len(ngrams), dimensions)
        return Spelling(ngrams, idf, weights, np.arange(len(ngrams), dtype=np.int32), [])
    rows = read_array(folder, "ngram_rows", "i4", len(ngrams))
    if rows.min(initial=0) < 0:
        reject(folder, "ngram_rows.npy", "a row is out of range")
    weights = read_packed(folder, "ngram_weights", "i1", int(rows.max(initial=-1)) + 1, dimensions)
    return Spelling(ngrams, idf, weights, rows, read_words(folder, "spelt"))


def _forecast(folder: FolderReader, dimensions: int) -> Forecast:
    spreads = read_array(folder, "signal_spreads", "f8", SHAPE[0], SIGNALS)
    if spreads.min() <= 0:
        reject(folder, "signal_spreads.npy", "a spread is not positive")
    return Forecast(
        read_array(folder, "name_direction", "f4", dimensions),
        read_array(folder, "signal_means", "f8", SHAPE[0], SIGNALS),
        spreads,
        read_array(folder, "forecast", "f8", *SHAPE),
    )
