"""What the workflow prints at its end: the errors of failed steps, or the main findings."""

import json
from collections.abc import Iterator
from pathlib import Path

from countbridge._errors import ERROR_PREFIX, printable


def logged_errors(results: Path, since: float) -> list[str]:
    """The distinct one-line errors that this run's failed steps left in their logs."""
    logs = results.glob("**/logs/**/*.log")
    recent = (log for log in sorted(logs) if _modified(log) >= since - 1)
    lines = (line for log in recent for line in log.read_text(errors="replace").splitlines())
    return list(dict.fromkeys(line for line in lines if line.startswith(ERROR_PREFIX)))


def main_findings(results: Path, since: float) -> Iterator[str]:
    """The findings of each study that this run reported on, and the pages that show them."""
    pages = set()
    for manifest in sorted(results.glob("sections/[!.]*/meta.json"), reverse=True):
        if _modified(manifest) >= since:
            meta = json.loads(manifest.read_bytes())["meta"]
            yield f"\n{meta['title']}"
            yield from (f"- {printable(finding)}" for finding in meta["findings"])
            pages.add(meta["page"])
    for page in sorted(pages):
        yield f"\ncountbridge: the report is {results / page}"


def _modified(file: Path) -> float:
    return file.stat().st_mtime
