"""Follows a page of the manual, and checks that it shows what it now prints and draws."""

import re
import runpy
from difflib import SequenceMatcher
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TUTORIALS = runpy.run_path(str(ROOT / "website/tutorials.py"))
NUMBER = r"[-−]?\d+(?:\.\d+)?"


def follow(name, folder, **options):
    """Returns the outputs that the page shows, and those that it gives now."""
    page = (ROOT / name).read_text("utf-8")
    now = TUTORIALS["follow"](page, folder, **options)
    assert not re.search(r"\wWarning", now)
    if name != "README.md":
        made = TUTORIALS["pictures"](ROOT / name, folder)
        assert made or "how-to" in name
        assert len(made) == len(TUTORIALS["PICTURE"].findall(page))
    return [
        "".join(body for kind, body in TUTORIALS["BLOCK"].findall(text) if kind == "text")
        for text in (page, now)
    ]


def assert_same(shown, printed):
    """The same words and whole numbers. Processors differ in how they round the others."""
    fraction = r"[-−]?\d+\.\d+"
    assert re.sub(fraction, "", shown).split() == re.sub(fraction, "", printed).split()
    assert _numbers(fraction, shown) == pytest.approx(_numbers(fraction, printed), abs=0.03)


def _numbers(pattern, text):
    return [float(each.replace("−", "-")) for each in re.findall(pattern, text)]


def assert_alike(shown, printed):
    """For outputs in which rounding may also swap a neighbour or a verdict.

    Numbers are compared in every line whose text is the same.
    """
    words, real_words = (re.sub(NUMBER, "0", text).split() for text in (shown, printed))
    likeness = SequenceMatcher(None, words, real_words, autojunk=False).ratio()
    assert likeness > 0.95, "run: python website/tutorials.py"
    lines, real_lines = shown.splitlines(), printed.splitlines()
    masked = ([_masked(line) for line in each] for each in (lines, real_lines))
    for at, real_at, size in SequenceMatcher(None, *masked, autojunk=False).get_matching_blocks():
        numbers = _numbers(NUMBER, " ".join(lines[at : at + size]))
        real_numbers = _numbers(NUMBER, " ".join(real_lines[real_at : real_at + size]))
        assert numbers == pytest.approx(real_numbers, rel=0.05, abs=0.03), (numbers, real_numbers)


def _masked(line):
    return tuple(re.sub(NUMBER, "0", line).split())
