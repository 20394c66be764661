"""Tests that an interrupted fit resumes from its checkpoint, with bit-identical results."""

import itertools
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scripts import run_script

from countbridge._counting.spec import WeightSpec
from countbridge._counting.stored import write_explicit
from countbridge._io import checkpoints
from countbridge._solvers.exact import ExactSolver
from countbridge._solvers.sgd import SGDSolver
from countbridge._studies.bollegala.pair import WordSplit, write_split
from countbridge._training.model import TrainedModel, write_trained
from countbridge._training.spec import bollegala_spec

PAIR = {"source": "source", "target": "target", "split": "split.tsv"}
SGD = {"wildcards": {"variant": "in_sample"}, "shard": [0, 1], "curve": {"passes": [1, 8]}}
GRID = {"l2": (1e-2, 1e-3), "passes": (1, 2), "tuning_columns": 3}
STEPS = {
    "tune": partial(run_script, "tune", PAIR, published=None, grid=GRID, seed=0),
    "sgd": lambda out: run_script(
        "fit_sgd", PAIR | {"tuning": "tuning.tsv"}, {"curve": out}, **SGD, seed=0
    ),
    "exact": partial(run_script, "fit_exact", PAIR, tuning={"columns": 2}, seed=0),
    "unit": partial(run_script, "fit_unit", PAIR, tuning={"columns": 2}, seed=0),
}


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoints, "_MIN_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_INTERVAL_TO_SAVE_TIME_RATIO", 0)
    rng, rows = np.random.default_rng(0), np.arange(200)
    source = sparse.csr_array(rng.poisson(0.5, (200, 30)).astype(np.float32))
    write_explicit("source", [source], WeightSpec("raw"))
    model = TrainedModel(source @ rng.standard_normal((30, 3), np.float32))
    write_trained("target", model, bollegala_spec("sgns", 3))
    split = WordSplit(rows[40:], rows[:20], rows[20:40], rows[:0], rows[:0], len(rows))
    write_split("split.tsv", [f"w{row}" for row in rows], split)
    STEPS["tune"]("tuning.tsv")


def contents(path):
    return [file.read_bytes() for file in sorted([path, *path.glob("*")]) if file.is_file()]


@pytest.mark.parametrize("step", STEPS)
def test_resumed_fit_repeats_no_work(step, tmp_path, monkeypatch):
    solver_class, name = (
        (ExactSolver, "solve") if step in ("exact", "unit") else (SGDSolver, "advance")
    )
    original = getattr(solver_class, name)

    def run(out, interrupt_at=None):
        calls = itertools.count()

        def counting_wrapper(*arguments, **options):
            if next(calls) == interrupt_at:
                raise KeyboardInterrupt
            return original(*arguments, **options)

        monkeypatch.setattr(solver_class, name, counting_wrapper)
        STEPS[step](out)
        return next(calls)

    n_calls = run("uninterrupted")
    with pytest.raises(KeyboardInterrupt):
        run("resumed", interrupt_at=3)
    assert not (tmp_path / "resumed").exists()
    assert run("resumed") == n_calls - 3
    assert contents(tmp_path / "resumed") == contents(tmp_path / "uninterrupted")
    assert not list(tmp_path.glob("*.checkpoint"))
