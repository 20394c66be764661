"""`./run test -m slurm`: the quick preset through both cluster profiles, on a real Slurm."""

import subprocess
from pathlib import Path

import pytest
from projects import Project

from countbridge._storage.project import write_project

pytestmark = pytest.mark.slurm

CLUSTER = Path(__file__).with_name("one_node_slurm.sh")
QUICK = ("--configfile", "workflow/presets/quick.yaml")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    subprocess.run([CLUSTER, folder / "slurm", "true"], check=True)  # fail before the long run
    write_project(folder / "project")
    project = Project(folder / "project", "quick")
    project.run(*QUICK)
    return project


@pytest.mark.parametrize("profile", ["slurm", "cluster-generic"])
def test_tables_equal_a_local_runs(local, profile, tmp_path):
    project = local.copy(tmp_path / "project", results=False)
    project.run("prepare", *QUICK)  # the cluster has no network
    command = project.command(*QUICK, "--profile", f"profiles/{profile}", "--latency-wait", 5)
    with (tmp_path / "run.log").open("w") as log:
        done = subprocess.run([CLUSTER, tmp_path / "slurm", *command], stdout=log, stderr=log)
    assert done.returncode == 0, (tmp_path / "run.log").read_text()[-5000:]
    assert (tmp_path / "slurm/controller.log").read_text().count("WEXITSTATUS 0") > 50
    assert "rmse.tsv" in local.tables()
    assert project.tables() == local.tables()
