#!/usr/bin/env python3
"""Cancel the jobs that a killed run left behind, under either profile, and wait until they end.

The workflow calls this in the project's folder once it knows that no run is alive there. The
argument is the time at which the killed run started.
"""

import os
import re
import shutil
import subprocess
import sys
import time

from schedulers import JOBS, SCHEDULERS, Scheduler

PATIENCE_SECONDS = 300
# Snakemake's Slurm executor names each job after its run.
RUN_NAME = r"\S*[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def slurm_executor_jobs() -> list[tuple[Scheduler, str]]:
    if not (JOBS.with_name("slurm_logs").is_dir() and shutil.which("squeue")):
        return []
    query = ["squeue", "--noheader", "--user", str(os.getuid()), "--format", "%i %j %Z"]
    queue = subprocess.run(query, stdout=subprocess.PIPE, text=True)
    if queue.returncode:
        sys.exit(1)
    ours = rf"(?m)^(\S+) {RUN_NAME} {re.escape(os.getcwd())}$"
    return [(SCHEDULERS["slurm"], job) for job in re.findall(ours, queue.stdout)]


def generic_jobs(since: float) -> list[tuple[Scheduler, str]]:
    unfinished = (
        file.read_text().split()
        for file in JOBS.glob("*.id")
        if file.stat().st_mtime >= since and not file.with_suffix(".exit").exists()
    )
    jobs = [(SCHEDULERS[words[0]], words[1]) for words in unfinished if len(words) == 2]
    return [(system, job) for system, job in jobs if shutil.which(system.cancel)]


def alive(jobs: list[tuple[Scheduler, str]]) -> list[tuple[Scheduler, str]]:
    return [(system, job) for system, job in jobs if system.is_alive(job)]


orphans = alive(slurm_executor_jobs() + generic_jobs(float(sys.argv[1])))
if orphans:
    ids = " ".join(job for _, job in orphans)
    print(f"countbridge: cancelling the jobs of a killed run: {ids}", file=sys.stderr)
for system, job in orphans:
    subprocess.run([system.cancel, job], stdout=subprocess.DEVNULL)
deadline = time.monotonic() + PATIENCE_SECONDS
while (orphans := alive(orphans)) and time.monotonic() < deadline:
    time.sleep(3)
sys.exit(bool(orphans))
