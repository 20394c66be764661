"""`Space.neighbours`: a table of the words nearest to a word or a vector."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, require_whole
from countbridge._spaces.neighbours import nearest_rows
from countbridge._spaces.space import Space, finite_norms, word_rows

_HINTED_WORDS = 100_000


def neighbours_of(
    space: Space, word: Any, top: int, among: Iterable[str] | None, name: str
) -> pd.DataFrame:
    """`name` stands for the space in errors."""
    require_whole("top", top, 1)
    own = _key(space, word, name) if isinstance(word, str) else None
    query = _vector(word, space.vectors.shape[1]) if own is None else space[own]
    if not query.any():
        raise CountbridgeError(
            f"{name}: {own or 'the vector'!r} is all zeros, and so has no neighbours"
        )
    if among is not None:
        space = _part(space, among, name)
    finite_norms(space, name)
    [rows], [cosines] = nearest_rows(query[None], space.vectors, top + 1)
    words = pd.Series([space.words[row] for row in rows], dtype=object)
    table = pd.DataFrame({"word": words, "cosine": cosines.astype(float)})
    return table[words != own].head(top).reset_index(drop=True)


def _key(space: Space, word: str, name: str) -> str:
    """A phrase is also found in the form in which it is written to a file."""
    for key in (word, word.replace(" ", "\xa0"), word.replace(" ", "_")):
        if key in space:
            return key
    close = [each for each in space.words if each.lower() == word.lower()]
    close = close or get_close_matches(word, space.words[:_HINTED_WORDS], n=1, cutoff=0.8)
    hint = f"; it has {close[0]!r}" if close else ""
    raise CountbridgeError(f"{name}: has no vector for {word!r:.60}{hint}")


def _vector(given: Any, width: int) -> NDArray[np.float32]:
    try:
        vector = np.asarray(given, np.float32)
    except (TypeError, ValueError):
        vector = np.zeros(0, np.float32)
    if vector.shape != (width,) or not np.isfinite(vector).all():
        raise CountbridgeError(f"give one word, or a vector of {width} finite numbers")
    return vector


def _part(space: Space, among: Iterable[str], name: str) -> Space:
    if isinstance(among, str):
        raise CountbridgeError("among must be a list of words, such as ['one', 'two']")
    keys = (key for word in among for key in (word, str(word).replace(" ", "_")))
    if not (words := [key for key in dict.fromkeys(keys) if key in space]):
        raise CountbridgeError(f"{name}: has none of the words to look among; check their case")
    return Space(words, space.vectors[[word_rows(space)[word] for word in words]])
