"""The arrays and word lists in a map's folder. Users pass maps around, so each is checked."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.packed import Packed
from countbridge._errors import CountbridgeError
from countbridge._io.folders import FolderReader, FolderWriter


def write_packed(folder: FolderWriter, name: str, matrix: Packed) -> None:
    """Store a matrix, and its scales if it has any."""
    folder.array(name, matrix.values)
    if matrix.scales is not None:
        folder.array(f"{name}_scales", matrix.scales)


def read_packed(folder: FolderReader, name: str, dtype: str, rows: int, columns: int) -> Packed:
    """A matrix of `dtype` "i1" has scales."""
    scales = read_array(folder, f"{name}_scales", "f4", rows) if dtype == "i1" else None
    return Packed(read_array(folder, name, dtype, rows, columns), scales)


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
