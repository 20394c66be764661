"""Vowpal Wabbit as the paper used it: one regression for each target column."""

import time
from pathlib import Path

import numpy as np
from scipy import sparse
from vowpalwabbit import Workspace


def feature_lines(source: sparse.csr_array) -> list[str]:
    """Rows in VW's text form. It uses a feature's number as its hash, so none collide."""
    return [
        "| " + " ".join(map("{}:{:.7g}".format, columns.tolist(), values.tolist()))
        for columns, values in zip(
            np.split(source.indices, source.indptr[1:-1]),
            np.split(source.data, source.indptr[1:-1]),
            strict=True,
        )
    ]


class Column:
    """One column's examples, parsed once into VW's cache."""

    def __init__(self, folder: Path, lines: list[str], labels: np.ndarray) -> None:
        text = folder / "examples.txt"
        with text.open("w") as file:
            file.writelines(f"{y:.7g} {line}\n" for y, line in zip(labels, lines, strict=True))
        self._options = ["--quiet", "--holdout_off", "-d", str(text)]
        self._options += ["-b", "20", "--cache_file", f"{text}.cache"]
        Workspace(arg_list=[*self._options, "--kill_cache"]).finish()

    def fit(self, l2: float, passes: int, asked: list[str]) -> tuple[float, np.ndarray]:
        """Seconds spent on training, and the predictions for the rows asked for."""
        start = time.perf_counter()
        model = Workspace(arg_list=[*self._options, "--l2", str(l2), "--passes", str(passes)])
        seconds = time.perf_counter() - start
        predictions = np.array([model.predict(line) for line in asked])
        model.finish()
        return seconds, predictions
