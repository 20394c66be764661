"""Vowpal Wabbit (VW) as used by Bollegala et al. (2017): one regression per target column."""

import time
from pathlib import Path

import numpy as np
from scipy import sparse
from vowpalwabbit import Workspace


def feature_lines(source: sparse.csr_array) -> list[str]:
    """Format rows as VW input. VW uses a numeric feature name as its hash, so none collide."""
    return [
        "| " + " ".join(map("{}:{:.7g}".format, columns.tolist(), values.tolist()))
        for columns, values in zip(
            np.split(source.indices, source.indptr[1:-1]),
            np.split(source.data, source.indptr[1:-1]),
            strict=True,
        )
    ]


class Column:
    """The training examples of one target column, parsed once into VW's cache file."""

    def __init__(self, folder: Path, lines: list[str], labels: np.ndarray) -> None:
        text = folder / "examples.txt"
        with text.open("w") as file:
            file.writelines(f"{y:.7g} {line}\n" for y, line in zip(labels, lines, strict=True))
        self._options = ["--quiet", "--holdout_off", "-d", str(text)]
        self._options += ["-b", "20", "--cache_file", f"{text}.cache"]
        Workspace(arg_list=[*self._options, "--kill_cache"]).finish()

    def fit(self, l2: float, passes: int, test_lines: list[str]) -> tuple[float, np.ndarray]:
        """Train VW, and return the seconds taken and the predictions for `test_lines`."""
        start = time.perf_counter()
        model = Workspace(arg_list=[*self._options, "--l2", str(l2), "--passes", str(passes)])
        seconds = time.perf_counter() - start
        predictions = np.array([model.predict(line) for line in test_lines])
        model.finish()
        return seconds, predictions
