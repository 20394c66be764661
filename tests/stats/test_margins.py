import numpy as np
import pandas as pd
import pytest
from scipy import stats

from countbridge._stats.corrections import Margins
from countbridge._studies.claims import ABOVE
from countbridge._studies.pooling import Pooling, pooled


def pool(estimates, margin):
    seeds = [pd.DataFrame({"x": x, "low": x - margin, "high": x + margin}) for x in estimates]
    return pooled([seed.reset_index() for seed in seeds], Pooling("index", ("x low high p",)))


def test_one_seeds_interval_is_normal():
    margins = Margins.of(pd.DataFrame({"low": [0, -2, 1, np.nan], "high": [2, 0, 3, np.nan]}))
    expected = [0.025, 0.975, stats.norm.sf(2 * stats.norm.isf(0.025)), np.nan]
    np.testing.assert_allclose(margins.p_above_zero([1, -1, 2, 1]), expected, 1e-6)
    assert margins.widening()[:3] == pytest.approx(2.4977 / 1.96 - 1, 1e-3)


@pytest.mark.parametrize("seeds", [2, 3, 8])
def test_without_sampling_error_levels_are_those_of_students_test(seeds):
    estimates = np.random.default_rng(0).normal([0, 1, -3, 30], size=(seeds, 4))
    table, test = pool(estimates, margin=0), stats.ttest_1samp(estimates, 0)
    np.testing.assert_allclose(table["p"], test.pvalue, 1e-5)
    widened = table["high"] + Margins.of(table).widening()
    np.testing.assert_allclose(widened, test.confidence_interval(1 - 0.05 / 4).high, 1e-5)


@pytest.mark.parametrize("spread", [0, 1, 100])
def test_nine_cases_on_three_seeds_fail_a_claim_by_chance_once_in_forty(spread):
    random, runs = np.random.default_rng(0), 400
    estimates = random.normal(size=9 * runs) + spread * random.normal(size=(3, 9 * runs))
    table = pool(estimates, margin=1.96)
    failed = ["fails" in ABOVE.judge_each(cases) for _, cases in table.groupby(table.index // 9)]
    assert stats.binomtest(sum(failed), runs, 0.025, alternative="greater").pvalue > 0.01
    assert set(ABOVE.judge_each(pool(estimates[:, :9] - 10_000, margin=1.96))) == {"fails"}
