"""Tables whose columns have types: frames in memory, and files of Parquet, Arrow and Stata."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from sys import getsizeof
from typing import Any

from countbridge._errors import require_extra
from countbridge._io.compression import BLOCK_BYTES, MAX_EXPANSION, Member, reporting_damage
from countbridge._io.progress import progress

_BATCH_ROWS = 1024
# The magic number of LZ4 or of zstd. In an Arrow file, the size that it unpacks to comes before it.
_PACKED_BUFFER = re.compile(rb"\0\0\0(?:\x04\x22\x4d\x18|\x28\xb5\x2f\xfd)")


@dataclass(frozen=True)
class Column:
    """A column's cells in some rows, with None for an empty one."""

    cells: list[Any]
    categories: list[str] | None = None  # in their order, if it is a column of groups
    is_text: bool = False  # whether its type says that even digits are text


@dataclass(frozen=True)
class Frame:
    """`batches` takes the positions of some columns, and gives those a run of rows at a time."""

    header: list[str]
    batches: Callable[[Sequence[int]], Iterable[list[Column]]]


def is_frame(given: Any) -> bool:
    """Whether this is a table of pandas, polars, Arrow or Hugging Face's `datasets`."""
    kind = type(given)
    is_arrow = hasattr(kind, "__arrow_c_stream__") and hasattr(kind, "schema")
    return (hasattr(kind, "iloc") and hasattr(kind, "columns")) or is_arrow or _is_dataset(given)


def as_frame(name: str, given: Any) -> Frame:
    """Any table that `is_frame` knows."""
    if hasattr(given, "iloc"):
        header = list(map(str, given.columns))
        return Frame(header, lambda wanted: [[_of_pandas(given.iloc[:, at]) for at in wanted]])
    require_extra("pyarrow", "tables", f"{name}: reading a {type(given).__name__}")
    import pyarrow

    if not _is_dataset(given):
        reader = pyarrow.RecordBatchReader.from_stream(given)
        return _arrow_frame(reader.schema, lambda wanted: (each.select(wanted) for each in reader))
    in_arrow = given.with_format("arrow")
    # A dataset that is streamed may not know its columns before its first rows.
    schema = given.features.arrow_schema if given.features else next(in_arrow.iter(1)).schema
    return _arrow_frame(
        schema,
        lambda wanted: (
            batch.select([schema.names[at] for at in wanted])
            for table in in_arrow.iter(_BATCH_ROWS)
            for batch in table.to_batches()
        ),
    )


@contextmanager
def open_frame(member: Member) -> Iterator[Frame]:
    """A file whose `kind` is Parquet, Arrow or Stata."""
    if member.kind != "Stata":
        require_extra("pyarrow", "tables", f"{member.name}: reading {member.kind}")
    reader = {"Parquet": _parquet, "Arrow": _arrow_file, "Stata": _stata}[str(member.kind)]

    def metered(wanted: Sequence[int]) -> Iterator[list[Column]]:
        """A value that is stored once may stand in any number of rows."""
        size = 0
        with reporting_damage(member.name), progress("reading", unit="row") as advance:
            for columns in frame.batches(wanted):
                size += sum(sum(map(getsizeof, column.cells)) for column in columns)
                member.require_within_limit(size)
                yield columns
                advance(len(columns[0].cells))

    with member.on_disk() as path:
        with reporting_damage(member.name):
            frame = reader(path, member)
        yield Frame(frame.header, metered)


def _is_dataset(given: Any) -> bool:
    return hasattr(type(given), "with_format") and hasattr(type(given), "iter")


def _of_pandas(series: Any) -> Column:
    """Its strings are not believed, since pandas holds all that it could not parse as such."""
    cells = series.astype(object).where(series.notna(), None).tolist()
    is_category = series.dtype.name == "category"
    return Column(cells, list(map(str, series.dtype.categories)) if is_category else None)


