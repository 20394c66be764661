"""The storage format of artefacts (saved objects, such as a tokenised corpus or a checkpoint).

An artefact is a folder of arrays and JSON files. Its manifest, `meta.json`, records the kind of
artefact, its format version, and each file's size and CRC-32, so that corruption is detected before
a file is used. Large 1-D arrays are written in chunks, because they may not fit in memory.
"""

import filecmp
import json
import mmap
import os
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import atomic_folder, recover_interrupted_writes, staging_folder
from countbridge._io.checksums import file_crc32
from countbridge._io.paths import StrPath, user_path

MANIFEST = "meta.json"
_REPAIR_ADVICE = "restore it, or delete its folder and create it again"

_CHUNK_SIZE = 1 << 20


@dataclass(frozen=True)
class Format:
    """A kind of artefact, and the format version that this release writes."""

    kind: str
    version: int


@dataclass
class FolderWriter:
    """Writes the files of an artefact.

    Callers may also write files directly into `path`. When the `write_folder` block ends, `meta` is
    saved in the manifest.
    """

    path: Path
    meta: dict[str, Any] = field(default_factory=dict)

    def array(self, name: str, values: NDArray[Any], dtype: DTypeLike | None = None) -> None:
        """Write NAME.npy. A 1-D array is written in chunks, since it may not fit in memory."""
        with (self.path / f"{name}.npy").open("wb") as file:
            if values.ndim == 1:
                write_npy(file, values, values.dtype if dtype is None else dtype)
            else:
                np.save(file, np.asarray(values, dtype), allow_pickle=False)

    def json(self, name: str, value: Any) -> None:
        """Write NAME.json."""
        (self.path / f"{name}.json").write_text(json.dumps(value), encoding="utf-8")


@dataclass(frozen=True)
class FolderReader:
    """Reads a stored artefact, verifying each file's checksum on access.

    `overrides` maps a file name, without its suffix, to content that is returned instead of reading
    the file. This lets a loader supply defaults for files that older format versions did not store.
    """

    path: Path
    version: int
    meta: dict[str, Any]
    files: Mapping[str, Any]  # the size and checksum of each file, from the manifest
    overrides: Mapping[str, Any] = field(default_factory=dict)

    def file(self, name: str) -> Path:
        """Verify the checksum of a file in the folder, and return its path."""
        file_path = self.path / name
        if name not in self.files or not file_path.is_file():
            raise CountbridgeError(f"{file_path}: is missing; {_REPAIR_ADVICE}")
        if not _fingerprint(file_path).items() <= self.files[name].items():
            raise CountbridgeError(
                f"{file_path}: is damaged (its checksum differs); {_REPAIR_ADVICE}"
            )
        return file_path

    def array(self, name: str) -> NDArray[Any]:
        """Open NAME.npy as a read-only, memory-mapped array."""
        if name in self.overrides:
            return np.asarray(self.overrides[name])
        file_path = self.file(f"{name}.npy")
        try:
            memory_map = np.lib.format.open_memmap(file_path, mode="r")
            # Copy on Windows, which cannot replace a folder while one of its files is mapped.
            return np.array(memory_map) if sys.platform == "win32" else np.asarray(memory_map)
        except (ValueError, EOFError, OverflowError) as error:
            raise CountbridgeError(
                f"{file_path}: is not a plain array ({error}); {_REPAIR_ADVICE}"
            ) from None

    def json(self, name: str) -> Any:
        """Read NAME.json."""
        if name in self.overrides:
            return self.overrides[name]
        return read_json(self.file(f"{name}.json"), _REPAIR_ADVICE)


@contextmanager
def write_folder(path: StrPath, format: Format) -> Iterator[FolderWriter]:
    """Write an artefact atomically.

    An existing folder is replaced only if it is empty or contains an artefact of the same kind.
    """
    check_replaceable(path, format)
    with atomic_folder(path) as draft:
        writer = FolderWriter(draft)
        yield writer
        manifest = {
            "format": f"countbridge.{format.kind}",
            "version": format.version,
            "meta": writer.meta,
            "files": {file.name: _fingerprint(file) for file in sorted(draft.iterdir())},
        }
        manifest["crc32"] = _manifest_checksum(json.loads(json.dumps(manifest)))
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")


def read_folder(path: StrPath, format: Format) -> FolderReader:
    """Open an artefact of the current or an earlier format version."""
    folder = user_path(path)
    if not folder.exists():
        # A run that was killed while replacing the folder may have left it under a temporary name.
        recover_interrupted_writes(folder.resolve().parent)
    if not folder.exists():
        raise CountbridgeError(f"{folder}: no such folder")
    if not (folder / MANIFEST).is_file():
        raise CountbridgeError(f"{folder}: is not a saved {format.kind}: it has no {MANIFEST}")
    manifest = read_json(folder / MANIFEST, _REPAIR_ADVICE)
    match manifest:
        case {"format": str(kind)} if kind != f"countbridge.{format.kind}":
            raise CountbridgeError(f"{folder / MANIFEST}: describes {kind}, not a {format.kind}")
        case {"version": int(version)} if version > format.version:
            raise CountbridgeError(
                f"{folder / MANIFEST}: has format version {version}, but the newest version that "
                f"this release can read is {format.version}; upgrade countbridge"
            )
        case {"version": int(version), "meta": dict(meta), "files": dict(files), "crc32": crc} if (
            crc == _manifest_checksum(manifest)
        ):
            return FolderReader(folder, version, meta, files)
    raise CountbridgeError(f"{folder / MANIFEST}: is damaged; {_REPAIR_ADVICE}")


