"""`./run test -m slurm`: both cluster profiles, on a real Slurm that enforces memory requests."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from manual import assert_alike, follow
from projects import Project

from countbridge._cli.init import write_project

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.parametrize("profile", ["slurm", "cluster-generic"]),
]

QUICK = ("--configfile", "workflow/presets/quick.yaml")
IMPATIENT = ("--latency-wait=5", "--slurm-init-seconds-before-status-checks=2")
VECTORS = "results/lee_e/trained/sgns"


@dataclass
class Cluster:
    enter: list[str]

    def ask(self, *command):
        return subprocess.check_output([*self.enter, *command], text=True)

    def jobs(self, fields, states="all"):
        listed = self.ask("squeue", "-h", "--sort=i", f"--states={states}", f"--format={fields}")
        return [line.split() for line in listed.splitlines()]

    @contextmanager
    def running(self, project, profile, *arguments):
        command = [
            project.folder / "run",
            *arguments,
            "--profile",
            f"profiles/{profile}",
            "--max-threads=2",
            *IMPATIENT,
        ]
        with (project.folder / "run.log").open("w") as log:
            run = subprocess.Popen(
                [*self.enter, *command], stdout=log, stderr=log, start_new_session=True
            )
        try:
            yield run
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
                run.wait()

    def run(self, project, profile, *arguments):
        with self.running(project, profile, *arguments) as run:
            return finished(run, project)


def finished(run, project):
    status, output = run.wait(timeout=3 * 3600), (project.folder / "run.log").read_text()
    assert status == 0, output[-5000:]
    return output


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


@pytest.fixture
def cluster(tmp_path):
    """It stops when its input is closed, so it cannot outlive the tests."""
    script = Path(__file__).with_name("one_node_slurm.sh")
    command = [script, tmp_path / "slurm", "sh", "-c", "echo ready; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemons:
        assert daemons.stdout.readline() == b"ready\n", "Slurm did not start"
        spaces = {"net": "net", "mount": "mnt", "uts": "uts", "pid": "pid_for_children"}
        flags = (f"--{flag}=/proc/{daemons.pid}/ns/{name}" for flag, name in spaces.items())
        yield Cluster(["nsenter", *flags])


@pytest.fixture
def small(tmp_path):
    """Tokenised, with a training job of some seconds ahead. The cluster has no network."""
    project = Project.create(tmp_path / "my project")
    project.configure(training={"epochs": 40})
    project.run("prepare", "results/lee_e/vocab.tsv")
    return project


def trained_locally(project):
    project.run(VECTORS, "--force")
    return vectors(project)


def vectors(project):
    return (project.folder / VECTORS / "vectors.npy").read_bytes()


def training_has_started(project):
    return (project.results / "logs/train/sgns.log").exists()


def test_a_retry_asks_for_more(cluster, small, profile):
    with cluster.running(small, profile, VECTORS) as run:
        [[job]] = wait_for(lambda: cluster.jobs("%i", "running"))
        cluster.ask("scancel", job)
        finished(run, small)
    first, second = (
        (int(memory.removesuffix("M")), int(time.partition(":")[0]))
        for memory, time in cluster.jobs("%m %l")
    )
    assert second == pytest.approx((1.5 * first[0], 2 * first[1]), abs=2)


def test_native_training_asks_for_all_the_threads_that_it_may(cluster, small, profile):
    small.configure(training={"backend": "native"})
    cluster.run(small, profile, VECTORS)
    assert cluster.jobs("%C") == [["2"]]
    assert vectors(small) == trained_locally(small)


def test_a_killed_runs_jobs_are_cancelled_and_no_others(cluster, small, profile):
    other = ["sbatch", "--hold", "--chdir", small.folder, "--wrap", "true"]
    cluster.ask(*other)
    with cluster.running(small, profile, VECTORS):
        wait_for(lambda: training_has_started(small))
        cluster.ask("scontrol", "suspend", "2")  # still there, however long the next start takes
    assert "cancelling the jobs of a killed run: 2\n" in cluster.run(small, profile, VECTORS)
    assert cluster.jobs("%T") == [["PENDING"], ["CANCELLED"], ["COMPLETED"]]
    assert vectors(small) == trained_locally(small)


def test_what_a_killed_run_finished_unwatched_follows_the_config(cluster, small, profile):
    with cluster.running(small, profile, VECTORS):
        wait_for(lambda: training_has_started(small))
    wait_for(lambda: cluster.jobs("%T") == [["COMPLETED"]])
    before = vectors(small)
    small.configure(training={"epochs": 2})
    cluster.run(small, profile, VECTORS)
    assert before != vectors(small) == trained_locally(small)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    write_project(folder := tmp_path_factory.mktemp("local") / "project")
    project = Project(folder, "quick")
    project.run(*QUICK)
    return project


def test_quicks_tables_equal_a_local_runs(cluster, local, profile, tmp_path):
    project = local.copy(tmp_path / "project", results=False)
    project.run("prepare", *QUICK)
    cluster.run(project, profile, *QUICK)
    states = [state for [state] in cluster.jobs("%T")]
    assert set(states) == {"COMPLETED"}  # none needed a retry
    assert len(states) == project.log().count("\nrule ") > 90  # the others are local rules
    assert "rmse.tsv" in local.tables()
    assert project.tables() == local.tables()


def test_a_sweep_that_is_killed_ends_with_the_tables_of_a_local_one(cluster, small, profile):
    small.configure(
        sources="ppmi",
        targets="cbow",
        benchmarks="ws",
        fit={"exact": False},
        sweep={"counts.cds": [0.75, 1]},
    )
    small.run("prepare")
    local = small.copy(small.folder.with_name("local"))
    with cluster.running(small, profile):
        wait_for(lambda: list(small.results.glob("runs/*/logs/weigh")))
    cluster.run(small, profile)
    local.run()
    assert small.tables() == local.tables()
    assert small.table("sweep")["run"].nunique() == 2


def test_the_tutorial_on_sweeps(cluster, profile, tmp_path, monkeypatch):
    project = Project.create(tmp_path / "data")
    project.configure(corpus="nltk")
    project.run("prepare")
    data = project.environment("nltk", "results/nltk/corpus.txt") / "lib" / "nltk_data"
    monkeypatch.setenv("NLTK_DATA", str(data))
    options = " ".join([f"--profile profiles/{profile}", "--max-threads=2", *IMPATIENT])
    shell = [*cluster.enter, f"--wd={tmp_path}", "bash"]
    assert_alike(*follow("docs/tutorials/sweep.md", tmp_path, cluster=options, shell=shell))
    assert {state for [state] in cluster.jobs("%T")} == {"COMPLETED"}