def _stata(path: Path, member: Member) -> Frame:
    import pandas as pd

    with pd.read_stata(path, iterator=True, compression=None) as reader:
        header = list(reader.variable_labels())

    def column(series: Any) -> Column:
        if series.dtype.name != "category":
            return Column(_of_pandas(series).cells, is_text=series.dtype.kind == "O")
        # A number with a label for only some values, such as 99 for "refused", is no group.
        is_labelled = series.dtype.categories.inferred_type == "string"
        return _of_pandas(series if is_labelled else series.astype(object))

    def batches(wanted: Sequence[int]) -> Iterator[list[Column]]:
        content = BytesIO(path.read_bytes())  # a file would allocate all that its header promises
        table = pd.read_stata(content, columns=[header[at] for at in wanted])
        yield [column(table[header[at]]) for at in wanted]

    return Frame(header, batches)


def _parquet(path: Path, member: Member) -> Frame:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    def opened() -> Any:
        return pyarrow.OSFile(os.fsencode(path))

    with opened() as file:
        footer = ParquetFile(file)
        schema, metadata = footer.schema_arrow, footer.metadata
    sizes = [metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups)]
    member.require_within_limit(sum(sizes))
    # No value is longer than its row group, so the file's size bounds a batch of so many rows.
    most_bytes = BLOCK_BYTES + MAX_EXPANSION * path.stat().st_size
    rows = max(1, min(_BATCH_ROWS, most_bytes // max([1, *sizes])))

    def batches(wanted: Sequence[int]) -> Iterator[Any]:
        names = [schema.names[at] for at in wanted]
        with opened() as file:
            reader = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            for batch in reader.iter_batches(rows, columns=names, use_threads=False):
                yield batch.select(names)

    return _arrow_frame(schema, batches)


def _arrow_file(path: Path, member: Member) -> Frame:
    import pyarrow
    from pyarrow import ipc

    member.require_within_limit(_unpacked_size(path))
    is_stream = not member.head.startswith(b"ARROW1")
    open_reader = ipc.open_stream if is_stream else ipc.open_file
    with pyarrow.OSFile(os.fsencode(path)) as file:
        schema = open_reader(file).schema

    def batches(wanted: Sequence[int]) -> Iterator[Any]:
        with pyarrow.OSFile(os.fsencode(path)) as file:
            reader = open_reader(file, options=ipc.IpcReadOptions(use_threads=False))
            stored = (
                reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            )
            yield from (batch.select(wanted) for batch in stored)

    return _arrow_frame(schema, batches)


def _unpacked_size(path: Path) -> int:
    """Of an Arrow file's compressed buffers. pyarrow would tell it only by unpacking them."""
    size = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, BLOCK_BYTES), b""):
            starts = (found.start() - 5 for found in _PACKED_BUFFER.finditer(block))
            size += sum(int.from_bytes(block[at : at + 8], "little") for at in starts if not at % 8)
    return size


def _arrow_frame(schema: Any, batches: Callable[[Sequence[int]], Iterable[Any]]) -> Frame:
    from pyarrow import types

    metadata = schema.metadata or {}
    features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
    has_own_order = b"pandas" in metadata or b"r" in metadata

    def column(name: str, array: Any) -> Column:
        array.validate(full=True)  # damaged offsets would crash the process
        if types.is_dictionary(array.type):
            labels, codes = array.dictionary.to_pylist(), array.indices.to_pylist()
            order = list(map(str, labels))
            # Other programs list the labels as they happen to meet them.
            order = order if has_own_order or array.type.ordered else sorted(order)
        elif isinstance(features.get(name), dict) and features[name].get("_type") == "ClassLabel":
            labels = order = features[name]["names"]
            codes = array.to_pylist()
        else:
            return Column(array.to_pylist(), is_text="string" in str(array.type))
        return Column([None if at is None or at < 0 else labels[at] for at in codes], order)

    def columns(wanted: Sequence[int]) -> Iterator[list[Column]]:
        for batch in batches(wanted):
            for start in range(0, len(batch), _BATCH_ROWS):
                rows = batch.slice(start, _BATCH_ROWS)
                yield list(map(column, rows.schema.names, rows.columns))

    return Frame(schema.names, columns)
