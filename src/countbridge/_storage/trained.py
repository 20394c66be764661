"""A trained model in its folder: `vectors` for the map, and the parts that other views need."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import read_folder
from countbridge._storage.matrices import TRAINED, write_trained
from countbridge._training.model import TrainedModel


def write_model(
    path: StrPath, model: TrainedModel, vectors: NDArray[np.float32], meta: Mapping[str, Any]
) -> None:
    parts = {
        "vectors": vectors,
        "words": None if model.words is vectors else model.words,
        "contexts": model.contexts,
        "singular_values": model.singular_values,
    }
    write_trained(path, {name: part for name, part in parts.items() if part is not None}, meta)


def read_model(path: StrPath) -> TrainedModel:
    folder = read_folder(path, TRAINED)

    def optional(name: str) -> NDArray[np.float32] | None:
        return folder.array(name) if f"{name}.npy" in folder.files else None

    words = optional("words")
    return TrainedModel(
        folder.array("vectors") if words is None else words,
        optional("contexts"),
        optional("singular_values"),
    )
