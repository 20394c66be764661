"""The forms in which a caller may give vectors."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypeAlias

from countbridge._errors import CountbridgeError
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import read_vectors

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

Vectors: TypeAlias = "Space | KeyedVectors | str | os.PathLike[str]"


def as_space(vectors: Vectors, *, skip_bad_rows: bool = False) -> Space:
    """A Space from any of these forms."""
    if isinstance(vectors, Space):
        return vectors
    if isinstance(vectors, str | os.PathLike):
        return read_vectors(vectors, skip_bad_rows=skip_bad_rows)
    keyed_vectors = getattr(vectors, "wv", vectors)  # a whole gensim model will do
    if hasattr(keyed_vectors, "key_to_index"):
        return Space.from_gensim(keyed_vectors)
    raise CountbridgeError(
        "vectors must be a Space, gensim's KeyedVectors or the path of a vector file, "
        f"not a {type(vectors).__name__}; for a matrix, give cb.Space(words, matrix)"
    )


def name_of(vectors: Vectors | None, otherwise: str) -> str:
    """What to call these vectors in a message."""
    return os.fspath(vectors) if isinstance(vectors, str | os.PathLike) else otherwise
