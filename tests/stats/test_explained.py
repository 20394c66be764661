import numpy as np
import pytest
from scipy import stats

from countbridge._stats.effects import anova, bootstrap_subset_r2, eta_squared


def test_r2_matches_least_squares_fit():
    rng = np.random.default_rng(0)
    terms = {"a": rng.normal(size=(2, 200)), "b": rng.normal(size=(1, 200))}
    outcome = 3 + terms["a"][0] + terms["b"][0] + rng.normal(size=200)
    r2 = bootstrap_subset_r2(outcome, terms, seed=0)
    design = np.vstack([np.ones(200), *terms.values()]).T
    residual_ss = np.linalg.lstsq(design, outcome)[1][0]
    assert r2(terms)[0] == pytest.approx(1 - residual_ss / 200 / outcome.var())
    assert r2({"b"})[0] == pytest.approx(stats.pearsonr(terms["b"][0], outcome).statistic ** 2)
    assert not r2(set()).any()
    assert (r2(terms) >= r2({"a"})).all()


def test_eta_squared_interval_matches_scipy_bootstrap():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    values = rng.exponential(size=600) + 0.4 * labels

    def statistic(values, labels):
        return anova([values[labels == label] for label in range(3)]).eta2

    options = {"paired": True, "method": "percentile", "n_resamples": 500, "rng": 0}
    expected = stats.bootstrap((values, labels), statistic, **options).confidence_interval
    result = eta_squared([values[labels == label] for label in range(3)], seed=0)
    assert [result.low, result.high] == pytest.approx(expected, abs=0.008)
