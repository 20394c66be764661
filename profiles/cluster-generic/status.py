#!/usr/bin/env python3
"""Print a job's status for Snakemake: running, success or failed."""

import sys
import time

from schedulers import JOBS_FOLDER, get_scheduler

GRACE_SECONDS = 60  # on a shared file system, the exit status file can appear late

job, _, name = sys.argv[1].rpartition("@")
exit_file, gone_marker = JOBS_FOLDER / f"{name}.exit", JOBS_FOLDER / f"{name}.gone"
if exit_file.exists():
    print("success" if exit_file.read_text().strip() == "0" else "failed")
elif gone_marker.exists():
    print("failed" if time.time() > float(gone_marker.read_text()) + GRACE_SECONDS else "running")
else:
    # A job that was killed for exceeding its memory or time limit writes no exit status.
    if not get_scheduler().is_alive(job):
        gone_marker.write_text(str(time.time()))
    print("running")
