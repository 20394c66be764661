"""Typed tables: in-memory data frames and datasets, and Parquet, Arrow and Stata files."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import chain, tee
from pathlib import Path
from typing import Any

from countbridge._errors import require_extra
from countbridge._io.compression import BLOCK_BYTES, MAX_EXPANSION, Member, wrap_read_errors
from countbridge._io.progress import progress

_CHUNK_ROWS = 1024
# In an Arrow file, a compressed buffer is 8-byte aligned. It starts with its decompressed size as a
# little-endian int64, followed by the magic number of LZ4 or zstd. The pattern matches the last
# three bytes of the size, which are zero below 1 TiB, and then the magic number. A match therefore
# starts 5 bytes into the buffer.
_COMPRESSED_BUFFER = re.compile(rb"\0\0\0(?:\x04\x22\x4d\x18|\x28\xb5\x2f\xfd)")

# A function that takes positions of schema fields, and returns a stream of Arrow arrays for each.
_ArrayReader = Callable[[list[int]], Iterable[Iterable[Any]]]


@dataclass(frozen=True)
class Column:
    """A column's values, streamed in chunks of rows. Missing values are None.

    For a categorical column, `orders` holds one or more ordered lists of its categories. Different
    chunks may declare different categories, so lists are appended as the chunks are read.
    For any other column, `orders` is None.
    """

    chunks: Iterable[list[Any]]
    orders: list[list[str]] | None = None
    # Whether the column is declared as a string type, in which case "12" is text, not a number.
    is_text: bool = False


@dataclass(frozen=True)
class Frame:
    """A table that is read by column. Struct fields are columns too, with names like `user.age`."""

    header: list[str]
    columns: Callable[[Sequence[int]], list[Column]]  # reads the columns at the given positions
    nested: Sequence[int] = ()  # positions of the list and struct columns


class ValueLabel(str):
    """A Stata value label, with its numeric code."""

    code: int


def iter_rows(columns: Iterable[Column]) -> Iterator[tuple[Any, ...]]:
    """Stream the rows of these columns."""
    return zip(*(chain.from_iterable(column.chunks) for column in columns), strict=True)


def is_frame(data: Any) -> bool:
    """Return whether `data` is a data frame, an Arrow batch stream or a Hugging Face dataset."""
    if isinstance(data, str | os.PathLike | list):
        return False  # avoid importing narwhals
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data) or _yields_arrow_batches(data):
        return True
    return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame | nw.LazyFrame)


def is_pandas(data: Any) -> bool:
    """Return whether `data` is a pandas DataFrame or Series, and therefore has an index."""
    from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

    return is_pandas_dataframe(data) or is_pandas_series(data)


def as_frame(name: str, data: Any) -> Frame:
    """Open any table that `is_frame` accepts."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):
        if named_levels := [i for i, level in enumerate(data.index.names) if level is not None]:
            levels_to_add = [i for i in named_levels if data.index.names[i] not in data.columns]
            data = data.reset_index(levels_to_add, allow_duplicates=True)
        header = list(map(str, data.columns))
        return Frame(
            header, lambda positions: [_series_to_column(data.iloc[:, i]) for i in positions]
        )
    require_extra("pyarrow", "tables", f"{name}: reading a {type(data).__name__}")
    import pyarrow

    if _is_dataset(data):
        arrow_dataset = data.with_format("arrow")
        # A streaming dataset may have no schema until its first row is read.
        schema = data.features.arrow_schema if data.features else next(arrow_dataset.iter(1)).schema
        tables = arrow_dataset.iter(_CHUNK_ROWS)
        return _frame_from_batches(
            schema, (batch for table in tables for batch in table.to_batches())
        )
    if not _yields_arrow_batches(data):
        frame = nw.from_native(data)
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        # Arrow has no 128-bit integers, so convert them to strings.
        int128_columns = [
            column for column, dtype in frame.schema.items() if dtype in (nw.Int128, nw.UInt128)
        ]
        data = frame.with_columns(*(nw.col(column).cast(nw.String) for column in int128_columns))
    reader = pyarrow.RecordBatchReader.from_stream(data)
    return _frame_from_batches(reader.schema, reader)


