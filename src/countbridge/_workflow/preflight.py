"""Clear up after a killed run, and never after one that is still alive.

./run starts Snakemake through this module: python -m countbridge._workflow.preflight COMMAND...
"""

import errno
import fcntl
import os
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from countbridge._errors import CountbridgeError
from countbridge._workflow.outcome import one_line_errors
from countbridge._workflow.snakemake_internals import (
    STATE,
    has_used_a_cluster,
    lock_files,
    locked_outputs,
    mark_incomplete,
    settings_record,
)

_CANCEL_ORPHANS = Path("profiles/cluster-generic/cancel_orphans.py")
_MOUNTS = Path("/proc/mounts")
# NFS and Lustre can be mounted so that each host sees only its own locks.
_LOCAL_LOCKS = {"nolock", "local_lock=all", "local_lock=posix", "localflock"}


def clear_dead_runs() -> None:
    """Mark this process as a live run. If there is no other, clean up first.

    The kernel drops a lock however its process ends. So getting the lock alone proves that
    Snakemake's own lock files, and any half-written drafts, were left by a dead run.
    """
    runs = _open_list_of_runs()
    try:
        fcntl.lockf(runs, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            return  # a file system without locks proves nothing
    else:
        host, folder = _this_run()
        listed = os.pread(runs, 1 << 20, 0).decode(errors="replace").split()
        hosts, folders = set(listed[::2]), set(listed[1::2])
        stale = lock_files()
        if not stale or hosts == {host} or not _locks_are_local():
            # A copy of a running project has no jobs of its own.
            if stale and folder in folders and has_used_a_cluster():
                _disown_cluster_jobs(stale)
            _remove(stale)
            os.ftruncate(runs, 0)
    mark_alive()


def mark_alive() -> None:
    """Hold a shared lock until this process ends. `onstart` calls this for a bare `snakemake`."""
    runs = _open_list_of_runs()
    with suppress(OSError):  # the file system has no locks
        fcntl.lockf(runs, fcntl.LOCK_SH)
        os.write(runs, f"{' '.join(_this_run())}\n".encode())


def _open_list_of_runs() -> int:
    """Open the file with the host and folder of each run since the last clean start.

    Closing any descriptor of it would drop the lock, so none is ever closed, not even by `exec`.
    """
    STATE.mkdir(exist_ok=True)
    runs = os.open(STATE / "countbridge.alive", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
    os.set_inheritable(runs, True)
    return runs


def _this_run() -> tuple[str, str]:
    return quote(socket.gethostname()), quote(os.getcwdb())


def _disown_cluster_jobs(locks: list[Path]) -> None:
    """A killed run's jobs live on. Stop them, and distrust what they finished unwatched."""
    started = min(lock.stat().st_mtime for lock in locks)
    command = [sys.executable, str(_CANCEL_ORPHANS), str(started)]
    if _CANCEL_ORPHANS.is_file() and subprocess.run(command).returncode:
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


def _remove(stale: list[Path]) -> None:
    if not stale:
        return
    for draft in list(Path("results").rglob(".partial-*")):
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


if __name__ == "__main__":
    with one_line_errors():
        clear_dead_runs()
    os.environ.pop("PYTHONPATH", None)
    os.execvp(sys.argv[1], sys.argv[1:])
