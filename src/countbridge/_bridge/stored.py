"""A saved map. Users pass maps around, so each file is checked.

docs/reference/stored-formats.md lists the files.
"""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, ClassVar, NoReturn

import numpy as np
from annotated_types import Ge, Le
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge import migrations
from countbridge._bridge.calibration import SHAPE, SIGNALS, RidgeCalibrator
from countbridge._bridge.features import LEVELS, levels_of
from countbridge._bridge.model import (
    Bin,
    Features,
    FittedMap,
    Offset,
    Quantized,
    Spelling,
    Summary,
    TargetScale,
)
from countbridge._bridge.privacy import private
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._errors import CountbridgeError
from countbridge._io.folders import (
    MANIFEST,
    FolderReader,
    FolderWriter,
    Format,
    read_folder,
    write_folder,
)
from countbridge._io.paths import StrPath
from countbridge._io.records import validated
from countbridge._native.matrices import row_blocks, row_spans
from countbridge._spaces.matching import Matching
from countbridge._text.vocabulary import Vocabulary

MAP = Format("map", 5)

_ENTRIES_AT_ONCE = 1 << 20
_RUN = 256


@dataclass(frozen=True)
class _Header:
    dimensions: Annotated[int, Ge(1)]
    length: Annotated[float, Ge(1e-300), Le(1e19)]
    tokenized: bool
    folded: bool
    spelling: bool
    social: bool
    forecast: bool  # whether it has a calibrator


@dataclass(frozen=True)
class _Layout:
    adjacent: Annotated[int, Ge(1)]


@dataclass(frozen=True)
class _Meta:
    """The record in meta.json, under the names that it has there."""

    __pydantic_config__: ClassVar = {"allow_inf_nan": False}
    map: _Header
    summary: Summary
    context: ContextSpec
    weight: WeightSpec | None
    bands: list[Bin]
    layout: _Layout | None  # with one, the source rows are stored as bytes


def write_map(path: StrPath, fitted: FittedMap) -> None:
    """Write a map's folder atomically, in the latest version."""
    fitted = private(fitted)
    features, spelling = fitted.features, fitted.spelling
    calibrator = fitted.calibrator if isinstance(fitted.calibrator, RidgeCalibrator) else None
    header = _Header(
        fitted.weights.shape[1],
        fitted.scale.length,
        fitted.tokenized,
        fitted.matching.folded,
        spelling is not None,
        fitted.social,
        calibrator is not None,
    )
    layout = _Layout(features.adjacent) if features.adjacent else None
    meta = _Meta(header, fitted.summary, features.context, features.weight, fitted.bins, layout)
    with write_folder(path, MAP) as folder:
        folder.meta.update(asdict(meta))
        folder.json("contexts", features.vocab.words)
        folder.array("counts", features.vocab.counts.astype(np.int64))
        folder.array("totals", features.totals)
        _write_quantized(folder, "weights", fitted.weights)
        folder.array("centre", fitted.scale.centre)
        _write_rows(folder, fitted.rows, features)
        folder.json("known", fitted.known)
        folder.json("anchors", fitted.anchors)
        folder.array("anchor_vectors", fitted.anchor_vectors)
        folder.json("old_words", fitted.target_words)
        _write_quantized(folder, "old_vectors", fitted.target_vectors)
        if fitted.offset:
            folder.array("intercept", fitted.offset.intercept)
            folder.array("bounds", fitted.offset.bounds)
        if spelling:
            folder.json("ngrams", spelling.ngrams)
            folder.array("ngram_idf", spelling.idf)
            _write_quantized(folder, "ngram_weights", spelling.weights)
            folder.array("ngram_rows", spelling.rows)
            folder.json("spelt", spelling.words)
        if calibrator:
            folder.array("name_direction", calibrator.names)
            folder.array("signal_means", calibrator.means)
            folder.array("signal_spreads", calibrator.spreads)
            folder.array("forecast", calibrator.weights)


