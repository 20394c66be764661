"""Where public data is found: in gensim, in the user's data folder, or in the download cache.

The data folder is only ever read. Whatever it lacks is downloaded into the cache.
"""

import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from countbridge._catalogue import GENSIM_FILES
from countbridge._errors import CountbridgeError
from countbridge._storage import downloads
from countbridge._storage.atomic import StrPath

MANIFEST = Path(__file__).with_name("benchmark_files.tsv")


class Unavailable(CountbridgeError):
    """Data is not at hand. The message says how to supply it."""


@dataclass(frozen=True)
class RemoteFile:
    name: str  # relative to the data folder
    url: str
    sha256: str
    size: int | None = None


def data_folder(data_dir: StrPath | None = None) -> Path | None:
    chosen = data_dir or os.environ.get("COUNTBRIDGE_DATA")
    return Path(chosen).expanduser() if chosen else None


def cache_folder() -> Path:
    if home := os.environ.get("COUNTBRIDGE_HOME"):
        return Path(home, "data")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "countbridge", "data")


@cache
def remote_files(benchmark: str) -> tuple[RemoteFile, ...]:
    rows = (line.split("\t") for line in MANIFEST.read_text(encoding="utf-8").splitlines()[1:])
    return tuple(
        RemoteFile(name, url, sha256, int(size))
        for owner, name, size, sha256, url in rows
        if owner == benchmark
    )


def locate_benchmark(
    name: str, data_dir: StrPath | None = None, download: bool = True
) -> list[Path]:
    """The files of a benchmark in the catalogue. Raises Unavailable."""
    if name in GENSIM_FILES:
        return [_gensim_file(GENSIM_FILES[name])]
    return [_locate(file, data_dir, download) for file in remote_files(name)]


def unavailable_reason(
    name: str, data_dir: StrPath | None = None, download: bool = True
) -> str | None:
    """Why a benchmark cannot be had and how to supply it, or None if it is at hand."""
    if name in GENSIM_FILES:
        return None  # the caller's own environment need not have gensim
    try:
        locate_benchmark(name, data_dir, download)
    except Unavailable as error:
        return str(error)
    return None


def cached_file(
    name: str, url: str, sha256: str, data_dir: StrPath | None = None, download: bool = True
) -> Path:
    """The data folder's file of this name, or else a checked download. Raises Unavailable."""
    return _locate(RemoteFile(name, url, sha256), data_dir, download)


def _locate(file: RemoteFile, data_dir: StrPath | None, download: bool) -> Path:
    folder = data_folder(data_dir)
    if folder and (folder / file.name).is_file():
        return folder / file.name
    cached = cache_folder() / file.name
    try:
        if download:
            downloads.download(file.url, file.sha256, cached, file.size)
        elif not downloads.has_checksum(cached, file.sha256):
            raise CountbridgeError("it has not been downloaded")
    except CountbridgeError as error:
        raise Unavailable(f"{file.name} is missing, and {error}; {_mend(file, folder)}") from None
    return cached


def _mend(file: RemoteFile, folder: Path | None) -> str:
    source, name = file.url, file.name
    if "/" in name:  # one of a folder of files
        name, inside = name.split("/", 1)
        source = f"the folder {source.removesuffix(inside)}"
    if folder:
        return f"save {source} as {folder / name}"
    return f"save {source} as {name} in a folder, and set COUNTBRIDGE_DATA to that folder"


def _gensim_file(name: str) -> Path:
    spec = find_spec("gensim")  # importing it takes a second
    if spec and spec.origin:
        path = Path(spec.origin).parent / "test" / "test_data" / name
        if path.is_file():
            return path
    raise Unavailable(f"gensim's file {name} is missing; install gensim again with pip or conda")
