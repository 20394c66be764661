"""Count matrices on disk: mappable folders for the workflow, and counts.npz for users."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.cooccurrence import as_csr
from countbridge._counting.rows import Rows
from countbridge._csr import row_offsets
from countbridge._storage.array_files import ScratchArray, write_npy
from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import Format, read_folder, write_folder

if TYPE_CHECKING:
    from pathlib import Path

    from scipy.sparse import csr_array

COUNTS = Format("counts", 1)
_NPZ_VERSION = 1


def spill(blocks: Iterable[Rows], near: StrPath) -> Rows:
    """Join blocks of rows in temporary files on the disk of `near`, and map those."""
    lengths = []
    with ScratchArray(np.int32, near) as columns, ScratchArray(np.int64, near) as counts:
        for block in blocks:
            lengths.append(block.lengths)
            columns.append(block.columns)
            counts.append(block.counts)
        return Rows(np.concatenate(lengths), columns.mapped(), counts.mapped())


def write_counts(path: StrPath, matrix: Rows, meta: Mapping[str, Any]) -> None:
    """`meta` has at least `scale`."""
    with write_folder(path, COUNTS) as folder:
        folder.meta.update(meta, words=len(matrix.lengths), nonzeros=len(matrix.counts))
        for name, values, dtype in _csr_parts(matrix):
            with (folder.path / f"{name}.npy").open("wb") as file:
                write_npy(file, values, dtype)


def read_count_rows(path: StrPath) -> tuple[Rows, dict[str, Any]]:
    folder = read_folder(path, COUNTS)
    lengths = np.diff(folder.array("indptr")).astype(np.int64)
    return Rows(lengths, folder.array("indices"), folder.array("data")), folder.meta


def read_counts(path: StrPath) -> tuple[csr_array, int]:
    """The memory-mapped int64 matrix, and the scale by which it exceeds the true counts."""
    matrix, meta = read_count_rows(path)
    return as_csr(matrix), int(meta["scale"])


def write_counts_npz(path: Path, matrix: Rows) -> None:
    """What `scipy.sparse.save_npz` writes, uncompressed, with no need to hold the matrix."""
    labels = {
        "format": b"csr",
        "shape": (len(matrix.lengths),) * 2,
        "_is_array": True,
        "countbridge_format": _NPZ_VERSION,
    }
    # A bare ZipInfo has a fixed date, so equal counts give equal files.
    with zipfile.ZipFile(path, "w") as archive:
        for name, label in labels.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as file:
                np.lib.format.write_array(file, np.array(label), allow_pickle=False)
        for name, values, dtype in _csr_parts(matrix):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                write_npy(file, values, dtype)


def _csr_parts(matrix: Rows) -> list[tuple[str, NDArray[Any], np.dtype[Any]]]:
    offsets = row_offsets(matrix.lengths)
    return [
        ("indptr", offsets, offsets.dtype),
        ("indices", matrix.columns, offsets.dtype),
        ("data", matrix.counts, np.dtype(np.int64)),
    ]
