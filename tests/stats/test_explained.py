import numpy as np
import pytest
from scipy import stats

from countbridge._stats.effects import anova, eta_squared, explained_shares


def test_shares_are_those_of_least_squares():
    random = np.random.default_rng(0)
    terms = {"a": random.normal(size=(2, 200)), "b": random.normal(size=(1, 200))}
    outcome = 3 + terms["a"][0] + terms["b"][0] + random.normal(size=200)
    share = explained_shares(outcome, terms, seed=0)
    design = np.vstack([np.ones(200), *terms.values()]).T
    left = np.linalg.lstsq(design, outcome)[1][0]
    assert share(terms)[0] == pytest.approx(1 - left / 200 / outcome.var())
    assert share({"b"})[0] == pytest.approx(stats.pearsonr(terms["b"][0], outcome).statistic ** 2)
    assert not share(set()).any()
    assert (share(terms) >= share({"a"})).all()


def test_the_interval_of_eta_squared_agrees_with_scipys_bootstrap():
    random = np.random.default_rng(0)
    labels = random.choice(3, 600, p=[0.6, 0.3, 0.1])
    values = random.exponential(size=600) + 0.4 * labels

    def statistic(values, labels):
        return anova([values[labels == label] for label in range(3)]).eta2

    options = {"paired": True, "method": "percentile", "n_resamples": 500, "rng": 0}
    expected = stats.bootstrap((values, labels), statistic, **options).confidence_interval
    found = eta_squared([values[labels == label] for label in range(3)], seed=0)
    assert [found.low, found.high] == pytest.approx(expected, abs=0.008)
