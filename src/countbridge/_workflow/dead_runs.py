"""Clearing up after a killed run, and never after one that is still alive."""

import errno
import fcntl
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from countbridge._errors import CountbridgeError
from countbridge._workflow.snakemake_internals import (
    STATE,
    has_used_a_cluster,
    lock_files,
    locked_outputs,
    mark_incomplete,
    settings_record,
)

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
        stale = lock_files()
        if not stale or hosts == {host} or not _locks_are_local():
            # A copy of a running project has no jobs of its own.
            if stale and folder in folders and has_used_a_cluster():
                _disown_cluster_jobs(stale, project)
            _remove(stale, results)
            os.ftruncate(runs, 0)
    fcntl.lockf(runs, fcntl.LOCK_SH)
    os.write(runs, f"{host} {folder}\n".encode())


def _disown_cluster_jobs(locks: list[Path], project: Path) -> None:
    """A killed run's jobs live on. Stop them, and distrust what they finished unwatched."""
    started = min(lock.stat().st_mtime for lock in locks)
    cancel = project / "profiles" / "cluster-generic" / "cancel_orphans.py"
    if cancel.is_file() and subprocess.run([sys.executable, cancel, str(started)]).returncode:
        raise CountbridgeError(
            "a killed run's jobs may still be on the cluster; try again, or if they have ended, "
            f"delete {locks[0].parent}"
        )
    for output in locked_outputs(locks):
        # Only the main process records an output's settings. Without that record, no later change
        # to the config would rebuild it.
        if _modified(Path(output)) > max(started, _modified(settings_record(output))):
            mark_incomplete(output)


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0


def _remove(stale: list[Path], results: Path) -> None:
    if not stale:
        return
    for draft in list(results.rglob(".partial-*")):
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
