"""Tests of the SGD solver against Vowpal Wabbit (VW), and of its tuning."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from vowpalwabbit import Workspace

import countbridge as cb
from countbridge._solvers.linear_map import LinearMap, concatenate_maps
from countbridge._solvers.sgd import SGDSolver, column_shard, run_passes, tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, Split


def make_problem(rows=300, features=40, columns=5, density=0.3, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    source = sparse.random_array((rows, features), density=density, rng=rng, format="csr")
    signal = source @ rng.normal(size=(features, columns))
    return source.astype(np.float32), signal + noise * rng.normal(size=signal.shape)


def solve_adagrad(source, targets, l2=1e-4, **options):
    return cb.solve(source, targets, l2, solver="adagrad", **options)


def weighted_counts(weighting, words=250):
    """Return weighted Zipfian counts, and targets that depend on them."""
    rng = np.random.default_rng(1)
    frequency, topics = 1 / np.arange(1, words + 1), rng.normal(size=(words, 8))
    counts = rng.poisson(3e3 * np.outer(frequency, frequency) * np.exp(topics @ topics.T / 4))
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    ppmi = np.log(np.maximum(counts / np.maximum(expected, 1e-9), 1))
    values = {"raw": counts, "log": np.log1p(counts), "ppmi": ppmi}[weighting]
    return sparse.csr_array(values.astype(np.float32)), (0.1 + topics / 4).astype(np.float32)


def vw_predictions(source, labels, order, passes, *options):
    """Train VW and return its predictions for all rows.

    VW uses a numeric feature name as its hash, so there are no collisions.
    """
    lines = [
        "| " + " ".join(f"{i}:{value:.9g}" for i, value in zip(row.indices, row.data, strict=True))
        for row in (source[[i]] for i in range(source.shape[0]))
    ]
    model = Workspace(arg_list=["--quiet", "-b", "18", *options])
    for row in np.tile(order, passes):
        model.learn(f"{labels[row]:.9g} {lines[row]}")
    predictions = [model.predict(line) for line in lines]
    model.finish()
    return predictions


@pytest.mark.parametrize("l2", [0, 1e-4, 1e-2, 0.5])  # 0.5 triggers the lazy decay mid-pass
@pytest.mark.parametrize("weighting", ["raw", "log", "ppmi"])
def test_predictions_match_vowpal_wabbit(weighting, l2):
    """Clipping makes VW skip some rows, and the skipped rows differ between columns."""
    source, targets = weighted_counts(weighting)
    solver = SGDSolver(source, targets, np.flatnonzero(np.arange(250) % 5), l2, seed=0)
    ours = solver.train_until(3).predict(source)
    for actual, labels in zip(ours.T, targets.T, strict=True):
        expected = vw_predictions(source, labels, solver.order, 3, "--l2", str(l2))
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_solve_matches_vw_without_intercept_or_clipping():
    source, targets = weighted_counts("log")
    ours = source @ solve_adagrad(source, targets, 1e-3, passes=2, seed=5)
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
    expected = vw_predictions(source, targets[:, 0], order, 2, *options)
    np.testing.assert_allclose(ours[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("scale", [1e12, 1e-12])
def test_adagrad_is_invariant_to_source_scale(scale):
    source, targets = make_problem()
    actual = solve_adagrad(source * scale, targets) * scale
    np.testing.assert_allclose(actual, solve_adagrad(source, targets), atol=1e-3)


@pytest.mark.parametrize("l2", [3, 1e6])
def test_huge_penalty_gives_small_finite_weights(l2):
    source, targets = make_problem()
    assert np.linalg.norm(solve_adagrad(source, targets, l2)) < np.linalg.norm(
        solve_adagrad(source, targets)
    )


@given(columns=st.integers(1, 70), shards=st.integers(1, 9), threads=st.integers(1, 4))
def test_concatenated_shards_equal_unsharded_fit(columns, shards, threads):
    source, targets = make_problem(rows=60, columns=columns)

    def fit(part, threads):
        return SGDSolver(source, part, np.arange(60), 0.01, 0, threads).train_until(3)

    parts = [targets[:, column_shard(columns, shard, shards)] for shard in range(shards)]
    joined, unsharded = concatenate_maps([fit(part, threads) for part in parts]), fit(targets, 1)
    assert all(map(np.array_equal, vars(joined).values(), vars(unsharded).values()))


def test_all_matrix_formats_give_same_map():
    source, targets = make_problem()
    int64_indexed = sparse.csr_array(source)
    int64_indexed.indices, int64_indexed.indptr = (
        int64_indexed.indices.astype(np.int64),
        int64_indexed.indptr.astype(np.int64),
    )
    expected = solve_adagrad(source, targets)
    for matrix in (source.toarray(), source.tocoo(), sparse.csc_matrix(source), int64_indexed):
        assert np.array_equal(solve_adagrad(matrix, targets), expected)


def test_row_subset_matches_fit_on_copied_rows():
    source, targets = make_problem()
    rows = np.arange(0, 300, 3)
    actual = (
        SGDSolver(source, targets, rows, 1e-2, seed=0, weights_only=True).train_until(4).weights
    )
    assert np.array_equal(actual, solve_adagrad(source[rows], targets[rows], 0.01, passes=4))


def test_empty_rows_features_and_targets_stay_zero():
    source = sparse.csr_array(np.array([[1.0, 0], [0, 0], [2, 0]]))
    weights = solve_adagrad(source, np.array([[1.0, 0], [5, 0], [2, 0]]), l2=0, passes=300)
    assert weights == pytest.approx(np.array([[1, 0], [0, 0]]), abs=1e-3)


@pytest.mark.parametrize("threads", [1, 3])
def test_resumed_run_equals_uninterrupted_run(threads):
    class InterruptingCheckpoint:
        def __init__(self):
            self.saved, self.offers = {}, 0

        def load(self):
            return self.saved

        def save_if_due(self, arrays):
            self.offers += 1
            self.saved = {name: values.copy() for name, values in arrays.items()}
            if self.offers == 5:
                raise KeyboardInterrupt

    source, targets = make_problem(columns=70)

    def run(checkpoint, threads=1):
        solver = SGDSolver(source, targets, np.arange(300), 1e-3, 3, threads)
        return run_passes(solver, [2, 8], checkpoint=checkpoint)

    interrupting = InterruptingCheckpoint()
    with pytest.raises(KeyboardInterrupt):
        run(interrupting)
    resumed, uninterrupted = run(interrupting, threads), run(None)
    assert interrupting.offers == 8
    assert all(np.array_equal(resumed[stop], uninterrupted[stop]) for stop in (2, 8))


def test_tuning_errors_match_independent_fits():
    source, targets = make_problem()
    targets = targets.astype(np.float32)
    train, validation = np.arange(250), np.arange(250, 300)
    split = Split(train, validation, validation[:0])
    trials, best = tune_sgd(Problem(source, targets, split), Grid((1e-3, 10), (1, 32), 99))
    for l2, passes, rmse in trials:
        fitted = SGDSolver(source, targets, train, l2, seed=0).train_until(passes)
        error = fitted.predict(source[validation]) - targets[validation]
        assert rmse == pytest.approx(np.sqrt((error**2).sum(axis=1).mean()), rel=1e-5)
    assert best[:2] == (1e-3, 32)


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.3), (1, 1), (2, 3)])
def test_early_stopping_matches_full_grid_search(seed, noise):
    source, targets = make_problem(features=200, noise=noise, seed=seed)
    train, validation, grid = np.arange(250), np.arange(250, 300), Grid((1, 1e-2, 1e-3, 1e-5))

    def rmse(l2, passes):
        fitted = SGDSolver(source, targets, train, l2, seed=0).train_until(passes)
        return np.linalg.norm(fitted.predict(source[validation]) - targets[validation]) / 50**0.5

    full_search = {l2: min(rmse(l2, passes) for passes in grid.passes) for l2 in grid.l2}
    trials, best = tune_sgd(Problem(source, targets, Split(train, validation, train[:0])), grid)
    assert len(trials) < len(grid.l2) * len(grid.passes)
    assert best.rmse == pytest.approx(min(full_search.values()), rel=1e-5)
    for l2 in (l2 for l2 in full_search if full_search[l2] < 1.05 * best.rmse):
        actual = min(trial.rmse for trial in trials if trial.l2 == l2)
        assert actual == pytest.approx(full_search[l2], rel=2e-3)


def test_tuning_continues_after_early_error_increase(monkeypatch):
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
        ({"S": np.full((4, 2), np.nan)}, "S contains nan"),
        ({"T": np.full((4, 2), 1e300)}, "T contains nan, inf"),
        ({"S": np.ones(4)}, "non-empty 2-D matrix"),
        ({"S": [["a"]] * 4}, "real numbers"),
        ({"l2": -1}, "l2"),
        ({"passes": 0, "solver": "adagrad"}, "passes"),
        ({"threads": 0}, "threads"),
        ({"solver": "sgd"}, "solver='exact'.*solver='adagrad'"),
        ({"passes": 4}, "solver='exact'.*solver='adagrad'"),
    ],
)
def test_invalid_input_error_names_cause(change, cause):
    with pytest.raises(cb.CountbridgeError, match=cause):
        cb.solve(**{"S": np.ones((4, 2)), "T": np.ones((4, 2)), **change})
