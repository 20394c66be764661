"""Tests of the generic profile on a real Grid Engine, whose queue uses csh.

Run them with `./run test -m sge`.
"""

import json
import subprocess
from pathlib import Path

import pytest
from projects import Project

pytestmark = pytest.mark.sge

FIT = "results/lee_e/pairs/log/sgns/fits/in_sample"


def run_on_cluster(project, tmp_path, script):
    (tmp_path / "state").mkdir()
    start = ["bash", Path(__file__).with_name("one_node_sge.sh"), tmp_path / "state"]
    result = subprocess.run(
        [*start, "bash", "-ec", script],
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
    )
    assert result.returncode == 0, result.stdout[-5000:]
    return result.stdout


def test_cluster_fit_equals_local_fit(tmp_path):
    local, remote = (Project.create(tmp_path / name) for name in ("local", "remote"))
    for project in (local, remote):
        project.configure(threads=2)
    local.run(FIT)
    output = run_on_cluster(
        remote, tmp_path, f"./run {FIT} --profile profiles/cluster-generic --max-threads 2"
    )
    assert "Trying to restart" not in output
    assert len(list(remote.folder.glob(".snakemake/cluster/*.exit"))) > 5
    manifests = [(project.folder / FIT / "meta.json").read_text() for project in (local, remote)]
    assert manifests[0] == manifests[1]  # manifests include each array's checksum


def test_job_in_error_state_is_cancelled(tmp_path):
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
    assert "Eqw" in run_on_cluster(project, tmp_path, script)
    assert "/absent" in (project.folder / ".snakemake/cluster/stuck.log").read_text()
