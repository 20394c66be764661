"""Access to public data files, such as benchmarks and corpora.

Users can supply these files in a data folder, which countbridge never writes to. By default, its
path comes from the environment variable COUNTBRIDGE_DATA. A file that is not in the data folder is
downloaded to a cache, and its checksum is verified.
"""

import hashlib
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from countbridge._errors import CountbridgeError
from countbridge._io.atomic import write_bytes
from countbridge._io.checksums import file_sha256
from countbridge._io.paths import StrPath, user_path
from countbridge._io.progress import progress

_RETRIES = 2
_TIMEOUT_SECONDS, _MAX_WAIT_SECONDS = 15, 120

# The reason for each host's failure. A host that has failed is not tried again, because without a
# network every file would wait for its own timeout.
_failed_hosts: dict[str, str] = {}


class DataUnavailableError(CountbridgeError):
    """Raised when a data file is missing and cannot be downloaded. The message gives the fix."""


@dataclass(frozen=True)
class RemoteFile:
    """A downloadable public file. `name` is relative to the data folder.

    A `url` ending in `#PATH` refers to a file inside a repository's zip archive. The archive is
    downloaded only once, however many of its files are needed.
    """

    name: str
    sha256: str
    url: str


def locate_file(file: RemoteFile, data_dir: StrPath | None = None, download: bool = True) -> Path:
    """Return a file's path in the data folder or the cache, downloading it if necessary.

    Raises DataUnavailableError if the file cannot be obtained.
    """
    data_path = data_dir or os.environ.get("COUNTBRIDGE_DATA")
    folder = user_path(data_path) if data_path else None
    if folder and (folder / file.name).is_file():
        return folder / file.name
    cached = cache_folder() / file.name
    if cached.is_file() and file_sha256(cached) == file.sha256:
        return cached
    failure_reason = _download(file) if download else "it has not been downloaded"
    if failure_reason:
        advice = _manual_download_advice(file, is_folder_set=bool(folder))
        raise DataUnavailableError(f"{file.name} is missing, and {failure_reason}; {advice}")
    return cached


def local_path(file: RemoteFile) -> Path:
    """Return a file's path in the data folder if it exists there, otherwise its cache path."""
    folder = os.environ.get("COUNTBRIDGE_DATA")
    is_supplied = folder and (user_path(folder) / file.name).is_file()
    return (user_path(folder or "") if is_supplied else cache_folder()) / file.name


def cache_folder() -> Path:
    """Return the folder in which downloads are cached."""
    if home := os.environ.get("COUNTBRIDGE_HOME"):
        return Path(home, "data")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "countbridge", "data")


def is_offline() -> bool:
    """Return whether the user has disabled downloads."""
    return os.environ.get("COUNTBRIDGE_OFFLINE", "").lower() not in ("", "0", "false", "no")


def _download(file: RemoteFile) -> str | None:
    """Download a file into the cache. Return None on success, or the reason for the failure."""
    host = urlsplit(file.url).netloc
    if is_offline():
        return "downloads are off (COUNTBRIDGE_OFFLINE is set)"
    if host in _failed_hosts:
        return _failed_hosts[host]
    import requests  # slow to import, and seldom needed

    url, _, inner_path = file.url.partition("#")
    try:
        if inner_path:
            _extract(_fetch(url.rpartition("/")[2], None, url), inner_path, file)
        else:
            _fetch(file.name, file.sha256, url)
        return None
    except requests.exceptions.SSLError:
        _failed_hosts[host] = (
            f"the certificate of {host} is not trusted (behind a proxy, set REQUESTS_CA_BUNDLE to "
            "the path of the proxy's certificate)"
        )
    except (requests.ConnectionError, requests.Timeout):
        _failed_hosts[host] = f"{host} cannot be reached"
    except requests.exceptions.RetryError:
        _failed_hosts[host] = f"{host} is busy or has had too many requests, so try again later"
    except OSError as error:
        return f"it could not be downloaded ({error})"
    except ValueError:
        return "the downloaded file has the wrong checksum"
    return _failed_hosts[host]


def _fetch(name: str, sha256: str | None, url: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    cache = pooch.Pooch(cache_folder(), "", registry={name: sha256}, urls={name: url})
    return Path(cache.fetch(name, downloader=_http_download))


def _http_download(url: str, path: str, _: object) -> None:
    """Download a URL for pooch, whose default downloader ignores the Retry-After header."""
    import requests
    from urllib3 import Retry

    retry_statuses = (429, 500, 502, 503, 504)
    retry = Retry(
        _RETRIES,
        status_forcelist=retry_statuses,
        backoff_factor=5,
        retry_after_max=_MAX_WAIT_SECONDS,
    )
    with requests.Session() as session, open(path, "wb") as file:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        headers = {"User-Agent": "countbridge"}  # some hosts block library user agents
        response = session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0))
        with progress("downloading", size or None, unit="B") as advance:
            for block in response.iter_content(1 << 18):
                advance(file.write(block))


def _extract(archive: Path, inner_path: str, file: RemoteFile) -> None:
    """Extract one file from a repository's zip archive into the cache, and verify its checksum.

    The archive itself has no fixed checksum, because the host may repack the same commit.
    """
    try:
        with zipfile.ZipFile(archive) as zip_file:
            root = zip_file.namelist()[0].partition("/")[0]
            content = zip_file.read(f"{root}/{inner_path}")
    except (zipfile.BadZipFile, zlib.error, LookupError):
        content = b""
    if hashlib.sha256(content).hexdigest() != file.sha256:
        archive.unlink()
        raise ValueError(file.name)
    write_bytes(cache_folder() / file.name, content)


def _manual_download_advice(file: RemoteFile, is_folder_set: bool) -> str:
    """Return instructions for downloading a file manually."""
    url, _, inner_path = file.url.partition("#")
    name, archive_item = file.name, inner_path
    if "/" in name:  # the file belongs to a folder, so ask for the whole folder
        name, path_in_folder = name.split("/", 1)
        archive_item = f"folder {inner_path.removesuffix(path_in_folder)}"
    action = f"unpack {url}, and save its {archive_item}" if archive_item else f"save {url}"
    if is_folder_set:
        return f"{action} as {name} in the data folder (by default, $COUNTBRIDGE_DATA)"
    return f"{action} as {name} in a folder, and set COUNTBRIDGE_DATA to that folder"
