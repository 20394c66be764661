"""Helpers that run a page of the manual, and compare its output with what the page shows."""

import re
import runpy
from difflib import SequenceMatcher
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TUTORIALS = runpy.run_path(str(ROOT / "website/tutorials.py"))
NUMBER = r"[-−]?\d+(?:\.\d+)?"


def run_page(name, folder, **options):
    """Run a page's commands, and return its documented output and its actual output."""
    page = (ROOT / name).read_text("utf-8")
    rerun_page = TUTORIALS["run_page"](page, folder, **options)
    assert not re.search(r"\wWarning", rerun_page)
    if name != "README.md":
        pictures = TUTORIALS["generated_images"](ROOT / name, folder)
        assert pictures or "how-to" in name
        assert len(pictures) == len(TUTORIALS["PICTURE"].findall(page))
    return [
        "".join(body for kind, body in TUTORIALS["BLOCK"].findall(text) if kind == "text")
        for text in (page, rerun_page)
    ]


def assert_same(documented, actual):
    """Assert that words and integers are equal and decimals are close (CPUs round differently)."""
    decimal = r"[-−]?\d+\.\d+"
    assert re.sub(decimal, "", documented).split() == re.sub(decimal, "", actual).split()
    assert _find_numbers(decimal, documented) == pytest.approx(
        _find_numbers(decimal, actual), abs=0.03
    )


def _find_numbers(pattern, text):
    return [float(number.replace("−", "-")) for number in re.findall(pattern, text)]


def assert_similar_output(documented, actual):
    """Assert that two outputs are similar, where rounding may change a neighbour or a verdict.

    Numbers are compared only on lines whose other text is identical.
    """
    words, actual_words = (re.sub(NUMBER, "0", text).split() for text in (documented, actual))
    similarity = SequenceMatcher(None, words, actual_words, autojunk=False).ratio()
    assert similarity > 0.95, "run: python website/tutorials.py"
    lines, actual_lines = documented.splitlines(), actual.splitlines()
    masked = ([_mask_numbers(line) for line in group] for group in (lines, actual_lines))
    blocks = SequenceMatcher(None, *masked, autojunk=False).get_matching_blocks()
    for i, j, size in blocks:
        numbers = _find_numbers(NUMBER, " ".join(lines[i : i + size]))
        current = _find_numbers(NUMBER, " ".join(actual_lines[j : j + size]))
        assert numbers == pytest.approx(current, rel=0.05, abs=0.03), (numbers, current)


def _mask_numbers(line):
    return tuple(re.sub(NUMBER, "0", line).split())
