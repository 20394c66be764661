import numpy as np
import pandas as pd
import pytest
from scipy import stats

from countbridge._stats.corrections import StandardErrors
from countbridge._studies.claims import ABOVE_ZERO
from countbridge._studies.pooling import PoolingSpec, pool_over_seeds


def pool_estimates(estimates, margin):
    tables = [pd.DataFrame({"x": x, "low": x - margin, "high": x + margin}) for x in estimates]
    return pool_over_seeds(
        [table.reset_index() for table in tables], PoolingSpec("index", ("x low high p",))
    )


def test_single_seed_errors_follow_normal_distribution():
    errors = StandardErrors.from_table(
        pd.DataFrame({"low": [0, -2, 1, np.nan], "high": [2, 0, 3, np.nan]})
    )
    expected = [0.025, 0.975, stats.norm.sf(2 * stats.norm.isf(0.025)), np.nan]
    np.testing.assert_allclose(errors.p_above_zero([1, -1, 2, 1]), expected, 1e-6)
    assert errors.bonferroni_extra_margin()[:3] == pytest.approx(2.4977 / 1.96 - 1, 1e-3)


@pytest.mark.parametrize("n_seeds", [2, 3, 8])
def test_zero_sampling_error_reduces_to_t_test(n_seeds):
    estimates = np.random.default_rng(0).normal([0, 1, -3, 30], size=(n_seeds, 4))
    table, test = pool_estimates(estimates, margin=0), stats.ttest_1samp(estimates, 0)
    np.testing.assert_allclose(table["p"], test.pvalue, 1e-5)
    corrected_high = table["high"] + StandardErrors.from_table(table).bonferroni_extra_margin()
    np.testing.assert_allclose(corrected_high, test.confidence_interval(1 - 0.05 / 4).high, 1e-5)


@pytest.mark.parametrize("seed_sd", [0, 1, 100])
def test_bonferroni_controls_familywise_false_positive_rate(seed_sd):
    rng, n_runs = np.random.default_rng(0), 400
    estimates = rng.normal(size=9 * n_runs) + seed_sd * rng.normal(size=(3, 9 * n_runs))
    table = pool_estimates(estimates, margin=1.96)
    failed = [
        "fails" in ABOVE_ZERO.judge_cases(cases) for _, cases in table.groupby(table.index // 9)
    ]
    assert stats.binomtest(sum(failed), n_runs, 0.025, alternative="greater").pvalue > 0.01
    assert set(ABOVE_ZERO.judge_cases(pool_estimates(estimates[:, :9] - 10_000, margin=1.96))) == {
        "fails"
    }
