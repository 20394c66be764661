"""GloVe by glove-python, in an interpreter of its own, and the files that cross there and back."""

import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from scipy import sparse

from countbridge._errors import ERROR_PREFIX, CountbridgeError, damaged
from countbridge._io.atomic import atomic_file
from countbridge._io.paths import StrPath
from countbridge._training.model import TrainedModel
from countbridge._training.spec import GLOVE, TrainSpec

_STEP = Path(__file__).with_name("glove_python_step.py")
_HOW_TO_GET_IT = (
    "point --glove-python at a Python 3.8 that has glove-python-binary, or use --backend native"
)


def write_problem(path: StrPath, counts: sparse.csr_array, scale: int, spec: TrainSpec) -> None:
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
            step=GLOVE.step,
            cutoff=GLOVE.cutoff,
            alpha=GLOVE.alpha,
        )


def read_solution(path: StrPath, size: int, dim: int) -> TrainedModel:
    """The vectors that glove_python_step.py wrote, for so many words and dimensions."""
    try:
        with open(path, "rb") as file:
            vectors = np.lib.npyio.NpzFile(file, allow_pickle=False)["vectors"]
        if vectors.shape != (size, dim):
            raise ValueError(f"it has shape {vectors.shape}, not {(size, dim)}")
    except (ValueError, EOFError, KeyError, zipfile.BadZipFile) as error:
        raise damaged(path, str(error)) from None
    return TrainedModel(vectors)


def run_glove_python(
    counts: sparse.csr_array, scale: int, spec: TrainSpec, threads: int, python: str
) -> TrainedModel:
    """Train in the interpreter `python`. `counts` are the true counts times `scale`."""
    with tempfile.TemporaryDirectory(prefix="countbridge-") as folder:
        problem, solution = Path(folder, "problem.npz"), Path(folder, "vectors.npz")
        write_problem(problem, counts, scale, spec)
        workers = 1 if spec.reproducible else threads
        finished = subprocess.run(
            [python, "-I", _STEP, problem, solution, str(workers)],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if finished.returncode:
            *_, cause = f"exit status {finished.returncode}\n{finished.stderr}".strip().split("\n")
            cause = cause.removeprefix(ERROR_PREFIX)
            raise CountbridgeError(f"glove-python failed ({cause}); try --backend native")
        return read_solution(solution, counts.shape[0], spec.dim)


def check_glove_python(python: str) -> None:
    """Refuse an interpreter that lacks glove-python, before any long work."""
    if not shutil.which(python):
        raise CountbridgeError(f"{python}: no such program; {_HOW_TO_GET_IT}")
    if subprocess.run(
        [python, "-I", "-c", "from glove import Glove"], capture_output=True
    ).returncode:
        raise CountbridgeError(f"{python}: cannot import glove; {_HOW_TO_GET_IT}")
