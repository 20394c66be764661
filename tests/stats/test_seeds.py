import numpy as np
import pytest
from scipy import stats

from countbridge._stats.corrections import pool_intervals


def test_zero_sampling_error_gives_t_interval():
    estimates = np.array([[0.1], [0.4], [0.3]])
    mean, *bounds = np.ravel(
        pool_intervals(estimates, estimates, estimates, independent_items=False)
    )
    assert mean == pytest.approx(estimates.mean())
    assert bounds == pytest.approx(stats.ttest_1samp(estimates[:, 0], 0).confidence_interval())


@pytest.mark.parametrize(("independent_items", "shrink_factor"), [(False, 1), (True, 2)])
def test_interval_narrows_only_with_independent_items(independent_items, shrink_factor):
    ones = np.ones((4, 1))
    result = np.ravel(pool_intervals(ones, ones - 0.2, ones + 0.6, independent_items))
    assert result == pytest.approx([1, 1 - 0.2 / shrink_factor, 1 + 0.6 / shrink_factor], 1e-5)


@pytest.mark.parametrize("independent_items", [False, True])
@pytest.mark.parametrize("seed_sd", [0, 1, 10])
def test_pooled_interval_has_nominal_coverage(independent_items, seed_sd):
    rng = np.random.default_rng(0)
    sampling_error = rng.normal(size=(3 if independent_items else 1, 5000))
    estimates = sampling_error + seed_sd * rng.normal(size=(3, 5000))
    _, low, high = pool_intervals(estimates, estimates - 1.96, estimates + 1.96, independent_items)
    assert np.mean((low < 0) & (high > 0)) > 0.945


def test_missing_seed_values_are_ignored():
    estimates = np.array([[1, np.nan], [np.nan, np.nan]])
    result = pool_intervals(estimates, estimates - 1, estimates + 1, independent_items=True)
    np.testing.assert_allclose(result, [[1, np.nan], [0, np.nan], [2, np.nan]], atol=1e-5)
