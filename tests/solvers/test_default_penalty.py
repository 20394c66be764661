"""`cb.solve` with no options."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import countbridge as cb


def miss(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("scale", [1e-25, 1e-3, 1, 1e12])
@pytest.mark.parametrize("shape", [(3, 2), (60, 50), (2000, 100)])
def test_an_exact_problem_is_solved_at_any_scale(shape, scale):
    rng = np.random.default_rng(0)
    source, truth = rng.normal(size=shape), rng.normal(size=(shape[1], 3))
    source /= np.linalg.norm(source, axis=1, keepdims=True)
    assert miss(scale * cb.solve(scale * source, source @ truth), truth) < 1e-3


def test_columns_of_unlike_scales():
    rng, scales = np.random.default_rng(0), np.repeat([1, 1e-4], 5)
    source, truth = rng.normal(size=(200, 10)), rng.normal(size=(10, 2))
    assert miss(scales[:, None] * cb.solve(source * scales, source @ truth), truth) < 1e-2


@pytest.mark.parametrize("shape", [(120, 100), (100, 300), (2200, 1800)])
def test_with_noise_it_is_near_the_best_penalty_in_hindsight(shape):
    rng = np.random.default_rng(0)
    source = sparse.random_array(
        shape, density=20 / shape[1], rng=rng, data_sampler=rng.standard_normal
    )
    truth = rng.normal(size=(shape[1], 8))
    targets = source @ truth + 3 * rng.normal(size=(shape[0], 8))
    best = Ridge(9, fit_intercept=False).fit(source.toarray(), targets).coef_.T  # Bayes's own
    assert miss(cb.solve(source, targets), truth) < 1.05 * miss(best, truth)


def test_adagrad_finds_a_penalty_near_its_best_in_hindsight():
    rng = np.random.default_rng(0)
    source, truth = rng.normal(size=(300, 200)), rng.normal(size=(200, 8))
    targets = source @ truth + 10 * rng.normal(size=(300, 8))
    misses = [
        miss(cb.solve(source, targets, l2, solver="adagrad"), truth)
        for l2 in (None, *10.0 ** np.arange(-6, 1))
    ]
    assert misses[0] < 1.01 * min(misses) < misses[3]  # the search starts at the last of these


def test_a_given_penalty_keeps_the_exact_solver_even_on_raw_counts():
    rng, frequency = np.random.default_rng(1), 1 / np.arange(1, 1601)
    counts = sparse.csr_array(rng.poisson(1e6 * np.outer(frequency, frequency) ** 1.2))
    targets = rng.normal(size=(1600, 2))
    dense = counts.toarray().astype(float)
    expected = Ridge(1600 * 0.01, fit_intercept=False, solver="svd").fit(dense, targets).coef_.T
    assert miss(cb.solve(counts, targets, l2=0.01), expected) < 0.01


def test_one_row_and_a_source_of_zeros():
    assert cb.solve([[2, 0]], [[4]]).tolist() == [[2], [0]]
    assert not cb.solve(np.zeros((5, 2)), np.ones((5, 1))).any()
