"""Check the workflow's assumptions about Snakemake's internals. Run this after upgrading it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from projects import Project

from countbridge._cli.init import write_project
from countbridge._workflow.snakemake_internals import lock_files, mark_incomplete, metadata_path

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

SNAKEFILE = """
import json, sys
sys.path.insert(0, "src")
from countbridge._workflow import snakemake_internals as internals

onstart:
    locked = internals.locked_outputs(internals.lock_files())
    state = {"locked": locked, "threads": internals.max_threads(workflow)}
    sys.stdout.write("STATE " + json.dumps(state) + "\\n")

rule make:
    output: "{}"
    shell: "touch {output}"
"""
OUTPUT = "a" * 150 + "/" + "b" * 150  # long enough to split its metadata path into folders


@pytest.fixture
def toy_project(tmp_path, monkeypatch):
    write_project(tmp_path)
    (tmp_path / "Snakefile").write_text(SNAKEFILE.replace('"{}"', repr(OUTPUT)))
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


def reported_state(output):
    return json.loads(re.search(r"STATE (.*)", output)[1])


def run_in_launcher(*command, **options):
    tools = Path(os.environ["COUNTBRIDGE_HOME"], "launcher/bin")
    env = {"PATH": f"{tools}{os.pathsep}{os.defpath}", "HOME": os.getcwd()}
    return subprocess.check_output(command, env=env, text=True, **options)


def test_workflow_object_locks_and_metadata_match_assumptions(toy_project):
    assert reported_state(toy_project.run("--max-threads=3")) == {"locked": [OUTPUT], "threads": 3}
    assert not lock_files()
    assert json.loads(metadata_path(OUTPUT).read_text())["rule"] == "make"
    assert not toy_project.planned_jobs()
    mark_incomplete(OUTPUT)
    assert toy_project.planned_jobs() == {"make": 1}


def test_slurm_executor_log_folder_and_job_names_match_assumptions(study):
    program = "import inspect, snakemake_executor_plugin_slurm as s; print(inspect.getsource(s))"
    source = run_in_launcher("python", "-c", program)
    assert '".snakemake/slurm_logs"' in source
    assert "self.run_uuid = str(uuid.uuid4())" in source
