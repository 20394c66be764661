"""What the workflow assumes of Snakemake's and conda's insides. Run this when their pins move."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from projects import Project
from scripts import SCRIPTS

from countbridge._cli.init import write_project
from countbridge._workflow.snakemake_internals import lock_files, mark_incomplete, settings_record

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

SNAKEFILE = """
import json, sys
sys.path.insert(0, "src")
from countbridge._workflow import snakemake_internals as internals

seen = {"main": internals.is_main_process(workflow), "dry": internals.is_dry_run(workflow)}
seen["module"] = internals.is_module(workflow)

onstart:
    seen["locked"] = internals.locked_outputs(internals.lock_files())
    seen["folders"] = [internals.is_locked("a" * length) for length in (150, 149)]
    print("SEEN", json.dumps(seen))

if seen["dry"]:
    print("SEEN", json.dumps(seen))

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
    assert seen(toy.run("--dry-run")) == {"main": True, "dry": True, "module": False}
    locks = {"locked": [OUTPUT], "folders": [True, False]}
    assert seen(toy.run()) == {"main": True, "dry": False, "module": False, **locks}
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


def test_our_activation_is_the_one_in_use_and_equals_condas(study, tmp_path):
    home = Path(os.environ["COUNTBRIDGE_HOME"])
    ours = home / "launcher/bin/activate"
    assert ours.read_bytes() == (SCRIPTS.parent / "activate.sh").read_bytes()
    program = "from snakemake.deployment.conda import Conda; print(Conda().shellcmd('ENV', 'JOB'))"
    assert in_launcher("python", "-c", program) == f"source {ours} 'ENV'; JOB\n"
    prefix = study.environment("compute")
    activations = (f"source {ours} {prefix}", f'eval "$(conda shell.posix activate {prefix})"')
    variables = [
        dict(line.split("=", 1) for line in in_launcher("bash", "-c", f"{each}; env").splitlines())
        for each in activations
    ]
    for each in variables:
        assert (each["CONDA_PREFIX"], each["PATH"].split(os.pathsep)[0]) == (
            str(prefix),
            f"{prefix}/bin",
        )
    mine, theirs = (
        {name for name in each if not name.lstrip("_").startswith(("CONDA_", "CE_", "PS1"))}
        for each in variables
    )
    assert mine == theirs
