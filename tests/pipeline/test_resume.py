"""A fit that is cut off goes on from its checkpoint, to the same bits."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from countbridge._mapping.exact import ExactSolver
from countbridge._mapping.sgd import Descent
from countbridge._mapping.split import Split
from countbridge._pipeline.fit_exact import fit_exact
from countbridge._pipeline.fit_sgd import fit_shard, tune_pair
from countbridge._pipeline.pair import PairFiles
from countbridge._storage import checkpoints
from countbridge._storage.matrices import write_explicit, write_trained
from countbridge._storage.split import write_split

PAIR = PairFiles("source", "target", "split.tsv")
RUN = {"seed": 0, "code": "", "threads": 1}
SHARD = {"shard": 0, "shards": 1, "without_benchmark_words": False, "curve": [1, 8]}
STEPS = {
    "tune": lambda out: tune_pair(PAIR, out, l2=[1e-2, 1e-3], passes=[1, 2], columns=3, **RUN),
    "sgd": lambda out: fit_shard(PAIR, "tuning.tsv", out, **SHARD, **RUN),
    "exact": lambda out: fit_exact(PAIR, out, l2=[1e-2, 1e-3, 1e-4], **RUN),
}


@pytest.fixture(autouse=True)
def pair(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoints, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoints, "_WORK_PER_SAVE", 0)
    rng, rows = np.random.default_rng(0), np.arange(200)
    source = sparse.csr_array(rng.poisson(0.5, (200, 30)).astype(np.float32))
    write_explicit("source", [source], {})
    write_trained("target", {"vectors": source @ rng.standard_normal((30, 3), np.float32)}, {})
    split = Split(rows[40:], rows[:20], rows[20:40], rows[:0])
    write_split("split.tsv", [f"w{row}" for row in rows], split)
    STEPS["tune"]("tuning.tsv")


def contents(path):
    return [file.read_bytes() for file in sorted([path, *path.glob("*")]) if file.is_file()]


@pytest.mark.parametrize("step", STEPS)
def test_no_work_before_the_checkpoint_is_repeated(step, tmp_path, monkeypatch):
    owner, name = (ExactSolver, "solve") if step == "exact" else (Descent, "advance")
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
