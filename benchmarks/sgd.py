"""The SGD kernel beside Vowpal Wabbit, the paper's solver, on the default run's matrices.

Both are pinned to one core. VW reads its cache, and its start-up is taken out by timing the
difference between 8 passes and 2. Each side's l2 is chosen on the validation words.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from _common import RESULTS, one_core, show, timed
from _vowpal import Column, feature_lines

from countbridge._solvers.sgd import Descent, descend
from countbridge._solvers.spec import Grid
from countbridge._studies.bollegala.pair import read_pair

PASSES, FEW_PASSES = 8, 2


def compare(results: Path, weighting: str, target: str, columns: int) -> dict[str, object]:
    folders = (f"explicit/win5/{weighting}", f"trained/{target}", "split.tsv")
    problem = read_pair(*(results / name for name in folders))
    source, targets, split = problem.source, problem.targets, problem.split
    grid, asked = Grid().l2, np.concatenate([split.validation, split.test])
    expected, tested = targets[asked, :columns], slice(len(split.validation), None)

    def test_error(predictions: np.ndarray) -> tuple[float, float]:
        squares = (predictions - expected) ** 2
        best = squares[:, : len(split.validation)].mean(axis=(1, 2)).argmin()
        return grid[best], float(np.sqrt(squares[best, tested].mean()))

    def fit(l2: float, width: int) -> np.ndarray:
        descent = Descent(source, targets[:, :width], split.train, l2, seed=0)
        return descend(descent, [PASSES])[PASSES]

    our_l2, our_error = test_error(np.array([source[asked] @ fit(l2, columns) for l2 in grid]))
    width = targets.shape[1]
    our_seconds = timed(lambda: fit(our_l2, width), repeats=2)[0] / PASSES / width

    lines = feature_lines(source)
    order = np.random.default_rng(0).permutation(split.train)
    predictions, differences = (
        np.empty((2, len(grid), *expected.shape)),
        np.empty((len(grid), columns)),
    )
    with tempfile.TemporaryDirectory() as folder:
        for column in range(columns):
            examples = [lines[row] for row in order]
            peer = Column(Path(folder), examples, targets[order, column], source.shape[1])
            start_up = peer.fit(grid[-1], FEW_PASSES, [])[0]
            for at, l2 in enumerate(grid):
                seconds, predictions[:, at, :, column] = peer.fit(
                    l2, PASSES, [lines[r] for r in asked]
                )
                differences[at, column] = seconds - start_up
    (peer_l2, peer_error), (_, clipped_error) = map(test_error, predictions)
    peer_seconds = np.median(differences, axis=1).min() / (PASSES - FEW_PASSES)
    return {
        "source": weighting,
        "vw_ms_per_column_pass": 1000 * peer_seconds,
        "our_ms_per_column_pass": 1000 * our_seconds,
        "speed_ratio": peer_seconds / our_seconds,
        "vw_l2": peer_l2,
        "our_l2": our_l2,
        "vw_test_rmse": peer_error,
        "our_test_rmse": our_error,
        "rmse_ratio": our_error / peer_error,
        "rmse_ratio_to_clipped": our_error / clipped_error,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--target", default="sgns")
    parser.add_argument("--columns", type=int, default=6, help="on which errors are compared")
    options = parser.parse_args()
    with one_core():
        show(
            [
                compare(options.results, weighting, options.target, options.columns)
                for weighting in ("raw", "log", "ppmi")
            ]
        )
