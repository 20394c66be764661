"""Check, without installing, that the package and every environment resolve on each platform."""

import json
import os
import re
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

import pytest
import yaml

from countbridge import CountbridgeError
from countbridge._config import TrainingConfig, parse_config

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
# conda platform name -> (sys.platform, platform.system(), platform.machine())
PLATFORMS = {
    "linux-64": ("linux", "Linux", "x86_64"),
    "linux-aarch64": ("linux", "Linux", "aarch64"),
    "osx-arm64": ("darwin", "Darwin", "arm64"),
    "osx-64": ("darwin", "Darwin", "x86_64"),
    "win-64": ("win32", "Windows", "AMD64"),
}
UNIX = [name for name in PLATFORMS if name != "win-64"]


def wheel_resolution_error(requirements, platforms, pythons, scratch, source_packages=()):
    """Return uv's error if a platform cannot install the requirements from wheels, or else ""."""
    markers = [
        f"sys_platform=='{system}' and platform_machine=='{cpu}' and python_version=='{python}'"
        for (system, _, cpu), python in product(map(PLATFORMS.get, platforms), pythons)
    ]
    dependencies = [line for line in requirements if re.match(r"\w", line)]
    (scratch / "pyproject.toml").write_text(
        "[project]\nname = 'trial'\nversion = '0'\nrequires-python = '>=3.11'\n"
        f"dependencies = {json.dumps(dependencies)}\n"
        f"[tool.uv]\nenvironments = {json.dumps(markers)}\n"
        f"required-environments = {json.dumps(markers)}\n"
        f"no-binary-package = {json.dumps(source_packages)}\n"
    )
    command = [sys.executable, "-m", "uv", "lock", "--quiet", "--dry-run", "--no-build"]
    command += ["--prerelease=explicit", f"--python={sys.executable}", "--cache-dir=cache"]
    process = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    return process.stderr if process.returncode else ""


def resolve_conda_packages(specs, platform, scratch):
    conda = Path(os.environ["COUNTBRIDGE_HOME"], "launcher/bin/conda")
    command = [conda, "create", "--dry-run", "--json", "--prefix", scratch / "env", *specs]
    env = {"CONDA_SUBDIR": platform, "CONDA_PKGS_DIRS": str(scratch / "packages")}
    env |= {"CONDA_OVERRIDE_OSX": "13", "CONDA_OVERRIDE_GLIBC": "2.28"}
    process = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return {package["name"] for package in json.loads(process.stdout)["actions"]["LINK"]}


def environments():
    """Return (conda specs, pip requirements) for the launcher and each workflow environment."""
    specs = re.search(r"specs=\((.*?)\)", (ROOT / "run").read_text())[1].replace('"', "").split()
    rattler = re.findall(r"py-rattler==[\d.]+", (ROOT / "workflow/install_conda.py").read_text())
    by_name = {"launcher": (specs, (ROOT / "envs/launcher.txt").read_text().splitlines() + rattler)}
    for file in sorted((ROOT / "envs").glob("*.yaml")):
        *specs, pip = yaml.safe_load(file.read_text())["dependencies"]
        by_name[file.stem] = specs, pip["pip"]
    del by_name["glove"]  # x86-64 Linux only, where the workflow tests install it
    return by_name


def test_package_dependencies_have_wheels(tmp_path):
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert not wheel_resolution_error(
        dependencies, PLATFORMS, ["3.11", "3.12", "3.13", "3.14"], tmp_path
    )


@pytest.mark.parametrize(
    ("package", "platform", "python"),
    [("gensim==4.4.0", "linux-64", "3.14"), ("numba==0.68.0", "osx-64", "3.13")],
)
def test_known_missing_wheel_is_detected(package, platform, python, tmp_path):
    assert "wheels" in wheel_resolution_error([package], [platform], [python], tmp_path)


@pytest.mark.parametrize("name", environments())
def test_environment_requirements_have_wheels(name, tmp_path):
    specs, requirements = environments()[name]
    python = specs[0].removeprefix("python=")
    pure_python = ["connection-pool"]  # a Snakemake dependency with no wheel; needs no compiler
    assert not wheel_resolution_error(requirements, UNIX, [python], tmp_path, pure_python)


def test_environment_conda_packages_resolve(tmp_path):
    """x86-64 Linux is skipped, because the workflow tests install the packages there."""
    for platform, specs in product(UNIX[1:], {tuple(env[0]) for env in environments().values()}):
        assert {"python", "pip"} <= resolve_conda_packages(specs, platform, tmp_path)


@pytest.mark.parametrize("platform", UNIX[1:])
def test_glove_python_is_disabled_without_wheel(platform, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: PLATFORMS[platform][1])
    monkeypatch.setattr("platform.machine", lambda: PLATFORMS[platform][2])
    assert TrainingConfig().spec("glove", 10, 5, 0).backend == "native"
    with pytest.raises(CountbridgeError, match="x86-64 Linux only"):
        parse_config({"training": {"glove_backend": "glove-python"}})
