"""Runs each tutorial's commands just as its page gives them, on the real nltk_data."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import countbridge as cb
from countbridge._io.tsv import read_table

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

ROOT = Path(__file__).resolve().parents[2]


def follow(page, folder, nltk_data):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    script = [
        f'python() {{ {shlex.quote(sys.executable)} "$@"; }}',
        'countbridge() { python -m countbridge "$@"; }',
        *(code if kind == "sh" else f"python -c {shlex.quote(code)}" for kind, code in blocks),
    ]
    done = subprocess.run(
        ["bash", "-euc", "\n".join(script)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT / "src"), "NLTK_DATA": str(nltk_data)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not re.search(r"\wWarning", done.stderr)


def test_news_vectors_are_extended_for_reuters(tmp_path, nltk_data):
    follow("new-words.md", tmp_path, nltk_data)
    old, extended = (cb.read_vectors(tmp_path / name) for name in ("google.txt", "all.bin"))
    new = read_table(tmp_path / "new.tsv")
    assert extended.words == old.words + new.loc[new["kept"], "word"].tolist()
    tokens = {
        token for text in pd.read_csv(tmp_path / "news.csv")["text"] for token in cb.tokenize(text)
    }
    assert tokens - set(extended.words) == set(new.loc[new["evidence"] == "none", "word"])
    assert {"oil", "crude", "barrel"} & set(old.neighbours(extended["opec"], top=30)["word"])
    good = read_table(tmp_path / "good.tsv").query("kept")
    assert cb.read_vectors(tmp_path / "good.txt").words == good["word"].tolist()
    assert 0 < len(good) < len(new)
    phrases = cb.read_vectors(tmp_path / "phrases.txt").words
    assert phrases == ["new_york", "crude_oil", "tonne|tonnes"]
    assert (tmp_path / "opec.png").read_bytes().startswith(b"\x89PNG")
    often = cb.load(tmp_path / "map").quality.set_index("occurrences").loc[32]
    assert often["cosine"] > often["cosine_of_mean"] + 0.1


def test_the_state_of_the_union_is_compared_by_party_and_by_year(tmp_path, nltk_data):
    follow("contrast.md", tmp_path, nltk_data)
    union = pd.read_csv(tmp_path / "union.csv")
    taxes = union["text"].map(lambda text: cb.tokenize(text).count("tax"))
    by_party = read_table(tmp_path / "by_party/contrasts.tsv").set_index("word")
    assert by_party["occurrences"]["tax"] == taxes.sum()
    assert by_party["units"]["tax"] == union["president"][taxes > 0].nunique()
    assert set(by_party["term"]) == {"Republican vs Democrat"}
    assert read_table(tmp_path / "by_year/contrasts.tsv").set_index("word")["q"]["security"] < 0.05
    assert read_table(tmp_path / "security/timeline.tsv")["group"].iloc[-1].endswith("to 2006")
    for name in ("by_party", "by_year", "security"):
        assert "security" in (tmp_path / name / "report.html").read_text(encoding="utf-8")
