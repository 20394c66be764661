"""Every environment, and the package, can be installed on each platform. Nothing is installed."""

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
# By conda's name: uv's name, and what Python's `platform` says.
# By conda's name: what `sys.platform`, `platform.system` and `platform.machine` say.
PLATFORMS = {
    "linux-64": ("linux", "Linux", "x86_64"),
    "linux-aarch64": ("linux", "Linux", "aarch64"),
    "osx-arm64": ("darwin", "Darwin", "arm64"),
    "osx-64": ("darwin", "Darwin", "x86_64"),
    "win-64": ("win32", "Windows", "AMD64"),
}
UNIX = [name for name in PLATFORMS if name != "win-64"]


def lacking_wheels(requirements, platforms, pythons, scratch, sources=()):
    """uv's reason why some platform cannot install these from wheels alone, if there is one."""
    markers = [
        f"sys_platform=='{system}' and platform_machine=='{cpu}' and python_version=='{python}'"
        for (system, _, cpu), python in product(map(PLATFORMS.get, platforms), pythons)
    ]
    listed = [line for line in requirements if re.match(r"\w", line)]
    (scratch / "pyproject.toml").write_text(
        "[project]\nname = 'trial'\nversion = '0'\nrequires-python = '>=3.11'\n"
        f"dependencies = {json.dumps(listed)}\n"
        f"[tool.uv]\nenvironments = {json.dumps(markers)}\n"
        f"required-environments = {json.dumps(markers)}\n"
        f"no-binary-package = {json.dumps(sources)}\n"
    )
    command = [sys.executable, "-m", "uv", "lock", "--quiet", "--dry-run", "--no-build"]
    command += ["--prerelease=explicit", f"--python={sys.executable}", "--cache-dir=cache"]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    return done.stderr if done.returncode else ""


def conda_packages(specs, platform, scratch):
    conda = Path(os.environ["COUNTBRIDGE_HOME"], "launcher/bin/conda")
    command = [conda, "create", "--dry-run", "--json", "--prefix", scratch / "env", *specs]
    env = {"CONDA_SUBDIR": platform, "CONDA_PKGS_DIRS": str(scratch / "packages")}
    env |= {"CONDA_OVERRIDE_OSX": "13", "CONDA_OVERRIDE_GLIBC": "2.28"}
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return {each["name"] for each in json.loads(done.stdout)["actions"]["LINK"]}


def environments():
    """The conda specs and the pip requirements of the launcher and of each environment."""
    specs = re.search(r"specs=\((.*?)\)", (ROOT / "run").read_text())[1].replace('"', "").split()
    rattler = re.findall(r"py-rattler==[\d.]+", (ROOT / "workflow/install_conda.py").read_text())
    found = {"launcher": (specs, (ROOT / "envs/launcher.txt").read_text().splitlines() + rattler)}
    for file in sorted((ROOT / "envs").glob("*.yaml")):
        *specs, pip = yaml.safe_load(file.read_text())["dependencies"]
        found[file.stem] = specs, pip["pip"]
    del found["glove"]  # it serves x86-64 Linux alone, where the workflow's tests install it
    return found


def test_the_package(tmp_path):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert not lacking_wheels(listed, PLATFORMS, ["3.11", "3.12", "3.13", "3.14"], tmp_path)


@pytest.mark.parametrize(
    ("package", "platform", "python"),
    [("gensim==4.4.0", "linux-64", "3.14"), ("numba==0.68.0", "osx-64", "3.13")],
)
def test_a_wheel_that_is_known_to_be_missing_is_noticed(package, platform, python, tmp_path):
    assert "wheels" in lacking_wheels([package], [platform], [python], tmp_path)


@pytest.mark.parametrize("name", environments())
def test_the_wheels_of_each_environment(name, tmp_path):
    specs, requirements = environments()[name]
    python = specs[0].removeprefix("python=")
    pure = ["connection-pool"]  # Snakemake's; it has no wheel, and needs no compiler
    assert not lacking_wheels(requirements, UNIX, [python], tmp_path, pure)


def test_the_conda_packages_of_each_environment(tmp_path):
    """Not for x86-64 Linux, where the workflow's tests install them."""
    for platform, specs in product(UNIX[1:], {tuple(each[0]) for each in environments().values()}):
        assert {"python", "pip"} <= conda_packages(specs, platform, tmp_path)


@pytest.mark.parametrize("platform", UNIX[1:])
def test_glove_python_is_left_out_where_it_has_no_wheel(platform, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: PLATFORMS[platform][1])
    monkeypatch.setattr("platform.machine", lambda: PLATFORMS[platform][2])
    assert TrainingConfig().spec("glove", 10, 5, 0).backend == "native"
    with pytest.raises(CountbridgeError, match="x86-64 Linux only"):
        parse_config({"training": {"glove_backend": "glove-python"}})
