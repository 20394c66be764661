#!/usr/bin/env python3
"""Say whether a job is running, or was a success, or failed."""

import sys
import time

from schedulers import JOBS, scheduler

GRACE_SECONDS = 60  # a shared file system may show a job's last file late

job, _, name = sys.argv[1].rpartition("@")
exit_status, gone = JOBS / f"{name}.exit", JOBS / f"{name}.gone"
if exit_status.exists():
    print("success" if exit_status.read_text().strip() == "0" else "failed")
elif gone.exists():
    print("failed" if time.time() > float(gone.read_text()) + GRACE_SECONDS else "running")
else:
    if not scheduler().is_alive(job):  # perhaps killed for its memory or time
        gone.write_text(str(time.time()))
    print("running")
