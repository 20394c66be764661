"""Measure the import and call overhead of scipy.stats.

This overhead is why the library implements Spearman correlation and Benjamini–Hochberg itself.
"""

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


def timing_row(task: str, our_seconds: float, scipy_seconds: float) -> dict[str, object]:
    return {
        "task": task,
        "ours_ms": 1e3 * our_seconds,
        "scipy_ms": 1e3 * scipy_seconds,
        "ratio": scipy_seconds / our_seconds,
    }


if __name__ == "__main__":
    our_modules = "countbridge._stats.bootstrap, countbridge._stats.corrections"
    x, y = np.random.default_rng(0).normal(size=(2, 45))  # as many pairs as a SemEval category has
    calls = (min(repeat(partial(f, x, y), number=200)) / 200 for f in (spearman, stats.spearmanr))
    imports = import_seconds(our_modules), import_seconds(f"{our_modules}, scipy.stats")
    _common.print_table([timing_row("import", *imports), timing_row("one correlation", *calls)])
