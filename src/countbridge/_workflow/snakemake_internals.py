"""All that leans on what Snakemake does not promise: its `workflow` object, and `.snakemake/`.

It only reads them, but for one marker that a killed run leaves us to write.
envs/launcher.txt pins the version. tests/workflow/test_internals.py runs each of these against the
real Snakemake, and fails when one has moved.
"""

import os
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Any

STATE = Path(".snakemake")


def is_main_process(workflow: Any) -> bool:
    """Whether this is the process that the user started, rather than one within a job."""
    return bool(workflow.is_main_process)


def is_dry_run(workflow: Any) -> bool:
    """Known while the Snakefile is read, unlike `workflow.dryrun`."""
    return bool(workflow.output_settings.dryrun)


def is_module(workflow: Any) -> bool:
    """Whether another Snakefile is reading ours through `module`."""
    return not workflow.modifier.is_main_snakefile()


def jobs_to_run(workflow: Any) -> list[tuple[str, Any]]:
    """The rule and the wildcards of each job that this run has set out to do."""
    return [(job.rule.name, job.wildcards) for job in workflow.dag.needrun_jobs()]


def local_cores(workflow: Any) -> int | None:
    """The cores that all jobs share, or None if they go to a cluster."""
    return workflow.cores if workflow.local_exec else None


def lock_files() -> list[Path]:
    """The locks of runs that are alive, or were killed. Each dates from the start of its run."""
    return list(STATE.glob("locks/*.lock"))


def locked_outputs(locks: Iterable[Path]) -> list[str]:
    """What the runs that hold these locks set out to make."""
    of_outputs = (lock for lock in locks if lock.name.endswith(".output.lock"))
    return [output for lock in of_outputs for output in lock.read_text().splitlines()]


def is_locked(folder: str) -> bool:
    """Whether a run has set out to make something in this folder."""
    return any(Path(output).is_relative_to(folder) for output in locked_outputs(lock_files()))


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
