"""What the workflow assumes of Snakemake's insides. Run this when its pin moves."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from projects import Project

from countbridge._cli.init import write_project
from countbridge._workflow.snakemake_internals import lock_files, mark_incomplete, settings_record

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

SNAKEFILE = """
import json, sys
sys.path.insert(0, "src")
from countbridge._workflow import snakemake_internals as internals

onstart:
    locked = internals.locked_outputs(internals.lock_files())
    seen = {"locked": locked, "threads": internals.max_threads(workflow)}
    sys.stdout.write("SEEN " + json.dumps(seen) + "\\n")

rule make:
    output: "{}"
    shell: "touch {output}"
"""
OUTPUT = "a" * 150 + "/" + "b" * 150  # its record's name must be cut into folders


@pytest.fixture
def toy(tmp_path, monkeypatch):
    write_project(tmp_path)
    (tmp_path / "Snakefile").write_text(SNAKEFILE.replace('"{}"', repr(OUTPUT)))
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


def seen(output):
    return json.loads(re.search(r"SEEN (.*)", output)[1])


def in_launcher(*command, **options):
    tools = Path(os.environ["COUNTBRIDGE_HOME"], "launcher/bin")
    env = {"PATH": f"{tools}{os.pathsep}{os.defpath}", "HOME": os.getcwd()}
    return subprocess.check_output(command, env=env, text=True, **options)


def test_the_workflow_object_locks_and_records_are_as_assumed(toy):
    assert seen(toy.run("--max-threads=3")) == {"locked": [OUTPUT], "threads": 3}
    assert not lock_files()
    assert json.loads(settings_record(OUTPUT).read_text())["rule"] == "make"
    assert not toy.planned()
    mark_incomplete(OUTPUT)
    assert toy.planned() == {"make": 1}


def test_the_slurm_executor_leaves_the_traces_by_which_orphans_are_found(study):
    program = "import inspect, snakemake_executor_plugin_slurm as s; print(inspect.getsource(s))"
    source = in_launcher("python", "-c", program)
    assert '".snakemake/slurm_logs"' in source
    assert "self.run_uuid = str(uuid.uuid4())" in source
