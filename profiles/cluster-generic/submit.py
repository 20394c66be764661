#!/usr/bin/env python3
"""Submit a Snakemake job script, and print ID@NAME.

ID is the scheduler's job id, and NAME is the stem of the job's files in .snakemake/cluster/.
"""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
from pathlib import Path

from schedulers import JOBS_FOLDER, Request, get_scheduler

script = Path(sys.argv[1]).read_text()
[properties] = map(json.loads, re.findall(r"(?m)^# properties = (.*)$", script))
resources = properties["resources"]
name = secrets.token_hex(6)
JOBS_FOLDER.mkdir(parents=True, exist_ok=True)
(JOBS_FOLDER / f"{name}.sh").write_text(script)

request = Request(
    threads=int(properties["threads"]),
    megabytes=int(resources["mem_mb"]),
    minutes=int(resources["runtime"]),
    account=resources.get("account"),
    queue=resources.get("queue"),
    log=str(JOBS_FOLDER / f"{name}.log"),
)
stem = shlex.quote(str(JOBS_FOLDER / name))
wrapper = f"""#!/bin/sh
cd {shlex.quote(os.getcwd())} && PATH={shlex.quote(os.environ["PATH"])} bash {stem}.sh
echo $? > {stem}.partial && mv {stem}.partial {stem}.exit
"""
scheduler = get_scheduler()
result = subprocess.run(scheduler.submit(request), input=wrapper, stdout=subprocess.PIPE, text=True)
match = re.search(scheduler.job_id, result.stdout)
if result.returncode or not match:
    sys.exit(f"countbridge: error: the scheduler rejected the job. {result.stdout.strip()}")
(JOBS_FOLDER / f"{name}.id").write_text(f"{scheduler.name} {match[1]}")  # for cancel_orphans.py
print(f"{match[1]}@{name}")
