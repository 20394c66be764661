"""All that leans on what Snakemake does not promise: its `workflow` object, and `.snakemake/`.

envs/launcher.txt pins the version. tests/workflow/test_internals.py runs each of these against the
real Snakemake, and fails when one has moved.
"""

import os
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

STATE = Path(".snakemake")


def add_handlers_in_module(workflow: Any, **handlers: Callable[[], None]) -> None:
    """Have `onstart` and the like called under `module`, where Snakemake ignores them."""
    if workflow.modifier.is_main_snakefile():
        return
    for name, ours in handlers.items():
        theirs = getattr(workflow, f"_{name}")
        setattr(workflow, f"_{name}", lambda log, ours=ours, theirs=theirs: (ours(), theirs(log)))


def max_threads(workflow: Any) -> int | None:
    """Return `--max-threads`, which the cluster profiles set to the cores of a node."""
    return cast(int | None, workflow.resource_settings.max_threads)


def lock_files() -> list[Path]:
    """The locks of runs that are alive, or were killed. Each dates from the start of its run."""
    return list(STATE.glob("locks/*.lock"))


def locked_outputs(locks: Iterable[Path]) -> list[str]:
    """What the runs that hold these locks set out to make."""
    of_outputs = (lock for lock in locks if lock.name.endswith(".output.lock"))
    return [output for lock in of_outputs for output in lock.read_text().splitlines()]


def has_used_a_cluster() -> bool:
    """Whether the Slurm executor or our generic profile has ever submitted a job from here."""
    return any((STATE / logs).is_dir() for logs in ("slurm_logs", "cluster"))


def settings_record(output: str) -> Path:
    """The file in which Snakemake notes how an output was made, once it has seen the job end."""
    return _record("metadata", output)


def mark_incomplete(output: str) -> None:
    """Have the next run make this output again."""
    marker = _record("incomplete", output)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_text("{}")


def _record(kind: str, output: str) -> Path:
    name, width = urlsafe_b64encode(output.encode()).decode(), os.pathconf(STATE, "PC_NAME_MAX") - 1
    *folders, file = (name[start : start + width] for start in range(0, len(name), width))
    return STATE.joinpath(kind, *(f"@{folder}" for folder in folders), file)
