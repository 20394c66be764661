"""A trained model in its folder: `vectors` for the map, and the parts that other views need."""

from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath
from countbridge._training.model import TrainedModel, word_vectors
from countbridge._training.spec import TrainSpec, default_view

TRAINED = Format("trained", 1)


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
