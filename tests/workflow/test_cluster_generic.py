"""The generic profile against stand-ins for each scheduler's commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROFILE = Path(__file__).resolve().parents[2] / "profiles" / "cluster-generic"
RESOURCES = {"mem_mb": 3000, "runtime": 90, "account": "lab", "queue": "long"}
# The submit command, its answer, what it must be asked, the query, and its word for a lost job.
SCHEDULERS = {
    "pbs": (
        "qsub",
        "17.head",
        "ncpus=2:mem=3000mb -l walltime=1:30:00 -A lab -q long",
        "qstat",
        "qstat: Unknown Job Id",
    ),
    "sge": (
        "qsub",
        "17",
        "mem_free=1500M,h_rt=1:30:00 -pe smp 2 -A lab -q long",
        "qstat",
        "Following jobs do not exist",
    ),
    "lsf": (
        "bsub",
        "Job <17> is submitted",
        "rusage[mem=3000MB] -W 1:30 -P lab -q long",
        "bjobs",
        "EXIT",
    ),
}


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_job_is_submitted_followed_and_found_lost(name, tmp_path):
    submit, answer, asked, query, lost = SCHEDULERS[name]

    def stand_in(program, body):
        (tmp_path / program).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / program).chmod(0o755)

    def call(script, argument):
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "COUNTBRIDGE_SCHEDULER": name}
        command = [sys.executable, PROFILE / script, argument]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()

    stand_in(submit, f'echo "$@" > asked; cat > queued; echo "{answer}"')
    stand_in(query, "echo RUN")
    properties = json.dumps({"threads": 2, "resources": RESOURCES})
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n# properties = {properties}\ntest -e input\n")
    job = call("submit.py", "job.sh")
    assert job.startswith("17")
    assert asked in (tmp_path / "asked").read_text()
    assert call("status.py", job) == "running"

    stand_in(query, f"echo {lost} >&2")
    assert call("status.py", job) == "running"  # its last file may yet appear
    [gone] = tmp_path.glob(".snakemake/cluster/*.gone")
    gone.write_text("0")
    assert call("status.py", job) == "failed"

    (tmp_path / "input").touch()
    subprocess.run(["sh", tmp_path / "queued"], check=True)
    assert call("status.py", job) == "success"
