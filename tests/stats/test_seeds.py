import numpy as np
import pytest
from scipy import stats

from countbridge._stats.corrections import over_seeds


def test_without_sampling_error_it_is_students_interval():
    estimates = np.array([[0.1], [0.4], [0.3]])
    mean, *ends = np.ravel(over_seeds(estimates, estimates, estimates, fresh=False))
    assert mean == pytest.approx(estimates.mean())
    assert ends == pytest.approx(stats.ttest_1samp(estimates[:, 0], 0).confidence_interval())


@pytest.mark.parametrize(("fresh", "shrinks"), [(False, 1), (True, 2)])
def test_seeds_that_agree_narrow_an_interval_only_on_fresh_items(fresh, shrinks):
    ones = np.ones((4, 1))
    found = np.ravel(over_seeds(ones, ones - 0.2, ones + 0.6, fresh))
    assert found == pytest.approx([1, 1 - 0.2 / shrinks, 1 + 0.6 / shrinks], 1e-5)


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("spread", [0, 1, 10])
def test_the_interval_covers_the_truth(fresh, spread):
    random = np.random.default_rng(0)
    sampling = random.normal(size=(3 if fresh else 1, 5000))
    estimates = sampling + spread * random.normal(size=(3, 5000))
    _, low, high = over_seeds(estimates, estimates - 1.96, estimates + 1.96, fresh)
    assert np.mean((low < 0) & (high > 0)) > 0.945


def test_a_seed_that_lacks_a_figure_is_left_out():
    estimates = np.array([[1, np.nan], [np.nan, np.nan]])
    found = over_seeds(estimates, estimates - 1, estimates + 1, fresh=True)
    np.testing.assert_allclose(found, [[1, np.nan], [0, np.nan], [2, np.nan]], atol=1e-5)
