"""Hidden folders in which outputs are written. The next run clears those of a killed one."""

import os
import secrets
import shutil
import socket
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

NEW, OLD = "new", "old"  # a stage's folders: for the drafts, and for what they replace

_OURS = f".partial-{zlib.crc32(os.fsencode(socket.gethostname())):08x}-"
_LOCK = "lock"
_DAY_SECONDS = 86_400


@contextmanager
def stage_in(folder: Path) -> Iterator[Path]:
    """Yield a private stage. It is locked for as long as it is in use, however the process ends."""
    for left in folder.glob(".partial-*"):
        with suppress(OSError):  # it is locked, or is another user's
            _clear(left)
    stage = folder / f"{_OURS}{secrets.token_hex(6)}"
    try:
        # On Windows, files would keep the private rights of the folder that they were made in.
        stage.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True)
        with (stage / _LOCK).open("wb") as lock:
            with suppress(OSError):  # where nothing can be locked, nothing is cleared either
                _lock(lock)
            (stage / NEW).mkdir()
            yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _clear(stage: Path) -> None:
    # Another host's lock may not show here, and a stage that is just being made has none yet.
    shows_lock = stage.name.startswith(_OURS) and (stage / NEW).is_dir()
    if not shows_lock and time.time() - stage.stat().st_mtime < _DAY_SECONDS:
        return
    if any(stage.glob(f"{OLD}/*")) and any(stage.glob(f"{NEW}/*")):
        return  # killed between two renames, so it holds the only copy of an old output
    with (stage / _LOCK).open("ab") as lock:
        _lock(lock)
    (stage / _LOCK).unlink()
    shutil.rmtree(stage)


def _lock(file: IO[bytes]) -> None:
    if sys.platform != "win32":  # where a file that is open cannot be deleted, which does as well
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
