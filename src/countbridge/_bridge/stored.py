"""Read and write map folders. Users share maps, so every file is validated when it is read.

docs/reference/stored-formats.md lists the files. Some stored names differ from those in the code:

- `bands`: the map's scores on held-out words, at several occurrence counts (`bins` in the code).
- `forecast`: the calibrator, which estimates the quality of each prediction.
- `old_words` and `old_vectors`: the map's copy of the target (pretrained) vectors.
- `spelt`: the subword model's training words.
- `row_*`: the source rows. A word's source row is its weighted co-occurrence counts, which are the
  map's input. The map stores the source row of every word in its context vocabulary.
"""

from dataclasses import asdict, dataclass
from typing import Annotated, Any, ClassVar, NoReturn

import numpy as np
from annotated_types import Ge, Le
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge import migrations
from countbridge._bridge.calibration import CALIBRATOR_SHAPE, N_SIGNALS, RidgeCalibrator
from countbridge._bridge.features import VALUE_LEVELS, nearest_levels
from countbridge._bridge.model import (
    BinScores,
    FeatureSpec,
    FittedMap,
    Offset,
    QuantizedMatrix,
    SubwordModel,
    Summary,
    TargetScale,
)
from countbridge._bridge.privacy import strip_rare_words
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
from countbridge._io.validation import validate_record
from countbridge._native.matrices import row_blocks, row_spans
from countbridge._spaces.matching import Matching
from countbridge._text.vocabulary import Vocabulary

MAP = Format("map", 5)

_BATCH_ENTRIES = 1 << 20
_BUCKET_SIZE = 256  # columns per bucket of a compressed row; see `_write_rows`


@dataclass(frozen=True)
class _Header:
    dimensions: Annotated[int, Ge(1)]
    length: Annotated[float, Ge(1e-300), Le(1e19)]  # median norm of the target vectors
    tokenized: bool  # whether the training corpus was already tokenised
    folded: bool  # whether words are matched case-insensitively
    spelling: bool  # whether the map has a subword model
    social: bool  # whether hashtags, mentions and emoji were kept as tokens
    forecast: bool  # whether the map has a calibrator


@dataclass(frozen=True)
class _Layout:
    """How many columns of a source row count the immediately preceding and following words."""

    adjacent: Annotated[int, Ge(1)]  # per side; these columns come after the window counts


@dataclass(frozen=True)
class _Meta:
    """The contents of meta.json. Field names are JSON keys, here and in the nested classes."""

    __pydantic_config__: ClassVar = {"allow_inf_nan": False}
    map: _Header
    summary: Summary
    context: ContextSpec
    weight: WeightSpec | None
    bands: list[BinScores]
    layout: _Layout | None  # None if the source rows have no columns for adjacent words


def write_map(path: StrPath, fitted: FittedMap) -> None:
    """Write a map folder atomically, in the current format version."""
    fitted = strip_rare_words(fitted)
    feature_spec, subword_model = fitted.feature_spec, fitted.subword_model
    calibrator = fitted.calibrator if isinstance(fitted.calibrator, RidgeCalibrator) else None
    header = _Header(
        fitted.weights.shape[1],
        fitted.scale.median_norm,
        fitted.tokenized,
        fitted.matching.ignore_case,
        subword_model is not None,
        fitted.social_media_tokens,
        calibrator is not None,
    )
    layout = _Layout(feature_spec.n_adjacent) if feature_spec.n_adjacent else None
    meta = _Meta(
        header, fitted.summary, feature_spec.context, feature_spec.weight, fitted.bins, layout
    )
    with write_folder(path, MAP) as folder:
        folder.meta.update(asdict(meta))
        folder.json("contexts", feature_spec.vocab.words)
        folder.array("counts", feature_spec.vocab.counts.astype(np.int64))
        folder.array("totals", feature_spec.totals)
        _write_quantized(folder, "weights", fitted.weights)
        folder.array("centre", fitted.scale.centre)
        _write_rows(folder, fitted.source_rows, feature_spec)
        folder.json("known", fitted.known_forms)
        folder.json("anchors", fitted.anchors)
        folder.array("anchor_vectors", fitted.anchor_vectors)
        folder.json("old_words", fitted.target_words)
        _write_quantized(folder, "old_vectors", fitted.target_vectors)
        if fitted.offset:
            folder.array("intercept", fitted.offset.intercept)
            folder.array("bounds", fitted.offset.bounds)
        if subword_model:
            folder.json("ngrams", subword_model.ngrams)
            folder.array("ngram_idf", subword_model.idf)
            _write_quantized(folder, "ngram_weights", subword_model.weights)
            folder.array("ngram_rows", subword_model.weight_rows)
            folder.json("spelt", subword_model.words)
        if calibrator:
            folder.array("name_direction", calibrator.name_direction)
            folder.array("signal_means", calibrator.means)
            folder.array("signal_spreads", calibrator.stds)
            folder.array("forecast", calibrator.weights)


