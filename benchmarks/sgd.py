"""Compare our SGD with Vowpal Wabbit (VW), whose update it implements, on the default run's data.

Both are pinned to one core. VW reads from its cache file, and its start-up time is excluded by
taking the difference between 8 passes and 2 passes.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from _common import RESULTS, one_core, print_table, timed
from _vowpal import Column, feature_lines

from countbridge._solvers.sgd import SGDSolver
from countbridge._studies.bollegala.pair import read_pair

L2, PASSES, FEW_PASSES = 1e-4, 8, 2


def compare(results: Path, weighting: str, target: str, columns: int) -> dict[str, object]:
    folders = (f"explicit/win5/{weighting}", f"trained/{target}", "split.tsv")
    problem = read_pair(*(results / name for name in folders))
    source, targets, split = problem.source, problem.targets, problem.split

    def new_solver() -> SGDSolver:
        return SGDSolver(source, targets, split.train, L2, seed=0)

    seconds, fitted = timed(lambda: new_solver().train_until(PASSES), repeats=2)
    our_time, predicted = seconds / PASSES / targets.shape[1], fitted.predict(source[split.test])
    lines, order, vw_times, differences = feature_lines(source), new_solver().order, [], []
    with tempfile.TemporaryDirectory() as folder:
        for column in range(columns):
            vw = Column(Path(folder), [lines[row] for row in order], targets[order, column])
            seconds, expected = vw.fit(L2, PASSES, [lines[row] for row in split.test])
            vw_times.append((seconds - vw.fit(L2, FEW_PASSES, [])[0]) / (PASSES - FEW_PASSES))
            differences.append(np.abs(predicted[:, column] - expected).max())
    return {
        "source": weighting,
        "our_ms_per_column_pass": 1000 * our_time,
        "vw_ms_per_column_pass": 1000 * np.median(vw_times),
        "ratio": np.median(vw_times) / our_time,
        "largest_difference": max(differences),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--target", default="sgns")
    parser.add_argument("--columns", type=int, default=3, help="number of columns for VW to fit")
    options = parser.parse_args()
    with one_core():
        print_table(
            [
                compare(options.results, weighting, options.target, options.columns)
                for weighting in ("raw", "log", "ppmi")
            ]
        )
