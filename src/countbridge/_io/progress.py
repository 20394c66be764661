"""Progress on standard error: a bar on a terminal or in Jupyter, a line now and then in a log."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TypeVar

_Item = TypeVar("_Item")
_DELAY_SECONDS, _LOG_INTERVAL_SECONDS = 1, 30
_to_log = False


def report_progress_to_log() -> None:
    """Show progress although standard error is not a terminal."""
    global _to_log
    _to_log = True


@contextmanager
def progress(
    label: str, total: int | None = None, unit: str = "it"
) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes the number of units just finished."""
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    wanted = _to_log or is_notebook or (sys.stderr and sys.stderr.isatty())
    if not wanted or not find_spec("tqdm"):  # Snakemake's own Python may lack it
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        leave=_to_log,
        delay=_DELAY_SECONDS,
        position=0 if is_notebook else None,  # a cell cannot move its cursor up a line
        mininterval=_LOG_INTERVAL_SECONDS if _to_log else 0.2,
        maxinterval=2 * _LOG_INTERVAL_SECONDS,
    ) as bar:
        yield bar.update


def track(
    items: Iterable[_Item], label: str, total: int | None = None, unit: str = "it"
) -> Iterator[_Item]:
    """The same items, with progress shown as they are used."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    with progress(label, total, unit) as advance:
        for item in items:
            yield item
            advance(1)
