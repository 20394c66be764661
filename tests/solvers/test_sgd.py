import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import countbridge as cb
from countbridge._solvers.sgd import Descent, column_shard, descend, tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, Split


def problem(rows=300, features=40, columns=5, density=0.3, noise=0.3, seed=0):
    random = np.random.default_rng(seed)
    source = sparse.random_array((rows, features), density=density, rng=random, format="csr")
    signal = source @ random.normal(size=(features, columns))
    return source.astype(np.float32), signal + noise * random.normal(size=signal.shape)


def closed_form(source, targets, l2):
    matrix = source.toarray().astype(float)
    gram = matrix.T @ matrix + len(matrix) * l2 * np.eye(matrix.shape[1])
    return np.linalg.solve(gram, matrix.T @ targets)


def distance(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("l2", [0, 1e-4, 1e-2, 1, 100])
def test_converges_to_the_closed_form(l2):
    source, targets = problem()
    found = cb.solve(source, targets, l2=l2, passes=500)
    assert distance(found, closed_form(source, targets, l2)) < 0.01


def test_converges_with_more_features_than_rows_and_rare_features():
    source, targets = problem(rows=80, features=300, density=0.03)
    found = cb.solve(source, targets, l2=1e-2, passes=1000)
    assert distance(found, closed_form(source, targets, 1e-2)) < 0.01


@pytest.mark.slow
def test_converges_when_a_few_rows_dwarf_the_rest():
    source, targets = problem()
    lengths = np.where(np.arange(300) % 5, 1, 30)[:, None]
    source, targets = sparse.csr_array(source * lengths), targets * lengths
    found = cb.solve(source, targets, l2=1, passes=5000)
    assert distance(found, closed_form(source, targets, 1)) < 0.01


@pytest.mark.parametrize(("source_unit", "target_unit"), [(1e6, 1), (1e-6, 1e3), (1, 1e-8)])
def test_needs_no_step_for_any_units(source_unit, target_unit):
    source, targets = problem()
    scaled = cb.solve(source * source_unit, targets * target_unit, l2=1e-2 * source_unit**2)
    assert distance(scaled * source_unit / target_unit, cb.solve(source, targets, 1e-2)) < 1e-4


@pytest.mark.parametrize("passes", [1, 4, 64])
def test_does_not_diverge_on_zipfian_counts(passes):
    random = np.random.default_rng(1)
    frequency = 1 / np.arange(1, 501)
    counts = sparse.csr_array(random.poisson(1e6 * np.outer(frequency, frequency) ** 1.3))
    targets = 1 + random.normal(size=(500, 3))
    error = counts @ cb.solve(counts, targets, l2=1e-4, passes=passes) - targets
    assert np.median(np.abs(error)) < np.median(np.abs(targets))
    assert np.abs(error).max() < 20 * np.abs(targets).max()


def test_a_long_unseen_row_is_not_blown_up():
    random = np.random.default_rng(2)
    frequency = 1 / np.arange(1, 2001) ** 1.3
    counts = sparse.csr_array(random.poisson(3e5 * np.outer(frequency, frequency)))
    targets = 1 + random.normal(size=(2000, 8))
    unseen = np.arange(10, 100, 10)
    seen = np.setdiff1d(np.arange(2000), unseen)
    error = (
        counts[unseen] @ cb.solve(counts[seen], targets[seen], 0.01, passes=64) - targets[unseen]
    )
    assert np.linalg.norm(error) < np.linalg.norm(targets[unseen])


@given(columns=st.integers(1, 70), shards=st.integers(1, 9), threads=st.integers(1, 4))
def test_joined_shards_equal_the_whole_exactly(columns, shards, threads):
    source, targets = problem(rows=60, columns=columns)
    parts = [targets[:, column_shard(columns, shard, shards)] for shard in range(shards)]
    joined = [
        cb.solve(source, part, 0.01, passes=3, threads=threads) for part in parts if part.size
    ]
    assert np.array_equal(np.hstack(joined), cb.solve(source, targets, 0.01, passes=3, threads=1))


def test_every_form_of_source_gives_the_same_map():
    source, targets = problem()
    wide = sparse.csr_array(source)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    expected = cb.solve(source, targets, 0.01)
    for form in (source.toarray(), source.tocoo(), sparse.csc_matrix(source), wide):
        assert np.array_equal(cb.solve(form, targets, 0.01), expected)


def test_a_subset_of_rows_equals_a_copy_of_them():
    source, targets = problem()
    targets = targets.astype(np.float32)
    rows = np.arange(0, 300, 3)
    found = descend(Descent(source, targets, rows, 1e-2, seed=0), [4])[4]
    assert np.array_equal(found, cb.solve(source[rows], targets[rows], 0.01, passes=4))


def test_empty_rows_features_and_targets_stay_zero():
    source = sparse.csr_array(np.array([[1.0, 0], [0, 0], [2, 0]]))
    weights = cb.solve(source, np.array([[1.0, 0], [5, 0], [2, 0]]), l2=0, passes=300)
    assert weights == pytest.approx(np.array([[1, 0], [0, 0]]), abs=1e-3)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_resumed_run_equals_an_unbroken_one(threads):
    class Memory:
        def __init__(self):
            self.saved, self.offers = {}, 0

        def load(self):
            return self.saved

        def offer(self, arrays):
            self.offers += 1
            self.saved = {name: values.copy() for name, values in arrays.items()}
            if self.offers == 5:
                raise KeyboardInterrupt

    source, targets = problem(columns=70)

    def run(checkpoint, threads=1):
        descent = Descent(source, targets, np.arange(300), 1e-3, 3, threads)
        return descend(descent, [2, 8], checkpoint=checkpoint)

    memory = Memory()
    with pytest.raises(KeyboardInterrupt):
        run(memory)
    resumed, unbroken = run(memory, threads), run(None)
    assert memory.offers == 8
    assert all(np.array_equal(resumed[stop], unbroken[stop]) for stop in (2, 8))


def test_tuning_reports_the_error_of_each_separate_fit():
    source, targets = problem()
    targets = targets.astype(np.float32)
    train, validation = np.arange(250), np.arange(250, 300)
    split = Split(train, validation, validation[:0])
    trials, best = tune_sgd(Problem(source, targets, split), Grid((1e-3, 10), (1, 32), 99))
    for l2, passes, rmse in trials:
        weights = cb.solve(source[train], targets[train], l2=l2, passes=passes)
        error = source[validation] @ weights - targets[validation]
        assert rmse == pytest.approx(np.sqrt((error**2).sum(axis=1).mean()), rel=1e-5)
    assert best[:2] == (1e-3, 32)


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.3), (1, 1), (2, 3)])
def test_tuning_stops_early_and_finds_what_the_whole_grid_finds(seed, noise):
    source, targets = problem(features=200, noise=noise, seed=seed)
    train, validation, grid = np.arange(250), np.arange(250, 300), Grid((1, 1e-2, 1e-3, 1e-5))

    def rmse(l2, passes):
        weights = cb.solve(source[train], targets[train], l2=l2, passes=passes)
        return np.linalg.norm(source[validation] @ weights - targets[validation]) / np.sqrt(50)

    whole = {l2: min(rmse(l2, passes) for passes in grid.passes) for l2 in grid.l2}
    trials, best = tune_sgd(Problem(source, targets, Split(train, validation, train[:0])), grid)
    assert len(trials) < len(grid.l2) * len(grid.passes)
    assert best.rmse == pytest.approx(min(whole.values()), rel=1e-5)
    for l2 in (l2 for l2 in whole if whole[l2] < 1.05 * best.rmse):
        found = min(trial.rmse for trial in trials if trial.l2 == l2)
        assert found == pytest.approx(whole[l2], rel=2e-3)


