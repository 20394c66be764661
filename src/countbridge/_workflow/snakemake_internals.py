"""All that leans on what Snakemake does not promise: its `workflow` object, and `.snakemake/`.

envs/launcher.txt pins the version. tests/workflow/test_internals.py runs each of these against the
real Snakemake, and fails when one has moved.
"""

import os
import sys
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


def make_grouped_steps_take_turns(workflow: Any) -> None:
    """On a cluster, give each job one of the resource `turns`, which each grouped step asks for.

    Side by side, steps would ask for the sum of their cores and memory, which a small node lacks.
    """
    if workflow.resource_settings.nodes:
        workflow.register_resource("turns", 1)


def drop_idle_rate_limiter(workflow: Any) -> None:
    """We never reach the default limit of 100 jobs a second, so turn it off.

    Under any limit, each finished job leaves a timer that plans all waiting jobs again every
    second, and those soon eat into a core.
    """
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and limiter.max_jobs >= 100 * limiter.timespan:
        workflow.scheduler.job_rate_limiter = None


def trust_our_conda() -> None:
    """Under ./run, which pins conda and its settings, spare Snakemake two slow starts of it.

    Snakemake would also warn of a loose channel priority, since it does not read the variable.
    """
    if "COUNTBRIDGE_HOME" in os.environ and os.environ.get("CONDA_CHANNEL_PRIORITY") == "strict":
        sys.modules["snakemake.deployment.conda"].Conda._check = lambda _: None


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
