"""Linear maps from count vectors to word embeddings.

The names in ``__all__`` are the public interface. Every submodule is private.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _TYPE_CHECKING:
    from countbridge._bridge.api import Bridge, fit, load
    from countbridge._bridge.vectorizer import TextVectorizer
    from countbridge._compare.alignment import align
    from countbridge._compare.api import compare
    from countbridge._contrast.api import contrast
    from countbridge._counting.api import count
    from countbridge._errors import CountbridgeError, CountbridgeWarning
    from countbridge._evaluation.api import evaluate
    from countbridge._solvers.solve import solve
    from countbridge._spaces.space import Space
    from countbridge._spaces.vector_files import read_vectors, write_vectors
    from countbridge._text.tokenizer import tokenize
    from countbridge._training.api import train

__version__ = "0.3.0"

__all__ = [
    "Bridge",
    "CountbridgeError",
    "CountbridgeWarning",
    "Space",
    "TextVectorizer",
    "align",
    "compare",
    "contrast",
    "count",
    "evaluate",
    "fit",
    "load",
    "read_vectors",
    "solve",
    "tokenize",
    "train",
    "write_vectors",
]

# Loaded on first use, so that `--help` and the Snakefile need no numpy.
_HOMES = {
    "Bridge": "_bridge.api",
    "CountbridgeError": "_errors",
    "CountbridgeWarning": "_errors",
    "Space": "_spaces.space",
    "TextVectorizer": "_bridge.vectorizer",
    "align": "_compare.alignment",
    "compare": "_compare.api",
    "contrast": "_contrast.api",
    "count": "_counting.api",
    "evaluate": "_evaluation.api",
    "fit": "_bridge.api",
    "load": "_bridge.api",
    "read_vectors": "_spaces.vector_files",
    "solve": "_solvers.solve",
    "tokenize": "_text.tokenizer",
    "train": "_training.api",
    "write_vectors": "_spaces.vector_files",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'countbridge' has no attribute {name!r}")
        return getattr(_import_module(f"countbridge.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
