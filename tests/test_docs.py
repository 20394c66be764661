"""The manual's links, and its Python reference."""

import re
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.is_file(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_reference_has_every_call_and_its_example_runs(capsys):
    reference = (ROOT / "docs/python.md").read_text()
    calls = yaml.safe_load((ROOT / "tests/released/surface.yaml").read_text())["calls"]
    for name, signature in calls.items():
        assert f"`{name}{re.sub('self(, )?', '', signature)}`" in reference
    exec(re.search(r"```python\n(.*?)```", reference, re.DOTALL)[1], {})
    assert "zarvin" in capsys.readouterr().out