@contextmanager
def open_frame(member: Member, encoding: str | None = None) -> Iterator[Frame]:
    """Open a Parquet, Arrow or Stata file. `encoding` applies only to pre-Unicode Stata files."""
    if member.kind != "Stata":
        require_extra("pyarrow", "tables", f"{member.name}: reading {member.kind}")
    readers = {"Parquet": _open_parquet, "Arrow": _open_arrow}
    n_decoded_bytes = 0

    def checked_chunks(column: Column, reports_progress: bool) -> Iterator[list[Any]]:
        """Yield a column's chunks, raising an error if the file decodes to too many bytes.

        The limit guards against decompression bombs. It is checked on the decoded cells, because a
        value that is stored once may be repeated in any number of rows.
        """
        nonlocal n_decoded_bytes
        with wrap_read_errors(member.name):
            for cells in column.chunks:
                n_decoded_bytes += sum(map(sys.getsizeof, cells))
                member.check_expanded_size(n_decoded_bytes)
                yield cells
                advance(len(cells) if reports_progress else 0)

    def columns(positions: Sequence[int]) -> list[Column]:
        with wrap_read_errors(member.name):
            unchecked_columns = frame.columns(positions)
        return [
            replace(column, chunks=checked_chunks(column, reports_progress=i == 0))
            for i, column in enumerate(unchecked_columns)
        ]

    with member.as_local_file() as path, progress("reading", unit="row") as advance:
        with wrap_read_errors(member.name):
            reader = readers.get(str(member.kind))
            frame = reader(path, member) if reader else _open_stata(path, encoding or "cp1252")
        yield replace(frame, columns=columns)


def _is_dataset(data: Any) -> bool:
    """Return whether `data` is a Hugging Face dataset that can be read through Arrow.

    A dataset with a transform must be read as records, because Arrow would bypass the transform.
    """
    is_dataset = hasattr(type(data), "with_format") and hasattr(type(data), "iter")
    return is_dataset and getattr(data, "format", {}).get("type") != "custom"


def _yields_arrow_batches(data: Any) -> bool:
    return type(data).__name__ in ("RecordBatch", "RecordBatchReader") or _is_dataset(data)


def _series_to_column(series: Any) -> Column:
    """Convert a Series, leaving `is_text` false because object dtype may hold unparsed numbers."""
    cells = series.astype(object).where(series.notna(), None).tolist()
    is_category = series.dtype.name == "category"
    return Column([cells], [list(map(str, series.dtype.categories))] if is_category else None)


def _open_stata(path: Path, encoding: str) -> Frame:
    import pandas as pd

    # Read from memory: given a file, pandas would allocate whatever size a corrupt header declares.
    with pd.read_stata(BytesIO(path.read_bytes()), iterator=True, compression=None) as reader:
        table, label_sets = reader.read(convert_categoricals=False), reader.value_labels()
        label_set_names, is_unicode = reader._lbllist, reader._format_version >= 118

    def decode(text: str) -> str:
        """Re-decode a string, because pandas assumes Latin-1 for all pre-Unicode files."""
        return text if is_unicode or text.isascii() else text.encode("latin-1").decode(encoding)

    def read_column(i: int) -> Column:
        [cells], labels = _series_to_column(table.iloc[:, i]).chunks, {}
        if table.dtypes.iloc[i].kind == "O":
            return Column([[cell and decode(cell) for cell in cells]], is_text=True)
        for code, text in sorted(label_sets.get(label_set_names[i], {}).items()):
            labels[code] = ValueLabel(decode(text))
            labels[code].code = int(code)
        # A categorical column has a label for every value. A numeric column may also have a few
        # labels, such as "refused" for 99.
        is_category = labels and labels.keys() >= set(cells) - {None}
        orders = [list(map(str, labels.values()))] if is_category else None
        return Column([[labels.get(cell, cell) for cell in cells]], orders)

    return Frame(
        list(map(decode, table.columns)), lambda positions: list(map(read_column, positions))
    )