def read_map(path: StrPath) -> FittedMap:
    """Read and validate a map folder of any format version."""
    folder = migrations.add_missing_defaults(read_folder(path, MAP))
    try:
        meta = validate_record(_Meta, folder.meta)
    except CountbridgeError as error:
        _reject(folder, MANIFEST, str(error))
    if np.any(np.diff([-1, *(scores.occurrences for scores in meta.bands)]) <= 0):
        _reject(folder, MANIFEST, "its bins are out of order")
    header, n_dims, feature_spec = meta.map, meta.map.dimensions, _read_feature_spec(folder, meta)
    anchors, target_words = _read_words(folder, "anchors"), _read_words(folder, "old_words")
    centre = _read_array(folder, "centre", "f4", n_dims)
    if np.linalg.norm(centre) > 1.001:
        _reject(folder, "centre.npy", "its norm is greater than 1")
    fitted = FittedMap(
        feature_spec=feature_spec,
        weights=_read_quantized(folder, "weights", len(feature_spec.column_word_ids), n_dims),
        subword_model=_read_subword_model(folder, meta) if header.spelling else None,
        scale=TargetScale(centre, header.length),
        bins=meta.bands,
        source_rows=_read_rows(folder, feature_spec),
        tokenized=header.tokenized,
        social_media_tokens=header.social,
        matching=Matching(header.folded),
        known_forms=_read_words(folder, "known"),
        anchors=anchors,
        anchor_vectors=_read_array(folder, "anchor_vectors", "f4", len(anchors), n_dims),
        summary=meta.summary,
        calibrator=_read_calibrator(folder, n_dims) if header.forecast else None,
        target_words=target_words,
        target_vectors=_read_quantized(folder, "old_vectors", len(target_words), n_dims),
        offset=_read_offset(folder, n_dims) if "intercept.npy" in folder.files else None,
    )
    return migrations.restore_legacy_calibration(fitted, folder)


def _read_feature_spec(folder: FolderReader, meta: _Meta) -> FeatureSpec:
    words = _read_words(folder, "contexts")
    vocab = Vocabulary(words, _read_array(folder, "counts", "i8", len(words)))
    totals = _read_array(folder, "totals", "f8", len(words))
    if len(vocab.index) != len(words) or not words:
        _reject(folder, "contexts.json", "it is empty or has duplicate words")
    if totals.min() < 0 or not totals.any():
        _reject(folder, "totals.npy", "its totals are negative or all zero")
    n_adjacent = meta.layout.adjacent if meta.layout else 0
    if n_adjacent > len(words) or (n_adjacent and meta.weight):
        _reject(folder, MANIFEST, "its `layout` conflicts with its `weight` or with contexts.json")
    return FeatureSpec(vocab, totals, meta.context, meta.weight, n_adjacent)


def _read_offset(folder: FolderReader, n_dims: int) -> Offset:
    bounds = _read_array(folder, "bounds", "f4", 2, n_dims)
    if np.any(bounds[0] > bounds[1]):
        _reject(folder, "bounds.npy", "a lower bound exceeds its upper bound")
    return Offset(_read_array(folder, "intercept", "f4", n_dims), bounds)


