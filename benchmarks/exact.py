"""The exact solver against scikit-learn's `Ridge(solver="sparse_cg")`, on the default corpus.

Both run to their default tolerance of 1e-4, and our time includes the preconditioner. scikit-learn
solves one column after another on one core, so it is timed on a sample of the columns and scaled.
Both get float32, and their objectives are compared on that sample in float64. RAW may converge in
neither, so both have a limit on their iterations.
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
from countbridge._counting.weighting import weigh
from countbridge._solvers.exact import ExactSolver
from countbridge._text.tokenizer import tokenize_corpus
from countbridge._text.vocabulary import build_vocabulary
from countbridge._training.model import read_trained

PEER_ITERATIONS = 1000
PEER_SOLVER = "sklearn.linear_model._ridge._sparse_linalg_cg"


def objective(
    source: sparse.csr_array, targets: np.ndarray, l2: float, weights: np.ndarray
) -> float:
    weights = weights.astype(np.float64).reshape(source.shape[1], -1)
    return float(np.sum((source @ weights - targets) ** 2) + len(targets) * l2 * np.sum(weights**2))


def compare(
    source: sparse.csr_array, targets: np.ndarray, l2: float, sampled: int, threads: int
) -> dict[str, object]:
    ExactSolver(source[:2000], threads=threads).solve(targets[:2000, :2], 1)  # compiles
    seconds, ours = _common.timed(lambda: ExactSolver(source, threads=threads).solve(targets, l2))
    sample = np.linspace(0, targets.shape[1] - 1, sampled).astype(int)
    peer = Ridge(len(targets) * l2, fit_intercept=False, solver="sparse_cg")
    # Ridge ignores max_iter when there are more columns than rows, and RAW would run on and on.
    with mock.patch(PEER_SOLVER, partial(cg, maxiter=PEER_ITERATIONS)):
        peer_seconds, _ = _common.timed(lambda: peer.fit(source, targets[:, sample]))
    doubles = source.astype(np.float64), targets[:, sample].astype(np.float64)
    peer_seconds *= targets.shape[1] / sampled
    mine, theirs = (
        objective(*doubles, l2, each) for each in (ours.weights[:, sample], peer.coef_.T)
    )
    return {
        "seconds": seconds,
        "iterations": ours.iterations,
        "residual": ours.residual,
        "peer seconds": peer_seconds,
        "speed-up": peer_seconds / seconds,
        "objective / peer's - 1": mine / theirs - 1,
    }


def main() -> None:
    parser = _common.parser(__doc__)
    trained = [_common.RESULTS / "trained" / name for name in ("sgns", "cbow", "glove")]
    parser.add_argument("--targets", type=Path, nargs="+", default=trained, help="side by side")
    parser.add_argument("--l2", type=float, default=1e-2)
    parser.add_argument("--peer-columns", type=int, default=3)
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
        f"{arguments.threads} threads; the peer is timed on {arguments.peer_columns} columns"
    )
    rows = []
    for name in arguments.sources:
        source = weigh(counts, 1, WeightSpec(name))[train]
        with warnings.catch_warnings(action="ignore"):  # the table shows the residual
            row = compare(
                source, targets[train], arguments.l2, arguments.peer_columns, arguments.threads
            )
        rows.append({"source": name, **row})
    _common.show(rows)


if __name__ == "__main__":
    main()
