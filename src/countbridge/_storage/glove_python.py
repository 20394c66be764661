"""The files that cross to glove-python's interpreter and back. They are temporary."""

import zipfile

import numpy as np
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._storage.atomic import StrPath, atomic_file
from countbridge._training.glove_objective import GLOVE_PYTHON, GloveTuning
from countbridge._training.model import TrainedModel
from countbridge._training.specs import TrainSpec


def write_problem(
    path: StrPath,
    counts: sparse.csr_array,
    scale: int,
    spec: TrainSpec,
    tuning: GloveTuning = GLOVE_PYTHON,
) -> None:
    """glove-python ties word and context vectors, so it takes each pair of distinct words once."""
    pairs = sparse.triu(counts, k=1, format="coo")
    if pairs.nnz >= 2**31:
        raise CountbridgeError(
            f"glove-python takes under 2^31 pairs, not {pairs.nnz:,}; use the native backend"
        )
    with atomic_file(path) as draft, draft.open("wb") as file:
        np.savez(
            file,
            rows=pairs.row.astype(np.int32, copy=False),
            columns=pairs.col.astype(np.int32, copy=False),
            counts=pairs.data / scale,
            size=counts.shape[0],
            dim=spec.dim,
            epochs=spec.epochs,
            seed=spec.seed % 2**32,
            step=tuning.step,
            cutoff=tuning.cutoff,
            alpha=tuning.alpha,
        )


def read_solution(path: StrPath, size: int, dim: int) -> TrainedModel:
    try:
        with open(path, "rb") as file:
            vectors = np.lib.npyio.NpzFile(file, allow_pickle=False)["vectors"]
        if vectors.shape != (size, dim):
            raise ValueError(f"it has shape {vectors.shape}, not {(size, dim)}")
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise CountbridgeError(f"{path}: is damaged ({error}); delete it and run again") from None
    return TrainedModel(vectors)
