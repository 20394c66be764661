"""Reads a report as text, or in a real browser."""

import json
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest


class Page(HTMLParser):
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
        return [found[attribute] for _, found in self.elements if attribute in found]


def in_browser(report, script, folder):
    """Run a script on the page. It must replace the body with JSON, which is returned."""
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    (folder / "page.html").write_text(report.read_text() + script)
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    ) + " --no-sandbox" * (os.geteuid() == 0)
    profile, address = f"--user-data-dir={folder / 'profile'}", (folder / "page.html").as_uri()
    done = subprocess.run(
        ["chromium", *flags.split(), profile, address], capture_output=True, text=True, timeout=120
    )
    return json.loads(Page(done.stdout).text.strip().splitlines()[-1])
