"""Threads for kernels that release the GIL, with results that do not depend on their number."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import threadpool_limits

from countbridge._errors import CountbridgeError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MAX_THREADS = 1024

# The limit is the whole process's, so only the last of its users may lift it.
_guard, _limits, _users = threading.Lock(), ExitStack(), 0


def thread_count(requested: int | None) -> int:
    """The requested number, or else every core that this process may use."""
    if requested is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if requested < 1:
        raise CountbridgeError(f"threads must be at least 1, not {requested}")
    return min(requested, _MAX_THREADS)


def map_in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, ahead: int = 0
) -> Iterator[_Result]:
    """Like `map`, in order, reading only a few items ahead so that memory stays bounded.

    With items `ahead`, even one thread works in the background, and takes them in turn.
    """
    if threads == 1 and not ahead:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> list[_Result]:
    """The results of a few short tasks, in order. Each thread takes the next when it is free.

    It starts no threads that it has started before, and so may be called thousands of times.
    """
    waiting = deque(enumerate(items))
    results: dict[int, _Result] = {}

    def work() -> None:
        try:
            while task := _next_of(waiting):
                results[task[0]] = function(task[1])
        finally:
            waiting.clear()  # after an error, the others stop too

    helpers = [_helpers(os.getpid()).submit(work) for _ in range(min(threads, len(waiting)) - 1)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[at] for at in range(len(results))]


def _next_of(waiting: deque[_Item]) -> _Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """A forked process needs its own."""
    return ThreadPoolExecutor(_MAX_THREADS)


def spans(size: int, step: int) -> list[slice]:
    """So many items, in runs of `step`."""
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Safe to nest, and to enter from several threads at once."""
    global _users
    with _guard:
        # Each user sets it again, since more libraries may have loaded by then.
        _limits.enter_context(threadpool_limits(1))
        _users += 1
    try:
        yield
    finally:
        with _guard:
            _users -= 1
            if not _users:
                _limits.close()


class Allowance:
    """An amount, such as of memory, that threads share. None may ask for more than all of it."""

    def __init__(self, amount: int) -> None:
        self._left, self._changed = amount, threading.Condition()

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        """Wait until so much is free, and hold it for the block."""
        with self._changed:
            self._changed.wait_for(lambda: self._left >= amount)
            self._left -= amount
        try:
            yield
        finally:
            with self._changed:
                self._left += amount
                self._changed.notify_all()
