"""Runs the README's commands just as it gives them, on small inputs."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.test.utils import datapath
from projects import small_text

import countbridge as cb

ROOT = Path(__file__).resolve().parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
COMMANDS = [
    line.partition(" # ")[0].strip()
    for block in re.findall(r"^```sh\n(.*?)^```", README, re.DOTALL | re.MULTILINE)
    for line in block.splitlines()
]
ONE_PAIR = {
    "sources": ["log"],
    "targets": ["cbow"],
    "benchmarks": ["ws"],
    "training": {"epochs": 1},
}
LEVY = {"methods": ["ppmi"], "vary": ["nrm"], "part": 1, "map_columns": 0}


def commands(start):
    return [command for command in COMMANDS if command.startswith(start)]


def shell(command, folder, **env):
    options = {"cwd": folder, "env": os.environ | env, "capture_output": True, "text": True}
    done = subprocess.run(command, shell=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"


def test_every_command_is_run_here_or_by_ci():
    assert commands(("./run --cores", "pip ", "countbridge ", "./run test")) == COMMANDS
    assert commands("./run test") == ["./run test"]
    assert "\n./run test --durations" in (ROOT / ".ci/run").read_text()


@pytest.mark.workflow
@pytest.mark.slow
def test_the_workflows_commands(first_study, tmp_path):
    project = first_study.copy(tmp_path / "project", results=False)
    project.configure(**ONE_PAIR, fit={"exact": False, "curve_passes": 1}, levy=LEVY)
    shutil.copytree(project.corpus.parent, project.folder / "my_texts")
    for command in commands("./run --cores"):
        shell(command, project.folder)
    pages = {page.parent.name: page.read_text() for page in project.folder.glob("results/*/*.html")}
    assert set(pages) == {"lee_e", "quick", "my_texts"}
    assert all("Can word counts predict" in page for page in pages.values())
    assert "Which settings make good" in pages["lee_e"]


@pytest.mark.slow
def test_the_installed_commands(tmp_path):
    """pip builds and installs the package. Its dependencies are those of the tests."""
    site = tmp_path / "site"
    options = {"PIP_TARGET": str(site), "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    [install] = commands("pip ")
    shell(f"{shlex.quote(sys.executable)} -m {install}", ROOT, **options)
    (tmp_path / "notes.txt").write_text(small_text())
    speeches = pd.DataFrame({"text": small_text().splitlines()})
    speeches.assign(party=speeches.index % 2).to_csv(tmp_path / "speeches.csv")
    space = cb.read_vectors(datapath("lee_fasttext.vec"))
    cb.write_vectors(space, tmp_path / "vectors.txt")
    cb.write_vectors(cb.Space(space.words, np.tanh(space.vectors)), tmp_path / "other.txt")
    path = f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"
    for command in commands("countbridge "):
        shell(command, tmp_path, PATH=path, PYTHONPATH=str(site))
    assert "firefighters" in {*cb.read_vectors(tmp_path / "new.txt").words, *space.words}
    assert not set(cb.read_vectors(tmp_path / "new.txt").words) & set(space.words)
    assert "police" in (tmp_path / "by_party/report.html").read_text()
    links = re.findall(r"\]\((docs/[\w.-]+)", (tmp_path / "study/README.md").read_text())
    assert len(links) > 3
    assert all((tmp_path / "study" / link).is_file() for link in links)
