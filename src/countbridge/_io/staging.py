"""Hidden folders in which outputs are written, and what the next run does with a killed one's.

A stage holds the drafts in NEW. Once they are whole it gains OLD, for what they replace. So a
killed run's change is dropped if its stage lacks OLD, and is finished if it has it.
"""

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

NEW, OLD = "new", "old"
GONE = "gone"  # has an empty file for each output that goes without a successor

_OURS = f".partial-{zlib.crc32(os.fsencode(socket.gethostname())):08x}-"
_LOCK = "lock"
_DAY_SECONDS, _SWAP_SECONDS = 86_400, 60


@contextmanager
def stage_in(folder: Path) -> Iterator[Path]:
    """Yield a private stage. It is locked for as long as it is in use, however the process ends."""
    recover(folder)
    stage = folder / f"{_OURS}{secrets.token_hex(6)}"
    try:
        # On Windows, files would keep the private rights of the folder that they were made in.
        stage.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True)
        with (stage / _LOCK).open("wb") as handle:
            with suppress(OSError):  # where nothing can be locked, nothing is cleared either
                lock(handle)
            (stage / NEW).mkdir()
            yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def moves(stage: Path) -> list[tuple[Path, Path]]:
    """The renames that remain: first all that is replaced goes out, and then the drafts come in."""
    drafts, folder = sorted(stage.glob(f"{NEW}/*")), stage.parent
    names = [each.name for each in (*drafts, *stage.glob(f"{GONE}/*"))]
    leaving = [(folder / name, stage / OLD / name) for name in names if (folder / name).exists()]
    return leaving + [(draft, folder / draft.name) for draft in drafts]


def recover(folder: Path) -> None:
    """Finish or drop the changes of the runs that were killed in this folder."""
    for stage in folder.glob(".partial-*"):
        with suppress(OSError):  # it is locked, or is another user's
            _recover(stage)


def lock(file: IO[bytes]) -> None:
    """Hold an open file until it is closed. Raises OSError if another process holds it."""
    if sys.platform != "win32":  # where a file that is open cannot be deleted, which does as well
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _recover(stage: Path) -> None:
    # Another host's lock may not show here, and a stage that is just being made has none yet.
    shows_lock = stage.name.startswith(_OURS) and (stage / NEW).is_dir()
    patience = _SWAP_SECONDS if (stage / OLD).is_dir() else _DAY_SECONDS
    if not shows_lock and time.time() - stage.stat().st_mtime < patience:
        return
    with (stage / _LOCK).open("ab") as handle:
        lock(handle)
        remaining = moves(stage) if (stage / OLD).is_dir() and any(stage.glob(f"{NEW}/*")) else []
        if any(to.parent.name == OLD and to.exists() for _, to in remaining):
            return  # something else has taken an output's place since, and must not be lost
        for source, destination in remaining:
            source.replace(destination)
    (stage / _LOCK).unlink()
    shutil.rmtree(stage)
