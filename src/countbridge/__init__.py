"""Linear maps from count vectors to word embeddings.

The names in ``__all__`` are the public interface. Every submodule is private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from countbridge._api.bridge import Bridge, fit, load
    from countbridge._api.compare import compare
    from countbridge._api.evaluate import evaluate
    from countbridge._errors import CountbridgeError, CountbridgeWarning
    from countbridge._mapping.solve import solve
    from countbridge._space import Space
    from countbridge._storage.vectors import read_vectors, write_vectors

__version__ = "0.1.0"

__all__ = [
    "Bridge",
    "CountbridgeError",
    "CountbridgeWarning",
    "Space",
    "compare",
    "evaluate",
    "fit",
    "load",
    "read_vectors",
    "solve",
    "write_vectors",
]

# Loaded on first use, so that `--help` and the Snakefile need no numpy.
_HOMES = {
    "Bridge": "_api.bridge",
    "CountbridgeError": "_errors",
    "CountbridgeWarning": "_errors",
    "Space": "_space",
    "compare": "_api.compare",
    "evaluate": "_api.evaluate",
    "fit": "_api.bridge",
    "load": "_api.bridge",
    "read_vectors": "_storage.vectors",
    "solve": "_mapping.solve",
    "write_vectors": "_storage.vectors",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'countbridge' has no attribute {name!r}")
        return getattr(_import_module(f"countbridge.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
