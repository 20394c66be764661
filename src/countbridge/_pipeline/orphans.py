"""A killed run's cluster jobs live on. Stop them, and distrust what they finished unwatched."""

import os
import subprocess
import sys
from base64 import urlsafe_b64encode
from collections.abc import Sequence
from pathlib import Path

from countbridge._errors import CountbridgeError

STATE = Path(".snakemake")


def disown_cluster_jobs(locks: Sequence[Path], project: Path) -> None:
    """`locks` are the dead run's. They date its start, and list its outputs."""
    if not any((STATE / logs).is_dir() for logs in ("slurm_logs", "cluster")):
        return
    started = min(lock.stat().st_mtime for lock in locks)
    cancel = project / "profiles" / "cluster-generic" / "cancel_orphans.py"
    if cancel.is_file() and subprocess.run([sys.executable, cancel, str(started)]).returncode:
        raise CountbridgeError(
            "a killed run's jobs may still be on the cluster; try again, or if they have ended, "
            f"delete {STATE / 'locks'}"
        )
    for lock in locks:
        for output in lock.read_text().splitlines() if lock.name.endswith(".output.lock") else ():
            # Only the main process records an output's settings. Without that record, no later
            # change to the config would rebuild it.
            if _modified(Path(output)) > max(started, _modified(_record("metadata", output))):
                marker = _record("incomplete", output)
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.write_text("{}")


def _modified(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0


def _record(kind: str, output: str) -> Path:
    """Where Snakemake keeps such a record of an output."""
    name, width = urlsafe_b64encode(output.encode()).decode(), os.pathconf(STATE, "PC_NAME_MAX") - 1
    *folders, file = (name[start : start + width] for start in range(0, len(name), width))
    return STATE.joinpath(kind, *(f"@{folder}" for folder in folders), file)
