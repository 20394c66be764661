"""Clean up after a killed run, without disturbing a run that is still alive.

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
from countbridge._workflow.console import exit_on_user_error
from countbridge._workflow.snakemake_internals import (
    STATE_FOLDER,
    has_used_a_cluster,
    lock_files,
    locked_outputs,
    mark_incomplete,
    metadata_path,
)

_CANCEL_ORPHANS = Path("profiles/cluster-generic/cancel_orphans.py")
_MOUNTS = Path("/proc/mounts")
# NFS and Lustre mount options under which each host sees only its own locks.
_LOCAL_LOCK_OPTIONS = {"nolock", "local_lock=all", "local_lock=posix", "localflock"}


def clean_up_dead_runs() -> None:
    """If no other run is alive, remove what dead runs left behind. Then register this run.

    Each run records its host and project folder in a file, the *registry*, and holds a shared
    `fcntl` lock on that file. The kernel releases this lock even if the process is killed. So if
    the registry can be locked exclusively, no run is alive. Any partial outputs, and any lock files
    that Snakemake itself wrote, must then come from a dead run.
    """
    registry = _open_run_registry()
    try:
        fcntl.lockf(registry, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EAGAIN):
            return  # without file locking, other runs cannot be ruled out
    else:
        host, folder = _host_and_folder()
        entries = os.pread(registry, 1 << 20, 0).decode(errors="replace").split()
        recorded_hosts, recorded_folders = set(entries[::2]), set(entries[1::2])
        stale_locks = lock_files()
        # If hosts cannot see each other's `fcntl` locks, a run on another host may still be alive.
        may_be_alive_elsewhere = stale_locks and recorded_hosts != {host} and _locks_are_local()
        if not may_be_alive_elsewhere:
            # If the registry does not list this folder, the project was copied here. The recorded
            # cluster jobs then belong to the original project, and must keep running.
            if stale_locks and folder in recorded_folders and has_used_a_cluster():
                _clean_up_cluster_jobs(stale_locks)
            _remove_stale_files(stale_locks)
            os.ftruncate(registry, 0)
    mark_alive()


def mark_alive() -> None:
    """Record this run, and hold a shared lock on the registry until the process ends.

    The Snakefile's `onstart` handler also calls this, in case Snakemake was started without ./run.
    """
    registry = _open_run_registry()
    with suppress(OSError):  # the file system may not support locks
        fcntl.lockf(registry, fcntl.LOCK_SH)
        os.write(registry, f"{' '.join(_host_and_folder())}\n".encode())


def _open_run_registry() -> int:
    """Open the file that lists the host and folder of each run since the last clean-up.

    Closing any descriptor of this file would release the process's `fcntl` lock. The descriptor is
    therefore never closed, and stays open across `exec`.
    """
    STATE_FOLDER.mkdir(exist_ok=True)
    registry = os.open(
        STATE_FOLDER / "countbridge.alive", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666
    )
    os.set_inheritable(registry, True)
    return registry


def _host_and_folder() -> tuple[str, str]:
    return quote(socket.gethostname()), quote(os.getcwdb())


def _clean_up_cluster_jobs(locks: list[Path]) -> None:
    """Cancel a killed run's cluster jobs, and mark outputs that lack metadata as incomplete."""
    start_time = min(lock.stat().st_mtime for lock in locks)
    command = [sys.executable, str(_CANCEL_ORPHANS), str(start_time)]
    if _CANCEL_ORPHANS.is_file() and subprocess.run(command).returncode:
        raise CountbridgeError(
            "a killed run's jobs may still be on the cluster; try again, or delete "
            f"{locks[0].parent} if you know that they have ended"
        )
    for output in locked_outputs(locks):
        # The main Snakemake process writes each output's metadata, which includes the params. If a
        # job finished after that process died, its params were never recorded, and a later config
        # change would not trigger a rerun.
        if _mtime(Path(output)) > max(start_time, _mtime(metadata_path(output))):
            mark_incomplete(output)


def _mtime(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0


def _remove_stale_files(stale_locks: list[Path]) -> None:
    """Delete the stale lock files and, if there were any, all partial outputs."""
    if not stale_locks:
        return
    for partial_output in list(Path("results").rglob(".partial-*")):
        shutil.rmtree(partial_output, ignore_errors=True)
    for lock in stale_locks:
        lock.unlink()


def _locks_are_local() -> bool:
    """Return whether the project is on a mount whose locks are invisible to other hosts."""
    lines = _MOUNTS.read_text(errors="replace").splitlines() if _MOUNTS.exists() else []
    mounts = {
        Path(mount_point.replace("\\040", " ")): options.split(",")
        for _, mount_point, _, options, *_ in map(str.split, lines)
    }
    state_folder = STATE_FOLDER.resolve()
    mount_options = next(
        (mounts[folder] for folder in (state_folder, *state_folder.parents) if folder in mounts), []
    )
    return not _LOCAL_LOCK_OPTIONS.isdisjoint(mount_options)


if __name__ == "__main__":
    with exit_on_user_error():
        clean_up_dead_runs()
    os.environ.pop("PYTHONPATH", None)
    os.execvp(sys.argv[1], sys.argv[1:])
