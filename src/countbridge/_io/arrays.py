"""One-dimensional arrays that are written in pieces, because they may not fit in memory."""

import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.paths import StrPath

_PIECE = 1 << 20


class ScratchArray:
    """Grows in a temporary file. The file has no name, so a killed process leaves none behind."""

    def __init__(self, dtype: DTypeLike, near: StrPath | None) -> None:
        self._dtype = np.dtype(dtype)
        self._length = 0
        self._folder = tempfile.gettempdir() if near is None else _existing_folder(near)
        self._owner = "TMPDIR" if near is None else os.fspath(near)
        with self._reporting():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115

    def __enter__(self) -> "ScratchArray":
        return self

    def __exit__(self, *_: object) -> None:
        with self._reporting():
            self._file.close()

    def __len__(self) -> int:
        return self._length

    def append(self, values: NDArray[Any]) -> None:
        """Add values at the end."""
        with self._reporting():
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
        self._length += len(values)

    def mapped(self) -> NDArray[Any]:
        """All that was appended, read-only. The file lives as long as this array."""
        if not self._length:
            return np.empty(0, self._dtype)
        with self._reporting():
            self._file.flush()
            return np.asarray(np.memmap(self._file, self._dtype, "r", shape=(self._length,)))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CountbridgeError(
                f"{self._owner}: a temporary file in {self._folder} cannot be written: "
                f"{error.strerror}; make room there, or choose another place"
            ) from None


def release_pages(array: NDArray[Any]) -> None:
    """Give back the pages of a read-only map. They are read again if they are needed again."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    can_release = hasattr(mmap, "MADV_DONTNEED")  # Windows cannot
    if can_release and isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)


def write_npy(file: IO[bytes], values: NDArray[Any], dtype: DTypeLike) -> None:
    """Write in numpy's format, with little of a mapped array resident at a time."""
    _write_header(file, dtype, len(values))
    for start in range(0, len(values), _PIECE):
        file.write(np.ascontiguousarray(values[start : start + _PIECE], dtype).data)
        release_pages(values)


def stream_npy(path: Path, pieces: Iterable[NDArray[Any]], dtype: DTypeLike) -> None:
    """Write an array whose length is known only at its end."""
    with path.open("wb") as file:
        _write_header(file, dtype, 0)  # numpy pads the header to leave room for any length
        length = 0
        for piece in pieces:
            file.write(np.ascontiguousarray(piece, dtype).data)
            length += len(piece)
        file.seek(0)
        _write_header(file, dtype, length)


def _write_header(file: IO[bytes], dtype: DTypeLike, length: int) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(np.dtype(dtype)), "fortran_order": False}
    np.lib.format.write_array_header_1_0(file, header | {"shape": (length,)})


def _existing_folder(path: StrPath) -> str:
    absolute = Path(os.path.realpath(path))
    return str(next(folder for folder in (absolute, *absolute.parents) if folder.is_dir()))
