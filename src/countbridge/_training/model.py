"""What training gives, and the cheap settings that turn it into one vector for each word."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._native.matrices import is_sparse, unit_rows
from countbridge._training.spec import Normalization, ViewSpec

NO_PAIRS = (
    "no two words of the vocabulary share a window; use more text, a lower minimum count or a "
    "higher subsampling threshold"
)


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """Rows follow the vocabulary. For SVD, `words` and `contexts` are U and V."""

    words: NDArray[np.float32]
    contexts: NDArray[np.float32] | None = None  # glove-python has none
    singular_values: NDArray[np.float32] | None = None


def word_vectors(model: TrainedModel, view: ViewSpec) -> NDArray[np.float32]:
    """A row for each vocabulary word, with eig, w+c and nrm applied in that order."""
    vectors = _scaled(model.words, model.singular_values, view.eig)
    if view.wc:
        if model.contexts is None:
            raise CountbridgeError("w+c needs context vectors, and this model has none")
        # As in the slides: V is scaled for eig = 0.5, and bare for eig = 0 and eig = 1.
        power = min(view.eig, 1 - view.eig)
        vectors = vectors + _scaled(model.contexts, model.singular_values, power)
    return np.asarray(normalize(vectors, view.nrm))


def normalize(matrix: Any, nrm: Normalization) -> Any:
    """Give unit length to the rows, the columns, or the rows and then the columns."""
    if nrm in ("row", "both"):
        matrix = unit_rows(matrix)
    if nrm in ("col", "both"):
        if is_sparse(matrix):
            return unit_rows(matrix.T.tocsr()).T.tocsr()
        return np.ascontiguousarray(unit_rows(matrix.T).T)
    return matrix


def _scaled(
    vectors: NDArray[np.float32], singular_values: NDArray[np.float32] | None, power: float
) -> NDArray[np.float32]:
    if singular_values is None:
        return vectors
    return np.asarray(vectors * singular_values**power, dtype=np.float32)
