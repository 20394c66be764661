"""A standalone script that trains GloVe with glove-python.

glove-python has no wheels for Python versions after 3.8. This script must therefore run on 3.8, and
must not import countbridge.

Usage: python -I glove_python_step.py PROBLEM.npz VECTORS.npz THREADS

PROBLEM.npz holds the co-occurrence counts and the hyperparameters.
"""

import os
import sys
import tempfile
import zipfile
from typing import Any

import numpy as np
from scipy import sparse


def main(problem_path: str, vectors_path: str, threads: str) -> None:
    """Train on the counts in `problem_path`, and write the vectors to `vectors_path`."""
    from glove import Glove  # type: ignore[import-not-found]

    problem = _read_problem(problem_path)
    n_words = int(problem["size"])
    counts = sparse.coo_matrix(
        (problem["counts"], (problem["rows"], problem["columns"])), (n_words, n_words)
    )
    model = Glove(
        no_components=int(problem["dim"]),
        learning_rate=float(problem["step"]),
        alpha=float(problem["alpha"]),
        max_count=float(problem["cutoff"]),
        random_state=np.random.RandomState(int(problem["seed"])),
    )
    model.fit(counts, epochs=int(problem["epochs"]), no_threads=int(threads), verbose=True)
    _write_vectors(vectors_path, model.word_vectors.astype(np.float32))


def _read_problem(path: str) -> Any:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except (ValueError, EOFError, zipfile.BadZipFile):
        sys.exit(f"countbridge: error: {path}: is damaged; delete it and run again")


def _write_vectors(path: str, vectors: Any) -> None:
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=os.path.dirname(path)) as temp_dir:
            temp_path = os.path.join(temp_dir, "vectors.npz")
            np.savez(temp_path, vectors=vectors)
            os.replace(temp_path, path)
    except OSError as error:
        sys.exit(f"countbridge: error: {path}: cannot be written: {error.strerror}")


if __name__ == "__main__":
    main(*sys.argv[1:])
