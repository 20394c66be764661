"""Clearing up after a killed run, and never after one that is still alive."""

import errno
import fcntl
import os
import shutil
import socket
from pathlib import Path
from urllib.parse import quote

from countbridge._pipeline.orphans import STATE, disown_cluster_jobs

_MOUNTS = Path("/proc/mounts")
# NFS and Lustre can be mounted so that each host sees only its own locks.
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=posix", "localflock"}


def clear_dead_runs(results: Path, project: Path) -> None:
    """Hold a shared lock for as long as this process lives; if it is alone, clean up first.

    The kernel drops the lock however the process ends, so being alone proves that Snakemake's own
    lock files, and any half-written drafts, were left by a dead run. The locked file lists the host
    and folder of each run since the last clean start.
    """
    STATE.mkdir(exist_ok=True)
    host, folder = quote(socket.gethostname()), quote(os.getcwdb())
    # Closing any descriptor of this file would drop the lock, so there is only this one.
    runs = os.open(STATE / "countbridge.alive", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
    try:
        fcntl.lockf(runs, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            return  # a file system without locks proves nothing
    else:
        listed = os.pread(runs, 1 << 20, 0).decode(errors="replace").split()
        hosts, folders = set(listed[::2]), set(listed[1::2])
        stale = list(STATE.glob("locks/*.lock"))
        if not stale or hosts == {host} or not _locks_are_local():
            if stale and folder in folders:  # a copy of a running project has no jobs of its own
                disown_cluster_jobs(stale, project)
            _remove(stale, results)
            os.ftruncate(runs, 0)
    fcntl.lockf(runs, fcntl.LOCK_SH)
    os.write(runs, f"{host} {folder}\n".encode())


def _remove(stale: list[Path], results: Path) -> None:
    for draft in list(results.rglob(".partial-*")) if stale else ():
        shutil.rmtree(draft, ignore_errors=True)
    for lock in stale:
        lock.unlink()


def _locks_are_local() -> bool:
    lines = _MOUNTS.read_text(errors="replace").splitlines() if _MOUNTS.exists() else []
    mounts = {
        Path(point.replace("\\040", " ")): options.split(",")
        for _, point, _, options, *_ in map(str.split, lines)
    }
    state = STATE.resolve()
    nearest = next((mounts[folder] for folder in (state, *state.parents) if folder in mounts), [])
    return not _LOCAL_LOCKS.isdisjoint(nearest)
