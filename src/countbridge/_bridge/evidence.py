"""What a word's contexts and its spelling each say about its vector."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.fitted import Spelling
from countbridge._bridge.spelling import SIGNS, spelling_part
from countbridge._native.matrices import row_norms, unit_rows

KINDS = ("none", "context", "spelling", "context+spelling")

_Matrix = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Two predictions for each word. A row of zeros says nothing."""

    occurrences: NDArray[np.int64]
    context: _Matrix
    spelling: _Matrix
    spelling_signs: NDArray[np.float64]

    def __getitem__(self, rows: Any) -> "Evidence":
        return Evidence(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def kinds(self) -> NDArray[np.int64]:
        """Each word's position in KINDS."""
        return np.asarray(self.context.any(axis=1) + 2 * self.spelling.any(axis=1))

    def mixed(self, spelling_weights: NDArray[np.float64]) -> _Matrix:
        """The context's prediction at unit length, plus so much of the spelling's."""
        weights = spelling_weights.astype(np.float32)[:, None]
        return np.asarray(unit_rows(self.context) + weights * self.spelling)

    def strengths(self) -> NDArray[np.float64]:
        """Three columns: the lengths of the two predictions, and the cosine between them."""
        agreement = np.einsum("ij,ij->i", unit_rows(self.context), unit_rows(self.spelling))
        return np.column_stack([row_norms(self.context), row_norms(self.spelling), agreement])


def gather(
    context: _Matrix, occurrences: Any, spelling: Spelling | None, words: Sequence[str]
) -> Evidence:
    """Add what spelling says, if there is a map of it. Of an empty word it says nothing."""
    seen = np.where(context.any(axis=1), occurrences, 0)
    if spelling is None:
        return Evidence(seen, context, np.zeros_like(context), np.zeros((len(context), SIGNS)))
    return Evidence(seen, context, *spelling_part(words, spelling))
