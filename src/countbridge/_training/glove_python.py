"""The glove-python backend, which runs in a separate interpreter and exchanges .npz files."""

import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from scipy import sparse

from countbridge._errors import ERROR_PREFIX, CountbridgeError, damaged_file_error
from countbridge._io.atomic import atomic_file
from countbridge._io.paths import StrPath
from countbridge._options import option
from countbridge._training.model import TrainedModel
from countbridge._training.spec import GLOVE_DEFAULTS, TrainSpec

_TRAINING_SCRIPT = Path(__file__).with_name("glove_python_step.py")


def write_training_input(
    path: StrPath, counts: sparse.csr_array, scale: int, spec: TrainSpec
) -> None:
    """Write the input file for glove_python_step.py.

    glove-python has no separate context vectors, so it needs only the strict upper triangle of the
    symmetric `counts`.
    """
    pairs = sparse.triu(counts, k=1, format="coo")
    if pairs.nnz >= 2**31:
        raise CountbridgeError(
            f"the corpus has {pairs.nnz:,} co-occurring word pairs, but glove-python's limit is "
            f"2^31 - 1; use {option('backend', 'native', key='training.glove_backend')}"
        )
    with atomic_file(path) as temp_path, temp_path.open("wb") as file:
        np.savez(
            file,
            rows=pairs.row.astype(np.int32, copy=False),
            columns=pairs.col.astype(np.int32, copy=False),
            counts=pairs.data / scale,
            size=counts.shape[0],
            dim=spec.dim,
            epochs=spec.epochs,
            seed=spec.seed % 2**32,
            step=GLOVE_DEFAULTS.learning_rate,
            cutoff=GLOVE_DEFAULTS.cutoff,
            alpha=GLOVE_DEFAULTS.alpha,
        )


def read_trained_vectors(path: StrPath, n_words: int, dim: int) -> TrainedModel:
    """Read the vectors written by glove_python_step.py, and check their shape."""
    try:
        with open(path, "rb") as file:
            vectors = np.lib.npyio.NpzFile(file, allow_pickle=False)["vectors"]
        if vectors.shape != (n_words, dim):
            raise ValueError(f"it has shape {vectors.shape}, not {(n_words, dim)}")
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise damaged_file_error(path, str(error)) from None
    return TrainedModel(vectors)


def run_glove_python(
    counts: sparse.csr_array, scale: int, spec: TrainSpec, threads: int, python: str
) -> TrainedModel:
    """Train GloVe in the interpreter `python`. `counts` holds the true counts times `scale`."""
    with tempfile.TemporaryDirectory(prefix="countbridge-") as folder:
        input_path, vectors_path = Path(folder, "problem.npz"), Path(folder, "vectors.npz")
        write_training_input(input_path, counts, scale, spec)
        workers = 1 if spec.reproducible else threads
        process = subprocess.run(
            [python, "-I", _TRAINING_SCRIPT, input_path, vectors_path, str(workers)],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if process.returncode:
            *_, cause = f"exit status {process.returncode}\n{process.stderr}".strip().split("\n")
            cause = cause.removeprefix(ERROR_PREFIX)
            raise CountbridgeError(
                f"glove-python failed ({cause}); try {option('backend', 'native')}"
            )
        return read_trained_vectors(vectors_path, counts.shape[0], spec.dim)


def check_glove_python(python: str) -> None:
    """Raise if `python` cannot import glove-python. Call this before any slow work starts."""
    fix = (
        f"set {option('glove_python')} to a Python 3.8 with glove-python-binary installed, "
        f"or use {option('backend', 'native')}"
    )
    if not shutil.which(python):
        raise CountbridgeError(f"{python}: no such program; {fix}")
    if subprocess.run(
        [python, "-I", "-c", "from glove import Glove"], capture_output=True
    ).returncode:
        raise CountbridgeError(f"{python}: cannot import glove; {fix}")
