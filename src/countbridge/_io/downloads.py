"""Public data: from the data folder, which is only ever read, or else by a checked download."""

import hashlib
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_bytes
from countbridge._io.checksums import sha256_of
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import progress

_RETRIES = 2
_TIMEOUT_SECONDS, _MAX_WAIT_SECONDS = 15, 120

# Why each host has failed. Without a network, every benchmark would wait for its own time-outs.
_failed_hosts: dict[str, str] = {}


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


def is_offline() -> bool:
    """Tell whether the user has turned downloads off."""
    return os.environ.get("COUNTBRIDGE_OFFLINE", "").lower() not in ("", "0", "false", "no")


def _download(file: RemoteFile) -> str | None:
    """Fetch into the cache, or else say why not."""
    host = urlsplit(file.url).netloc
    if is_offline():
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
    except requests.exceptions.RetryError:
        _failed_hosts[host] = f"{host} is busy or has had too many requests, so try again later"
    except OSError as error:
        return f"it could not be downloaded ({error})"
    except ValueError:
        return "the checksum of its download is not the expected one"
    return _failed_hosts[host]


def _fetch(name: str, sha256: str | None, url: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    cache = pooch.Pooch(cache_folder(), "", registry={name: sha256}, urls={name: url})
    return Path(cache.fetch(name, downloader=_get))


def _get(url: str, path: str, _: object) -> None:
    """Download for pooch, whose own downloader takes no `Retry` and so ignores Retry-After."""
    import requests
    from urllib3 import Retry

    busy = (429, 500, 502, 503, 504)
    retry = Retry(
        _RETRIES, status_forcelist=busy, backoff_factor=5, retry_after_max=_MAX_WAIT_SECONDS
    )
    with requests.Session() as session, open(path, "wb") as file:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        headers = {"User-Agent": "countbridge"}  # some hosts refuse those of libraries
        response = session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        with progress("downloading", size or None, unit="B") as advance:
            for block in response.iter_content(1 << 18):
                advance(file.write(block))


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
