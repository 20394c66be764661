"""Check that each environment lists the packages that its scripts import.

Snakemake adds its own site-packages to a script's path, which would hide a missing package.
"""

import re
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest
import yaml
from imports import LIBRARY, external_imports

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = {script.stem for script in (ROOT / "workflow/scripts").glob("*.py")}
RULES = [
    (script[1], name)
    for file in sorted((ROOT / "workflow/rules").glob("*.smk"))
    for rule in re.split(r"\n *rule[ :]", file.read_text())[1:]
    if (script := re.search(r'"\.\./scripts/(\w+\.py)"', rule))
    for name in re.findall(r"(\w+)\.yaml", re.search(r"conda:\n(.*)", rule)[1])
]


def third_party_imports(*files):
    names = external_imports(*files) - sys.stdlib_module_names
    packages = {"yaml": "pyyaml", "sklearn": "scikit-learn"}
    return {packages.get(name, name.replace("_", "-")) for name in names}


def package_names(requirements):
    return {re.match(r"[\w-]*", line)[0] for line in requirements}


@pytest.mark.parametrize(("script", "environment"), RULES)
def test_script_imports_are_listed_in_its_environment(script, environment):
    definition = yaml.safe_load((ROOT / "envs" / f"{environment}.yaml").read_text())
    packages = package_names(definition["dependencies"][-1]["pip"])
    assert third_party_imports(ROOT / "workflow/scripts" / script) <= packages


def test_launcher_lists_snakefile_imports_and_pins_plugins():
    rules = "".join(file.read_text() for file in (ROOT / "workflow/rules").glob("*.smk"))
    modules = re.findall(r"from countbridge\.(\w+\.[\w.]+|_config) import", rules)
    files = [LIBRARY / f"{module.replace('.', '/')}.py" for module in modules]
    requirements = (ROOT / "envs/launcher.txt").read_text().splitlines()
    # Downloads happen only inside jobs, which run in their own environments.
    imports = third_party_imports(*files) - {"pooch", "requests", "urllib3"}
    assert imports <= package_names(requirements)
    assert all("==" in line for line in requirements if line.startswith("snakemake"))


def test_package_declares_all_its_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = package_names(
        chain(project["dependencies"], *project["optional-dependencies"].values())
    )
    # Only glove_python_step.py imports glove, and it runs in envs/glove.yaml.
    assert third_party_imports(*LIBRARY.rglob("*.py")) - {"glove"} == requirements


def test_every_script_is_checked():
    assert {Path(script).stem for script, _ in RULES} | {"record_environment"} == SCRIPTS


def test_script_names_do_not_shadow_modules():
    assert not SCRIPTS & {*sys.stdlib_module_names, "coverage"}  # numba tries to import coverage
