"""How hot loops are compiled."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which is written at a kernel's first call. A full disk only leaves it out."""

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

    def compile_lazily(function: _Function) -> _Function:
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # a read-only install and a read-only home
            compiled._cache = _Cache(function)
        return cast(_Function, compiled)

    return compile_lazily
