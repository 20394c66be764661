"""Snakemake lends its own packages to scripts, which would hide one that an environment lacks."""

import re
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from imports import LIBRARY, outside_imports

ROOT = Path(__file__).resolve().parents[2]
RULES = [
    (script[1], name)
    for file in sorted((ROOT / "workflow/rules").glob("*.smk"))
    for rule in re.split(r"\n *rule[ :]", file.read_text())[1:]
    if (script := re.search(r'"\.\./scripts/(\w+\.py)"', rule))
    for name in re.findall(r"(\w+)\.yaml", re.search(r"conda:\n(.*)", rule)[1])
]


def third_party(*files):
    names = outside_imports(*files) - sys.stdlib_module_names
    packages = {"yaml": "pyyaml", "sklearn": "scikit-learn"}
    return {packages.get(name, name.replace("_", "-")) for name in names}


def declared(requirements):
    return {re.match(r"[\w-]*", line)[0] for line in requirements}


@pytest.mark.parametrize(("script", "environment"), RULES)
def test_a_step_imports_only_what_its_environment_lists(script, environment):
    listed = yaml.safe_load((ROOT / "envs" / f"{environment}.yaml").read_text())["dependencies"]
    assert third_party(ROOT / "workflow/scripts" / script) <= declared(listed[-1]["pip"])


def test_the_launcher_lists_what_the_snakefile_imports_and_pins_the_plugins():
    rules = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    modules = re.findall(r"from countbridge\.(\w+\.[\w.]+|_config) import", rules)
    files = [LIBRARY / f"{module.replace('.', '/')}.py" for module in modules]
    listed = (ROOT / "envs/launcher.txt").read_text().splitlines()
    # Only jobs download, and those have environments of their own.
    assert third_party(*files) - {"pooch", "requests", "urllib3"} <= declared(listed)
    assert all("==" in line for line in listed if line.startswith("snakemake"))


def test_the_package_declares_all_that_it_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = declared(chain(project["dependencies"], *project["optional-dependencies"].values()))
    # glove_python_step.py alone imports glove, and runs in envs/glove.yaml.
    assert third_party(*LIBRARY.rglob("*.py")) - {"glove"} == listed


def test_every_script_is_checked_and_hides_no_module_of_the_standard_library():
    scripts = {script.stem for script in (ROOT / "workflow/scripts").glob("*.py")}
    assert scripts == {Path(script).stem for script, _ in RULES} | {"record_environment"}
    assert not scripts & {*sys.stdlib_module_names, "coverage"}  # numba looks for the last
