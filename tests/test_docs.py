"""The manual's generated parts are up to date. `zensical build` in .ci/run checks its links."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import countbridge as cb

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(ROOT / "website/reference.py")


def test_generated_files_are_up_to_date(reference):
    for file, content in reference["generated_files"]().items():
        assert file.read_text("utf-8") == content, "run: python website/reference.py"


def test_python_reference_has_every_public_name():
    headings = re.findall(r"(?m)^### (.*)", (ROOT / "docs/reference/python.md").read_text("utf-8"))
    assert set(cb.__all__) <= set(headings)


def test_worked_example_matches_closed_form():
    idea = runpy.run_path(ROOT / "website/idea.py")
    tables, page = idea["tables"](), (ROOT / "docs/explanation/idea.md").read_text("utf-8")
    for table in tables.values():
        assert idea["markdown"](table) in page
    S, T = tables["S"][:4].to_numpy(), tables["T"].to_numpy()
    assert S[0, 0] == pytest.approx(np.log(8 / 4))
    closed_form = np.linalg.solve(S.T @ S + 0.01 * np.eye(3), S.T @ T)
    np.testing.assert_allclose(tables["C"], closed_form, atol=1e-5)


def test_pages_cited_in_code_exist():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("src/**/*.md"), ROOT / "config.yaml"]
    named = {
        page for file in files for page in re.findall(r"docs/\S+?\.md", file.read_text("utf-8"))
    }
    assert len(named) > 5
    assert [page for page in named if not (ROOT / page).is_file()] == []