def _read_subword_model(folder: FolderReader, meta: _Meta) -> SubwordModel:
    ngrams, n_dims = _read_words(folder, "ngrams"), meta.map.dimensions
    idf = _read_array(folder, "ngram_idf", "f4", len(ngrams))
    weight_rows = _read_array(folder, "ngram_rows", "i4", len(ngrams))
    if weight_rows.min(initial=0) < 0:
        _reject(folder, "ngram_rows.npy", "a row is out of range")
    weights = _read_quantized(folder, "ngram_weights", int(weight_rows.max(initial=-1)) + 1, n_dims)
    return SubwordModel(ngrams, idf, weights, weight_rows, _read_words(folder, "spelt"))


def _read_calibrator(folder: FolderReader, n_dims: int) -> RidgeCalibrator:
    stds = _read_array(folder, "signal_spreads", "f8", CALIBRATOR_SHAPE[0], N_SIGNALS)
    if stds.min() <= 0:
        _reject(folder, "signal_spreads.npy", "a standard deviation is not positive")
    return RidgeCalibrator(
        _read_array(folder, "name_direction", "f4", n_dims),
        _read_array(folder, "signal_means", "f8", CALIBRATOR_SHAPE[0], N_SIGNALS),
        stds,
        _read_array(folder, "forecast", "f8", *CALIBRATOR_SHAPE),
    )


def _write_quantized(folder: FolderWriter, name: str, matrix: QuantizedMatrix) -> None:
    folder.array(name, matrix.values)
    if matrix.scales is not None:
        folder.array(f"{name}_scales", matrix.scales)


def _read_quantized(
    folder: FolderReader, name: str, n_rows: int, n_columns: int
) -> QuantizedMatrix:
    """Read an int8 matrix with its row scales, or a float matrix if there is no file of scales."""
    if f"{name}_scales.npy" in folder.files:
        scales = _read_array(folder, f"{name}_scales", "f4", n_rows)
        return QuantizedMatrix(_read_array(folder, name, "i1", n_rows, n_columns), scales)
    return QuantizedMatrix(_read_array(folder, name, "f2 f4", n_rows, n_columns))


