"""How hot loops are compiled, and how they draw random numbers."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which is written at a kernel's first call. A full disk only leaves it out."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own first loads all that a compile would need, which slows every short job.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, *arguments: Any) -> None:
        try:
            super().save_overload(*arguments)
        except OSError:
            with suppress(OSError):  # or else the index might point to an older version's code
                os.remove(self._cache_file._index_path)


def kernel(allocates: bool = True, **options: Any) -> Callable[[_Function], _Function]:
    """Compile on first call, release the GIL, and cache wherever a folder is writable.

    One that `allocates` counts references to its arrays, which can quadruple the time of a loop.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": allocates, **options}
    options["no_cfunc_wrapper"] = True  # nothing calls a kernel from C, and it slows compiling

    def compile_lazily(function: _Function) -> _Function:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # a read-only install and a read-only home
            compiled._cache = _Cache(function)
        return cast(_Function, compiled)

    return compile_lazily


@kernel(inline="always")
def splitmix(state: np.uint64, step: int) -> np.uint64:
    """Output number `step`, from 0, of the SplitMix64 generator."""
    bits = state + np.uint64(step + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(inline="always")
def below(bits: np.uint64, limit: int) -> np.uint64:
    """A whole number from 0 up to `limit`, made of the upper 32 of these random bits."""
    return ((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)
