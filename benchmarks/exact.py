"""Compare the exact solver with scikit-learn's `Ridge(solver="sparse_cg")` on the default corpus.

Both run to their default tolerance of 1e-4, and our time includes building the preconditioner.
scikit-learn solves one column at a time on one core, so it is timed on a sample of the columns and
extrapolated. Both receive float32 input, and their objectives are compared on that sample in
float64. RAW counts may not converge, so both have an iteration limit.
"""

import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import _common
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from sklearn.linear_model import Ridge

from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import apply_weighting
from countbridge._solvers.exact import ExactSolver
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.model import read_trained

SKLEARN_MAX_ITERATIONS = 1000
SKLEARN_SOLVER = "sklearn.linear_model._ridge._sparse_linalg_cg"


def objective(
    source: sparse.csr_array, targets: np.ndarray, l2: float, weights: np.ndarray
) -> float:
    weights = weights.astype(np.float64).reshape(source.shape[1], -1)
    return float(np.sum((source @ weights - targets) ** 2) + len(targets) * l2 * np.sum(weights**2))


def compare(
    source: sparse.csr_array, targets: np.ndarray, l2: float, n_sampled: int, threads: int
) -> dict[str, object]:
    ExactSolver(source[:2000], threads=threads).solve(targets[:2000, :2], 1)  # warm-up
    seconds, ours = _common.timed(lambda: ExactSolver(source, threads=threads).solve(targets, l2))
    sample = np.linspace(0, targets.shape[1] - 1, n_sampled).astype(int)
    ridge = Ridge(len(targets) * l2, fit_intercept=False, solver="sparse_cg")
    # Ridge ignores max_iter when there are more columns than rows, so RAW might never finish.
    with mock.patch(SKLEARN_SOLVER, partial(cg, maxiter=SKLEARN_MAX_ITERATIONS)):
        sklearn_seconds, _ = _common.timed(lambda: ridge.fit(source, targets[:, sample]))
    float64_problem = source.astype(np.float64), targets[:, sample].astype(np.float64)
    sklearn_seconds *= targets.shape[1] / n_sampled
    our_loss, sklearn_loss = (
        objective(*float64_problem, l2, weights)
        for weights in (ours.weights[:, sample], ridge.coef_.T)
    )
    return {
        "seconds": seconds,
        "iterations": ours.iterations,
        "residual": ours.residual,
        "sklearn seconds": sklearn_seconds,
        "speed-up": sklearn_seconds / seconds,
        "objective / sklearn's - 1": our_loss / sklearn_loss - 1,
    }


def main() -> None:
    parser = _common.parser(__doc__)
    trained = [_common.RESULTS / "trained" / name for name in ("sgns", "cbow", "glove")]
    parser.add_argument(
        "--targets",
        type=Path,
        nargs="+",
        default=trained,
        help="models whose vectors are concatenated",
    )
    parser.add_argument("--l2", type=float, default=1e-2)
    parser.add_argument(
        "--peer-columns", type=int, default=3, help="columns to time scikit-learn on"
    )
    parser.add_argument("--sources", nargs="+", default=["log", "ppmi", "raw"])
    arguments = parser.parse_args()
    tokens = tokenize_corpus(arguments.corpus)
    counts = count_cooccurrences(tokens, build_vocabulary(tokens, 10), ContextSpec())
    targets = np.hstack([read_trained(folder) for folder in arguments.targets])
    if len(targets) != counts.shape[0]:
        parser.error(f"the targets were not trained on {arguments.corpus} at min-count 10")
    train = np.flatnonzero(np.arange(len(targets)) % 20)
    print(
        f"{len(train):,} rows of {counts.shape[1]:,} contexts to {targets.shape[1]} columns, "
        f"l2 = {arguments.l2:g}, "
        f"{arguments.threads} threads; scikit-learn is timed on {arguments.peer_columns} columns"
    )
    rows = []
    for name in arguments.sources:
        source = apply_weighting(counts, 1, WeightSpec(name))[train]
        with warnings.catch_warnings(action="ignore"):  # the table shows the residual
            row = compare(
                source, targets[train], arguments.l2, arguments.peer_columns, arguments.threads
            )
        rows.append({"source": name, **row})
    _common.print_table(rows)


if __name__ == "__main__":
    main()