def test_tuning_outlasts_an_early_rise_in_the_error(monkeypatch):
    errors = {1: 1.0, 2: 1.01, 4: 0.99, 8: 0.98, 16: 0.97, 32: 0.96, 64: 0.95}
    monkeypatch.setattr(Descent, "weights", lambda self: np.array([[errors[self.passes]]]))
    source, rows = sparse.csr_array(np.ones((2, 1), np.float32)), np.arange(2)
    trials, best = tune_sgd(Problem(source, np.zeros((2, 1)), Split(rows, rows, rows)), Grid())
    assert (len(trials), best.passes) == (len(Grid().l2) * len(errors), 64)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"T": np.ones((3, 2))}, "4 rows and T has 3"),
        ({"S": np.full((4, 2), np.nan)}, "S holds nan"),
        ({"T": np.full((4, 2), 1e300)}, "T holds nan, inf"),
        ({"S": np.ones(4)}, "rows and columns"),
        ({"S": [["a"]] * 4}, "real numbers"),
        ({"l2": -1}, "l2"),
        ({"passes": 0}, "passes"),
        ({"threads": 0}, "threads"),
        ({"solver": "adam"}, "'sgd' or 'exact'"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(cb.CountbridgeError, match=cause):
        cb.solve(**{"S": np.ones((4, 2)), "T": np.ones((4, 2)), **change})
