"""Format option names in messages as Python keywords, command-line flags or config keys.

The form depends on the active interface, which is the way that the user called countbridge: from
Python, from the command line, or through the workflow's config.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from typing import Literal, ParamSpec, TypeVar

Interface = Literal["python", "cli", "config"]

_P = ParamSpec("_P")
_R = TypeVar("_R")

# A global, because worker threads also build error messages and would not inherit a ContextVar.
_interface: Interface = "python"


@contextmanager
def using_interface(interface: Interface) -> Iterator[None]:
    """Make `interface` the active interface inside the `with` block."""
    global _interface
    previous, _interface = _interface, interface
    try:
        yield
    finally:
        _interface = previous


def text_for_interface(*, python: str, cli: str, config: str | None = None) -> str:
    """Return the text for the active interface. `config` defaults to the `python` text."""
    return {"python": python, "cli": cli, "config": config or python}[_interface]


def option(
    keyword: str, value: object = None, *, flag: str | None = None, key: str | None = None
) -> str:
    """Format an option, and optionally its value, for an error message or a warning.

    `option("min_count", 2)` gives `min_count=2` in Python, `--min-count 2` on the command line
    and `min_count: 2` in the workflow. Pass `flag` or `key` if the command-line flag or the config
    key has a different name from the keyword.
    """
    flag, key = flag or f"--{keyword.rstrip('_').replace('_', '-')}", key or keyword
    if value is None:
        return text_for_interface(python=f"`{keyword}`", cli=flag, config=f"`{key}`")
    return text_for_interface(
        python=f"`{keyword}={value!r}`",
        cli=flag if value is True else f"{flag} {value}",
        config=f"`{key}: {str(value).lower() if isinstance(value, bool) else value}`",
    )


def check_keywords(*specs: type) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Make a public function reject an unknown keyword and suggest the closest valid one.

    `specs` are the dataclasses whose fields the function accepts through `**kwargs`.
    """

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        parameters = inspect.signature(function).parameters.values()
        valid_keywords = {param.name for param in parameters if param.kind is not param.VAR_KEYWORD}
        valid_keywords |= {field.name for spec in specs for field in dataclasses.fields(spec)}
        name = function.__qualname__.removesuffix(".__init__")

        @wraps(function)
        def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
            for keyword in kwargs:
                if keyword not in valid_keywords:
                    choices = sorted(valid_keywords - {"self", "cls"})
                    [closest] = get_close_matches(keyword, choices, n=1, cutoff=0)
                    raise TypeError(
                        f"{name}() got an unexpected keyword argument {keyword!r}; "
                        f"did you mean {closest!r}?"
                    )
            return function(*args, **kwargs)

        return checked

    return decorate