def is_stored(path: StrPath, format: Format) -> bool:
    """Return whether a folder's manifest declares an artefact of this kind."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((user_path(path) / MANIFEST).read_bytes())
        return bool(manifest["format"] == f"countbridge.{format.kind}")
    return False


def check_destination(path: StrPath, format: Format) -> None:
    """Raise if `write_folder` would reject this path, so that a long job can fail early."""
    if user_path(path).is_file():
        raise CountbridgeError(
            f"{path}: is a file, but a {format.kind} is saved as a folder; choose another name"
        )
    check_replaceable(path, format)


def check_replaceable(path: StrPath, format: Format) -> None:
    """Raise if replacing this folder would delete files that are not part of the artefact."""
    folder = user_path(path)
    if not folder.is_dir():
        return
    extra_names = {entry.name for entry in folder.iterdir()} - {".snakemake_timestamp", ".DS_Store"}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == f"countbridge.{format.kind}":
            extra_names -= {MANIFEST, *manifest["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        pass
    if extra_names:
        raise CountbridgeError(
            f"{folder}: contains {min(extra_names)!r}, which is not part of a saved "
            f"{format.kind}; choose a new or empty folder"
        )


def link_duplicates(path: StrPath, other_folders: Iterable[StrPath]) -> None:
    """Replace each array file in `path` with a hard link to an identical file in `other_folders`.

    This saves disk space, and is safe because stored files are never modified in place.
    """
    candidates = [file for folder in other_folders for file in Path(folder).glob("*.npy")]
    for file in Path(path).glob("*.npy"):
        for candidate in (other for other in candidates if other.parent != file.parent):
            with suppress(OSError):  # a file was just deleted, or hard links are not supported
                if filecmp.cmp(file, candidate, shallow=False):
                    with staging_folder(file.parent.parent) as staging:
                        os.link(candidate, staging / file.name)
                        (staging / file.name).replace(file)
                    break


def _manifest_checksum(manifest: Mapping[str, Any]) -> int:
    content = {key: value for key, value in manifest.items() if key != "crc32"}
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _fingerprint(file: Path) -> dict[str, int]:
    return {"bytes": file.stat().st_size, "crc32": file_crc32(file)}


def read_json(file: Path, advice: str = "delete it and run again") -> Any:
    """Parse a JSON file. If it is invalid, raise an error that ends with `advice`."""
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        raise CountbridgeError(f"{file}: is damaged (not valid JSON); {advice}") from None


class ScratchArray:
    """An append-only array in a temporary file.

    The file is created on the same disk as `scratch_path`, or in TMPDIR if `scratch_path` is None.
    The file has no name, so a killed process leaves nothing behind.
    """

    def __init__(self, dtype: DTypeLike, scratch_path: StrPath | None) -> None:
        self._dtype = np.dtype(dtype)
        self._length = 0
        self._folder = (
            tempfile.gettempdir()
            if scratch_path is None
            else _nearest_existing_folder(scratch_path)
        )
        self._name_in_errors = "TMPDIR" if scratch_path is None else os.fspath(scratch_path)
        with self._wrap_os_errors():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115

    def __enter__(self) -> "ScratchArray":
        return self

    def __exit__(self, *_: object) -> None:
        with self._wrap_os_errors():
            self._file.close()

    def __len__(self) -> int:
        return self._length

    def append(self, values: NDArray[Any]) -> None:
        with self._wrap_os_errors():
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
        self._length += len(values)

    def to_memmap(self) -> NDArray[Any]:
        """Return the contents as a read-only memory map, which keeps the file alive."""
        if not self._length:
            return np.empty(0, self._dtype)
        with self._wrap_os_errors():
            self._file.flush()
            return np.asarray(np.memmap(self._file, self._dtype, "r", shape=(self._length,)))

    @contextmanager
    def _wrap_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CountbridgeError(
                f"{self._name_in_errors}: a temporary file in {self._folder} cannot be written: "
                f"{error.strerror}; free some space there, or choose another location"
            ) from None


def release_pages(array: NDArray[Any]) -> None:
    """Release the resident pages of a read-only memory map. They are reloaded on demand."""
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    can_release = hasattr(mmap, "MADV_DONTNEED")  # not available on Windows
    if can_release and isinstance(owner, mmap.mmap) and memoryview(owner).readonly:
        owner.madvise(mmap.MADV_DONTNEED)


def write_npy(file: IO[bytes], values: NDArray[Any], dtype: DTypeLike) -> None:
    """Write a 1-D array in .npy format, in chunks so that a memory map is never fully resident."""
    _write_header(file, dtype, len(values))
    for start in range(0, len(values), _CHUNK_SIZE):
        file.write(np.ascontiguousarray(values[start : start + _CHUNK_SIZE], dtype).data)
        release_pages(values)


def stream_npy(path: Path, chunks: Iterable[NDArray[Any]], dtype: DTypeLike) -> None:
    """Write a 1-D .npy file from chunks whose total length is not known in advance."""
    with path.open("wb") as file:
        _write_header(file, dtype, 0)  # numpy pads the header to leave room for any length
        length = 0
        for chunk in chunks:
            file.write(np.ascontiguousarray(chunk, dtype).data)
            length += len(chunk)
        file.seek(0)
        _write_header(file, dtype, length)


def _write_header(file: IO[bytes], dtype: DTypeLike, length: int) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(np.dtype(dtype)), "fortran_order": False}
    np.lib.format.write_array_header_1_0(file, header | {"shape": (length,)})


def _nearest_existing_folder(path: StrPath) -> str:
    absolute = Path(os.path.realpath(path))
    return str(next(folder for folder in (absolute, *absolute.parents) if folder.is_dir()))
