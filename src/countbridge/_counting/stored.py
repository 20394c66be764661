"""Count matrices as they are built and stored: in blocks of rows, as folders, and as counts.npz."""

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
_ORIGIN = ("scale", "context", "positions", "vocab_crc32")


@dataclass(frozen=True, eq=False)
class CountRows:
    """Consecutive rows of a count matrix, in CSR form with sorted columns."""

    lengths: NDArray[np.int64]
    columns: NDArray[np.signedinteger[Any]]
    counts: NDArray[np.signedinteger[Any]]  # of 32 bits only if no sum over the corpus can overflow

    def as_csr(self, width: int | None = None) -> Any:
        """As scipy's array, which by default is square. Counts of 64 bits are not copied."""
        from scipy.sparse import csr_array  # `countbridge count` never needs scipy

        offsets = row_offsets(self.lengths)
        columns = self.columns.astype(offsets.dtype, copy=False)
        counts = self.counts.astype(np.int64, copy=False)
        return csr_array(
            (counts, columns, offsets), shape=(len(self.lengths), width or len(self.lengths))
        )


def stacked(blocks: Iterable[CountRows]) -> CountRows:
    """Blocks of rows, one below the other, in memory."""
    parts = list(blocks)
    return CountRows(
        np.concatenate([part.lengths for part in parts]),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.counts for part in parts], dtype=np.int64),
    )


@dataclass(frozen=True, eq=False)
class Counts:
    """A square matrix of counts, or shard (i, n) of one. All its shards have the same `origin`."""

    matrix: CountRows
    origin: dict[str, Any]
    shard: tuple[int, int] = (0, 1)


def write_counts(path: StrPath, counts: Counts) -> None:
    """Store counts as a folder, with no need to hold them in memory."""
    matrix = counts.matrix
    with write_folder(path, COUNTS) as folder:
        folder.meta.update(counts.origin, shard=counts.shard)
        folder.meta.update(words=len(matrix.lengths), nonzeros=len(matrix.counts))
        for part in _csr_parts(matrix):
            folder.array(*part)


def read_shard(path: StrPath) -> Counts:
    """Map stored counts, in the form in which shards are merged."""
    folder = read_folder(path, COUNTS)
    lengths = np.diff(folder.array("indptr")).astype(np.int64)
    matrix = CountRows(lengths, folder.array("indices"), folder.array("data"))
    return Counts(matrix, {key: folder.meta[key] for key in _ORIGIN}, tuple(folder.meta["shard"]))


def read_counts(path: StrPath) -> tuple[csr_array, int]:
    """The memory-mapped int64 matrix, and the scale by which it exceeds the true counts."""
    counts = read_shard(path)
    return counts.matrix.as_csr(), int(counts.origin["scale"])


def write_counts_npz(path: Path, matrix: CountRows) -> None:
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


def write_explicit(path: StrPath, blocks: Iterable[csr_array], spec: WeightSpec) -> None:
    """Store a weighted matrix from blocks of its rows."""
    lengths, widths = [], set()
    # Columns wait in a scratch file, as their type depends on how many there are in all.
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
        folder.array("indices", columns.mapped(), offsets.dtype)


def read_explicit(path: StrPath) -> csr_array:
    """Map a weighted matrix: float32, with a row and a column for each vocabulary word."""
    from scipy.sparse import csr_array  # `countbridge count` never needs scipy

    folder = read_folder(path, EXPLICIT)
    parts = tuple(folder.array(part) for part in ("data", "indices", "indptr"))
    return csr_array(parts, shape=tuple(folder.meta["shape"]), copy=False)


def _csr_parts(matrix: CountRows) -> list[tuple[str, NDArray[Any], np.dtype[Any]]]:
    offsets = row_offsets(matrix.lengths)
    return [
        ("indptr", offsets, offsets.dtype),
        ("indices", matrix.columns, offsets.dtype),
        ("data", matrix.counts, np.dtype(np.int64)),
    ]
