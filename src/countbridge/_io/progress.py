"""Progress reporting on standard error: a bar in a terminal or Jupyter, periodic lines in a log."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TypeVar

_Item = TypeVar("_Item")
_DELAY_SECONDS, _LOG_INTERVAL_SECONDS = 1, 30
_stderr_is_log = False


def report_progress_to_log() -> None:
    """Treat standard error as a log file, and write periodic progress lines to it."""
    global _stderr_is_log
    _stderr_is_log = True


@contextmanager
def progress(
    label: str, total: int | None = None, unit: str = "it"
) -> Iterator[Callable[[int], object]]:
    """Yield a callback that advances the progress bar by a number of units."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    is_enabled = _stderr_is_log or is_notebook or (sys.stderr and sys.stderr.isatty())
    if not is_enabled or not find_spec("tqdm"):  # Snakemake's environment may not have tqdm
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        leave=_stderr_is_log,
        delay=_DELAY_SECONDS,
        position=0 if is_notebook else None,  # notebooks cannot display nested bars
        mininterval=_LOG_INTERVAL_SECONDS if _stderr_is_log else 0.2,
        maxinterval=2 * _LOG_INTERVAL_SECONDS,
    ) as bar:
        yield bar.update


def track(
    items: Iterable[_Item], label: str, total: int | None = None, unit: str = "it"
) -> Iterator[_Item]:
    """Iterate over `items` while showing progress."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with progress(label, total, unit) as advance:
        for item in items:
            yield item
            advance(1)
