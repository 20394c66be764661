#!/usr/bin/env python3
"""Cancel the jobs left behind by a killed run, under either profile, and wait for them to end.

The workflow calls this from the project folder, after checking that no run is alive there. The
argument is the killed run's start time, as a Unix timestamp.
"""

import os
import re
import shutil
import subprocess
import sys
import time

from schedulers import JOBS_FOLDER, SCHEDULERS, Scheduler

TIMEOUT_SECONDS = 300
# Snakemake's Slurm executor names each job after its run's UUID.
JOB_NAME_PATTERN = r"\S*[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def slurm_executor_jobs() -> list[tuple[Scheduler, str]]:
    """List the unfinished jobs that Snakemake's Slurm executor submitted from this folder."""
    if not (JOBS_FOLDER.with_name("slurm_logs").is_dir() and shutil.which("squeue")):
        return []
    query = ["squeue", "--noheader", "--user", str(os.getuid()), "--format", "%i %j %Z"]
    queue = subprocess.run(query, stdout=subprocess.PIPE, text=True)
    if queue.returncode:
        sys.exit(1)
    pattern = rf"(?m)^(\S+) {JOB_NAME_PATTERN} {re.escape(os.getcwd())}$"
    return [(SCHEDULERS["slurm"], job) for job in re.findall(pattern, queue.stdout)]


def generic_jobs(since: float) -> list[tuple[Scheduler, str]]:
    """List the jobs that submit.py submitted after `since` and that have no exit status yet."""
    unfinished = (
        file.read_text().split()
        for file in JOBS_FOLDER.glob("*.id")
        if file.stat().st_mtime >= since and not file.with_suffix(".exit").exists()
    )
    jobs = [(SCHEDULERS[fields[0]], fields[1]) for fields in unfinished if len(fields) == 2]
    return [(scheduler, job) for scheduler, job in jobs if shutil.which(scheduler.cancel)]


def filter_alive(jobs: list[tuple[Scheduler, str]]) -> list[tuple[Scheduler, str]]:
    return [(scheduler, job) for scheduler, job in jobs if scheduler.is_alive(job)]


orphans = filter_alive(slurm_executor_jobs() + generic_jobs(float(sys.argv[1])))
if orphans:
    ids = " ".join(job for _, job in orphans)
    print(f"countbridge: cancelling the jobs of a killed run: {ids}", file=sys.stderr)
for scheduler, job in orphans:
    subprocess.run([scheduler.cancel, job], stdout=subprocess.DEVNULL)
deadline = time.monotonic() + TIMEOUT_SECONDS
while (orphans := filter_alive(orphans)) and time.monotonic() < deadline:
    time.sleep(3)
sys.exit(bool(orphans))
