"""The README's example and commands work, and so does the installed package."""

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
from manual import NUMBER, TUTORIALS, assert_similar_output, run_page
from projects import small_text

import countbridge as cb

ROOT = Path(__file__).resolve().parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
[COMMANDS] = re.findall(r"^```console\n(.*?)^```", README, re.DOTALL | re.MULTILINE)
INSTALLED = [
    "fit --corpus notes.txt --vectors vectors.txt --out map",
    "induce map --corpus notes.txt --new-words --out new.txt",
    "neighbours vectors.txt --word police",
    "explain map --dimension 3",
    "compare vectors.txt other.txt",
    "align other.txt vectors.txt --out moved.txt",
    "contrast --corpus speeches.csv --by party --word police --out by_party",
    "init study",
]
ONE_PAIR = {
    "sources": ["log"],
    "targets": ["cbow"],
    "benchmarks": ["ws"],
    "training": {"epochs": 1},
}
LEVY = {"methods": ["ppmi"], "vary": ["nrm"], "part": 1, "map_columns": 0}


def shell(command, folder, **env):
    options = {"cwd": folder, "env": os.environ | env, "capture_output": True, "text": True}
    done = subprocess.run(command, shell=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-2000:]}{done.stderr[-2000:]}"


def test_example_prints_the_documented_output(tmp_path):
    assert_similar_output(*run_page("README.md", tmp_path))


def test_output_comparison_detects_wrong_numbers():
    page = (ROOT / "docs/tutorials/new-words.md").read_text("utf-8")
    printed = "".join(body for kind, body in TUTORIALS["BLOCK"].findall(page) if kind == "text")
    reworded = printed.replace(" the ", " a ", 1)
    assert reworded != printed
    assert_similar_output(reworded, printed)
    with pytest.raises(AssertionError, match="999"):
        assert_similar_output(re.sub(NUMBER, "999", reworded), printed)


def test_ci_runs_the_documented_test_command():
    commands = [line.partition(" # ")[0].strip() for line in COMMANDS.splitlines()]
    assert commands == ["./run --cores 2", "./run test"]
    assert "\n./run test --durations" in (ROOT / ".ci/run").read_text()


@pytest.mark.workflow
@pytest.mark.slow
def test_workflow_commands_write_reports(first_study, tmp_path):
    project = first_study.copy(tmp_path / "project", results=False)
    project.configure(**ONE_PAIR, fit={"exact": False, "curve_passes": 1}, levy=LEVY)
    shutil.copytree(project.corpus.parent, project.folder / "my_texts")
    for more in "", "--configfile workflow/presets/quick.yaml", "--config corpus=my_texts/", "levy":
        shell(f"./run --cores 2 {more}", project.folder)
    pages = {page.parent.name: page.read_text() for page in project.folder.glob("results/*/*.html")}
    assert set(pages) == {"lee_e", "quick", "my_texts"}
    assert all("Can word counts predict" in page for page in pages.values())
    assert "Which hyperparameters make good" in pages["lee_e"]


@pytest.mark.slow
def test_commands_run_after_pip_install(tmp_path):
    """The dependencies come from the test environment."""
    site = tmp_path / "site"
    options = {"PIP_TARGET": str(site), "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    assert "`pip install .`" in README
    shell(f"{shlex.quote(sys.executable)} -m pip install .", ROOT, **options)
    (tmp_path / "notes.txt").write_text(small_text())
    speeches = pd.DataFrame({"text": small_text().splitlines()})
    speeches.assign(party=speeches.index % 2).to_csv(tmp_path / "speeches.csv")
    space = cb.read_vectors(datapath("lee_fasttext.vec"))
    cb.write_vectors(space, tmp_path / "vectors.txt")
    cb.write_vectors(cb.Space(space.words, np.tanh(space.vectors)), tmp_path / "other.txt")
    path = f"{site / 'bin'}{os.pathsep}{os.environ['PATH']}"
    for command in INSTALLED:
        shell(f"countbridge {command}", tmp_path, PATH=path, PYTHONPATH=str(site))
    assert "firefighters" in {*cb.read_vectors(tmp_path / "new.txt").words, *space.words}
    assert not set(cb.read_vectors(tmp_path / "new.txt").words) & set(space.words)
    assert "police" in (tmp_path / "by_party/report.html").read_text()
    links = re.findall(r"\]\((docs/[\w./-]+)", (tmp_path / "study/README.md").read_text())
    assert len(links) > 3
    assert all((tmp_path / "study" / link).is_file() for link in links)
