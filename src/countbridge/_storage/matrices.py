"""Sparse and dense matrices between workflow steps. Rows follow vocab.tsv. Reading maps them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._csr import row_offsets
from countbridge._storage.array_files import ScratchArray, stream_npy, write_npy
from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import Format, read_folder, write_folder

EXPLICIT = Format("explicit", 1)
TRAINED = Format("trained", 1)


def write_explicit(
    path: StrPath, blocks: Iterable[sparse.csr_array], meta: Mapping[str, Any]
) -> None:
    """Stack blocks of rows. Columns wait in a scratch file, as their type depends on the total."""
    lengths, widths = [], set()
    with write_folder(path, EXPLICIT) as folder, ScratchArray(np.int32, path) as columns:

        def values() -> Iterator[NDArray[Any]]:
            for block in blocks:
                lengths.append(np.diff(block.indptr))
                widths.add(int(block.shape[1]))
                columns.append(block.indices)
                yield block.data

        stream_npy(folder.path / "data.npy", values(), np.float32)
        offsets, [width] = row_offsets(np.concatenate(lengths)), widths
        folder.meta.update(meta, shape=[len(offsets) - 1, width])
        folder.array("indptr", offsets)
        with (folder.path / "indices.npy").open("wb") as file:
            write_npy(file, columns.mapped(), offsets.dtype)


def read_explicit(path: StrPath) -> sparse.csr_array:
    folder = read_folder(path, EXPLICIT)
    parts = tuple(folder.array(part) for part in ("data", "indices", "indptr"))
    return sparse.csr_array(parts, shape=tuple(folder.meta["shape"]), copy=False)


def write_trained(
    path: StrPath, arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]
) -> None:
    """`arrays` has `vectors`, and whatever else the model gives, such as `contexts`."""
    with write_folder(path, TRAINED) as folder:
        folder.meta.update(meta)
        for name, values in arrays.items():
            folder.array(name, values)


def read_trained(path: StrPath, name: str = "vectors") -> NDArray[Any]:
    return read_folder(path, TRAINED).array(name)