def _open_parquet(path: Path, member: Member) -> Frame:
    import pyarrow
    from pyarrow import parquet

    try:
        footer = parquet.read_metadata(pyarrow.OSFile(os.fsencode(path)))
    except pyarrow.ArrowNotImplementedError:
        # The embedded Arrow schema has an unsupported type, such as polars' Int128. Hide that
        # schema, so that pyarrow falls back to the Parquet types.
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
            footer = parquet.read_metadata(
                BytesIO(file.read().replace(b"ARROW:schema", b"ARROW:unused"))
            )
    schema = _read_schema_with_pandas_types(footer.schema.to_arrow_schema)
    row_group_sizes = [footer.row_group(i).total_byte_size for i in range(footer.num_row_groups)]
    member.check_expanded_size(sum(row_group_sizes))
    # Make a batch fit in `max_bytes` even if each of its values is as large as a whole row group.
    max_bytes = BLOCK_BYTES + MAX_EXPANSION * path.stat().st_size
    batch_rows = max(1, min(_CHUNK_ROWS, max_bytes // max([1, *row_group_sizes])))

    def read_arrays(i: int) -> Iterator[Any]:
        field = schema.field(i)
        # Use large batches for dictionary columns: every batch repeats the whole dictionary, and
        # its rows are only integer codes.
        batch_size = _CHUNK_ROWS**2 if pyarrow.types.is_dictionary(field.type) else batch_rows
        with pyarrow.OSFile(os.fsencode(path)) as file:
            reader = parquet.ParquetFile(
                file, metadata=footer, buffer_size=1 << 20, pre_buffer=False
            )
            for batch in reader.iter_batches(batch_size, columns=[field.name], use_threads=False):
                yield batch.column(field.name)

    return _add_range_index(_frame_from_arrays(schema, partial(map, read_arrays)), schema)


def _open_arrow(path: Path, member: Member) -> Frame:
    import pyarrow
    from pyarrow import ipc

    member.check_expanded_size(_decompressed_size(path))
    is_ipc_stream = not member.head.startswith(b"ARROW1")

    def open_reader(file: Any, **options: Any) -> Any:
        with _intervals_as_structs():
            return (ipc.open_stream if is_ipc_stream else ipc.open_file)(file, **options)

    def read_schema(file: Any) -> Any:
        file.seek(0)
        return open_reader(file).schema

    with pyarrow.OSFile(os.fsencode(path)) as file:
        schema = _read_schema_with_pandas_types(partial(read_schema, file))

    def read_arrays(i: int) -> Iterator[Any]:
        options = ipc.IpcReadOptions(use_threads=False, included_fields=[i])
        with pyarrow.OSFile(os.fsencode(path)) as file:
            reader = open_reader(file, options=options)
            batches = (
                reader if is_ipc_stream else map(reader.get_batch, range(reader.num_record_batches))
            )
            yield from (batch.column(0) for batch in batches)

    return _add_range_index(_frame_from_arrays(schema, partial(map, read_arrays)), schema)


@contextmanager
def _intervals_as_structs() -> Iterator[None]:
    """Temporarily read pandas intervals as plain structs.

    pandas registers an Arrow extension type for intervals, but that type cannot read back the
    categories that `pd.cut` produces.
    """
    import pyarrow

    if pandas_types := sys.modules.get("pandas.core.arrays.arrow.extension_types"):
        pyarrow.unregister_extension_type("pandas.interval")
    try:
        yield
    finally:
        if pandas_types:
            pyarrow.register_extension_type(pandas_types.ArrowIntervalType(pyarrow.int64(), "left"))


def _decompressed_size(path: Path) -> int:
    """Sum the declared sizes of an Arrow file's compressed buffers, without decompressing them."""
    size = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, BLOCK_BYTES), b""):
            starts = (match.start() - 5 for match in _COMPRESSED_BUFFER.finditer(block))
            size += sum(int.from_bytes(block[i : i + 8], "little") for i in starts if i % 8 == 0)
    return size


def _read_schema_with_pandas_types(read_schema: Callable[[], Any]) -> Any:
    """Read a schema in which any pandas Period column has its Arrow extension type.

    The type is registered by importing a pandas module, which is slow. The import is therefore done
    only if a first read finds such a column, and the schema is then read again.
    """
    schema = read_schema()
    if not any(b"pandas.period" in (field.metadata or {}).values() for field in schema):
        return schema
    import pandas.core.arrays.arrow.extension_types  # noqa: F401

    return read_schema()


