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
    return re.findall(r"^```text\n(.*?)^```", text, re.DOTALL | re.MULTILINE), done.stdout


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
    shown, printed = follow("contrast.md", tmp_path, nltk_data)
    number = r"[-−]?\d+\.\d+"
    (words, numbers), (real_words, real_numbers) = (
        (
            re.sub(number, "", text).split(),
            [float(each.replace("−", "-")) for each in re.findall(number, text)],
        )
        for text in ("".join(shown), printed)
    )
    assert words == real_words
    assert numbers == pytest.approx(real_numbers, abs=0.03)  # processors differ in rounding

    texts = (file.read_text("latin-1") for file in (tmp_path / "addresses").iterdir())
    uses = pd.read_csv(tmp_path / "energy_uses.csv")
    assert len(uses) == sum(cb.tokenize(text).count("energy") for text in texts)
    assert uses["file"].str.extract(r"(\d{4})")[0].astype(int).tolist() == uses["year"].tolist()
    scores = read_table(tmp_path / "over_time/axes.tsv").query("word == 'energy'")
    assert scores.groupby("within")["difference"].last().lt(-0.1).tolist() == [True, True]
    assert (tmp_path / "over_time/axes.pdf").exists()
