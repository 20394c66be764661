"""Tests that both solvers' l2 searches find an interior optimum, and that exact fits converge."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.exact import ExactSolver, tune_exact
from countbridge._solvers.scaled_ridge import ScaledProblem
from countbridge._solvers.sgd import SGDSolver, Tuner
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, Split, geometric_search


def noisy_problem(rows, features, density, noise, scale=1):
    rng = np.random.default_rng(0)
    source = sparse.random_array((rows, features), density=density, rng=rng, format="csr")
    targets = source @ rng.normal(size=(features, 4)) + noise * rng.normal(size=(rows, 4))
    split = Split(np.arange(200, rows), np.arange(200), np.arange(0))
    return Problem((scale * source).astype(np.float32), targets.astype(np.float32), split)


def validation_error(problem, weights):
    return np.linalg.norm(problem.source[:200] @ weights - problem.targets[:200])


@pytest.mark.parametrize("start", [1e-6, 1e-2, 1e3])
def test_search_finds_minimum_from_either_side(start):
    assert geometric_search(lambda l2: 1 + np.log10(l2 / 0.01) ** 2, start, (0.1, 10)) == 0.01


def test_search_stops_when_loss_plateaus():
    assert geometric_search(lambda l2: 1 + l2, 1, [0.1]) == 1e-4


def test_sgd_tuner_finds_optimum_outside_grid():
    problem, grid = noisy_problem(400, 150, 0.3, 4), (1e-6, 1e-5, 1e-4)
    tuner = Tuner(problem, Grid(grid, (32,)), 0, 1, None)
    (trials, chosen), (extra_trials, optimum) = tuner.search_grid(), tuner.search_beyond_grid()
    assert (chosen.l2, len(trials)) == (grid[-1], len(grid))

    def sgd_error(l2):
        fitted = SGDSolver(problem.source, problem.targets, problem.split.train, l2, 0).train_until(
            32
        )
        return np.linalg.norm(fitted.predict(problem.source[:200]) - problem.targets[:200])

    assert optimum.l2 == pytest.approx(min(10.0 ** np.arange(-7, 2), key=sgd_error))
    tried = [trial.l2 for trial in trials + extra_trials]
    assert min(tried) < optimum.l2 < max(tried)


@pytest.mark.parametrize(("noise", "scale"), [(0.5, 1), (8, 1000)])
def test_exact_fit_matches_closed_form_at_best_penalty(noise, scale, tmp_path):
    problem = noisy_problem(1800, 1700, 0.01, noise, scale)
    l2, solution = tune_exact(problem, 4, 0, 1, Checkpoint(tmp_path / "state", ""))
    assert solution.iterations > 0
    assert solution.residual <= 1e-4
    source = problem.source[200:].astype(float)
    gram = (source @ source.T).toarray()
    below, at_best, above = (
        source.T @ np.linalg.solve(gram + 1600 * l2 * factor * np.eye(1600), problem.targets[200:])
        for factor in (10**-0.5, 1, 10**0.5)
    )
    assert np.linalg.norm(solution.weights - at_best) < 1e-3 * np.linalg.norm(at_best)
    assert validation_error(problem, at_best) < min(
        validation_error(problem, below), validation_error(problem, above)
    )


def test_scaled_ridge_matches_sklearn_on_rescaled_columns():
    original = noisy_problem(400, 150, 0.3, 1)
    scales = sparse.diags_array(np.random.default_rng(1).uniform(0.01, 100, 150), dtype=np.float32)
    rescaled = replace(
        original, source=(original.source @ scales).tocsr(), targets=original.targets + 50
    )
    scaled = ScaledProblem(rescaled)
    solver = ExactSolver(scaled.problem.source, rescaled.split.train)
    fitted = scaled.as_map(solver.solve(scaled.problem.targets[200:], 1e-3).weights)
    columns = original.source.toarray() / original.source[200:].max(axis=0).toarray()
    design, centre = np.column_stack([columns, np.ones(400)]), rescaled.targets[200:].mean(axis=0)
    ridge = Ridge(200 * 1e-3, fit_intercept=False).fit(
        design[200:], rescaled.targets[200:] - centre
    )
    np.testing.assert_allclose(
        fitted.predict(rescaled.source), ridge.predict(design) + centre, atol=0.01
    )
