"""Tests of the wheel, `init` and the general behaviour of the command line."""

import subprocess
import sys
import zipfile

import pytest

import countbridge as cb
from countbridge._cli import main


def read_tree(folder):
    paths = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in paths}


@pytest.mark.slow
def test_wheel_and_checkout_write_same_project(cli, tmp_path, pytestconfig):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=pytestconfig.rootpath, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (tmp_path / "site/countbridge/py.typed").exists()
    installed = cli("init", "a", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")})
    assert (installed.returncode, cli("init", tmp_path / "b").returncode) == (0, 0)
    assert read_tree(tmp_path / "a") == read_tree(tmp_path / "b")
    assert (tmp_path / "a/run").stat().st_mode & 0o100


def test_init_never_overwrites(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "config.yaml").write_text("corpus: notes.txt")
    before = read_tree(tmp_path)
    process = cli("init", tmp_path)
    assert (process.returncode, process.stderr.count("\n")) == (1, 1)
    assert "config.yaml" in process.stderr
    assert read_tree(tmp_path) == before
    (tmp_path / "config.yaml").unlink()
    (tmp_path / "README.md").write_text("mine")
    assert cli("init", tmp_path).returncode == 0
    assert (tmp_path / "README.md").read_text() == "mine"
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("command", main._COMMANDS)
def test_help_has_standard_layout_and_avoids_numpy(cli, command):
    process = cli(command, "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    purpose, example, required, *groups = process.stdout.split("\n\n")
    assert purpose[0].isupper()
    assert example.startswith(f"example:\n  countbridge {command} ")
    assert required.startswith("required:")
    assert not any(group.startswith("options:") for group in groups)
    assert "numpy" not in process.stderr


def test_unknown_flag_points_to_command_help(cli):
    process = cli("explain", "map", "--word", "cat", "--no-such")
    assert process.returncode == 2
    assert process.stderr.endswith("--no-such (see `countbridge explain --help`)\n")


def test_version_flag_prints_version(cli):
    assert cli("--version").stdout == f"countbridge {cb.__version__}\n"


def test_keyboard_interrupt_prints_one_line(monkeypatch, capsys):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("countbridge._cli.init.write_project", interrupt)
    assert main.main(["init", "folder"]) == 130
    assert capsys.readouterr().err == "countbridge: interrupted\n"


def test_every_public_name_loads():
    assert all(callable(getattr(cb, name)) for name in cb.__all__)


def test_train_does_not_overwrite_corpus(cli, tmp_path):
    (tmp_path / "text.txt").write_text("mine")
    process = cli("train", "--corpus", ".", "--model", "svd", "--out", "text.txt", cwd=tmp_path)
    assert "is also an input" in process.stderr
    assert (tmp_path / "text.txt").read_text() == "mine"
