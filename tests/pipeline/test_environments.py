"""Snakemake lends its own packages to scripts, which would hide one that an environment lacks."""

import re
import sys
from pathlib import Path

import pytest
import yaml

from countbridge._pipeline.code_digest import library_file, outside_imports

ROOT = Path(__file__).resolve().parents[2]
BROUGHT_BY = {"llvmlite": "numba", "markupsafe": "jinja2"}
RULES = [
    (script[1], name)
    for file in sorted((ROOT / "workflow/rules").glob("*.smk"))
    for rule in file.read_text().split("\nrule ")[1:]
    if (script := re.search(r'"\.\./scripts/(\w+\.py)"', rule))
    for name in re.findall(r'"(\w+)"', re.search(r"conda:\n(.*)", rule)[1])
]


def third_party(*files):
    return {
        BROUGHT_BY.get(name, name) for name in outside_imports(*files)
    } - sys.stdlib_module_names


@pytest.mark.parametrize(("script", "environment"), RULES)
def test_a_step_imports_only_what_its_environment_lists(script, environment):
    listed = yaml.safe_load((ROOT / "envs" / f"{environment}.yaml").read_text())["dependencies"]
    packages = {entry.partition("=")[0].removesuffix("-base") for entry in listed}
    assert third_party(ROOT / "workflow/scripts" / script) <= packages


def test_the_snakefile_needs_only_what_snakemake_brings():
    launch = [library_file(f"_pipeline/{name}.py") for name in ("launch", "config_file")]
    assert third_party(*launch) <= {"yaml", "tqdm"}  # a download's progress bar is optional


def test_no_script_hides_a_module_of_the_standard_library():
    scripts = {script.stem for script in (ROOT / "workflow/scripts").glob("*.py")}
    assert len(scripts) > 20
    assert not scripts & sys.stdlib_module_names
