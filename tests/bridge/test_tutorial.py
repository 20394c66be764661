"""Runs the tutorial's commands just as the page gives them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import countbridge as cb
from countbridge._io.tsv import read_table

ROOT = Path(__file__).resolve().parents[2]


def test_the_tutorial_runs(tmp_path):
    page = (ROOT / "docs" / "new-words.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    script = [
        f'python() {{ {shlex.quote(sys.executable)} "$@"; }}',
        'countbridge() { python -m countbridge "$@"; }',
        *(code if kind == "sh" else f"python -c {shlex.quote(code)}" for kind, code in blocks),
    ]
    done = subprocess.run(
        ["bash", "-euc", "\n".join(script)],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT / "src")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not re.search(r"\wWarning|no vector for", done.stderr)
    old, extended = (cb.read_vectors(tmp_path / name) for name in ("svd.txt", "all.txt"))
    assert extended.words == old.words + read_table(tmp_path / "new.tsv")["word"].tolist()
    assert "firefighters" in extended.words[len(old) :]
    assert cb.read_vectors(tmp_path / "zarvin.txt").words == ["zarvin"]
    assert (tmp_path / "firefighters.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "comparison" / "summary.tsv").is_file()
    often = cb.load(tmp_path / "map").quality.set_index("occurrences").loc[32]
    assert often["cosine"] > often["cosine_of_mean"] + 0.1
    assert often["mrr"] > 0.1  # chance is about 0.002
