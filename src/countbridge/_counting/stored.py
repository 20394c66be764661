"""Containers for count matrices, and their storage in folders or .npz files.

Counts are stored as integers. Weighting by distance gives fractional counts, so these are first
multiplied by a factor called the *scale*.

An *explicit* matrix holds floats that are derived from the counts, such as PPMI values.
"""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from countbridge._counting.spec import WeightSpec
from countbridge._io.folders import (
    Format,
    ScratchArray,
    read_folder,
    stream_npy,
    write_folder,
    write_npy,
)
from countbridge._io.paths import StrPath
from countbridge._native.matrices import row_offsets

if TYPE_CHECKING:
    from scipy.sparse import csr_array

COUNTS = Format("counts", 1)
EXPLICIT = Format("explicit", 1)
_NPZ_VERSION = 1
_ORIGIN_KEYS = ("scale", "context", "positions", "vocab_crc32")


@dataclass(frozen=True, eq=False)
class CountRows:
    """Consecutive rows of a count matrix, in CSR form with sorted columns."""

    lengths: NDArray[np.int64]  # the number of non-zeros in each row
    columns: NDArray[np.signedinteger[Any]]
    # The dtype is int32 if no count in the whole corpus can overflow it, and int64 otherwise.
    counts: NDArray[np.signedinteger[Any]]

    def as_csr(self, width: int | None = None) -> Any:
        """Convert to a scipy CSR array, square by default. int64 counts are not copied."""
        from scipy.sparse import csr_array  # lazy, so that `countbridge count` avoids scipy

        offsets = row_offsets(self.lengths)
        columns = self.columns.astype(offsets.dtype, copy=False)
        counts = self.counts.astype(np.int64, copy=False)
        return csr_array(
            (counts, columns, offsets), shape=(len(self.lengths), width or len(self.lengths))
        )


def stack_count_rows(blocks: Iterable[CountRows]) -> CountRows:
    """Concatenate blocks of rows in memory."""
    block_list = list(blocks)
    return CountRows(
        np.concatenate([block.lengths for block in block_list]),
        np.concatenate([block.columns for block in block_list]),
        np.concatenate([block.counts for block in block_list], dtype=np.int64),
    )


@dataclass(frozen=True, eq=False)
class Counts:
    """The square count matrix of a corpus, or of one shard (part) of the corpus.

    `shard` is (zero-based index, number of shards). `origin` identifies the corpus and settings,
    and is the same for all shards of a counting run.
    """

    matrix: CountRows
    origin: dict[str, Any]
    shard: tuple[int, int] = (0, 1)


def write_counts(path: StrPath, counts: Counts) -> None:
    """Write counts to a folder without loading them all into memory."""
    matrix = counts.matrix
    with write_folder(path, COUNTS) as folder:
        folder.meta.update(counts.origin, shard=counts.shard)
        folder.meta.update(words=len(matrix.lengths), nonzeros=len(matrix.counts))
        for name, values, dtype in _csr_arrays(matrix):
            folder.array(name, values, dtype)


def read_shard(path: StrPath) -> Counts:
    """Memory-map stored counts, together with the metadata needed to merge shards."""
    folder = read_folder(path, COUNTS)
    lengths = np.diff(folder.array("indptr")).astype(np.int64)
    matrix = CountRows(lengths, folder.array("indices"), folder.array("data"))
    return Counts(
        matrix, {key: folder.meta[key] for key in _ORIGIN_KEYS}, tuple(folder.meta["shard"])
    )


def read_counts(path: StrPath) -> tuple[csr_array, int]:
    """Return the memory-mapped int64 matrix and its scale. True counts are matrix / scale."""
    counts = read_shard(path)
    return counts.matrix.as_csr(), int(counts.origin["scale"])


def write_counts_npz(path: Path, matrix: CountRows) -> None:
    """Stream a matrix to disk in the uncompressed format of `scipy.sparse.save_npz`."""
    metadata = {
        "format": b"csr",
        "shape": (len(matrix.lengths),) * 2,
        "_is_array": True,
        "countbridge_format": _NPZ_VERSION,
    }
    # A default ZipInfo has a fixed timestamp, so identical counts give identical files.
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in metadata.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as file:
                np.lib.format.write_array(file, np.array(value), allow_pickle=False)
        for name, values, dtype in _csr_arrays(matrix):
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as file:
                write_npy(file, values, dtype)


def write_explicit(path: StrPath, blocks: Iterable[csr_array], spec: WeightSpec) -> None:
    """Write an explicit matrix to a folder, given blocks of its rows."""
    lengths, widths = [], set()
    # Buffer the column indices on disk, because their dtype depends on the final non-zero count.
    with write_folder(path, EXPLICIT) as folder, ScratchArray(np.int32, path) as columns:

        def values() -> Iterator[NDArray[Any]]:
            for block in blocks:
                lengths.append(np.diff(block.indptr))
                widths.add(int(block.shape[1]))
                columns.append(block.indices)
                yield block.data

        stream_npy(folder.path / "data.npy", values(), np.float32)
        offsets, [width] = row_offsets(np.concatenate(lengths)), widths
        folder.meta.update(asdict(spec), shape=[len(offsets) - 1, width])
        folder.array("indptr", offsets)
        folder.array("indices", columns.to_memmap(), offsets.dtype)


def read_explicit(path: StrPath) -> csr_array:
    """Memory-map a float32 explicit matrix, with one row and one column per vocabulary word."""
    from scipy.sparse import csr_array  # lazy, so that `countbridge count` avoids scipy

    folder = read_folder(path, EXPLICIT)
    arrays = tuple(folder.array(name) for name in ("data", "indices", "indptr"))
    return csr_array(arrays, shape=tuple(folder.meta["shape"]), copy=False)


def _csr_arrays(matrix: CountRows) -> list[tuple[str, NDArray[Any], np.dtype[Any]]]:
    """Return (name, values, dtype on disk) for each of the three CSR arrays."""
    offsets = row_offsets(matrix.lengths)
    return [
        ("indptr", offsets, offsets.dtype),
        ("indices", matrix.columns, offsets.dtype),
        ("data", matrix.counts, np.dtype(np.int64)),
    ]
