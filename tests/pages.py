"""Test helpers that parse an HTML report or load it in headless Chromium."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest


class Page(HTMLParser):
    """The elements, visible text and scripts of an HTML page."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.scripts = [], "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem == "script":
            self.scripts.append(data)
        elif self.cdata_elem is None:
            self.text += data

    def values(self, attribute):
        """Return the value of this attribute for every element that has it."""
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]


def in_browser(report, script, folder):
    """Run `script` on the report in Chromium, and return the JSON that it writes to the body."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    (folder / "page.html").write_text(report.read_text() + script)
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    ) + " --no-sandbox" * (os.geteuid() == 0)
    profile, url = f"--user-data-dir={folder / 'profile'}", (folder / "page.html").as_uri()
    process = subprocess.run(
        ["chromium", *flags.split(), profile, url], capture_output=True, text=True, timeout=120
    )
    return json.loads(Page(process.stdout).text.strip().splitlines()[-1])
