"""Adds new vectors to the ones that a user has."""

from collections import Counter
from collections.abc import Container
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._bridge.fitted import FittedMap
from countbridge._errors import CountbridgeError
from countbridge._native.matrices import is_sparse, row_norms
from countbridge._spaces.space import Space, word_rows

_WORDS_CHECKED = 200
_TOLERANCE = 0.05  # of a vector's length; the map's own copies are rounded


class Extension:
    """The old vectors, checked against a map. `name` stands for them in messages.

    With `is_spare`, nothing else uses the space, so its matrix may grow in place of being copied.
    """

    def __init__(self, space: Space, name: str, fitted: FittedMap, is_spare: bool = False) -> None:
        dimensions = fitted.weights.shape[1]
        if is_sparse(space.vectors) or space.vectors.shape[1] != dimensions:
            raise CountbridgeError(
                f"{name}: has {space.vectors.shape[1]} dimensions, and the map gives {dimensions} "
                "dense ones; extend the vectors that the map was fitted to"
            )
        self.space, self.name = space, name
        self._matching, self._is_spare = fitted.matching, is_spare
        self._filled = row_norms(space.vectors) != 0  # a row of zeros is no vector
        self._held = list(compress(space.words, self._filled))
        self.forms = fitted.matching.rows(self._held)
        self._require_same_space(fitted)

    def __contains__(self, word: object) -> bool:
        return word in self.space and bool(self._filled[word_rows(self.space)[str(word)]])

    def spelt(self, form: str) -> str:
        """The old word whose vector a form takes."""
        return self._held[self.forms[form]]

    def with_added(self, new: Space) -> tuple[list[str], NDArray[np.float32]]:
        """The old rows and then the new. An old row of zeros is filled where it stands."""
        old, size = self.space, len(self.space)
        is_new = np.array([word not in old for word in new.words], bool)
        if self._is_spare and old.vectors.flags.owndata and old.vectors.flags.c_contiguous:
            vectors = old.vectors
            vectors.resize((size + is_new.sum(), vectors.shape[1]), refcheck=False)
            vectors[size:] = new.vectors[is_new]
        else:
            vectors = np.concatenate([old.vectors, new.vectors[is_new]])
        position, empty = self._matching.rows(new.words), np.flatnonzero(~self._filled)
        for row, form in zip(
            empty, self._matching.forms(old.words[at] for at in empty), strict=True
        ):
            if form in position:
                vectors[row] = new.vectors[word_rows(new).get(old.words[row], position[form])]
        return old.words + list(compress(new.words, is_new)), vectors

    def changes(self, extended: Space) -> tuple[Space, Space]:
        """The rows that `extended` has added, and the old rows of zeros that it has filled."""
        size, empty = len(self.space), np.flatnonzero(~self._filled)
        filled = empty[extended.vectors[empty].any(axis=1)]
        return (
            Space(extended.words[size:], extended.vectors[size:]),
            Space([extended.words[row] for row in filled], extended.vectors[filled]),
        )

    def coverage(self, counts: Counter[str], added: Container[str]) -> pd.DataFrame:
        """The shares of a text's tokens, and of its distinct words, that are keys just as spelt."""
        before = np.array([word in self for word in counts], bool)
        after = before | [word in added for word in counts]
        weights = {"tokens": np.array(list(counts.values())), "words": np.ones(len(counts), int)}
        rows = {
            unit: (each.sum(), each[before].sum() / each.sum(), each[after].sum() / each.sum())
            for unit, each in weights.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["total", "before", "after"])

    def _require_same_space(self, fitted: FittedMap) -> None:
        """New vectors mean nothing among those of another space."""
        anchors = zip(fitted.anchors, fitted.anchor_vectors, strict=True)
        pairs = [(self.spelt(form), vector) for form, vector in anchors if form in self.forms]
        if fitted.old_vectors is not None:
            rows = [row for row, word in enumerate(fitted.old_words) if word in self]
            rows = rows[:: len(rows) // _WORDS_CHECKED + 1]
            pairs += zip(
                [fitted.old_words[row] for row in rows], fitted.old_vectors.take(rows), strict=True
            )
        remedy = "extend the vectors that it was fitted to, or fit a map to these"
        if not pairs:
            raise CountbridgeError(f"{self.name}: has none of the map's known words; {remedy}")
        for word, vector in pairs:
            if np.linalg.norm(self.space[word] - vector) > _TOLERANCE * np.linalg.norm(vector):
                raise CountbridgeError(
                    f"{self.name}: its vector for {word!r:.40} is not the one that the map was "
                    f"fitted to; {remedy}"
                )
