import os
import subprocess
import sys
from pathlib import Path

import pytest
from bridge.world import make_world
from hypothesis import settings
from projects import Project, conda_build_lock

from countbridge._cli.main import main

ROOT = Path(__file__).resolve().parents[1]

os.environ["COUNTBRIDGE_OFFLINE"] = "1"
# Every test project uses the checkout's conda and environments.
os.environ.setdefault("COUNTBRIDGE_HOME", str(ROOT / ".countbridge"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Group the tests that share environments or costly fixtures onto one xdist worker."""
    for item in items:
        is_costly = any(map(item.get_closest_marker, ("workflow", "slurm", "sge", "large")))
        if is_costly and "nltk_project" not in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("serial"))


@pytest.fixture(scope="session")
def benchmark_data():
    """Return the folder with all thirteen benchmarks, or skip the test."""
    folder = os.environ.get("COUNTBRIDGE_DATA")
    if not folder or not Path(folder, "men.txt").is_file():
        pytest.skip("needs the benchmark files: set COUNTBRIDGE_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Return a function that runs `countbridge ARGUMENTS` in a subprocess."""

    def run(*arguments, cwd=None, env=None):
        return subprocess.run(
            [sys.executable, "-m", "countbridge", *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": str(ROOT / "src"), **(env or {})},
        )

    return run


@pytest.fixture
def command(capsys):
    """Return a function that runs a command in this process and gives (status, stdout, stderr)."""

    def run(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def world():
    """Return a synthetic corpus together with its true word vectors."""
    return make_world()


@pytest.fixture(scope="session")
def first_study(tmp_path_factory):
    """Run the Bollegala study on all nine source-target pairs. Copy the project to modify it."""
    project = Project.create(tmp_path_factory.mktemp("study") / "project")
    with conda_build_lock():
        project.run()
    return project


@pytest.fixture
def force_kernels(monkeypatch):
    """Force small sparse matrices through the multiplication kernels that large ones use."""
    monkeypatch.setattr("countbridge._solvers.products._MIN_ENTRIES", 0)
