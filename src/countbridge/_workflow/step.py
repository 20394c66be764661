"""The context manager that wraps every rule's script."""

import gc
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from countbridge._errors import ERROR_PREFIX, CountbridgeError, format_error_line
from countbridge._io.checksums import Checksums
from countbridge._io.progress import report_progress_to_log
from countbridge._options import using_interface
from countbridge._workflow.console import LOG_ERROR_PREFIX


class Job(Protocol):
    """The `snakemake` object that Snakemake passes to a script."""

    input: Sequence[str]
    output: Sequence[str]
    log: Sequence[str]


@contextmanager
def step(job: Job) -> Iterator[None]:
    """Verify the checksums of a job's inputs, run the block, and record those of the outputs.

    stdout and stderr are redirected to the job's log. An error that the user can fix is reported as
    one line, without a traceback.
    """
    log = Path(job.log[0])
    checksums = Checksums(Path(*log.parts[:2]))  # the log's path starts with results/{corpus}
    # Keep a copy of the original stderr, for messages that must reach the user's terminal.
    console = os.fdopen(os.dup(sys.stderr.fileno()), "w", buffering=1, errors="backslashreplace")
    with log.open("w") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    report_progress_to_log()

    def show_warning(message: Warning | str, category: type[Warning], *_: object) -> None:
        is_countbridge_warning = category.__module__.startswith("countbridge")
        for stream in (sys.stderr, console) if is_countbridge_warning else (sys.stderr,):
            print(f"countbridge: warning: {message}", file=stream)

    warnings.showwarning = show_warning  # type: ignore[assignment]
    try:
        checksums.verify(job.input)
        checksums.forget(job.output)
        # In errors and warnings, refer to options by their config keys.
        with using_interface("config"):
            yield
        checksums.record(job.output)
        gc.freeze()  # speeds up exit, by skipping garbage collection of imported modules
    except (CountbridgeError, OSError, MemoryError) as error:
        try:
            print(f"\n{LOG_ERROR_PREFIX}{format_error_line(error)}", file=sys.stderr, flush=True)
        except OSError:  # the disk that holds the log is full
            print(f"{ERROR_PREFIX}{format_error_line(error)}", file=console)
        raise SystemExit(1) from None
    except Exception:
        traceback.print_exc(file=console)
        raise
