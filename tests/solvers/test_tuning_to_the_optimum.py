"""Neither solver's search for l2 ends at an edge, and what is called exact has converged."""

import numpy as np
import pytest
from scipy import sparse

import countbridge as cb
from countbridge._io.checkpoints import Checkpoint
from countbridge._solvers.exact import tune_exact
from countbridge._solvers.sgd import Tuner
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, Split, walk_to_optimum


def noisy(rows, features, density, noise, scale=1):
    random = np.random.default_rng(0)
    source = sparse.random_array((rows, features), density=density, rng=random, format="csr")
    targets = source @ random.normal(size=(features, 4)) + noise * random.normal(size=(rows, 4))
    split = Split(np.arange(200, rows), np.arange(200), np.arange(0))
    return Problem((scale * source).astype(np.float32), targets.astype(np.float32), split)


def error(problem, weights):
    return np.linalg.norm(problem.source[:200] @ weights - problem.targets[:200])


@pytest.mark.parametrize("start", [1e-6, 1e-2, 1e3])
def test_the_walk_finds_a_valley_from_either_side(start):
    assert walk_to_optimum(lambda l2: 1 + np.log10(l2 / 0.01) ** 2, start, (0.1, 10)) == 0.01


def test_the_walk_ends_where_the_loss_levels_off():
    assert walk_to_optimum(lambda l2: 1 + l2, 1, [0.1]) == 1e-4


@pytest.mark.parametrize("grid", [(1e-6, 1e-5, 1e-4), (1e3, 1e2)])
def test_sgd_keeps_the_grids_choice_and_finds_the_optimum_past_it(grid):
    problem = noisy(400, 150, 0.3, 4)
    tuner = Tuner(problem, Grid(grid, (32,)), 0, 1, None)
    (trials, chosen), (further, optimum) = tuner.over_grid(), tuner.past_grid()
    assert (chosen.l2, len(trials)) == (grid[-1], len(grid))
    source, targets = problem.source[200:], problem.targets[200:]
    everywhere = {
        10.0**power: cb.solve(source, targets, 10.0**power, passes=32) for power in range(-7, 4)
    }
    assert optimum.l2 == min(everywhere, key=lambda l2: error(problem, everywhere[l2]))
    tried = [trial.l2 for trial in trials + further]
    assert min(tried) < optimum.l2 < max(tried)


@pytest.mark.parametrize(("noise", "scale"), [(0.5, 1), (8, 1000)])
def test_the_exact_fit_is_the_closed_form_at_its_own_best_penalty(noise, scale, tmp_path):
    problem = noisy(1800, 1700, 0.01, noise, scale)
    l2, solution = tune_exact(problem, 4, 0, 1, Checkpoint(tmp_path / "state", ""))
    assert solution.iterations > 0
    assert solution.residual <= 1e-4
    source = problem.source[200:].astype(float)
    gram = (source @ source.T).toarray()
    below, same, above = (
        source.T @ np.linalg.solve(gram + 1600 * l2 * factor * np.eye(1600), problem.targets[200:])
        for factor in (10**-0.5, 1, 10**0.5)
    )
    assert np.linalg.norm(solution.weights - same) < 1e-3 * np.linalg.norm(same)
    assert error(problem, same) < min(error(problem, below), error(problem, above))


def test_sgd_unlike_ridge_is_blind_to_the_scale_of_a_column():
    """This is why the two differ on PPMI, where rare contexts have the largest values."""
    problem = noisy(400, 150, 0.3, 4)
    scales = sparse.diags_array(np.random.default_rng(1).uniform(0.5, 2, 150))

    def change(**options):
        sources = problem.source, problem.source @ scales
        plain, scaled = (each @ cb.solve(each, problem.targets, **options) for each in sources)
        return np.linalg.norm(scaled - plain) / np.linalg.norm(plain)

    assert change(l2=1e-9, passes=4) < 1e-4 < 0.03 < change(l2=0.1, solver="exact")
