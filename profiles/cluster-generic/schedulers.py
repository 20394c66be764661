"""How to submit, find and cancel a job under each scheduler."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

JOBS = Path(".snakemake", "cluster").resolve()  # each job's script, output and exit status


@dataclass(frozen=True)
class Request:
    threads: int
    megabytes: int
    minutes: int
    account: str | None
    queue: str | None
    log: str

    @property
    def clock(self) -> str:
        return f"{self.minutes // 60}:{self.minutes % 60:02}"

    def optional(self, account_flag: str, queue_flag: str) -> list[str]:
        given = ((account_flag, self.account), (queue_flag, self.queue))
        return [word for flag, value in given if value for word in (flag, str(value))]


@dataclass(frozen=True)
class Scheduler:
    name: str
    submit: Callable[[Request], list[str]]  # takes the script on standard input
    job_id: str  # a pattern for the answer
    query: list[str]
    ended: str  # a pattern for what `query` says of a job that is over or forgotten
    cancel: str

    def is_alive(self, job: str) -> bool:
        """A scheduler that fails to answer has not said that the job is over."""
        answer = subprocess.run([*self.query, job], capture_output=True, text=True)
        return not re.search(self.ended, answer.stdout + answer.stderr)


def _pbs(job: Request) -> list[str]:
    chunk = f"select=1:ncpus={job.threads}:mem={job.megabytes}mb"
    limits = ["-l", chunk, "-l", f"walltime={job.clock}:00"]
    return ["qsub", "-V", "-j", "oe", "-o", job.log, *limits, *job.optional("-A", "-q")]


def _sge(job: Request) -> list[str]:
    # Memory is per slot. h_vmem would also count the mapped files that jobs share.
    limits = ["-l", f"mem_free={-(-job.megabytes // job.threads)}M,h_rt={job.clock}:00"]
    if job.threads > 1:
        limits += ["-pe", os.environ.get("COUNTBRIDGE_SGE_PE", "smp"), str(job.threads)]
    return ["qsub", "-terse", "-V", "-j", "y", "-o", job.log, *limits, *job.optional("-A", "-q")]


def _lsf(job: Request) -> list[str]:
    placing = f"span[hosts=1] rusage[mem={job.megabytes}MB]"
    limits = ["-n", str(job.threads), "-R", placing, "-W", job.clock]
    return ["bsub", "-o", job.log, *limits, *job.optional("-P", "-q")]


def _slurm(job: Request) -> list[str]:
    limits = ["-c", str(job.threads), f"--mem={job.megabytes}", "-t", str(job.minutes)]
    return ["sbatch", "--parsable", "-o", job.log, *limits, *job.optional("-A", "-p")]


_KNOWN = [
    Scheduler(
        "pbs",
        _pbs,
        r"(?m)^(\d\S*)$",
        ["qstat", "-f"],
        r"job_state = [CF]|Unknown Job|has finished",
        "qdel",
    ),
    Scheduler("sge", _sge, r"(?m)^(\d+)$", ["qstat", "-j"], r"do not exist|error reason", "qdel"),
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
SCHEDULERS = {each.name: each for each in _KNOWN}


def scheduler() -> Scheduler:
    name = os.environ.get("COUNTBRIDGE_SCHEDULER") or _detect()
    if name not in SCHEDULERS:
        sys.exit(
            "countbridge: error: found no scheduler; run this on a login node, or set "
            f"COUNTBRIDGE_SCHEDULER to one of {', '.join(SCHEDULERS)}"
        )
    return SCHEDULERS[name]


def _detect() -> str | None:
    # Slurm and SGE bring a qsub of their own, so PBS comes last.
    signs = {"slurm": "sbatch", "lsf": "bsub", "sge": "qconf", "pbs": "qsub"}
    return next((name for name, program in signs.items() if shutil.which(program)), None)
