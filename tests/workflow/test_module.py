"""Tests of the workflow as a Snakemake module in another project, as snakedeploy sets it up."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

SNAKEFILE = """
configfile: "config/config.yaml"

module countbridge:
    snakefile: {}
    config: config

use rule * from countbridge
"""
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]


@pytest.mark.parametrize("is_hosted", [False, True])
def test_module_finds_library_and_builds_same_vocabulary(study, tmp_path, is_hosted):
    source, user = study.copy(tmp_path / "source", results=False), tmp_path / "user"
    shutil.copytree(source.folder / "profiles", user / "profiles")
    shutil.copytree(source.corpus.parent, user / source.corpus.parent.name)
    for name in ("config", "workflow"):
        (user / name).mkdir()
    shutil.move(source.folder / "config.yaml", user / "config")
    (source.folder / "config.yaml").write_text("min_count: 1000")  # must be ignored
    snakefile = repr(str(source.folder / "workflow/Snakefile"))
    if is_hosted:
        for step in ("init -q", "add . :!*/__pycache__", "commit -qm first", "tag v1"):
            subprocess.run([*GIT, *step.split()], cwd=source.folder, check=True)
        snakefile = "github('lab/countbridge', 'workflow/Snakefile', tag='v1', host='localhost')"
    (user / "workflow/Snakefile").write_text(SNAKEFILE.format(snakefile))
    tools = Path(os.environ["COUNTBRIDGE_HOME"], "launcher/bin")
    env = os.environ | {
        "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "GIT_CONFIG_COUNT": "1",  # redirect the git host to the local folder
        "GIT_CONFIG_KEY_0": f"url.{source.folder}.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://localhost/lab/countbridge",
    }

    def snakemake(*arguments):
        command = ["snakemake", *arguments, "--cores", "2"]
        result = subprocess.run(command, cwd=user, env=env, capture_output=True, text=True)
        assert result.returncode == 0, (result.stdout + result.stderr)[-5000:]
        return result.stdout

    assert "results/lee_e/report.html" in snakemake("--dry-run")
    if is_hosted:
        snakemake("results/lee_e/vocab.tsv")
        vocab = (user / "results/lee_e/vocab.tsv").read_bytes()
        assert vocab == (study.results / "vocab.tsv").read_bytes()
        (user / "results/lee_e/report.html").write_text("report for min_count 8")
        snakemake("results/lee_e/vocab.tsv", "--config", "min_count=9")
        [archived] = user.glob("results/lee_e/earlier/*/report.html")
        assert archived.read_text() == "report for min_count 8"
