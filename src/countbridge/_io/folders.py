"""The container of every stored artefact: a folder of arrays and JSON, with a versioned manifest.

`meta.json` names the kind of artefact and its format version, and gives each file's size and
CRC-32, so that a damaged file is found before it is used. Long arrays are written in pieces,
because they may not fit in memory.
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
from countbridge._io.atomic import atomic_folder, recover, stage_in
from countbridge._io.checksums import crc32_of
from countbridge._io.paths import StrPath, user_path

MANIFEST = "meta.json"
_REMEDY = "restore it, or delete its folder and make that again"

_PIECE = 1 << 20


@dataclass(frozen=True)
class Format:
    """A kind of artefact, and the version of it that this release writes."""

    kind: str
    version: int


@dataclass
class FolderWriter:
    """Files may also be written straight into `path`. `meta` is saved last."""

    path: Path
    meta: dict[str, Any] = field(default_factory=dict)

    def array(self, name: str, values: NDArray[Any], dtype: DTypeLike | None = None) -> None:
        """Write NAME.npy. A long, memory-mapped vector is copied a piece at a time."""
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
    """A stored artefact. Each file is checked as it is asked for.

    A migration puts what an old version lacks into `supplied`, by the stem of the missing file.
    """

    path: Path
    version: int
    meta: dict[str, Any]
    files: Mapping[str, Any]
    supplied: Mapping[str, Any] = field(default_factory=dict)

    def file(self, name: str) -> Path:
        """The path of a member, once it has passed its checksum."""
        member = self.path / name
        if name not in self.files or not member.is_file():
            raise CountbridgeError(f"{member}: is missing; {_REMEDY}")
        if not _fingerprint(member).items() <= self.files[name].items():
            raise CountbridgeError(f"{member}: is damaged (its checksum differs); {_REMEDY}")
        return member

    def array(self, name: str) -> NDArray[Any]:
        """A read-only, memory-mapped array."""
        if name in self.supplied:
            return np.asarray(self.supplied[name])
        member = self.file(f"{name}.npy")
        try:
            mapped = np.lib.format.open_memmap(member, mode="r")
            # Windows could not replace the folder for as long as a file of it was mapped.
            return np.array(mapped) if sys.platform == "win32" else np.asarray(mapped)
        except (ValueError, EOFError, OverflowError) as error:
            raise CountbridgeError(f"{member}: is not a plain array ({error}); {_REMEDY}") from None

    def json(self, name: str) -> Any:
        """The content of NAME.json."""
        if name in self.supplied:
            return self.supplied[name]
        return read_json(self.file(f"{name}.json"), _REMEDY)


@contextmanager
def write_folder(path: StrPath, format: Format) -> Iterator[FolderWriter]:
    """Write an artefact atomically. It replaces only an empty folder or one of its own kind."""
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
    """Open an artefact of this version or an earlier one."""
    folder = user_path(path)
    if not folder.exists():
        recover(folder.resolve().parent)  # a run may have been killed as it replaced the folder
    if not folder.exists():
        raise CountbridgeError(f"{folder}: no such folder")
    if not (folder / MANIFEST).is_file():
        raise CountbridgeError(f"{folder}: is not a saved {format.kind}: it has no {MANIFEST}")
    manifest = read_json(folder / MANIFEST, _REMEDY)
    match manifest:
        case {"format": str(kind)} if kind != f"countbridge.{format.kind}":
            raise CountbridgeError(f"{folder / MANIFEST}: describes {kind}, not a {format.kind}")
        case {"version": int(version)} if version > format.version:
            raise CountbridgeError(
                f"{folder / MANIFEST}: has format version {version}, and this countbridge reads up "
                f"to {format.version}; upgrade countbridge"
            )
        case {"version": int(version), "meta": dict(meta), "files": dict(files), "crc32": crc} if (
            crc == _manifest_checksum(manifest)
        ):
            return FolderReader(folder, version, meta, files)
    raise CountbridgeError(f"{folder / MANIFEST}: is damaged; {_REMEDY}")


def is_stored(path: StrPath, format: Format) -> bool:
    """Tell whether a folder says that it is an artefact of this kind."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((user_path(path) / MANIFEST).read_bytes())
        return bool(manifest["format"] == f"countbridge.{format.kind}")
    return False


def check_destination(path: StrPath, format: Format) -> None:
    """Refuse now what `write_folder` would refuse after long work."""
    if user_path(path).is_file():
        raise CountbridgeError(
            f"{path}: is a file, and a {format.kind} is a folder; give a new name"
        )
    check_replaceable(path, format)


def check_replaceable(path: StrPath, format: Format) -> None:
    """Refuse a destination whose replacement would lose a user's files."""
    folder = user_path(path)
    if not folder.is_dir():
        return
    present = {entry.name for entry in folder.iterdir()} - {".snakemake_timestamp", ".DS_Store"}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == f"countbridge.{format.kind}":
            present -= {MANIFEST, *manifest["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        pass
    if present:
        raise CountbridgeError(
            f"{folder}: holds {min(present)!r}, which is no part of a saved {format.kind}; "
            "choose a new or empty folder"
        )


def link_duplicates(path: StrPath, others: Iterable[StrPath]) -> None:
    """Replace each array that one of the other folders has too by a hard link to that one.

    No stored file is changed in place, so each folder stays whole whatever happens to the rest.
    """
    candidates = [file for other in others for file in Path(other).glob("*.npy")]
    for file in Path(path).glob("*.npy"):
        for twin in (each for each in candidates if each.parent != file.parent):
            with suppress(OSError):  # it has just been deleted, or the disk has no hard links
                if filecmp.cmp(file, twin, shallow=False):
                    with stage_in(file.parent.parent) as stage:
                        os.link(twin, stage / file.name)
                        (stage / file.name).replace(file)
                    break


def _manifest_checksum(manifest: Mapping[str, Any]) -> int:
    content = {key: value for key, value in manifest.items() if key != "crc32"}
    return zlib.crc32(json.dumps(content, sort_keys=True).encode())


def _fingerprint(file: Path) -> dict[str, int]:
    return {"bytes": file.stat().st_size, "crc32": crc32_of(file)}


def read_json(file: Path, remedy: str = "delete it and run again") -> Any:
    """Parse a JSON file. `remedy` ends the message if it is damaged."""
    try:
        return json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        raise CountbridgeError(f"{file}: is damaged (not valid JSON); {remedy}") from None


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
