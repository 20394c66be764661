#!/usr/bin/env python3
"""Submit one of Snakemake's job scripts. Prints the scheduler's id, @, and a name for its files."""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
from pathlib import Path

from schedulers import JOBS, Request, scheduler

script = Path(sys.argv[1]).read_text()
[properties] = map(json.loads, re.findall(r"(?m)^# properties = (.*)$", script))
resources = properties["resources"]
name = secrets.token_hex(6)
JOBS.mkdir(parents=True, exist_ok=True)
(JOBS / f"{name}.sh").write_text(script)

request = Request(
    threads=int(properties["threads"]),
    megabytes=int(resources["mem_mb"]),
    minutes=int(resources["runtime"]),
    account=resources.get("account"),
    queue=resources.get("queue"),
    log=str(JOBS / f"{name}.log"),
)
stem = shlex.quote(str(JOBS / name))
wrapper = f"""#!/bin/sh
cd {shlex.quote(os.getcwd())} && PATH={shlex.quote(os.environ["PATH"])} bash {stem}.sh
echo $? > {stem}.partial && mv {stem}.partial {stem}.exit
"""
system = scheduler()
answer = subprocess.run(system.submit(request), input=wrapper, stdout=subprocess.PIPE, text=True)
job = re.search(system.job_id, answer.stdout)
if answer.returncode or not job:
    sys.exit(f"countbridge: error: the scheduler refused the job. {answer.stdout.strip()}")
(JOBS / f"{name}.id").write_text(f"{system.name} {job[1]}")  # for cancel_orphans.py
print(f"{job[1]}@{name}")