def _read_array(folder: FolderReader, name: str, dtypes: str, *shape: int) -> NDArray[Any]:
    """Read an array, and check its shape, its dtype and that it is finite.

    `dtypes` lists the allowed dtypes, separated by spaces.
    """
    array, allowed = folder.array(name), list(map(np.dtype, dtypes.split()))
    if array.dtype not in allowed or array.shape != shape:
        actual = f"{array.dtype} {array.shape}"
        _reject(folder, f"{name}.npy", f"it is {actual}, not {allowed[-1]} {shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        _reject(folder, f"{name}.npy", "it contains NaN or infinity")
    return array


def _read_words(folder: FolderReader, name: str) -> list[str]:
    words = folder.json(name)
    if not isinstance(words, list) or not set(map(type, words)) <= {str}:
        _reject(folder, f"{name}.json", "it is not a list of words")
    return words


def _reject(folder: FolderReader, file: str, cause: str) -> NoReturn:
    """Raise the error for a damaged file of the map."""
    raise CountbridgeError(
        f"{folder.path / file}: is damaged ({cause}); restore the map from a copy, or refit it"
    )


def _write_rows(folder: FolderWriter, rows: sparse.csr_array, feature_spec: FeatureSpec) -> None:
    """Write the source rows, the largest part of a map. Column indices must be sorted.

    If `feature_spec.n_adjacent` is positive, as with `fit(recipe="best")`, the rows are compressed
    to about 18 bits per non-zero entry:

    - `row_values` has the quantised value, in 8 bits.
    - `row_columns` has the low 8 bits of the column index.
    - `row_runs` has the high bits of the column index, in Elias-Fano coding. Each row is divided
      into buckets of 256 columns. The number of entries in each bucket is written in unary: that
      many ones, then a zero.
    """
    folder.array("row_starts", rows.indptr.astype(np.int64))
    folder.array("row_columns", rows.indices.astype(_column_dtype(feature_spec), copy=False))
    if not feature_spec.n_adjacent:
        folder.array("row_values", rows.data)
        return
    n_buckets, levels, bits = _count_buckets(feature_spec), [], []
    for _, block in row_blocks(rows, _BATCH_ENTRIES):
        levels.append(nearest_levels(block.data))
        bits.append(np.zeros(block.nnz + block.shape[0] * n_buckets, bool))
        buckets = block.indices // _BUCKET_SIZE
        bits[-1][_first_bucket_positions(block.indptr, n_buckets) + buckets] = True
    folder.array("row_values", np.concatenate(levels))
    folder.array("row_runs", np.packbits(np.concatenate(bits)))


def _read_rows(folder: FolderReader, feature_spec: FeatureSpec) -> sparse.csr_array:
    """Read the source row of each context word."""
    shape = len(feature_spec.vocab), len(feature_spec.column_word_ids)
    indptr = _read_array(folder, "row_starts", "i8", shape[0] + 1)
    if indptr[0] != 0 or np.any(np.diff(indptr) < 0):
        _reject(folder, "row_starts.npy", "its rows are out of order")
    nnz = int(indptr[-1])
    index_dtype = np.int32 if nnz < 2**31 else np.int64
    columns = _read_array(folder, "row_columns", _column_dtype(feature_spec), nnz)
    columns = columns.astype(index_dtype, copy=False)
    values = _read_array(folder, "row_values", "u1" if feature_spec.n_adjacent else "f4", nnz)
    if feature_spec.n_adjacent:
        _decode_high_bits(folder, columns, indptr, _count_buckets(feature_spec))
        values = VALUE_LEVELS[values]
    if columns.min(initial=0) < 0 or columns.max(initial=0) >= shape[1]:
        _reject(folder, "row_columns.npy", "a column is out of range")
    return sparse.csr_array((values, columns, indptr.astype(index_dtype)), shape=shape)


def _decode_high_bits(
    folder: FolderReader, columns: NDArray[Any], indptr: NDArray[np.int64], n_buckets: int
) -> None:
    """Decode the Elias-Fano high bits of the column indices, and add them to `columns` in place."""
    bit_indptr = indptr + np.arange(len(indptr)) * n_buckets  # where each row starts in `bits`
    n_bytes = -(-int(bit_indptr[-1]) // 8)
    bits = np.unpackbits(_read_array(folder, "row_runs", "u1", n_bytes)).view(bool)
    for rows in row_spans(indptr, _BATCH_ENTRIES):
        batch_indptr = indptr[rows.start : rows.stop + 1]
        start, stop = batch_indptr[0], batch_indptr[-1]
        positions = np.flatnonzero(bits[bit_indptr[rows.start] : bit_indptr[rows.stop]])
        if len(positions) != stop - start:
            _reject(folder, "row_runs.npy", "it does not match the row lengths")
        buckets = positions - _first_bucket_positions(batch_indptr - start, n_buckets)
        columns[start:stop] += _BUCKET_SIZE * buckets


def _first_bucket_positions(indptr: NDArray[Any], n_buckets: int) -> NDArray[np.int64]:
    """Return the bit position that each entry would have if its column were in bucket 0."""
    return np.arange(indptr[-1]) + np.repeat(
        np.arange(len(indptr) - 1) * n_buckets, np.diff(indptr)
    )


def _count_buckets(feature_spec: FeatureSpec) -> int:
    return -(-len(feature_spec.column_word_ids) // _BUCKET_SIZE)


def _column_dtype(feature_spec: FeatureSpec) -> str:
    if feature_spec.n_adjacent:
        return "u1"
    return "u2" if len(feature_spec.vocab) <= 2**16 else "i4"
