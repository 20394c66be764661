"""A fit that is cut off goes on from its checkpoint, to the same bits."""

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
from countbridge._training.spec import paper_spec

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
    monkeypatch.setattr(checkpoints, "_WORK_PER_SAVE", 0)
    rng, rows = np.random.default_rng(0), np.arange(200)
    source = sparse.csr_array(rng.poisson(0.5, (200, 30)).astype(np.float32))
    write_explicit("source", [source], WeightSpec("raw"))
    model = TrainedModel(source @ rng.standard_normal((30, 3), np.float32))
    write_trained("target", model, paper_spec("sgns", 3))
    split = WordSplit(rows[40:], rows[:20], rows[20:40], rows[:0], rows[:0], len(rows))
    write_split("split.tsv", [f"w{row}" for row in rows], split)
    STEPS["tune"]("tuning.tsv")


def contents(path):
    return [file.read_bytes() for file in sorted([path, *path.glob("*")]) if file.is_file()]


@pytest.mark.parametrize("step", STEPS)
def test_no_work_before_the_checkpoint_is_repeated(step, tmp_path, monkeypatch):
    owner, name = (ExactSolver, "solve") if step in ("exact", "unit") else (SGDSolver, "advance")
    unit_of_work = getattr(owner, name)

    def run(out, most=None):
        calls = itertools.count()

        def counted(*arguments, **options):
            if next(calls) == most:
                raise KeyboardInterrupt
            return unit_of_work(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)
        STEPS[step](out)
        return next(calls)

    whole = run("whole")
    with pytest.raises(KeyboardInterrupt):
        run("resumed", most=3)
    assert not (tmp_path / "resumed").exists()
    assert run("resumed") == whole - 3
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
    assert not list(tmp_path.glob("*.checkpoint"))
