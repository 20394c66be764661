"""Why the library has its own Spearman and Benjamini–Hochberg: what scipy.stats would cost."""

import subprocess
import sys
from functools import partial
from timeit import repeat

import _common
import numpy as np
from scipy import stats

from countbridge._stats.bootstrap import spearman


def import_seconds(modules: str) -> float:
    command = [sys.executable, "-c", f"import {modules}"]
    return min(repeat(partial(subprocess.run, command, check=True), number=1, repeat=7))


def row(work: str, ours: float, theirs: float) -> dict[str, object]:
    return {"work": work, "ours_ms": 1e3 * ours, "scipy_ms": 1e3 * theirs, "ratio": theirs / ours}


if __name__ == "__main__":
    ours = "countbridge._stats.bootstrap, countbridge._stats.corrections"
    x, y = np.random.default_rng(0).normal(size=(2, 45))  # as many pairs as a SemEval category has
    calls = (min(repeat(partial(f, x, y), number=200)) / 200 for f in (spearman, stats.spearmanr))
    imports = import_seconds(ours), import_seconds(f"{ours}, scipy.stats")
    _common.show([row("import", *imports), row("one correlation", *calls)])
