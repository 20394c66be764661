"""Public data: from the data folder, which is only ever read, or else by a checked download."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from countbridge._errors import CountbridgeError
from countbridge._io.checksum import sha256_of
from countbridge._io.paths import StrPath, user_path

_RETRIES = 2
_TIMEOUT_SECONDS = 15

# Without a network, each benchmark would otherwise wait for its own time-outs.
_unreachable_hosts: set[str] = set()


class Unavailable(CountbridgeError):
    """Data is not at hand. The message says how to supply it."""


@dataclass(frozen=True)
class RemoteFile:
    """A public file. `name` is relative to the data folder."""

    name: str
    sha256: str
    url: str


def locate(file: RemoteFile, data_dir: StrPath | None = None, download: bool = True) -> Path:
    """The data folder's file of this name, or else the cache's. Raises Unavailable."""
    chosen = data_dir or os.environ.get("COUNTBRIDGE_DATA")
    folder = user_path(chosen) if chosen else None
    if folder and (folder / file.name).is_file():
        return folder / file.name
    cached = _cache_folder() / file.name
    if cached.is_file() and sha256_of(cached) == file.sha256:
        return cached
    if fault := _download(file) if download else "it has not been downloaded":
        raise Unavailable(f"{file.name} is missing, and {fault}; {_mend(file, folder)}")
    return cached


def _cache_folder() -> Path:
    if home := os.environ.get("COUNTBRIDGE_HOME"):
        return Path(home, "data")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "countbridge", "data")


def _download(file: RemoteFile) -> str | None:
    """Fetch into the cache, or else say why not."""
    host = urlsplit(file.url).netloc
    if os.environ.get("COUNTBRIDGE_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        return "downloads are off (COUNTBRIDGE_OFFLINE is set)"
    if host in _unreachable_hosts:
        return f"{host} cannot be reached"
    import pooch  # slow to import, and seldom needed
    import requests

    pooch.get_logger().setLevel("WARNING")
    known = {"registry": {file.name: file.sha256}, "urls": {file.name: file.url}}
    downloader = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty() and "/" not in file.name,
        chunk_size=1 << 18,
        headers={"User-Agent": "countbridge"},  # some hosts refuse those of libraries
        timeout=_TIMEOUT_SECONDS,
    )
    try:
        cache = pooch.Pooch(_cache_folder(), "", retry_if_failed=_RETRIES, **known)
        cache.fetch(file.name, downloader=downloader)
    except (requests.ConnectionError, requests.Timeout):
        _unreachable_hosts.add(host)
        return f"{host} cannot be reached"
    except OSError as error:
        return f"it could not be downloaded ({error})"
    except ValueError:
        return "the checksum of its download is not the expected one"
    return None


def _mend(file: RemoteFile, folder: Path | None) -> str:
    source, name = file.url, file.name
    if "/" in name:  # one of a folder of files
        name, inside = name.split("/", 1)
        source = f"the folder {source.removesuffix(inside)}"
    if folder:
        return f"save {source} as {folder / name}"
    return f"save {source} as {name} in a folder, and set COUNTBRIDGE_DATA to that folder"
