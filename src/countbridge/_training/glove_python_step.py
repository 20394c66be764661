"""Train with glove-python, whose wheels stop at Python 3.8. It imports nothing of countbridge.

Usage: python -I glove_python_step.py PROBLEM.npz VECTORS.npy THREADS
"""

import sys

import numpy as np
from scipy import sparse


def main(problem_path: str, vectors_path: str, threads: str) -> None:
    from glove import Glove  # type: ignore[import-not-found]

    problem = np.load(problem_path, allow_pickle=False)
    size = int(problem["size"])
    pairs = sparse.coo_matrix(
        (problem["counts"], (problem["rows"], problem["columns"])), (size, size)
    )
    model = Glove(
        no_components=int(problem["dim"]),
        learning_rate=float(problem["step"]),
        alpha=float(problem["alpha"]),
        max_count=float(problem["cutoff"]),
        random_state=np.random.RandomState(int(problem["seed"])),
    )
    model.fit(pairs, epochs=int(problem["epochs"]), no_threads=int(threads), verbose=True)
    with open(vectors_path, "wb") as file:
        np.save(file, model.word_vectors.astype(np.float32))


if __name__ == "__main__":
    main(*sys.argv[1:])
