"""Thread helpers for kernels that release the GIL. Results never depend on the thread count."""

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
from countbridge._options import option

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MAX_THREADS = 1024

# The BLAS thread limit is process-wide, so it is lifted only when the last active
# `one_blas_thread` block exits.
_blas_lock, _blas_limits, _n_blas_users = threading.Lock(), ExitStack(), 0


def thread_count(requested: int | None) -> int:
    """Return the number of threads to use. None means all cores available to this process."""
    if requested is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if requested < 1:
        raise CountbridgeError(f"{option('threads')} must be at least 1, not {requested}")
    return min(requested, _MAX_THREADS)


def map_in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, read_ahead: int = 0
) -> Iterator[_Result]:
    """Apply `function` to `items` in parallel, and lazily yield the results in order.

    To bound memory, only about `threads + read_ahead` items are in flight at a time. If
    `read_ahead` is positive, the work runs in the background even with one thread.
    """
    if threads == 1 and not read_ahead:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[_Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + read_ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_in_threads(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> list[_Result]:
    """Run short tasks in parallel with dynamic scheduling, and return their results in order.

    The threads come from a persistent pool, so this is cheap enough to call thousands of times.
    """
    queue = deque(enumerate(items))
    results: dict[int, _Result] = {}

    def work() -> None:
        try:
            while task := _pop_or_none(queue):
                results[task[0]] = function(task[1])
        finally:
            queue.clear()  # stops the other threads after an error

    futures = [_thread_pool(os.getpid()).submit(work) for _ in range(min(threads, len(queue)) - 1)]
    try:
        work()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return [results[i] for i in range(len(results))]


def _pop_or_none(queue: deque[_Item]) -> _Item | None:
    try:
        return queue.popleft()
    except IndexError:
        return None


@cache
def _thread_pool(pid: int) -> ThreadPoolExecutor:
    """Return the persistent thread pool of process `pid`.

    A forked process needs its own pool, because it does not inherit its parent's threads.
    """
    return ThreadPoolExecutor(_MAX_THREADS)


def batch_slices(n_items: int, batch_size: int) -> list[slice]:
    """Split `range(n_items)` into consecutive slices of at most `batch_size` items."""
    starts = range(0, n_items, batch_size)
    return [slice(start, min(start + batch_size, n_items)) for start in starts]


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread inside the block. This is reentrant and thread-safe."""
    global _n_blas_users
    with _blas_lock:
        # Reapply the limit on every entry, because more BLAS libraries may have been loaded.
        _blas_limits.enter_context(threadpool_limits(1))
        _n_blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _n_blas_users -= 1
            if not _n_blas_users:
                _blas_limits.close()


class WeightedSemaphore:
    """A fixed amount of a resource, such as memory, from which threads reserve what they need.

    A request for more than the total amount blocks forever.
    """

    def __init__(self, amount: int) -> None:
        self._available, self._condition = amount, threading.Condition()

    @contextmanager
    def reserve(self, amount: int) -> Iterator[None]:
        """Wait until `amount` is available, and reserve it for the duration of the block."""
        with self._condition:
            self._condition.wait_for(lambda: self._available >= amount)
            self._available -= amount
        try:
            yield
        finally:
            with self._condition:
                self._available += amount
                self._condition.notify_all()
