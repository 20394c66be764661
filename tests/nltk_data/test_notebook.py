"""Test of the manual's notebook.

To regenerate its outputs, run: python tests/nltk_data/test_notebook.py
"""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = [pytest.mark.workflow, pytest.mark.slow]

NOTEBOOK = Path(__file__).resolve().parents[2] / "docs/tutorials/tour.ipynb"


def execute_notebook():
    """Run the notebook, check for warnings, and strip stderr, which has only progress bars."""
    notebook = nbformat.read(NOTEBOOK, 4)
    NotebookClient(notebook, record_timing=False).execute()
    for cell in code_cells(notebook):
        printed = "".join(output.get("text", "") for output in cell.outputs)
        assert "Warning" not in printed, printed
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return notebook


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_notebook_outputs_match_saved_outputs(nltk_data, monkeypatch):
    monkeypatch.setenv("NLTK_DATA", str(nltk_data))
    monkeypatch.setenv("PYTHONPATH", str(NOTEBOOK.parents[2] / "src"))
    for saved_cell, cell in zip(
        *map(code_cells, (nbformat.read(NOTEBOOK, 4), execute_notebook())), strict=True
    ):
        old, new = (item.outputs[-1].get("data", {}) for item in (saved_cell, cell))
        assert old.keys() == new.keys()
        # Processors differ in rounding, so tables are compared by their headings.
        headings = (re.findall("<th>.*", item.get("text/html", "")) for item in (old, new))
        assert next(headings) == next(headings)
    accuracy, chance = map(float, re.findall(r"0\.\d+", cell.outputs[-1].text))
    assert accuracy > chance + 0.2


if __name__ == "__main__":
    nbformat.write(execute_notebook(), NOTEBOOK)
