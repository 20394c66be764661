"""Tests of the generic cluster profile, with fake scheduler commands."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROFILE = Path(__file__).resolve().parents[2] / "profiles" / "cluster-generic"
RESOURCES = {"mem_mb": 3000, "runtime": 90, "account": "lab", "queue": "long"}
# (submit command, its output, its expected arguments, query command, its output for a lost job)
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
def fake_command(tmp_path):
    def write(program, body):
        (tmp_path / program).write_text(f"#!/bin/sh\nPATH={os.defpath}\n{body}\n")
        (tmp_path / program).chmod(0o755)

    return write


@pytest.fixture
def run_profile_script(tmp_path):
    """Return a function that runs a profile script, with only the fake commands on PATH."""
    properties = json.dumps({"threads": 2, "resources": RESOURCES})
    (tmp_path / "job.sh").write_text(f"#!/bin/sh\n# properties = {properties}\ntest -e input\n")
    (tmp_path / "bash").symlink_to(shutil.which("bash"))

    def run(script, argument):
        command, env = [sys.executable, PROFILE / script, argument], {"PATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).strip()

    return run


def test_sge_job_uses_sh_and_is_cancelled_when_stuck(fake_command, run_profile_script, tmp_path):
    fake_command("qconf", "")
    fake_command("qsub", 'echo "$@" > arguments; echo 17')
    fake_command("qstat", "echo 'error reason 1: cannot chdir'")
    fake_command("qdel", 'echo "$@" > cancelled')
    run_profile_script("status.py", run_profile_script("submit.py", "job.sh"))
    assert "-S /bin/sh" in (tmp_path / "arguments").read_text()
    assert (tmp_path / "cancelled").read_text() == "17\n"
    assert "cannot chdir" in (tmp_path / ".snakemake/cluster/stuck.log").read_text()


@pytest.mark.parametrize(
    ("comment", "is_stuck"), [("job held, too many failed attempts to run", True), ("mine", False)]
)
def test_pbs_job_held_for_failed_starts_is_cancelled(
    fake_command, run_profile_script, tmp_path, comment, is_stuck
):
    fake_command("qsub", "echo 17.head")
    fake_command("qstat", f"echo '    job_state = H'; echo '    comment = {comment}'")
    fake_command("qdel", 'echo "$@" > cancelled')
    run_profile_script("status.py", run_profile_script("submit.py", "job.sh"))
    assert (tmp_path / "cancelled").exists() == is_stuck
    assert bool(list(tmp_path.glob(".snakemake/cluster/*.gone"))) == is_stuck


@pytest.mark.parametrize("name", SCHEDULERS)
def test_status_tracks_running_lost_and_finished_jobs(
    name, fake_command, run_profile_script, tmp_path
):
    submit, submit_output, expected_args, query, lost_output = SCHEDULERS[name]
    version = "echo Version: 6.1.3" if name == "torque" else "echo pbs_version = 20.0.1"
    if name == "sge":
        fake_command("qconf", "")
    fake_command(submit, f'echo "$@" > arguments; cat > queued; echo "{submit_output}"')
    fake_command(query, version)
    job = run_profile_script("submit.py", "job.sh")
    assert job.startswith("17")
    assert expected_args in (tmp_path / "arguments").read_text()
    assert run_profile_script("status.py", job) == "running"

    fake_command(query, f"{version}; echo {lost_output} >&2")
    # The job stays "running" for a grace period, since its exit status file may still appear.
    assert run_profile_script("status.py", job) == "running"
    [gone] = tmp_path.glob(".snakemake/cluster/*.gone")
    gone.write_text("0")
    assert run_profile_script("status.py", job) == "failed"

    (tmp_path / "input").touch()
    subprocess.run(["sh", tmp_path / "queued"], check=True)
    assert run_profile_script("status.py", job) == "success"
