"""`./run test -m sge`: the generic profile on a real Grid Engine, whose queue's shell is csh."""

import json
import subprocess
from pathlib import Path

import pytest
from projects import Project

pytestmark = pytest.mark.sge

FIT = "results/lee_e/pairs/log/sgns/fits/in_sample"


def on_the_cluster(project, tmp_path, script):
    (tmp_path / "state").mkdir()
    start = ["bash", Path(__file__).with_name("one_node_sge.sh"), tmp_path / "state"]
    done = subprocess.run(
        [*start, "bash", "-ec", script],
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
    )
    assert done.returncode == 0, done.stdout[-5000:]
    return done.stdout


def test_a_fit_equals_a_local_one(tmp_path):
    local, remote = (Project.create(tmp_path / name) for name in ("local", "remote"))
    for project in (local, remote):
        project.configure(threads=2)
    local.run(FIT)
    output = on_the_cluster(
        remote, tmp_path, f"./run {FIT} --profile profiles/cluster-generic --max-threads 2"
    )
    assert "Trying to restart" not in output
    assert len(list(remote.folder.glob(".snakemake/cluster/*.exit"))) > 5
    manifests = [(each.folder / FIT / "meta.json").read_text() for each in (local, remote)]
    assert manifests[0] == manifests[1]  # they hold each array's checksum


def test_a_job_in_the_error_state_leaves_the_queue(tmp_path):
    project = Project.create(tmp_path / "project")
    properties = json.dumps({"threads": 1, "resources": {"mem_mb": 100, "runtime": 1}})
    (project.folder / "job.sh").write_text(f"# properties = {properties}\n")
    script = """
        qmod -d test
        job=$(profiles/cluster-generic/submit.py job.sh)
        qalter -wd /absent ${job%@*}
        qmod -e test
        for _ in $(seq 60); do if qstat | grep Eqw; then break; fi; sleep 1; done
        profiles/cluster-generic/status.py $job
        test -z "$(qstat)"
    """
    assert "Eqw" in on_the_cluster(project, tmp_path, script)
    assert "/absent" in (project.folder / ".snakemake/cluster/stuck.log").read_text()
