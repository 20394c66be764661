"""Runs the manual's notebook. To write its outputs anew: python tests/nltk_data/test_notebook.py"""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

NOTEBOOK = Path(__file__).resolve().parents[2] / "docs/tutorials/tour.ipynb"


def executed():
    """Without its progress bars, which are all that it may write to standard error."""
    notebook = nbformat.read(NOTEBOOK, 4)
    NotebookClient(notebook, record_timing=False).execute()
    for cell in code_cells(notebook):
        printed = "".join(each.get("text", "") for each in cell.outputs)
        assert "Warning" not in printed, printed
        cell.outputs = [each for each in cell.outputs if each.get("name") != "stderr"]
    return notebook


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_notebook_gives_the_outputs_that_it_shows(nltk_data, monkeypatch):
    monkeypatch.setenv("NLTK_DATA", str(nltk_data))
    monkeypatch.setenv("PYTHONPATH", str(NOTEBOOK.parents[2] / "src"))
    for shown, cell in zip(*map(code_cells, (nbformat.read(NOTEBOOK, 4), executed())), strict=True):
        old, new = (each.outputs[-1].get("data", {}) for each in (shown, cell))
        assert old.keys() == new.keys()
        # Processors differ in rounding, so tables are compared by their headings.
        headings = (re.findall("<th>.*", each.get("text/html", "")) for each in (old, new))
        assert next(headings) == next(headings)
    accuracy, chance = map(float, re.findall(r"0\.\d+", cell.outputs[-1].text))
    assert accuracy > chance + 0.2


if __name__ == "__main__":
    nbformat.write(executed(), NOTEBOOK)
