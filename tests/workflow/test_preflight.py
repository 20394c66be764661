"""Tests of the clean-up after a killed run."""

import os
import subprocess
import sys
from base64 import urlsafe_b64encode
from pathlib import Path

import pytest

from countbridge import CountbridgeError
from countbridge._workflow import preflight

PROJECT = Path(__file__).resolve().parents[2]
LOCK = Path(".snakemake/locks/0.output.lock")


def write(path, text="", time=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    if time:
        os.utime(path, (time, time))


def record_path(kind, output):
    return Path(".snakemake", kind, urlsafe_b64encode(output.encode()).decode())


def start_run():
    preflight.clean_up_dead_runs()


@pytest.fixture(autouse=True)
def killed_run(tmp_path, monkeypatch):
    (tmp_path / "a project").mkdir()
    monkeypatch.chdir(tmp_path / "a project")
    Path("profiles").symlink_to(PROJECT / "profiles")
    start_run()  # a process never conflicts with its own lock, so this run counts as dead
    write(LOCK, "old\nrecorded\nunrecorded\nrebuilt\nmissing\n", time=200)
    write("results/.partial-1/draft")


@pytest.fixture
def fake_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def make(program, body):
        write(tmp_path / "bin" / program, f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / program).chmod(0o755)

    return make


def test_lock_and_partial_outputs_stay_while_run_is_alive():
    hold_lock = (
        "import fcntl; file = open('.snakemake/countbridge.alive'); "
        "fcntl.lockf(file, fcntl.LOCK_SH); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold_lock], **pipes) as live:
        live.stdout.readline()
        start_run()
        assert LOCK.exists()
        assert os.listdir("results")
        live.kill()
    start_run()
    assert not LOCK.exists()
    assert not os.listdir("results")


@pytest.mark.parametrize(
    ("options", "same_host", "cleared"),
    [
        ("rw,flock", False, True),
        ("rw,localflock", True, True),
        ("rw,localflock", False, False),
        ("rw,local_lock=all", False, False),
    ],
)
def test_other_hosts_lock_is_cleared_only_with_global_locks(
    tmp_path, monkeypatch, options, same_host, cleared
):
    mount_point = os.getcwd().replace(" ", "\\040")
    write(tmp_path / "mounts", f"disk / ext4 rw 0 0\nserver:/ {mount_point} lustre {options} 0 0\n")
    monkeypatch.setattr(preflight, "_MOUNTS", tmp_path / "mounts")
    if not same_host:
        monkeypatch.setattr("socket.gethostname", lambda: "another-login-node")
    start_run()
    start_run()
    assert LOCK.exists() != cleared


def test_outputs_without_metadata_are_marked_incomplete():
    Path(".snakemake/cluster").mkdir()
    for output, time in {"old": 100, "recorded": 300, "unrecorded": 300, "rebuilt": 300}.items():
        write(output, time=time)
    write(record_path("metadata", "recorded"), time=301)
    write(record_path("metadata", "rebuilt"), time=100)
    start_run()
    marked = set(Path(".snakemake/incomplete").iterdir())
    assert marked == {record_path("incomplete", "unrecorded"), record_path("incomplete", "rebuilt")}


@pytest.mark.parametrize("moved", [False, True])
def test_only_killed_runs_unfinished_jobs_are_cancelled(fake_command, tmp_path, moved):
    fake_command("bkill", 'echo "$@" >> cancelled')
    fake_command("bjobs", "if test -e cancelled; then echo EXIT; else echo RUN; fi")
    write(".snakemake/cluster/earlier.id", "lsf 1", time=100)
    write(".snakemake/cluster/done.id", "lsf 2")
    write(".snakemake/cluster/done.exit", "0")
    write(".snakemake/cluster/running.id", "lsf 3")
    if moved:  # simulates a copy of a project whose original may still be running
        Path.cwd().rename(tmp_path / "copy")
    start_run()
    assert not LOCK.exists()
    assert [file.read_text() for file in Path().glob("cancelled")] == ([] if moved else ["3\n"])


def test_failed_scheduler_query_keeps_lock(fake_command):
    Path(".snakemake/slurm_logs").mkdir()
    fake_command("squeue", "exit 1")
    with pytest.raises(CountbridgeError, match="may still be on the cluster"):
        start_run()
    assert LOCK.exists()
