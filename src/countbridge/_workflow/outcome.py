"""What the workflow prints beside Snakemake's output: errors, progress and the main findings."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler
from pathlib import Path

from countbridge._errors import ERROR_PREFIX, CountbridgeError, describe, printable
from countbridge._options import using_interface

LOGGED_ERROR = "error: "  # starts the line in a job's log


def show(*lines: str) -> None:
    """Print lines in one write, since a logger plugin prints from a thread of its own."""
    sys.stderr.write("".join(f"{line}\n" for line in lines))


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the run with one line, and no traceback, if the user has something to fix."""
    try:
        with warnings.catch_warnings(record=True) as caught, using_interface("config"):
            yield
    except (CountbridgeError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{describe(error)}")
    except ModuleNotFoundError as error:
        sys.exit(f"{ERROR_PREFIX}Snakemake's Python lacks {error.name}; see envs/launcher.txt")
    for warning in caught:
        show(f"countbridge: warning: {warning.message}")


def show_progress(logger: logging.Logger) -> None:
    """Add lines of progress to Snakemake's logger, and keep its housekeeping from plugins."""
    housekeeping = ("Removing temporary output", "Touching output")
    for handler in logger.handlers:
        if isinstance(handler, QueueHandler):
            handler.addFilter(lambda record: not str(record.msg).startswith(housekeeping))
    logger.addHandler(_ProgressLines())


class _ProgressLines(logging.Handler):
    """Print a line at each tenth of the jobs, where there is no terminal to draw a bar on."""

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) == "progress" and not sys.stderr.isatty():
            done, total = vars(record)["done"], vars(record)["total"]
            if 10 * done // total > 10 * (done - 1) // total:
                show(f"countbridge: {done} of {total} jobs done")


def logged_errors(results: Path, since: float) -> list[str]:
    """The distinct one-line errors that this run's failed steps left in their logs."""
    logs = results.glob("**/logs/**/*.log")
    recent = (log for log in sorted(logs) if _modified(log) >= since - 1)
    lines = (line for log in recent for line in log.read_text(errors="replace").splitlines())
    errors = (line for line in lines if line.startswith((LOGGED_ERROR, ERROR_PREFIX)))
    return list(dict.fromkeys(ERROR_PREFIX + line.partition(LOGGED_ERROR)[2] for line in errors))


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
