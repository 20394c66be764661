"""Tests of the code paths for other operating systems, processors and installations."""

import errno
import fcntl
import mmap
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from bridge.world import make_world, write_lines
from imports import LIBRARY, external_imports

import countbridge as cb
from countbridge._cli.main import main

ROOT = Path(__file__).resolve().parents[2]
UNIX_ONLY = {"fcntl", "grp", "pwd", "resource", "termios"}
# Together, these commands run every kernel that uses processor-specific instructions.
COMMANDS = [
    "train --corpus text.txt --model glove --dim 20 --epochs 3 --out glove.bin",
    "fit --corpus text.txt --vectors vectors.txt --recipe paper --out map",
    "induce map --corpus text.txt --new-words --out new.bin",
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    world = make_world(stems=50, lines=1500)
    write_lines(tmp_path / "text.txt", world.lines)
    cb.write_vectors(world.known, tmp_path / "vectors.txt")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def simulated_windows(monkeypatch):
    def fsync(descriptor, real_fcntl=fcntl.fcntl):
        if real_fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")

    def unlink(path, missing_ok=False, real_unlink=Path.unlink):
        if path in {link.resolve() for link in Path("/proc/self/fd").iterdir()}:
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        real_unlink(path, missing_ok)

    for name in ("atomic", "folders"):
        monkeypatch.setattr(f"countbridge._io.{name}.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "unlink", unlink)
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setitem(sys.modules, "fcntl", None)
    monkeypatch.delattr(mmap, "MADV_DONTNEED")
    monkeypatch.delattr(os, "sched_getaffinity")


def test_commands_run_on_simulated_windows(folder, simulated_windows):
    for line in [*COMMANDS, "count --corpus text.txt --out counts"]:
        assert main(line.split()) == 0
    bridge = cb.load("map")
    # Windows cannot replace a memory-mapped file.
    assert str(folder / "map") not in Path("/proc/self/maps").read_text()
    bridge.save("map")
    assert cb.load("map").quality.equals(bridge.quality)


def test_unix_only_imports_are_confined():
    for file in LIBRARY.rglob("*.py"):
        imported = set(re.findall(r"(?m)^(?:import|from) (\w+)", file.read_text()))
        assert file.name == "preflight.py" or not imported & UNIX_ONLY
    assert external_imports(*(LIBRARY / "_cli").glob("*.py")) & UNIX_ONLY == {"fcntl"}


def test_workflow_on_windows_suggests_wsl(folder, capsys, monkeypatch):
    monkeypatch.setattr(
        "countbridge._cli.init.sys", SimpleNamespace(platform="win32", stderr=sys.stderr)
    )
    assert main(["init", "study"]) == 0
    assert "WSL" in capsys.readouterr().err
    script = "OSTYPE=msys; source study/run"
    assert "WSL" in subprocess.run(["bash", "-c", script], capture_output=True, text=True).stderr
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="WSL"):
        exec((ROOT / "workflow/rules/project.smk").read_text(), {})


def test_shell_scripts_need_only_bash_3_and_bsd_tools():
    bash_4_only = r"declare -[Agn]|local -n|mapfile|readarray|coproc|wait -n|;;?&|&>>|\|&|\[\[ -v"
    bash_4_only += r"|\$\{\w+(\^|,|@|\[-)"
    gnu_only = r"readlink -|realpath|sed -i|stat -c|nproc|flock|timeout|date -d|md5sum|sha256sum"
    gnu_only += r"|\b(cp|mv|rm|ln|mkdir|head|chmod) (-\w+ )*(--\w|-\w*T)"
    for file in (ROOT / "run", *ROOT.glob("workflow/*.sh"), *ROOT.glob("envs/*.sh")):
        assert not re.search(f"{bash_4_only}|{gnu_only}", file.read_text()), file


@pytest.mark.slow
def test_generic_cpu_kernels_match_native_kernels(folder):
    def read_outputs():
        return [cb.read_vectors(name).vectors for name in ("glove.bin", "new.bin")]

    assert [main(line.split()) for line in COMMANDS] == [0, 0, 0]
    native = read_outputs()
    program = (
        f"from countbridge._cli.main import main\nfor c in {COMMANDS}: assert not main(c.split())"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(folder / "cache")}
    subprocess.run([sys.executable, "-c", program], env=os.environ | generic, check=True)
    for expected, actual in zip(native, read_outputs(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=0.01 * np.abs(expected).max())


def test_missing_gensim_breaks_only_features_that_need_it(folder, monkeypatch, capsys):
    for name in [name for name in sys.modules if name.startswith("gensim.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "gensim", None)
    for line in [*COMMANDS, "train --corpus text.txt --model svd --dim 4 --out svd.txt"]:
        assert main(line.split()) == 0
    capsys.readouterr()
    for line in (
        "train --corpus text.txt --model sgns --backend gensim --out v",
        "evaluate svd.txt --benchmarks ws",
    ):
        assert main(line.split()) == 1
        [error] = capsys.readouterr().err.splitlines()
        assert "needs gensim" in error
    with pytest.raises(cb.CountbridgeError, match="needs gensim"):
        cb.read_vectors("svd.txt").to_gensim()
