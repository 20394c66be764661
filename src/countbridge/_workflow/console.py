"""Console output that the workflow adds to Snakemake's: errors, progress and main findings."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler
from pathlib import Path

from countbridge._errors import (
    ERROR_PREFIX,
    CountbridgeError,
    escape_unprintable,
    format_error_line,
)
from countbridge._options import using_interface

LOG_ERROR_PREFIX = "error: "  # marks an error in a job's log


def print_lines(*lines: str) -> None:
    """Print lines to stderr in one write, so that Snakemake's log output cannot split them."""
    sys.stderr.write("".join(f"{line}\n" for line in lines))


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Exit with a one-line message, not a traceback, on an error that the user can fix."""
    try:
        # In errors and warnings, refer to options by their config keys.
        with warnings.catch_warnings(record=True) as caught, using_interface("config"):
            yield
    except (CountbridgeError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{format_error_line(error)}")
    except ModuleNotFoundError as error:
        sys.exit(f"{ERROR_PREFIX}Snakemake cannot import {error.name}; see envs/launcher.txt")
    for warning in caught:
        print_lines(f"countbridge: warning: {warning.message}")


def add_progress_handler(logger: logging.Logger) -> None:
    """Add progress lines to Snakemake's logger, and hide its messages about temporary files."""
    hidden = ("Removing temporary output", "Touching output")
    for handler in logger.handlers:
        if isinstance(handler, QueueHandler):
            handler.addFilter(lambda record: not str(record.msg).startswith(hidden))
    logger.addHandler(_ProgressHandler())


class _ProgressHandler(logging.Handler):
    """A handler that prints a line after every 10% of the jobs, if stderr is not a terminal."""

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "event", None) == "progress" and not sys.stderr.isatty():
            done, total = vars(record)["done"], vars(record)["total"]
            if 10 * done // total > 10 * (done - 1) // total:
                print_lines(f"countbridge: {done} of {total} jobs done")


def read_logged_errors(results: Path, since: float) -> list[str]:
    """Return the distinct one-line errors in job logs that changed after the timestamp `since`."""
    logs = results.glob("**/logs/**/*.log")
    recent = (log for log in sorted(logs) if _mtime(log) >= since - 1)
    lines = (line for log in recent for line in log.read_text(errors="replace").splitlines())
    errors = (line for line in lines if line.startswith((LOG_ERROR_PREFIX, ERROR_PREFIX)))
    return list(
        dict.fromkeys(ERROR_PREFIX + line.partition(LOG_ERROR_PREFIX)[2] for line in errors)
    )


def format_main_findings(results: Path, since: float) -> Iterator[str]:
    """Yield each study's main findings, followed by the paths of the reports.

    Studies whose report was written before the timestamp `since` are skipped.
    """
    report_paths = set()
    for meta_file in sorted(results.glob("sections/[!.]*/meta.json"), reverse=True):
        if _mtime(meta_file) >= since:
            meta = json.loads(meta_file.read_bytes())["meta"]
            yield f"\n{meta['title']}"
            yield from (f"- {escape_unprintable(finding)}" for finding in meta["findings"])
            report_paths.add(meta["page"])
    for path in sorted(report_paths):
        yield f"\ncountbridge: the report is {results / path}"


def _mtime(file: Path) -> float:
    return file.stat().st_mtime
