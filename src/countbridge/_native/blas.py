"""Keeps BLAS to one thread, so that results do not depend on the number of cores."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

# The limit is the whole process's, so only the last of its users may lift it.
_guard, _limits, _users = threading.Lock(), ExitStack(), 0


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
