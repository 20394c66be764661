"""The commands that submit, query and cancel a job on each supported scheduler."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# Holds each job's script, log and exit status.
JOBS_FOLDER = Path(".snakemake", "cluster").resolve()


@dataclass(frozen=True)
class Request:
    """The resources that one job requests."""

    threads: int
    megabytes: int
    minutes: int
    account: str | None
    queue: str | None
    log: str

    @property
    def walltime(self) -> str:
        """The time limit, as H:MM."""
        return f"{self.minutes // 60}:{self.minutes % 60:02}"

    def optional_args(self, account_flag: str, queue_flag: str) -> list[str]:
        """Return the arguments for the account and the queue, omitting any that is not set."""
        options = ((account_flag, self.account), (queue_flag, self.queue))
        return [arg for flag, value in options if value for arg in (flag, str(value))]


@dataclass(frozen=True)
class Scheduler:
    """A scheduler's commands, and regexes for parsing their output."""

    name: str
    submit: Callable[[Request], list[str]]  # builds a command that reads the script from stdin
    job_id: str  # a regex that captures the job id in that command's output
    query: list[str]
    ended: str  # a regex for the output of `query` if the job has finished or is unknown
    cancel: str
    stuck: str = "(?!)"  # a regex for a job that failed to start and would wait indefinitely

    def is_alive(self, job: str) -> bool:
        """Return whether a job is still queued or running. Cancel it if it is stuck.

        If the query fails, the job is assumed to be alive.
        """
        result = subprocess.run([*self.query, job], capture_output=True, text=True)
        if reason := re.search(self.stuck, result.stdout):
            subprocess.run([self.cancel, job], stdout=subprocess.DEVNULL)
            with (JOBS_FOLDER / "stuck.log").open("a") as log:
                print(f"job {job} was cancelled: {reason[0]}", file=log)
            return False
        return not re.search(self.ended, result.stdout + result.stderr)


def _pbs(job: Request) -> list[str]:
    return _qsub(job, f"select=1:ncpus={job.threads}:mem={job.megabytes}mb")


def _torque(job: Request) -> list[str]:
    return _qsub(job, f"nodes=1:ppn={job.threads},mem={job.megabytes}mb")


def _qsub(job: Request, node: str) -> list[str]:
    limits = ["-S", "/bin/sh", "-l", node, "-l", f"walltime={job.walltime}:00"]
    return ["qsub", "-V", "-j", "oe", "-o", job.log, *limits, *job.optional_args("-A", "-q")]


def _sge(job: Request) -> list[str]:
    # SGE memory is per slot. Use mem_free, because h_vmem also counts shared memory-mapped files.
    limits = ["-l", f"mem_free={-(-job.megabytes // job.threads)}M,h_rt={job.walltime}:00"]
    if job.threads > 1:
        limits += ["-pe", os.environ.get("COUNTBRIDGE_SGE_PE", "smp"), str(job.threads)]
    # Without -S, the queue's own shell would run the script, and that is often csh.
    options = ["-terse", "-V", "-S", "/bin/sh", "-j", "y", "-o", job.log]
    return ["qsub", *options, *limits, *job.optional_args("-A", "-q")]


def _lsf(job: Request) -> list[str]:
    memory = f"{job.megabytes}MB"
    placement = f"span[hosts=1] rusage[mem={memory}]"  # reserves the memory; -M enforces it
    limits = ["-n", str(job.threads), "-R", placement, "-M", memory, "-W", job.walltime]
    return ["bsub", "-o", job.log, *limits, *job.optional_args("-P", "-q")]


def _slurm(job: Request) -> list[str]:
    limits = ["-c", str(job.threads), f"--mem={job.megabytes}", "-t", str(job.minutes)]
    return ["sbatch", "--parsable", "-o", job.log, *limits, *job.optional_args("-A", "-p")]


_PBS_ENDED = r"job_state = [CF]|Unknown Job|has finished"
_PBS_STUCK = "job held, too many failed attempts.*"
_SUPPORTED = [
    Scheduler("pbs", _pbs, r"(?m)^(\d\S*)$", ["qstat", "-f"], _PBS_ENDED, "qdel", _PBS_STUCK),
    Scheduler("torque", _torque, r"(?m)^(\d\S*)$", ["qstat", "-f"], _PBS_ENDED, "qdel"),
    Scheduler(
        "sge", _sge, r"(?m)^(\d+)$", ["qstat", "-j"], "do not exist", "qdel", "error reason.*"
    ),
    Scheduler(
        "lsf",
        _lsf,
        r"Job <(\d+)>",
        ["bjobs", "-noheader", "-o", "stat"],
        r"DONE|EXIT|not found",
        "bkill",
    ),
    Scheduler(
        "slurm",
        _slurm,
        r"(?m)^(\d+)",
        ["squeue", "-h", "-o", "%T", "-j"],
        r"\A\Z|Invalid job id",
        "scancel",
    ),
]
SCHEDULERS = {entry.name: entry for entry in _SUPPORTED}


def get_scheduler() -> Scheduler:
    """Return the scheduler named in COUNTBRIDGE_SCHEDULER, or else detect it."""
    name = os.environ.get("COUNTBRIDGE_SCHEDULER") or _detect()
    if name not in SCHEDULERS:
        sys.exit(
            "countbridge: error: no scheduler found; run this on a login node, or set "
            f"COUNTBRIDGE_SCHEDULER to one of {', '.join(SCHEDULERS)}"
        )
    return SCHEDULERS[name]


def _detect() -> str | None:
    # Slurm and SGE also provide qsub, so check for PBS last.
    programs = {"slurm": "sbatch", "lsf": "bsub", "sge": "qconf", "pbs": "qsub"}
    detected = next((name for name, program in programs.items() if shutil.which(program)), None)
    if detected == "pbs":  # Torque prints "Version: 6.1.3", PBS Pro "pbs_version = 20.0.1"
        result = subprocess.run(["qstat", "--version"], capture_output=True, text=True)
        if re.match("[Vv]ersion:", result.stdout + result.stderr):
            return "torque"
    return detected
