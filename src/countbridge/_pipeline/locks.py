"""Clearing up after a killed run, and never after one that is still alive."""

import errno
import fcntl
import os
import shutil
from pathlib import Path


def clear_dead_runs(results: Path) -> None:
    """Hold a shared lock for as long as this process lives; if it is alone, clean up first.

    The kernel drops the lock however the process ends, so being alone proves that Snakemake's own
    lock files, and any half-written drafts, were left by a dead run.
    """
    state = Path(".snakemake")
    state.mkdir(exist_ok=True)
    descriptor = os.open(state / "countbridge.alive", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            return  # a file system without locks proves nothing
    else:
        stale = list(state.glob("locks/*.lock"))
        if stale:
            for draft in list(results.rglob(".partial-*")):
                shutil.rmtree(draft, ignore_errors=True)
        for lock in stale:
            lock.unlink()
    fcntl.lockf(descriptor, fcntl.LOCK_SH)