def _add_range_index(frame: Frame, schema: Any) -> Frame:
    """Add the table's named RangeIndex, if any. pandas saves it as metadata, not as a column."""
    [index, *_] = (schema.pandas_metadata or {}).get("index_columns") or [None]
    if not isinstance(index, dict) or index["name"] in (None, *frame.header):
        return frame
    index_values = range(index["start"], index["stop"], index["step"])

    def columns(positions: Sequence[int]) -> list[Column]:
        stored_columns = iter(frame.columns([i for i in positions if i < len(frame.header)]))
        index_column = Column([value] for value in index_values)
        return [next(stored_columns) if i < len(frame.header) else index_column for i in positions]

    return Frame([*frame.header, str(index["name"])], columns, frame.nested)


def _frame_from_batches(schema: Any, batches: Iterable[Any]) -> Frame:
    def read_arrays(stream: Iterable[Any], i: int) -> Iterator[Any]:
        return (batch.column(i) for batch in stream)

    return _frame_from_arrays(
        schema, lambda positions: map(read_arrays, tee(batches, len(positions)), positions)
    )


def _frame_from_arrays(schema: Any, read_arrays: _ArrayReader) -> Frame:
    """Build a Frame from an Arrow schema and a function that streams its fields' arrays."""
    from pyarrow import types

    metadata = schema.metadata or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    pandas_columns = (schema.pandas_metadata or {}).get("columns", [])
    categorical_names = {
        entry["field_name"] for entry in pandas_columns if entry["pandas_type"] == "categorical"
    }
    is_from_pandas_or_r = b"pandas" in metadata or b"r" in metadata
    # List every field, including those inside structs, with the indices that lead to it. For
    # example, [2, 0] leads to the first field of the struct in the schema's third field.
    fields = [(field, [i]) for i, field in enumerate(schema)]
    for field, indices in fields:
        if types.is_struct(field.type):
            fields += [(inner, [*indices, i]) for i, inner in enumerate(field.flatten())]

    def build_column(field: Any, field_indices: list[int], arrays: Iterable[Any]) -> Column:
        feature = features.get(field.name)
        labels = feature.get("names") if isinstance(feature, dict) else None  # ClassLabel names
        # Parquet stores a numeric categorical as plain numbers. Only the pandas metadata shows that
        # it is categorical, and its declared order is lost.
        is_category = labels or types.is_dictionary(field.type) or field.name in categorical_names
        orders = [labels or []] if is_category else None

        def chunks(labels: list[Any] | None) -> Iterator[list[Any]]:
            dictionary = None
            for array in arrays:
                array.validate(full=True)  # damaged offsets would crash the process
                for i in field_indices[1:]:
                    array = array.flatten()[i]
                if orders and types.is_dictionary(array.type):
                    if dictionary is None or not dictionary.equals(array.dictionary):
                        labels = _category_labels(field, dictionary := array.dictionary)
                        order = list(map(str, labels))
                        # Programs other than pandas and R list the labels in order of appearance,
                        # so sort them unless the type is marked as ordered.
                        orders.append(
                            order if is_from_pandas_or_r or array.type.ordered else sorted(order)
                        )
                    array = array.indices
                for start in range(0, len(array), _CHUNK_ROWS):
                    cells = _to_list(array.slice(start, _CHUNK_ROWS))
                    if labels:
                        cells = [None if i is None or i < 0 else labels[i] for i in cells]
                    yield cells

        is_text = str(field.type).removeprefix("large_").startswith(("string", "binary"))
        return Column(chunks(labels), orders, is_text)

    def columns(positions: Sequence[int]) -> list[Column]:
        selected_fields = [fields[i] for i in positions]
        streams = read_arrays([indices[0] for _, indices in selected_fields])
        return [
            build_column(field, indices, arrays)
            for (field, indices), arrays in zip(selected_fields, streams, strict=True)
        ]

    nested = [i for i, (field, _) in enumerate(fields) if types.is_nested(field.type)]
    return Frame([field.name for field, _ in fields], columns, nested)


def _category_labels(field: Any, dictionary: Any) -> list[Any]:
    labels, metadata = _to_list(dictionary), field.metadata or {}
    if b"pandas.interval" not in metadata.values():
        return labels
    import pandas as pd

    closed = json.loads(metadata[b"ARROW:extension:metadata"])["closed"]
    return [pd.Interval(**bounds, closed=closed) for bounds in labels]


def _to_list(array: Any) -> list[Any]:
    if getattr(array.type, "extension_name", "").startswith("pandas."):
        [cells] = _series_to_column(array.to_pandas()).chunks
        return cells
    return list(array.to_pylist())
