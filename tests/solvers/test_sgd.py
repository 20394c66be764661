import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from vowpalwabbit import Workspace

import countbridge as cb
from countbridge._solvers.linear_map import LinearMap, side_by_side
from countbridge._solvers.sgd import SGDSolver, column_shard, run_epochs, tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, Split


def problem(rows=300, features=40, columns=5, density=0.3, noise=0.3, seed=0):
    random = np.random.default_rng(seed)
    source = sparse.random_array((rows, features), density=density, rng=random, format="csr")
    signal = source @ random.normal(size=(features, columns))
    return source.astype(np.float32), signal + noise * random.normal(size=signal.shape)


def adagrad(source, targets, l2=1e-4, **options):
    return cb.solve(source, targets, l2, solver="adagrad", **options)


def weighted_counts(weighting, words=250):
    """Zipfian counts, and targets that depend on them."""
    random = np.random.default_rng(1)
    frequency, topics = 1 / np.arange(1, words + 1), random.normal(size=(words, 8))
    counts = random.poisson(3e3 * np.outer(frequency, frequency) * np.exp(topics @ topics.T / 4))
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    ppmi = np.log(np.maximum(counts / np.maximum(expected, 1e-9), 1))
    values = {"raw": counts, "log": np.log1p(counts), "ppmi": ppmi}[weighting]
    return sparse.csr_array(values.astype(np.float32)), (0.1 + topics / 4).astype(np.float32)


def vowpal_wabbit(source, labels, order, passes, *options):
    """Its predictions for all rows. A feature's number is its hash, so none collide."""
    lines = [
        "| "
        + " ".join(f"{at}:{value:.9g}" for at, value in zip(row.indices, row.data, strict=True))
        for row in (source[[at]] for at in range(source.shape[0]))
    ]
    model = Workspace(arg_list=["--quiet", "-b", "18", *options])
    for row in np.tile(order, passes):
        model.learn(f"{labels[row]:.9g} {lines[row]}")
    predictions = [model.predict(line) for line in lines]
    model.finish()
    return predictions


