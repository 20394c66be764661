"""The generic profile against stand-ins for each scheduler's commands."""

import json
import os
import shutil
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
    "torque": (
        "qsub",
        "17.head",
        "-S /bin/sh -l nodes=1:ppn=2,mem=3000mb -l walltime=1:30:00 -A lab -q long",
        "qstat",
        "job_state = C",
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
        "rusage[mem=3000MB] -M 3000MB -W 1:30 -P lab -q long",
        "bjobs",
        "EXIT",
    ),
}


@pytest.fixture
def stand_in(tmp_path):
    def write(program, body):
        (tmp_path / program).write_text(f"#!/bin/sh\nPATH={os.defpath}\n{body}\n")
        (tmp_path / program).chmod(0o755)

    return write


@pytest.fixture
def call(tmp_path):
    """Run one of the profile's scripts, with no program in reach but the stand-ins."""
    properties = json.dumps({"threads": 2, "resources": RESOURCES})
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n# properties = {properties}\ntest -e input\n")
    (tmp_path / "bash").symlink_to(shutil.which("bash"))

    def run(script, argument):
        command, env = [sys.executable, PROFILE / script, argument], {"PATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()

    return run


def test_an_sge_job_runs_under_sh_and_is_cancelled_if_it_cannot_start(stand_in, call, tmp_path):
    stand_in("qconf", "")
    stand_in("qsub", 'echo "$@" > asked; echo 17')
    stand_in("qstat", "echo 'error reason 1: cannot chdir'")
    stand_in("qdel", 'echo "$@" > cancelled')
    call("status.py", call("submit.py", "job.sh"))
    assert "-S /bin/sh" in (tmp_path / "asked").read_text()
    assert (tmp_path / "cancelled").read_text() == "17\n"
    assert "cannot chdir" in (tmp_path / ".snakemake/cluster/stuck.log").read_text()


@pytest.mark.parametrize(
    ("comment", "is_stuck"), [("job held, too many failed attempts to run", True), ("mine", False)]
)
def test_a_pbs_job_that_is_held_for_failed_starts_has_failed(
    stand_in, call, tmp_path, comment, is_stuck
):
    stand_in("qsub", "echo 17.head")
    stand_in("qstat", f"echo '    job_state = H'; echo '    comment = {comment}'")
    stand_in("qdel", 'echo "$@" > cancelled')
    call("status.py", call("submit.py", "job.sh"))
    assert (tmp_path / "cancelled").exists() == is_stuck
    assert bool(list(tmp_path.glob(".snakemake/cluster/*.gone"))) == is_stuck


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_job_is_submitted_followed_and_found_lost(name, stand_in, call, tmp_path):
    submit, answer, asked, query, lost = SCHEDULERS[name]
    version = "echo Version: 6.1.3" if name == "torque" else "echo pbs_version = 20.0.1"
    if name == "sge":
        stand_in("qconf", "")
    stand_in(submit, f'echo "$@" > asked; cat > queued; echo "{answer}"')
    stand_in(query, version)
    job = call("submit.py", "job.sh")
    assert job.startswith("17")
    assert asked in (tmp_path / "asked").read_text()
    assert call("status.py", job) == "running"

    stand_in(query, f"{version}; echo {lost} >&2")
    assert call("status.py", job) == "running"  # its last file may yet appear
    [gone] = tmp_path.glob(".snakemake/cluster/*.gone")
    gone.write_text("0")
    assert call("status.py", job) == "failed"

    (tmp_path / "input").touch()
    subprocess.run(["sh", tmp_path / "queued"], check=True)
    assert call("status.py", job) == "success"
