"""Tables whose columns have types: frames in memory, and files of Parquet, Arrow and Stata."""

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
from countbridge._io.compression import BLOCK_BYTES, MAX_EXPANSION, Member, reporting_damage
from countbridge._io.progress import progress

_CHUNK_ROWS = 1024
# The magic number of LZ4 or of zstd. In an Arrow file, the size that it unpacks to comes before it.
_PACKED_BUFFER = re.compile(rb"\0\0\0(?:\x04\x22\x4d\x18|\x28\xb5\x2f\xfd)")

# Takes the positions of some of a schema's fields, and gives each one's Arrow arrays.
_Arrays = Callable[[list[int]], Iterable[Iterable[Any]]]


@dataclass(frozen=True)
class Column:
    """A column's cells in chunks of rows, with None for an empty one.

    A categorical column has `orders`, which gains each list of categories as it is read.
    """

    chunks: Iterable[list[Any]]
    orders: list[list[str]] | None = None
    is_text: bool = False  # whether its type says that even digits are text


@dataclass(frozen=True)
class Frame:
    """A table that is read by column. A field of a struct is a column too, named `user.age`."""

    header: list[str]
    columns: Callable[[Sequence[int]], list[Column]]
    nested: Sequence[int] = ()  # the positions of lists and structs


class Labelled(str):
    """A Stata value label, with the code that it stands for."""

    code: int


def rows_of(columns: Iterable[Column]) -> Iterator[tuple[Any, ...]]:
    """Stream the rows of these columns."""
    return zip(*(chain.from_iterable(column.chunks) for column in columns), strict=True)


def is_frame(given: Any) -> bool:
    """Whether this is a data frame, a stream of Arrow batches or a Hugging Face dataset."""
    if isinstance(given, str | os.PathLike | list):
        return False  # spares the import
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(given) or _is_stream(given):
        return True
    return isinstance(nw.from_native(given, pass_through=True), nw.DataFrame | nw.LazyFrame)


def is_pandas(given: Any) -> bool:
    """Tell whether this is a pandas DataFrame or Series, and so has an index."""
    from narwhals.dependencies import is_pandas_dataframe, is_pandas_series

    return is_pandas_dataframe(given) or is_pandas_series(given)


def as_frame(name: str, given: Any) -> Frame:
    """Open any table that `is_frame` accepts."""
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(given):
        if levels := [at for at, level in enumerate(given.index.names) if level is not None]:
            levels = [at for at in levels if given.index.names[at] not in given.columns]
            given = given.reset_index(levels, allow_duplicates=True)
        header = list(map(str, given.columns))
        return Frame(header, lambda wanted: [_of_pandas(given.iloc[:, at]) for at in wanted])
    require_extra("pyarrow", "tables", f"{name}: reading a {type(given).__name__}")
    import pyarrow

    if _is_dataset(given):
        in_arrow = given.with_format("arrow")
        # A dataset that is streamed may not know its columns before its first rows.
        schema = given.features.arrow_schema if given.features else next(in_arrow.iter(1)).schema
        tables = in_arrow.iter(_CHUNK_ROWS)
        return _batched(schema, (each for table in tables for each in table.to_batches()))
    if not _is_stream(given):
        frame = nw.from_native(given)
        frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        wide = [column for column, kind in frame.schema.items() if kind in (nw.Int128, nw.UInt128)]
        given = frame.with_columns(*(nw.col(each).cast(nw.String) for each in wide))  # not in Arrow
    reader = pyarrow.RecordBatchReader.from_stream(given)
    return _batched(reader.schema, reader)


@contextmanager
def open_frame(member: Member, encoding: str | None = None) -> Iterator[Frame]:
    """Open a Parquet, Arrow or Stata file. `encoding` is that of Stata's formats before Unicode."""
    if member.kind != "Stata":
        require_extra("pyarrow", "tables", f"{member.name}: reading {member.kind}")
    readers = {"Parquet": _parquet, "Arrow": _arrow_file}
    size = 0

    def metered(column: Column, is_first: bool) -> Iterator[list[Any]]:
        """A value that is stored once may stand in any number of rows."""
        nonlocal size
        with reporting_damage(member.name):
            for cells in column.chunks:
                size += sum(map(sys.getsizeof, cells))
                member.require_within_limit(size)
                yield cells
                advance(is_first * len(cells))

    def columns(wanted: Sequence[int]) -> list[Column]:
        with reporting_damage(member.name):
            found = frame.columns(wanted)
        return [replace(each, chunks=metered(each, not at)) for at, each in enumerate(found)]

    with member.on_disk() as path, progress("reading", unit="row") as advance:
        with reporting_damage(member.name):
            reader = readers.get(str(member.kind))
            frame = reader(path, member) if reader else _stata(path, encoding or "cp1252")
        yield replace(frame, columns=columns)


