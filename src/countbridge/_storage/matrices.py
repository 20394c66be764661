"""Sparse and dense matrices between workflow steps. Rows follow vocab.tsv. Reading maps them."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray
from scipy import sparse

from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import Format, read_folder, write_folder

EXPLICIT = Format("explicit", 1)
TRAINED = Format("trained", 1)


def write_explicit(path: StrPath, matrix: sparse.csr_array, meta: Mapping[str, Any]) -> None:
    with write_folder(path, EXPLICIT) as folder:
        folder.meta.update(meta, shape=[int(size) for size in matrix.shape])
        for part in ("data", "indices", "indptr"):
            folder.array(part, getattr(matrix, part))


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