def read_map(path: StrPath) -> FittedMap:
    """Open a stored map of any version."""
    folder = migrations.with_missing_parts(read_folder(path, MAP))
    try:
        meta = validated(_Meta, folder.meta)
    except CountbridgeError as error:
        _reject(folder, MANIFEST, str(error))
    if np.any(np.diff([-1, *(each.occurrences for each in meta.bands)]) <= 0):
        _reject(folder, MANIFEST, "its bins are out of order")
    header, dimensions, features = meta.map, meta.map.dimensions, _features(folder, meta)
    anchors, target_words = _read_words(folder, "anchors"), _read_words(folder, "old_words")
    centre = _read_array(folder, "centre", "f4", dimensions)
    if np.linalg.norm(centre) > 1.001:
        _reject(folder, "centre.npy", "it is no mean of unit vectors")
    fitted = FittedMap(
        features=features,
        weights=_read_quantized(folder, "weights", len(features.column_words), dimensions),
        spelling=_spelling(folder, meta) if header.spelling else None,
        scale=TargetScale(centre, header.length),
        bins=meta.bands,
        rows=_read_rows(folder, features),
        tokenized=header.tokenized,
        social=header.social,
        matching=Matching(header.folded),
        known=_read_words(folder, "known"),
        anchors=anchors,
        anchor_vectors=_read_array(folder, "anchor_vectors", "f4", len(anchors), dimensions),
        summary=meta.summary,
        calibrator=_calibrator(folder, dimensions) if header.forecast else None,
        target_words=target_words,
        target_vectors=_read_quantized(folder, "old_vectors", len(target_words), dimensions),
        offset=_offset(folder, dimensions) if "intercept.npy" in folder.files else None,
    )
    return migrations.with_old_calibration(fitted, folder)


def _features(folder: FolderReader, meta: _Meta) -> Features:
    words = _read_words(folder, "contexts")
    vocab = Vocabulary(words, _read_array(folder, "counts", "i8", len(words)))
    totals = _read_array(folder, "totals", "f8", len(words))
    if len(vocab.index) != len(words) or not words:
        _reject(folder, "contexts.json", "its words are not distinct")
    if totals.min() < 0 or not totals.any():
        _reject(folder, "totals.npy", "it holds no counts")
    adjacent = meta.layout.adjacent if meta.layout else 0
    if adjacent > len(words) or (adjacent and meta.weight):
        _reject(folder, MANIFEST, "its layout does not fit its contexts")
    return Features(vocab, totals, meta.context, meta.weight, adjacent)


def _offset(folder: FolderReader, dimensions: int) -> Offset:
    bounds = _read_array(folder, "bounds", "f4", 2, dimensions)
    if np.any(bounds[0] > bounds[1]):
        _reject(folder, "bounds.npy", "a lower bound is above its upper one")
    return Offset(_read_array(folder, "intercept", "f4", dimensions), bounds)


def _spelling(folder: FolderReader, meta: _Meta) -> Spelling:
    ngrams, dimensions = _read_words(folder, "ngrams"), meta.map.dimensions
    idf = _read_array(folder, "ngram_idf", "f4", len(ngrams))
    rows = _read_array(folder, "ngram_rows", "i4", len(ngrams))
    if rows.min(initial=0) < 0:
        _reject(folder, "ngram_rows.npy", "a row is out of range")
    weights = _read_quantized(folder, "ngram_weights", int(rows.max(initial=-1)) + 1, dimensions)
    return Spelling(ngrams, idf, weights, rows, _read_words(folder, "spelt"))


def _calibrator(folder: FolderReader, dimensions: int) -> RidgeCalibrator:
    spreads = _read_array(folder, "signal_spreads", "f8", SHAPE[0], SIGNALS)
    if spreads.min() <= 0:
        _reject(folder, "signal_spreads.npy", "a spread is not positive")
    return RidgeCalibrator(
        _read_array(folder, "name_direction", "f4", dimensions),
        _read_array(folder, "signal_means", "f8", SHAPE[0], SIGNALS),
        spreads,
        _read_array(folder, "forecast", "f8", *SHAPE),
    )


def _write_quantized(folder: FolderWriter, name: str, matrix: Quantized) -> None:
    """Store a matrix, and its scales if it has any."""
    folder.array(name, matrix.values)
    if matrix.scales is not None:
        folder.array(f"{name}_scales", matrix.scales)


def _read_quantized(folder: FolderReader, name: str, rows: int, columns: int) -> Quantized:
    """A matrix of bytes has scales, and one of floats has none."""
    if f"{name}_scales.npy" in folder.files:
        scales = _read_array(folder, f"{name}_scales", "f4", rows)
        return Quantized(_read_array(folder, name, "i1", rows, columns), scales)
    return Quantized(_read_array(folder, name, "f2 f4", rows, columns))


