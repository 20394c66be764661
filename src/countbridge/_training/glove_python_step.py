"""A standalone script that trains GloVe with glove-python.

glove-python has no wheels for Python versions after 3.8. This script must therefore run on 3.8, and
must not import countbridge.

Usage: python -I glove_python_step.py INPUT.npz VECTORS.npz THREADS

INPUT.npz holds the co-occurrence counts and the hyperparameters. Its key `size` is the vocabulary
size, `step` is the learning rate, and `cutoff` is GloVe's x_max.
"""

import os
import sys
import tempfile
import zipfile
from typing import Any

import numpy as np
from scipy import sparse


def main(input_path: str, vectors_path: str, threads: str) -> None:
    """Train on the counts in `input_path`, and write the vectors to `vectors_path`."""
    from glove import Glove  # type: ignore[import-not-found]

    inputs = _read_inputs(input_path)
    n_words = int(inputs["size"])
    counts = sparse.coo_matrix(
        (inputs["counts"], (inputs["rows"], inputs["columns"])), (n_words, n_words)
    )
    model = Glove(
        no_components=int(inputs["dim"]),
        learning_rate=float(inputs["step"]),
        alpha=float(inputs["alpha"]),
        max_count=float(inputs["cutoff"]),
        random_state=np.random.RandomState(int(inputs["seed"])),
    )
    model.fit(counts, epochs=int(inputs["epochs"]), no_threads=int(threads), verbose=True)
    _write_vectors(vectors_path, model.word_vectors.astype(np.float32))


def _read_inputs(path: str) -> Any:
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
