"""Trained models: post-processing into word vectors, storage, and a WordSim-353 sanity check."""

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
from countbridge._options import option
from countbridge._spaces.space import Space
from countbridge._training.spec import (
    Normalization,
    PostprocessingSpec,
    TrainSpec,
    default_postprocessing,
)

TRAINED = Format("trained", 1)


def no_pairs_error() -> CountbridgeError:
    """Return the error for a corpus that has no (word, context) pairs to train on."""
    return CountbridgeError(
        "no two vocabulary words share a window; use more text, a lower "
        f"{option('min_count')} or a higher {option('sub_threshold', key='levy.sub_threshold')}"
    )


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """The parameters of a trained model, with rows in vocabulary order.

    `words` and `contexts` are the word and context matrices. For an SVD UΣVᵀ, they are U and V.
    """

    words: NDArray[np.float32]
    contexts: NDArray[np.float32] | None = None  # None for glove-python, which learns only `words`
    singular_values: NDArray[np.float32] | None = None


def word_vectors(model: TrainedModel, postprocessing: PostprocessingSpec) -> NDArray[np.float32]:
    """Return the final word vectors.

    The steps are singular value weighting (`eig`), adding the context vectors (`wc`) and
    normalisation (`nrm`), in that order.
    """
    vectors = _scale_by_singular_values(model.words, model.singular_values, postprocessing.eig)
    if postprocessing.wc:
        if model.contexts is None:
            raise CountbridgeError("w+c requires context vectors, but this model has none")
        # As in Levy et al. (2015), the context vectors are V√Σ if eig is 0.5, and plain V if eig is
        # 0 or 1.
        power = min(postprocessing.eig, 1 - postprocessing.eig)
        vectors = vectors + _scale_by_singular_values(model.contexts, model.singular_values, power)
    return np.asarray(normalize(vectors, postprocessing.nrm))


def normalize(matrix: Any, nrm: Normalization) -> Any:
    """L2-normalise the rows, the columns, or the rows and then the columns."""
    if nrm in ("row", "both"):
        matrix = unit_rows(matrix)
    if nrm in ("col", "both"):
        if is_sparse(matrix):
            return unit_rows(matrix.T.tocsr()).T.tocsr()
        return np.ascontiguousarray(unit_rows(matrix.T).T)
    return matrix


def _scale_by_singular_values(
    vectors: NDArray[np.float32], singular_values: NDArray[np.float32] | None, power: float
) -> NDArray[np.float32]:
    if singular_values is None:
        return vectors
    return np.asarray(vectors * singular_values**power, dtype=np.float32)


def write_trained(path: StrPath, model: TrainedModel, spec: TrainSpec) -> None:
    """Write a model, its settings, and its word vectors after the default post-processing."""
    vectors = word_vectors(model, default_postprocessing(spec))
    arrays = {
        "vectors": vectors,
        "words": None if model.words is vectors else model.words,
        "contexts": model.contexts,
        "singular_values": model.singular_values,
    }
    with write_folder(path, TRAINED) as folder:
        folder.meta.update(asdict(spec))
        for name, values in arrays.items():
            if values is not None:
                folder.array(name, values)


def write_pretrained(path: StrPath, vectors: NDArray[np.float32], file: str) -> None:
    """Write pretrained vectors, and record the name of the file they came from."""
    with write_folder(path, TRAINED) as folder:
        folder.meta.update(file=file, dim=vectors.shape[1])
        folder.array("vectors", vectors)


def read_trained(path: StrPath) -> NDArray[np.float32]:
    """Memory-map a model's vectors (default post-processing), with one row per vocabulary word."""
    return read_folder(path, TRAINED).array("vectors")


def read_model(path: StrPath) -> TrainedModel:
    """Memory-map a model's raw arrays, so that the caller can choose the post-processing."""
    folder = read_folder(path, TRAINED)

    def read_if_stored(name: str) -> NDArray[np.float32] | None:
        return folder.array(name) if f"{name}.npy" in folder.files else None

    words = read_if_stored("words")
    return TrainedModel(
        folder.array("vectors") if words is None else words,
        read_if_stored("contexts"),
        read_if_stored("singular_values"),
    )


def training_summary(words: Sequence[str], folder: StrPath, spec: TrainSpec) -> str:
    """Summarise the model in `folder` for the log of its training job."""
    space = Space(words, read_trained(folder))
    lines = [f"Trained {spec.model} with the {spec.backend} backend: {spec}"]
    if not spec.reproducible:
        lines.append("Multithreaded training is not deterministic, so reruns will differ slightly.")
    return "\n".join([*lines, f"WordSim-353: {_format_wordsim_score(space)}"])


def _format_wordsim_score(space: Space) -> str:
    """Format the WordSim-353 score of a space.

    This uses gensim's scorer and data, so that training jobs do not depend on our evaluation code.
    """
    from gensim.test.utils import datapath  # lazy: slow to import, and only needed here

    logging.getLogger("gensim").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            _, spearman, oov_percent = space.to_gensim().evaluate_word_pairs(
                datapath("wordsim353.tsv"), restrict_vocab=len(space)
            )
    except ValueError:
        return "NA, because the vocabulary covers fewer than two word pairs"
    return f"Spearman {spearman.statistic:.3f} on {100 - oov_percent:.0f}% of the word pairs"
