"""Downloads that are checked, retried and atomic."""

import hashlib
import http.client
import os
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from countbridge._errors import CountbridgeError
from countbridge._progress import progress
from countbridge._storage.atomic import StrPath, atomic_file

_PAUSES_SECONDS = (0.0, 0.5, 2.0)  # before each attempt
_TIMEOUT_SECONDS = 15
_MAX_BYTES = 1 << 32
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}

# Without a network, each of some 170 files would otherwise wait for its own time-outs.
_unreachable_hosts: dict[str, str] = {}


class _AttemptFailed(Exception):
    def __init__(self, cause: str, *, retry: bool = True, reached: bool = True) -> None:
        super().__init__(cause)
        self.retry = retry
        self.reached = reached


def offline() -> bool:
    return os.environ.get("COUNTBRIDGE_OFFLINE", "").lower() not in ("", "0", "false", "no")


def has_checksum(path: Path, sha256: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, "sha256").hexdigest() == sha256


def download(url: str, sha256: str, destination: StrPath, size: int | None = None) -> None:
    """Fetch `url` unless `destination` holds it already. `size` caps what is accepted."""
    if has_checksum(Path(destination), sha256):
        return
    if offline():
        raise CountbridgeError("downloads are off (COUNTBRIDGE_OFFLINE is set)")
    host = urlsplit(url).netloc
    if host in _unreachable_hosts:
        raise CountbridgeError(_unreachable_hosts[host])
    failures = []
    for pause in _PAUSES_SECONDS:
        time.sleep(pause)
        try:
            with atomic_file(destination) as draft:
                _attempt(url, sha256, draft, size or _MAX_BYTES)
            return
        except _AttemptFailed as failure:
            failures.append(failure)
            if not failure.retry:
                break
    if any(failure.reached for failure in failures):
        raise CountbridgeError(f"{url} could not be downloaded ({failures[-1]})")
    _unreachable_hosts[host] = f"{host} cannot be reached ({failures[-1]})"
    raise CountbridgeError(_unreachable_hosts[host])


def _attempt(url: str, sha256: str, draft: Path, max_bytes: int) -> None:
    digest, received = hashlib.sha256(), 0
    with (
        _connect(url) as response,
        draft.open("wb") as out,
        progress(f"downloading {draft.name}", response.length, "B") as advance,
    ):
        while block := _receive(response):
            received += len(block)
            if received > max_bytes:
                raise _AttemptFailed(f"it has more than the expected {max_bytes:,} bytes")
            digest.update(block)
            out.write(block)
            advance(len(block))
    if digest.hexdigest() != sha256:
        raise _AttemptFailed(f"the checksum of its {received:,} bytes is not the expected one")


def _connect(url: str) -> http.client.HTTPResponse:
    # Some hosts refuse urllib's own User-Agent.
    request = urllib.request.Request(url, headers={"User-Agent": "countbridge"})
    try:
        response: http.client.HTTPResponse = urllib.request.urlopen(
            request, timeout=_TIMEOUT_SECONDS
        )
    except urllib.error.HTTPError as error:
        error.close()
        raise _AttemptFailed(f"HTTP {error.code}", retry=error.code in _PASSING_STATUSES) from None
    except (OSError, http.client.HTTPException) as error:
        raise _AttemptFailed(str(getattr(error, "reason", error)), reached=False) from None
    return response


def _receive(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read(1 << 18)
    except (OSError, http.client.HTTPException) as error:
        raise _AttemptFailed(f"the connection broke: {error}") from None
