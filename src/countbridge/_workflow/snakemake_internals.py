"""Helpers that rely on Snakemake's internals: the `workflow` object and `.snakemake/`.

envs/launcher.txt pins Snakemake's version. tests/workflow/test_internals.py runs these helpers
against the real Snakemake, and fails if an internal has changed.
"""

import os
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

STATE_FOLDER = Path(".snakemake")


def add_handlers_in_module(workflow: Any, **handlers: Callable[[], None]) -> None:
    """Register handlers such as `onstart` if another Snakefile loads this workflow as a `module`.

    Snakemake ignores the handlers that a module declares in the usual way.
    """
    if workflow.modifier.is_main_snakefile():
        return
    for name, handler in handlers.items():
        existing = getattr(workflow, f"_{name}")
        setattr(
            workflow,
            f"_{name}",
            lambda log, handler=handler, existing=existing: (handler(), existing(log)),
        )


def max_threads(workflow: Any) -> int | None:
    """Return `--max-threads`, which the cluster profiles set to the number of cores per node."""
    return cast(int | None, workflow.resource_settings.max_threads)


def lock_files() -> list[Path]:
    """List the lock files of runs that are active or were killed.

    A lock file's mtime is the time at which the run started.
    """
    return list(STATE_FOLDER.glob("locks/*.lock"))


def locked_outputs(locks: Iterable[Path]) -> list[str]:
    """List the outputs that the runs holding these locks were going to produce."""
    output_locks = (lock for lock in locks if lock.name.endswith(".output.lock"))
    return [output for lock in output_locks for output in lock.read_text().splitlines()]


def has_used_a_cluster() -> bool:
    """Return whether the Slurm executor or the generic profile has ever submitted a job here."""
    return any((STATE_FOLDER / logs).is_dir() for logs in ("slurm_logs", "cluster"))


def metadata_path(output: str) -> Path:
    """Return the path of the metadata record that Snakemake writes when an output is finished."""
    return _record_path("metadata", output)


def mark_incomplete(output: str) -> None:
    """Mark an output as incomplete, so that the next run rebuilds it."""
    marker = _record_path("incomplete", output)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_text("{}")


def _record_path(kind: str, output: str) -> Path:
    """Return the path of an output's record under `.snakemake/<kind>/`.

    The record's name is the output's path in base64. A long name is split into nested folders.
    """
    name = urlsafe_b64encode(output.encode()).decode()
    max_length = os.pathconf(STATE_FOLDER, "PC_NAME_MAX") - 1  # leaves room for "@"
    *folders, file = (name[start : start + max_length] for start in range(0, len(name), max_length))
    return STATE_FOLDER.joinpath(kind, *(f"@{folder}" for folder in folders), file)