def _is_dataset(given: Any) -> bool:
    """A dataset with a transform is read as records instead, since Arrow would bypass it."""
    is_dataset = hasattr(type(given), "with_format") and hasattr(type(given), "iter")
    return is_dataset and getattr(given, "format", {}).get("type") != "custom"


def _is_stream(given: Any) -> bool:
    return type(given).__name__ in ("RecordBatch", "RecordBatchReader") or _is_dataset(given)


def _of_pandas(series: Any) -> Column:
    """Convert a Series. Object dtype may hold unparsed numbers, so it is not marked as text."""
    cells = series.astype(object).where(series.notna(), None).tolist()
    is_category = series.dtype.name == "category"
    return Column([cells], [list(map(str, series.dtype.categories))] if is_category else None)


def _stata(path: Path, encoding: str) -> Frame:
    import pandas as pd

    # From a file, pandas would allocate all that a damaged header promises.
    with pd.read_stata(BytesIO(path.read_bytes()), iterator=True, compression=None) as reader:
        table, label_sets = reader.read(convert_categoricals=False), reader.value_labels()
        set_names, is_unicode = reader._lbllist, reader._format_version >= 118

    def decoded(text: str) -> str:
        """pandas takes all older files to be in Latin-1."""
        return text if is_unicode or text.isascii() else text.encode("latin-1").decode(encoding)

    def column(at: int) -> Column:
        [cells], labels = _of_pandas(table.iloc[:, at]).chunks, {}
        if table.dtypes.iloc[at].kind == "O":
            return Column([[cell and decoded(cell) for cell in cells]], is_text=True)
        for code, text in sorted(label_sets.get(set_names[at], {}).items()):
            labels[code] = Labelled(decoded(text))
            labels[code].code = int(code)
        # A number with a label for only some values, such as 99 for "refused", is no category.
        is_category = labels and labels.keys() >= set(cells) - {None}
        orders = [list(map(str, labels.values()))] if is_category else None
        return Column([[labels.get(cell, cell) for cell in cells]], orders)

    return Frame(list(map(decoded, table.columns)), lambda wanted: list(map(column, wanted)))


def _parquet(path: Path, member: Member) -> Frame:
    import pyarrow
    from pyarrow import parquet

    try:
        footer = parquet.read_metadata(pyarrow.OSFile(os.fsencode(path)))
    except pyarrow.ArrowNotImplementedError:  # such as polars' Int128; Parquet's own types will do
        with path.open("rb") as file:
            file.seek(-8, os.SEEK_END)
            file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
            footer = parquet.read_metadata(
                BytesIO(file.read().replace(b"ARROW:schema", b"ARROW:unused"))
            )
    schema = _with_pandas_types(footer.schema.to_arrow_schema)
    sizes = [footer.row_group(at).total_byte_size for at in range(footer.num_row_groups)]
    member.require_within_limit(sum(sizes))
    # No value is longer than its row group, so the file's size bounds a batch of this many rows.
    max_bytes = BLOCK_BYTES + MAX_EXPANSION * path.stat().st_size
    rows = max(1, min(_CHUNK_ROWS, max_bytes // max([1, *sizes])))

    def arrays(at: int) -> Iterator[Any]:
        field = schema.field(at)
        # Each batch brings the whole dictionary, and holds only codes.
        size = _CHUNK_ROWS**2 if pyarrow.types.is_dictionary(field.type) else rows
        with pyarrow.OSFile(os.fsencode(path)) as file:
            reader = parquet.ParquetFile(
                file, metadata=footer, buffer_size=1 << 20, pre_buffer=False
            )
            for batch in reader.iter_batches(size, columns=[field.name], use_threads=False):
                yield batch.column(field.name)

    return _with_range_index(_arrow_frame(schema, partial(map, arrays)), schema)


def _arrow_file(path: Path, member: Member) -> Frame:
    import pyarrow
    from pyarrow import ipc

    member.require_within_limit(_unpacked_size(path))
    is_stream = not member.head.startswith(b"ARROW1")

    def open_reader(file: Any, **options: Any) -> Any:
        with _intervals_as_structs():
            return (ipc.open_stream if is_stream else ipc.open_file)(file, **options)

    with pyarrow.OSFile(os.fsencode(path)) as file:
        schema = _with_pandas_types(lambda: file.seek(0) or open_reader(file).schema)

    def arrays(at: int) -> Iterator[Any]:
        options = ipc.IpcReadOptions(use_threads=False, included_fields=[at])
        with pyarrow.OSFile(os.fsencode(path)) as file:
            reader = open_reader(file, options=options)
            batches = (
                reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            )
            yield from (batch.column(0) for batch in batches)

    return _with_range_index(_arrow_frame(schema, partial(map, arrays)), schema)


@contextmanager
def _intervals_as_structs() -> Iterator[None]:
    """pandas cannot read back the categories of `pd.cut`, so they are read without its help."""
    import pyarrow

    if known := sys.modules.get("pandas.core.arrays.arrow.extension_types"):
        pyarrow.unregister_extension_type("pandas.interval")
    try:
        yield
    finally:
        if known:
            pyarrow.register_extension_type(known.ArrowIntervalType(pyarrow.int64(), "left"))


def _unpacked_size(path: Path) -> int:
    """Sum the sizes of an Arrow file's compressed buffers, which pyarrow learns by unpacking."""
    size = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, BLOCK_BYTES), b""):
            starts = (found.start() - 5 for found in _PACKED_BUFFER.finditer(block))
            size += sum(int.from_bytes(block[at : at + 8], "little") for at in starts if not at % 8)
    return size


