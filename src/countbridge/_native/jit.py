"""How hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(allocates: bool = True, **options: Any) -> Callable[[_Function], _Function]:
    """Compile on first call, release the GIL, and cache wherever a folder is writable.

    One that `allocates` counts references to its arrays, which can quadruple the time of a loop.
    """
    options = {"nogil": True, "error_model": "numpy", "_nrt": allocates, **options}

    def compile_lazily(function: _Function) -> _Function:
        try:
            return cast(_Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # a read-only install and a read-only home
            return cast(_Function, numba.njit(**options)(function))

    return compile_lazily