@pytest.mark.parametrize("l2", [0, 1e-4, 1e-2, 0.5])  # 0.5 applies the lazy factors mid-pass
@pytest.mark.parametrize("weighting", ["raw", "log", "ppmi"])
def test_predictions_are_vowpal_wabbits(weighting, l2):
    """Clipping makes VW skip some rows, and other ones in each column."""
    source, targets = weighted_counts(weighting)
    descent = SGDSolver(source, targets, np.flatnonzero(np.arange(250) % 5), l2, seed=0)
    ours = descent.after(3).predict(source)
    for found, labels in zip(ours.T, targets.T, strict=True):
        expected = vowpal_wabbit(source, labels, descent.order, 3, "--l2", str(l2))
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_solve_is_vowpal_wabbit_without_its_constant_and_clipping():
    source, targets = weighted_counts("log")
    ours = source @ adagrad(source, targets, 1e-3, passes=2, seed=5)
    order = np.random.default_rng(5).permutation(250)
    options = [
        "--l2",
        "1e-3",
        "--noconstant",
        "--min_prediction",
        "-1e9",
        "--max_prediction",
        "1e9",
    ]
    expected = vowpal_wabbit(source, targets[:, 0], order, 2, *options)
    np.testing.assert_allclose(ours[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("unit", [1e12, 1e-12])
def test_the_units_of_a_source_do_not_matter(unit):
    source, targets = problem()
    found = adagrad(source * unit, targets) * unit
    np.testing.assert_allclose(found, adagrad(source, targets), atol=1e-3)


@pytest.mark.parametrize("l2", [3, 1e6])
def test_a_huge_penalty_leaves_small_finite_weights(l2):
    source, targets = problem()
    assert np.linalg.norm(adagrad(source, targets, l2)) < np.linalg.norm(adagrad(source, targets))


@given(columns=st.integers(1, 70), shards=st.integers(1, 9), threads=st.integers(1, 4))
def test_joined_shards_equal_the_whole_exactly(columns, shards, threads):
    source, targets = problem(rows=60, columns=columns)

    def fitted(part, threads):
        return SGDSolver(source, part, np.arange(60), 0.01, 0, threads).after(3)

    parts = [targets[:, column_shard(columns, shard, shards)] for shard in range(shards)]
    joined, whole = side_by_side([fitted(part, threads) for part in parts]), fitted(targets, 1)
    assert all(map(np.array_equal, vars(joined).values(), vars(whole).values()))


def test_every_form_of_source_gives_the_same_map():
    source, targets = problem()
    wide = sparse.csr_array(source)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    expected = adagrad(source, targets)
    for form in (source.toarray(), source.tocoo(), sparse.csc_matrix(source), wide):
        assert np.array_equal(adagrad(form, targets), expected)


def test_a_subset_of_rows_equals_a_copy_of_them():
    source, targets = problem()
    rows = np.arange(0, 300, 3)
    found = SGDSolver(source, targets, rows, 1e-2, seed=0, bare=True).after(4).weights
    assert np.array_equal(found, adagrad(source[rows], targets[rows], 0.01, passes=4))


def test_empty_rows_features_and_targets_stay_zero():
    source = sparse.csr_array(np.array([[1.0, 0], [0, 0], [2, 0]]))
    weights = adagrad(source, np.array([[1.0, 0], [5, 0], [2, 0]]), l2=0, passes=300)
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
        descent = SGDSolver(source, targets, np.arange(300), 1e-3, 3, threads)
        return run_epochs(descent, [2, 8], checkpoint=checkpoint)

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
        fitted = SGDSolver(source, targets, train, l2, seed=0).after(passes)
        error = fitted.predict(source[validation]) - targets[validation]
        assert rmse == pytest.approx(np.sqrt((error**2).sum(axis=1).mean()), rel=1e-5)
    assert best[:2] == (1e-3, 32)


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.3), (1, 1), (2, 3)])
def test_tuning_stops_early_and_finds_what_the_whole_grid_finds(seed, noise):
    source, targets = problem(features=200, noise=noise, seed=seed)
    train, validation, grid = np.arange(250), np.arange(250, 300), Grid((1, 1e-2, 1e-3, 1e-5))

    def rmse(l2, passes):
        fitted = SGDSolver(source, targets, train, l2, seed=0).after(passes)
        return np.linalg.norm(fitted.predict(source[validation]) - targets[validation]) / 50**0.5

    whole = {l2: min(rmse(l2, passes) for passes in grid.passes) for l2 in grid.l2}
    trials, best = tune_sgd(Problem(source, targets, Split(train, validation, train[:0])), grid)
    assert len(trials) < len(grid.l2) * len(grid.passes)
    assert best.rmse == pytest.approx(min(whole.values()), rel=1e-5)
    for l2 in (l2 for l2 in whole if whole[l2] < 1.05 * best.rmse):
        found = min(trial.rmse for trial in trials if trial.l2 == l2)
        assert found == pytest.approx(whole[l2], rel=2e-3)


def test_tuning_outlasts_an_early_rise_in_the_error(monkeypatch):
    errors = {1: 1.0, 2: 1.01, 4: 0.99, 8: 0.98, 16: 0.97, 32: 0.96, 64: 0.95}
    monkeypatch.setattr(
        SGDSolver, "as_map", lambda self, _: LinearMap(np.array([[errors[self.passes]]]))
    )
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
        ({"passes": 0, "solver": "adagrad"}, "passes"),
        ({"threads": 0}, "threads"),
        ({"solver": "sgd"}, "solver='exact'.*solver='adagrad'"),
        ({"passes": 4}, "solver='exact'.*solver='adagrad'"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(cb.CountbridgeError, match=cause):
        cb.solve(**{"S": np.ones((4, 2)), "T": np.ones((4, 2)), **change})
