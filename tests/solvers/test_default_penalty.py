"""Tests of how `cb.solve` chooses the L2 penalty when none is passed."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

import countbridge as cb


def relative_error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("scale", [1e-25, 1e-3, 1, 1e12])
@pytest.mark.parametrize("shape", [(3, 2), (60, 50), (2000, 100)])
def test_noise_free_problem_is_solved_at_any_scale(shape, scale):
    rng = np.random.default_rng(0)
    source, truth = rng.normal(size=shape), rng.normal(size=(shape[1], 3))
    source /= np.linalg.norm(source, axis=1, keepdims=True)
    assert relative_error(scale * cb.solve(scale * source, source @ truth), truth) < 1e-3


def test_columns_with_very_different_scales_are_recovered():
    rng, scales = np.random.default_rng(0), np.repeat([1, 1e-4], 5)
    source, truth = rng.normal(size=(200, 10)), rng.normal(size=(10, 2))
    assert relative_error(scales[:, None] * cb.solve(source * scales, source @ truth), truth) < 1e-2


@pytest.mark.parametrize("shape", [(120, 100), (100, 300), (2200, 1800)])
def test_tuned_penalty_is_near_optimal_on_noisy_data(shape):
    rng = np.random.default_rng(0)
    source = sparse.random_array(
        shape, density=20 / shape[1], rng=rng, data_sampler=rng.standard_normal
    )
    truth = rng.normal(size=(shape[1], 8))
    targets = source @ truth + 3 * rng.normal(size=(shape[0], 8))
    # The noise variance, 9, is the Bayes-optimal penalty.
    best = Ridge(9, fit_intercept=False).fit(source.toarray(), targets).coef_.T
    assert relative_error(cb.solve(source, targets), truth) < 1.05 * relative_error(best, truth)


def test_tuned_adagrad_penalty_is_near_optimal():
    rng = np.random.default_rng(0)
    source, truth = rng.normal(size=(300, 200)), rng.normal(size=(200, 8))
    targets = source @ truth + 10 * rng.normal(size=(300, 8))
    errors = [
        relative_error(cb.solve(source, targets, l2, solver="adagrad"), truth)
        for l2 in (None, *10.0 ** np.arange(-6, 1))
    ]
    assert errors[0] < 1.01 * min(errors) < errors[3]  # errors[3] is for the initial l2, 1e-4


def test_explicit_penalty_matches_ridge_on_raw_counts():
    rng, frequency = np.random.default_rng(1), 1 / np.arange(1, 1601)
    counts = sparse.csr_array(rng.poisson(1e6 * np.outer(frequency, frequency) ** 1.2))
    targets = rng.normal(size=(1600, 2))
    dense = counts.toarray().astype(float)
    expected = Ridge(1600 * 0.01, fit_intercept=False, solver="svd").fit(dense, targets).coef_.T
    assert relative_error(cb.solve(counts, targets, l2=0.01), expected) < 0.01


def test_single_row_is_fitted_exactly():
    assert cb.solve([[2, 0]], [[4]]).tolist() == [[2], [0]]


def test_zero_source_gives_zero_weights():
    assert not cb.solve(np.zeros((5, 2)), np.ones((5, 1))).any()
