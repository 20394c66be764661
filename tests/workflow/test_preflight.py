"""What a new run does with the traces of an earlier one."""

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


def record(kind, output):
    return Path(".snakemake", kind, urlsafe_b64encode(output.encode()).decode())


def start():
    preflight.clear_dead_runs()


@pytest.fixture(autouse=True)
def killed_run(tmp_path, monkeypatch):
    (tmp_path / "a project").mkdir()
    monkeypatch.chdir(tmp_path / "a project")
    Path("profiles").symlink_to(PROJECT / "profiles")
    start()  # a process never conflicts with its own lock, so this run counts as dead
    write(LOCK, "old\nrecorded\nunwatched\nrebuilt\nmissing\n", time=200)
    write("results/.partial-1/draft")


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")

    def make(program, body):
        write(tmp_path / "bin" / program, f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / program).chmod(0o755)

    return make


def test_a_live_runs_lock_and_drafts_stay_until_it_dies():
    hold = (
        "import fcntl; file = open('.snakemake/countbridge.alive'); "
        "fcntl.lockf(file, fcntl.LOCK_SH); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as live:
        live.stdout.readline()
        start()
        assert LOCK.exists()
        assert os.listdir("results")
        live.kill()
    start()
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
def test_a_lock_from_another_host_needs_locks_that_span_hosts(
    tmp_path, monkeypatch, options, same_host, cleared
):
    point = os.getcwd().replace(" ", "\\040")
    write(tmp_path / "mounts", f"disk / ext4 rw 0 0\nserver:/ {point} lustre {options} 0 0\n")
    monkeypatch.setattr(preflight, "_MOUNTS", tmp_path / "mounts")
    if not same_host:
        monkeypatch.setattr("socket.gethostname", lambda: "another-login-node")
    start()
    start()
    assert LOCK.exists() != cleared


def test_outputs_that_no_run_recorded_are_made_again():
    Path(".snakemake/cluster").mkdir()
    for output, time in {"old": 100, "recorded": 300, "unwatched": 300, "rebuilt": 300}.items():
        write(output, time=time)
    write(record("metadata", "recorded"), time=301)
    write(record("metadata", "rebuilt"), time=100)
    start()
    marked = set(Path(".snakemake/incomplete").iterdir())
    assert marked == {record("incomplete", "unwatched"), record("incomplete", "rebuilt")}


@pytest.mark.parametrize("moved", [False, True])
def test_only_this_runs_unfinished_jobs_are_cancelled(stand_in, tmp_path, moved):
    stand_in("bkill", 'echo "$@" >> cancelled')
    stand_in("bjobs", "if test -e cancelled; then echo EXIT; else echo RUN; fi")
    write(".snakemake/cluster/earlier.id", "lsf 1", time=100)
    write(".snakemake/cluster/done.id", "lsf 2")
    write(".snakemake/cluster/done.exit", "0")
    write(".snakemake/cluster/running.id", "lsf 3")
    if moved:  # as a copy is, whose original may still be running
        Path.cwd().rename(tmp_path / "copy")
    start()
    assert not LOCK.exists()
    assert [file.read_text() for file in Path().glob("cancelled")] == ([] if moved else ["3\n"])


def test_a_scheduler_that_does_not_answer_keeps_the_lock(stand_in):
    Path(".snakemake/slurm_logs").mkdir()
    stand_in("squeue", "exit 1")
    with pytest.raises(CountbridgeError, match="may still be on the cluster"):
        start()
    assert LOCK.exists()
