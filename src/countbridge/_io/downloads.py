"""Public data: from the data folder, which is only ever read, or else by a checked download."""

import hashlib
import os
import sys
import time
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_bytes
from countbridge._io.checksums import sha256_of
from countbridge._io.paths import StrPath, user_path

_RETRIES = 2
_TIMEOUT_SECONDS = 15
_USUAL_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 20, 120
_TOO_MANY_REQUESTS = 429

# Why each host has failed. Without a network, every benchmark would wait for its own time-outs.
_failed_hosts: dict[str, str] = {}


class _Limited(Exception):
    """The host will answer no more requests for now."""


class Unavailable(CountbridgeError):
    """Data is not at hand. The message says how to supply it."""


@dataclass(frozen=True)
class RemoteFile:
    """A public file. `name` is relative to the data folder.

    A `url` with `#PATH` names a file within a repository's zip, so that many take one request.
    """

    name: str
    sha256: str
    url: str


def locate(file: RemoteFile, data_dir: StrPath | None = None, download: bool = True) -> Path:
    """The data folder's file of this name, or else the cache's. Raises Unavailable."""
    chosen = data_dir or os.environ.get("COUNTBRIDGE_DATA")
    folder = user_path(chosen) if chosen else None
    if folder and (folder / file.name).is_file():
        return folder / file.name
    cached = cache_folder() / file.name
    if cached.is_file() and sha256_of(cached) == file.sha256:
        return cached
    if fault := _download(file) if download else "it has not been downloaded":
        raise Unavailable(
            f"{file.name} is missing, and {fault}; {_mend(file, is_folder_set=bool(folder))}"
        )
    return cached


def local_path(file: RemoteFile) -> Path:
    """Return the data folder's file of this name, or else the path that a download would have."""
    folder = os.environ.get("COUNTBRIDGE_DATA")
    is_supplied = folder and (user_path(folder) / file.name).is_file()
    return (user_path(folder or "") if is_supplied else cache_folder()) / file.name


def cache_folder() -> Path:
    """Return the folder that downloads go to."""
    if home := os.environ.get("COUNTBRIDGE_HOME"):
        return Path(home, "data")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "countbridge", "data")


def _download(file: RemoteFile) -> str | None:
    """Fetch into the cache, or else say why not."""
    host = urlsplit(file.url).netloc
    if os.environ.get("COUNTBRIDGE_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        return "downloads are off (COUNTBRIDGE_OFFLINE is set)"
    if host in _failed_hosts:
        return _failed_hosts[host]
    import requests  # slow to import, and seldom needed

    url, _, inside = file.url.partition("#")
    try:
        if inside:
            _extract(_fetch(url.rpartition("/")[2], None, url), inside, file)
        else:
            _fetch(file.name, file.sha256, url)
        return None
    except requests.exceptions.SSLError:
        _failed_hosts[host] = (
            f"the certificate of {host} is not trusted (behind a proxy, set REQUESTS_CA_BUNDLE to "
            "its certificate)"
        )
    except (requests.ConnectionError, requests.Timeout):
        _failed_hosts[host] = f"{host} cannot be reached"
    except _Limited:
        _failed_hosts[host] = f"{host} has had too many requests from here, so try again later"
    except OSError as error:
        return f"it could not be downloaded ({error})"
    except ValueError:
        return "the checksum of its download is not the expected one"
    return _failed_hosts[host]


def _fetch(name: str, sha256: str | None, url: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    known = {"registry": {name: sha256}, "urls": {name: url}}
    cache = pooch.Pooch(cache_folder(), "", retry_if_failed=_RETRIES, **known)
    return Path(cache.fetch(name, downloader=_get))


def _get(url: str, *arguments: Any) -> None:
    """pooch's downloader, but waiting as long as a host asks, which pooch does not."""
    import pooch
    import requests

    download = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(),
        chunk_size=1 << 18,
        headers={"User-Agent": "countbridge"},  # some hosts refuse those of libraries
        timeout=_TIMEOUT_SECONDS,
    )
    for waits in range(_RETRIES + 1):
        try:
            download(url, *arguments)
            return
        except requests.HTTPError as error:
            if error.response is None or error.response.status_code != _TOO_MANY_REQUESTS:
                raise
            asked = error.response.headers.get("Retry-After", "")
        seconds = int(asked) if asked.isdecimal() else _USUAL_WAIT_SECONDS
        if waits == _RETRIES or seconds > _LONGEST_WAIT_SECONDS:
            raise _Limited
        print(f"countbridge: waiting {seconds} s, as {urlsplit(url).netloc} asks", file=sys.stderr)
        time.sleep(seconds)


def _extract(archive: Path, inside: str, file: RemoteFile) -> None:
    """A host may pack a commit in another way tomorrow, so it is each file that is checked."""
    try:
        with zipfile.ZipFile(archive) as opened:
            top = opened.namelist()[0].partition("/")[0]
            content = opened.read(f"{top}/{inside}")
    except (zipfile.BadZipFile, zlib.error, LookupError):
        content = b""
    if hashlib.sha256(content).hexdigest() != file.sha256:
        archive.unlink()
        raise ValueError(file.name)
    write_bytes(cache_folder() / file.name, content)


def _mend(file: RemoteFile, is_folder_set: bool) -> str:
    (url, _, inside), name = file.url.partition("#"), file.name
    if "/" in name:  # one of a folder of files
        name, rest = name.split("/", 1)
        inside = f"folder {inside.removesuffix(rest)}"
    source = f"unpack {url}, and save its {inside}" if inside else f"save {url}"
    if is_folder_set:
        return f"{source} as {name} in the data folder (COUNTBRIDGE_DATA or --data-dir)"
    return f"{source} as {name} in a folder, and set COUNTBRIDGE_DATA to that folder"
