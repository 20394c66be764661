"""The `kernel` decorator, which compiles with numba, and a random number generator for kernels."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _CacheFiles(IndexDataCacheFile):  # type: ignore[misc]
    """The files that cache one function: an index, and a code file for each signature."""

    def save(self, key: Any, data: Any) -> None:
        # numba numbers the code files from 1. Two processes that compile different signatures at
        # once can pick the same number, and later calls then run the wrong code. So use a unique
        # name, and add it to the index only after the file is complete.
        name = self._data_name(uuid.uuid4().int >> 64)
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """A numba function cache that loads faster, and tolerates parallel jobs and a full disk."""

    _cache_file: Any

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        source_stamp = self._cache_file._source_stamp
        self._cache_file = _CacheFiles(self._cache_path, self._impl.filename_base, source_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base method first imports the whole compiler, which slows down every short job.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def kernel(allocates: bool = True, **options: Any) -> Callable[[_Function], _Function]:
    """Return a decorator that compiles a function lazily with numba.

    The compiled code runs without the GIL, and is cached if a writable folder exists. Pass
    `allocates=False` for a kernel that creates no arrays: this disables reference counting, and can
    make a loop 4 times faster.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": allocates, **options}
    # No kernel is called from C, so skip the C wrapper, which slows compilation.
    options["no_cfunc_wrapper"] = True

    def compile_lazily(function: _Function) -> _Function:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # raised if no cache folder is writable
            compiled._cache = _KernelCache(function)
        return cast(_Function, compiled)

    return compile_lazily


@kernel(inline="always")
def splitmix(state: np.uint64, step: int) -> np.uint64:
    """Return output number `step` (zero-based) of the SplitMix64 generator seeded by `state`."""
    bits = state + np.uint64(step + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(inline="always")
def bounded_int(bits: np.uint64, limit: int) -> np.uint64:
    """Map 64 random bits to an integer in [0, limit), using only the upper 32 bits."""
    return ((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)
