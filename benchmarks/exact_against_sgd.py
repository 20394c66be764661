"""Why SGD beats the exact solver on PPMI, after the default run.

Each row is R² on the further words, for a sample of each target's columns. Every λ and number of
passes is chosen on the validation words.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import _common
import numpy as np
from scipy import sparse

from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.exact import ExactSolver, tune_exact
from countbridge._solvers.sgd import Descent, descend
from countbridge._studies.bollegala.pair import PairProblem, read_chosen, read_pair

COLUMNS = 16


def r2(problem: PairProblem, weights: np.ndarray) -> float:
    truth = problem.targets[problem.split.further]
    misses = problem.source[problem.split.further] @ weights - truth
    spread = truth - problem.targets[problem.split.train].mean(axis=0)
    return float(1 - np.sum(misses**2) / np.sum(spread**2))


def exact(problem: PairProblem) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        l2, solution = tune_exact(problem, COLUMNS, 0, 2, Checkpoint(Path(folder, "state"), ""))
    return l2, r2(problem, solution.weights)


def scores(results: Path, target: str) -> dict[str, object]:
    folders = "explicit/win5/ppmi", f"trained/{target}", "split.tsv"
    problem = read_pair(*(results / name for name in folders))
    problem = replace(problem, targets=problem.sample_targets(COLUMNS, 0))
    source, targets, train = problem.source, problem.targets, problem.split.train
    l2, passes = read_chosen(results / f"pairs/ppmi/{target}/tuning/in_sample.tsv")
    sgd = descend(Descent(source, targets, train, l2, 0), [passes])[passes]
    best_l2, converged = exact(problem)
    loose = ExactSolver(source, train).solve(targets[train], best_l2, tolerance=1e-2)
    largest = source[train].max(axis=0).toarray()
    scaled = source @ sparse.diags_array(1 / np.where(largest > 0, largest, 1))
    return {
        "target": target,
        "SGD": r2(problem, sgd),
        "exact": converged,
        "at a residual of 1e-2": r2(problem, loose.weights),
        "with columns scaled": exact(replace(problem, source=scaled.tocsr()))[1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=_common.RESULTS)
    results = parser.parse_args().results
    _common.show([scores(results, target) for target in ("sgns", "cbow", "glove")])


if __name__ == "__main__":
    main()
