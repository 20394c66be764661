"""Tests of both cluster profiles on a real Slurm that enforces memory requests.

Run them with `./run test -m slurm`.
"""

import os
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from manual import assert_similar_output, run_page
from projects import Project

from countbridge._cli.init import write_project

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.parametrize("profile", ["slurm", "cluster-generic"]),
]

QUICK = ("--configfile", "workflow/presets/quick.yaml")
SHORT_WAITS = ("--latency-wait=5", "--slurm-init-seconds-before-status-checks=2")
VECTORS = "results/lee_e/trained/sgns"


@dataclass
class Cluster:
    prefix: list[str]  # the command prefix that enters the cluster's namespaces

    def execute(self, *command):
        return subprocess.check_output([*self.prefix, *command], text=True)

    def jobs(self, fields, states="all"):
        listing = self.execute(
            "squeue", "-h", "--sort=i", f"--states={states}", f"--format={fields}"
        )
        return [line.split() for line in listing.splitlines()]

    @contextmanager
    def running(self, project, profile, *arguments):
        command = [
            project.folder / "run",
            *arguments,
            "--profile",
            f"profiles/{profile}",
            "--max-threads=2",
            *SHORT_WAITS,
        ]
        with (project.folder / "run.log").open("w") as log:
            run = subprocess.Popen(
                [*self.prefix, *command], stdout=log, stderr=log, start_new_session=True
            )
        try:
            yield run
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
                run.wait()

    def run(self, project, profile, *arguments):
        with self.running(project, profile, *arguments) as run:
            return wait_for_success(run, project)


def wait_for_success(run, project):
    status, output = run.wait(timeout=3 * 3600), (project.folder / "run.log").read_text()
    assert status == 0, output[-5000:]
    return output


def wait_for(condition):
    deadline = time.monotonic() + 600
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@pytest.fixture
def cluster(tmp_path):
    """Start a one-node Slurm. It exits when its stdin closes, so it cannot outlive the tests."""
    script = Path(__file__).with_name("one_node_slurm.sh")
    command = [script, tmp_path / "slurm", "sh", "-c", "echo ready; cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemons:
        assert daemons.stdout.readline() == b"ready\n", "Slurm did not start"
        namespaces = {"net": "net", "mount": "mnt", "uts": "uts", "pid": "pid_for_children"}
        flags = (f"--{flag}=/proc/{daemons.pid}/ns/{name}" for flag, name in namespaces.items())
        yield Cluster(["nsenter", *flags])


@pytest.fixture
def small_project(tmp_path):
    """Create a tokenised project whose next job is a few seconds of training.

    Its environments are built in advance, because the cluster has no network access.
    """
    project = Project.create(tmp_path / "my project")
    project.configure(training={"epochs": 40})
    project.run("prepare", "results/lee_e/vocab.tsv")
    return project


def train_locally(project):
    project.run(VECTORS, "--force")
    return vector_bytes(project)


def vector_bytes(project):
    return (project.folder / VECTORS / "vectors.npy").read_bytes()


def training_has_started(project):
    return (project.results / "logs/train/sgns.log").exists()


def test_retry_requests_more_memory_and_time(cluster, small_project, profile):
    with cluster.running(small_project, profile, VECTORS) as run:
        [[job]] = wait_for(lambda: cluster.jobs("%i", "running"))
        cluster.execute("scancel", job)
        wait_for_success(run, small_project)
    first, second = (
        (int(memory.removesuffix("M")), int(time.partition(":")[0]))
        for memory, time in cluster.jobs("%m %l")
    )
    assert second == pytest.approx((1.5 * first[0], 2 * first[1]), abs=2)


def test_native_training_requests_max_threads(cluster, small_project, profile):
    small_project.configure(training={"backend": "native"})
    cluster.run(small_project, profile, VECTORS)
    assert cluster.jobs("%C") == [["2"]]
    assert vector_bytes(small_project) == train_locally(small_project)


def test_only_killed_runs_jobs_are_cancelled(cluster, small_project, profile):
    unrelated_job = ["sbatch", "--hold", "--chdir", small_project.folder, "--wrap", "true"]
    cluster.execute(*unrelated_job)
    with cluster.running(small_project, profile, VECTORS):
        wait_for(lambda: training_has_started(small_project))
        cluster.execute("scontrol", "suspend", "2")  # keep the job alive until the next run
    assert "cancelling the jobs of a killed run: 2\n" in cluster.run(
        small_project, profile, VECTORS
    )
    assert cluster.jobs("%T") == [["PENDING"], ["CANCELLED"], ["COMPLETED"]]
    assert vector_bytes(small_project) == train_locally(small_project)


def test_output_finished_after_kill_tracks_config_changes(cluster, small_project, profile):
    with cluster.running(small_project, profile, VECTORS):
        wait_for(lambda: training_has_started(small_project))
    wait_for(lambda: cluster.jobs("%T") == [["COMPLETED"]])
    before = vector_bytes(small_project)
    small_project.configure(training={"epochs": 2})
    cluster.run(small_project, profile, VECTORS)
    assert before != vector_bytes(small_project) == train_locally(small_project)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    write_project(folder := tmp_path_factory.mktemp("local") / "project")
    project = Project(folder, "quick")
    project.run(*QUICK)
    return project


def test_quick_preset_tables_equal_local_run(cluster, local, profile, tmp_path):
    project = local.copy(tmp_path / "project", results=False)
    project.run("prepare", *QUICK)
    cluster.run(project, profile, *QUICK)
    states = [state for [state] in cluster.jobs("%T")]
    assert set(states) == {"COMPLETED"}  # none needed a retry
    assert len(states) == project.log().count("\nrule ") > 90  # the others are local rules
    assert "rmse.tsv" in local.tables()
    assert project.tables() == local.tables()


def test_killed_sweep_tables_equal_local_run(cluster, small_project, profile):
    small_project.configure(
        sources="ppmi",
        targets="cbow",
        benchmarks="ws",
        fit={"exact": False},
        sweep={"counts.cds": [0.75, 1]},
    )
    small_project.run("prepare")
    local = small_project.copy(small_project.folder.with_name("local"))
    with cluster.running(small_project, profile):
        wait_for(lambda: list(small_project.results.glob("runs/*/logs/weigh")))
    cluster.run(small_project, profile)
    local.run()
    assert small_project.tables() == local.tables()
    assert small_project.table("sweep")["run"].nunique() == 2


def test_sweep_tutorial_runs_on_cluster(cluster, profile, tmp_path, monkeypatch):
    project = Project.create(tmp_path / "data")
    project.configure(corpus="nltk")
    project.run("prepare")
    data = project.environment("nltk", "results/nltk/corpus.txt") / "lib" / "nltk_data"
    monkeypatch.setenv("NLTK_DATA", str(data))
    options = " ".join([f"--profile profiles/{profile}", "--max-threads=2", *SHORT_WAITS])
    shell = [*cluster.prefix, f"--wd={tmp_path}", "bash"]
    assert_similar_output(
        *run_page("docs/tutorials/sweep.md", tmp_path, cluster=options, shell=shell)
    )
    assert {state for [state] in cluster.jobs("%T")} == {"COMPLETED"}
