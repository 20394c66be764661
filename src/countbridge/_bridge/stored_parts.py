"""The arrays and word lists in a map's folder. Users pass maps around, so each is checked."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.fitted import Features
from countbridge._bridge.packed import Packed
from countbridge._bridge.source_rows import LEVELS, levels_of
from countbridge._errors import CountbridgeError
from countbridge._io.folders import FolderReader, FolderWriter

_VALUES_AT_ONCE = 1 << 20


def write_packed(folder: FolderWriter, name: str, matrix: Packed) -> None:
    """Store a matrix, and its scales if it has any."""
    folder.array(name, matrix.values)
    if matrix.scales is not None:
        folder.array(f"{name}_scales", matrix.scales)


def read_packed(folder: FolderReader, name: str, dtype: str, rows: int, columns: int) -> Packed:
    """A matrix of `dtype` "i1" has scales."""
    scales = read_array(folder, f"{name}_scales", "f4", rows) if dtype == "i1" else None
    return Packed(read_array(folder, name, dtype, rows, columns), scales)


def write_rows(folder: FolderWriter, rows: sparse.csr_array, features: Features) -> None:
    """Rows with a layout take 25 bits an entry: 8 for the value and 17 for the column."""
    folder.array("row_starts", rows.indptr.astype(np.int64))
    folder.array("row_columns", rows.indices.astype(_column_type(features), copy=False))
    if features.layout:
        folder.array("row_upper_bits", np.packbits(rows.indices >= 2**16))
        parts = np.array_split(rows.data, 1 + rows.nnz // _VALUES_AT_ONCE)
        folder.array("row_values", np.concatenate([levels_of(part) for part in parts]))
    else:
        folder.array("row_values", rows.data)


def read_rows(folder: FolderReader, features: Features) -> sparse.csr_array:
    """The source row of each context word."""
    shape = len(features.vocab), len(features.column_words)
    starts = read_array(folder, "row_starts", "i8", shape[0] + 1)
    if starts[0] != 0 or np.any(np.diff(starts) < 0):
        reject(folder, "row_starts.npy", "its rows are out of order")
    size = int(starts[-1])
    index = np.int32 if size < 2**31 else np.int64
    columns = read_array(folder, "row_columns", _column_type(features), size)
    columns = columns.astype(index, copy=False)
    values = read_array(folder, "row_values", "u1" if features.layout else "f4", size)
    if features.layout:
        upper = np.unpackbits(read_array(folder, "row_upper_bits", "u1", -(-size // 8)), count=size)
        np.add(columns, 2**16, out=columns, where=upper.view(bool))
        values = LEVELS[values]
    if columns.min(initial=0) < 0 or columns.max(initial=0) >= shape[1]:
        reject(folder, "row_columns.npy", "a column is out of range")
    return sparse.csr_array((values, columns, starts.astype(index)), shape=shape)


def read_array(folder: FolderReader, name: str, dtype: str, *shape: int) -> NDArray[Any]:
    """A finite array of just this type and shape."""
    array = folder.array(name)
    if array.dtype != dtype or array.shape != shape:
        found = f"{array.dtype} {array.shape}"
        reject(folder, f"{name}.npy", f"it is {found}, not {np.dtype(dtype)} {shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        reject(folder, f"{name}.npy", "it holds nan or inf")
    return array


def read_words(folder: FolderReader, name: str) -> list[str]:
    """A list of strings."""
    words = folder.json(name)
    if not isinstance(words, list) or not set(map(type, words)) <= {str}:
        reject(folder, f"{name}.json", "it is not a list of words")
    return words


def reject(folder: FolderReader, file: str, fault: str) -> NoReturn:
    """Refuse the map for a fault in one of its files."""
    raise CountbridgeError(
        f"{folder.path / file}: is damaged ({fault}); restore the map, or fit it again"
    )


def _column_type(features: Features) -> str:
    return "u2" if features.layout or len(features.vocab) <= 2**16 else "i4"