def _with_pandas_types(read_schema: Callable[[], Any]) -> Any:
    """Read a schema. Periods need pandas, which is slow to import."""
    schema = read_schema()
    if not any(b"pandas.period" in (field.metadata or {}).values() for field in schema):
        return schema
    import pandas.core.arrays.arrow.extension_types  # noqa: F401

    return read_schema()


def _with_range_index(frame: Frame, schema: Any) -> Frame:
    """pandas stores a named index of evenly spaced numbers as a description alone."""
    [index, *_] = (schema.pandas_metadata or {}).get("index_columns") or [None]
    if not isinstance(index, dict) or index["name"] in (None, *frame.header):
        return frame
    numbers = range(index["start"], index["stop"], index["step"])

    def columns(wanted: Sequence[int]) -> list[Column]:
        stored = iter(frame.columns([at for at in wanted if at < len(frame.header)]))
        own = Column([number] for number in numbers)
        return [next(stored) if at < len(frame.header) else own for at in wanted]

    return Frame([*frame.header, str(index["name"])], columns, frame.nested)


def _batched(schema: Any, batches: Iterable[Any]) -> Frame:
    def arrays(stream: Iterable[Any], at: int) -> Iterator[Any]:
        return (batch.column(at) for batch in stream)

    return _arrow_frame(schema, lambda wanted: map(arrays, tee(batches, len(wanted)), wanted))


def _arrow_frame(schema: Any, arrays: _Arrays) -> Frame:
    from pyarrow import types

    metadata = schema.metadata or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    described = (schema.pandas_metadata or {}).get("columns", [])
    categorical = {each["field_name"] for each in described if each["pandas_type"] == "categorical"}
    has_own_order = b"pandas" in metadata or b"r" in metadata
    # Each field, with its path: its position in the schema, and then in each struct.
    fields = [(field, [at]) for at, field in enumerate(schema)]
    for field, path in fields:
        if types.is_struct(field.type):
            fields += [(inner, [*path, at]) for at, inner in enumerate(field.flatten())]

    def column(field: Any, path: list[int], stored: Iterable[Any]) -> Column:
        feature = features.get(field.name)
        labels = feature.get("names") if isinstance(feature, dict) else None  # of a ClassLabel
        # Parquet has no categories of numbers, so their order is not known.
        is_category = labels or types.is_dictionary(field.type) or field.name in categorical
        orders = [labels or []] if is_category else None

        def chunks(labels: list[Any] | None) -> Iterator[list[Any]]:
            dictionary = None
            for array in stored:
                array.validate(full=True)  # damaged offsets would crash the process
                for at in path[1:]:
                    array = array.flatten()[at]
                if orders and types.is_dictionary(array.type):
                    if dictionary is None or not dictionary.equals(array.dictionary):
                        labels = _labels(field, dictionary := array.dictionary)
                        order = list(map(str, labels))
                        # Other programs list the labels as they happen to meet them.
                        orders.append(
                            order if has_own_order or array.type.ordered else sorted(order)
                        )
                    array = array.indices
                for start in range(0, len(array), _CHUNK_ROWS):
                    cells = _cells(array.slice(start, _CHUNK_ROWS))
                    if labels:
                        cells = [None if at is None or at < 0 else labels[at] for at in cells]
                    yield cells

        is_text = str(field.type).removeprefix("large_").startswith(("string", "binary"))
        return Column(chunks(labels), orders, is_text)

    def columns(wanted: Sequence[int]) -> list[Column]:
        stored = arrays([fields[at][1][0] for at in wanted])
        return [column(*fields[at], each) for at, each in zip(wanted, stored, strict=True)]

    nested = [at for at, (field, _) in enumerate(fields) if types.is_nested(field.type)]
    return Frame([field.name for field, _ in fields], columns, nested)


def _labels(field: Any, dictionary: Any) -> list[Any]:
    labels, metadata = _cells(dictionary), field.metadata or {}
    if b"pandas.interval" not in metadata.values():
        return labels
    import pandas as pd

    closed = json.loads(metadata[b"ARROW:extension:metadata"])["closed"]
    return [pd.Interval(**ends, closed=closed) for ends in labels]


def _cells(array: Any) -> list[Any]:
    if getattr(array.type, "extension_name", "").startswith("pandas."):
        [cells] = _of_pandas(array.to_pandas()).chunks
        return cells
    return list(array.to_pylist())
