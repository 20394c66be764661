"""What training gives: the model, its vectors, its stored form, and a check that it has learnt."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath
from countbridge._native.matrices import is_sparse, unit_rows
from countbridge._spaces.space import Space
from countbridge._training.spec import Normalization, TrainSpec, ViewSpec, default_view

NO_PAIRS = (
    "no two words of the vocabulary share a window; use more text, a lower minimum count or a "
    "higher subsampling threshold"
)

TRAINED = Format("trained", 1)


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


def write_trained(path: StrPath, model: TrainedModel, spec: TrainSpec) -> None:
    """Store a model with its settings. `vectors` is its default view."""
    vectors = word_vectors(model, default_view(spec))
    parts = {
        "vectors": vectors,
        "words": None if model.words is vectors else model.words,
        "contexts": model.contexts,
        "singular_values": model.singular_values,
    }
    with write_folder(path, TRAINED) as folder:
        folder.meta.update(asdict(spec))
        for name, values in parts.items():
            if values is not None:
                folder.array(name, values)


def write_given(path: StrPath, vectors: NDArray[np.float32], file: str) -> None:
    """Store vectors that were trained elsewhere, with the name of their file."""
    with write_folder(path, TRAINED) as folder:
        folder.meta.update(file=file, dim=vectors.shape[1])
        folder.array("vectors", vectors)


def read_trained(path: StrPath) -> NDArray[np.float32]:
    """Map a model's vectors, with a row for each vocabulary word."""
    return read_folder(path, TRAINED).array("vectors")


def read_model(path: StrPath) -> TrainedModel:
    """Map all the parts of a model, from which any view can be made."""
    folder = read_folder(path, TRAINED)

    def optional(name: str) -> NDArray[np.float32] | None:
        return folder.array(name) if f"{name}.npy" in folder.files else None

    words = optional("words")
    return TrainedModel(
        folder.array("vectors") if words is None else words,
        optional("contexts"),
        optional("singular_values"),
    )


def training_summary(words: Sequence[str], folder: StrPath, spec: TrainSpec) -> str:
    """A few lines for the log of the job that wrote this folder."""
    space = Space(words, read_trained(folder))
    lines = [f"Trained {spec.model} with the {spec.backend} backend: {spec}"]
    if not spec.reproducible:
        lines.append("Its threads raced, so another run will give slightly different vectors.")
    return "\n".join([*lines, f"WordSim-353: {_word_sim(space)}"])


def _word_sim(space: Space) -> str:
    """By gensim's scorer and data, so that no change to our evaluation trains anything again."""
    from gensim.test.utils import datapath  # slow to import, and readers of a model need none

    logging.getLogger("gensim").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            _, spearman, unknown = space.to_gensim().evaluate_word_pairs(
                datapath("wordsim353.tsv"), restrict_vocab=len(space)
            )
    except ValueError:
        return "NA, since the vocabulary covers fewer than two of its pairs"
    return f"Spearman {spearman.statistic:.3f} on {100 - unknown:.0f}% of its pairs"