def _read_array(folder: FolderReader, name: str, dtypes: str, *shape: int) -> NDArray[Any]:
    """A finite array of just this shape, and of one of these types."""
    array, allowed = folder.array(name), list(map(np.dtype, dtypes.split()))
    if array.dtype not in allowed or array.shape != shape:
        found = f"{array.dtype} {array.shape}"
        _reject(folder, f"{name}.npy", f"it is {found}, not {allowed[-1]} {shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        _reject(folder, f"{name}.npy", "it holds nan or inf")
    return array


def _read_words(folder: FolderReader, name: str) -> list[str]:
    words = folder.json(name)
    if not isinstance(words, list) or not set(map(type, words)) <= {str}:
        _reject(folder, f"{name}.json", "it is not a list of words")
    return words


def _reject(folder: FolderReader, file: str, fault: str) -> NoReturn:
    """Refuse the map for a fault in one of its files."""
    raise CountbridgeError(
        f"{folder.path / file}: is damaged ({fault}); restore the map, or fit it again"
    )


def _write_rows(folder: FolderWriter, rows: sparse.csr_array, features: Features) -> None:
    """Store the source rows, which are a map's largest part. Each row's columns must rise.

    As bytes they take about 18 bits an entry. The value and the column's low byte take 8 each. The
    rest is in the code of Elias and Fano: each run of 256 columns has a 1 for each entry, then a 0.
    """
    folder.array("row_starts", rows.indptr.astype(np.int64))
    folder.array("row_columns", rows.indices.astype(_column_type(features), copy=False))
    if not features.adjacent:
        folder.array("row_values", rows.data)
        return
    runs, levels, bits = _runs(features), [], []
    for _, block in row_blocks(rows, _ENTRIES_AT_ONCE):
        levels.append(levels_of(block.data))
        bits.append(np.zeros(block.nnz + block.shape[0] * runs, bool))
        bits[-1][_first_run_bits(block.indptr, runs) + block.indices // _RUN] = True
    folder.array("row_values", np.concatenate(levels))
    folder.array("row_runs", np.packbits(np.concatenate(bits)))


def _read_rows(folder: FolderReader, features: Features) -> sparse.csr_array:
    """The source row of each context word."""
    shape = len(features.vocab), len(features.column_words)
    starts = _read_array(folder, "row_starts", "i8", shape[0] + 1)
    if starts[0] != 0 or np.any(np.diff(starts) < 0):
        _reject(folder, "row_starts.npy", "its rows are out of order")
    size = int(starts[-1])
    index = np.int32 if size < 2**31 else np.int64
    columns = _read_array(folder, "row_columns", _column_type(features), size)
    columns = columns.astype(index, copy=False)
    values = _read_array(folder, "row_values", "u1" if features.adjacent else "f4", size)
    if features.adjacent:
        _add_runs(folder, columns, starts, _runs(features))
        values = LEVELS[values]
    if columns.min(initial=0) < 0 or columns.max(initial=0) >= shape[1]:
        _reject(folder, "row_columns.npy", "a column is out of range")
    return sparse.csr_array((values, columns, starts.astype(index)), shape=shape)


def _add_runs(
    folder: FolderReader, columns: NDArray[Any], starts: NDArray[np.int64], runs: int
) -> None:
    edges = starts + np.arange(len(starts)) * runs
    bits = np.unpackbits(_read_array(folder, "row_runs", "u1", -(-int(edges[-1]) // 8))).view(bool)
    for rows in row_spans(starts, _ENTRIES_AT_ONCE):
        offsets = starts[rows.start : rows.stop + 1]
        indices = np.flatnonzero(bits[edges[rows.start] : edges[rows.stop]])
        if len(indices) != offsets[-1] - offsets[0]:
            _reject(folder, "row_runs.npy", "it does not fit the rows")
        indices -= _first_run_bits(offsets - offsets[0], runs)
        columns[offsets[0] : offsets[-1]] += _RUN * indices


def _first_run_bits(offsets: NDArray[Any], runs: int) -> NDArray[np.int64]:
    """Where each entry's 1 would stand if its column were in the first run."""
    return np.arange(offsets[-1]) + np.repeat(np.arange(len(offsets) - 1) * runs, np.diff(offsets))


def _runs(features: Features) -> int:
    return -(-len(features.column_words) // _RUN)


def _column_type(features: Features) -> str:
    if features.adjacent:
        return "u1"
    return "u2" if len(features.vocab) <= 2**16 else "i4"
