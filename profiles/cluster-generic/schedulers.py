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
    stuck: str = "(?!)"  # the same for a job that could not start, and would wait for ever

    def is_alive(self, job: str) -> bool:
        """A scheduler that fails to answer has not said that the job is over."""
        answer = subprocess.run([*self.query, job], capture_output=True, text=True)
        if reason := re.search(self.stuck, answer.stdout):
            subprocess.run([self.cancel, job], stdout=subprocess.DEVNULL)
            with (JOBS / "stuck.log").open("a") as log:
                print(f"job {job} was cancelled: {reason[0]}", file=log)
            return False
        return not re.search(self.ended, answer.stdout + answer.stderr)


def _pbs(job: Request) -> list[str]:
    return _qsub(job, f"select=1:ncpus={job.threads}:mem={job.megabytes}mb")


def _torque(job: Request) -> list[str]:
    return _qsub(job, f"nodes=1:ppn={job.threads},mem={job.megabytes}mb")


def _qsub(job: Request, node: str) -> list[str]:
    limits = ["-S", "/bin/sh", "-l", node, "-l", f"walltime={job.clock}:00"]
    return ["qsub", "-V", "-j", "oe", "-o", job.log, *limits, *job.optional("-A", "-q")]


def _sge(job: Request) -> list[str]:
    # Memory is per slot. h_vmem would also count the mapped files that jobs share.
    limits = ["-l", f"mem_free={-(-job.megabytes // job.threads)}M,h_rt={job.clock}:00"]
    if job.threads > 1:
        limits += ["-pe", os.environ.get("COUNTBRIDGE_SGE_PE", "smp"), str(job.threads)]
    # Without -S, the queue's own shell would run the script, and that is often csh.
    general = ["-terse", "-V", "-S", "/bin/sh", "-j", "y", "-o", job.log]
    return ["qsub", *general, *limits, *job.optional("-A", "-q")]


def _lsf(job: Request) -> list[str]:
    placing = f"span[hosts=1] rusage[mem={job.megabytes}MB]"  # this reserves, and -M enforces
    limits = ["-n", str(job.threads), "-R", placing, "-M", f"{job.megabytes}MB", "-W", job.clock]
    return ["bsub", "-o", job.log, *limits, *job.optional("-P", "-q")]


def _slurm(job: Request) -> list[str]:
    limits = ["-c", str(job.threads), f"--mem={job.megabytes}", "-t", str(job.minutes)]
    return ["sbatch", "--parsable", "-o", job.log, *limits, *job.optional("-A", "-p")]


_PBS_ENDED = r"job_state = [CF]|Unknown Job|has finished"
_PBS_STUCK = "job held, too many failed attempts.*"
_KNOWN = [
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
    found = next((name for name, program in signs.items() if shutil.which(program)), None)
    if found == "pbs":  # Torque says "Version: 6.1.3", and PBS Pro "pbs_version = 20.0.1"
        answer = subprocess.run(["qstat", "--version"], capture_output=True, text=True)
        if re.match("[Vv]ersion:", answer.stdout + answer.stderr):
            return "torque"
    return found
