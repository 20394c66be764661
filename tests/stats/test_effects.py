from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from countbridge._stats.corrections import holm
from countbridge._stats.effects import (
    anova,
    group_likeness,
    pooled_eta_squared,
    stratified_spearman,
)


def mean_cosine(rows):
    return np.mean([a @ b / np.sqrt((a @ a) * (b @ b)) for a, b in combinations(rows, 2)])


def test_anova_agrees_with_sums_of_squares():
    found = anova([np.array([1.0, 2, 3]), np.array([]), np.array([4.0, 6])])
    between, within = 3 * (2 - 3.2) ** 2 + 2 * (5 - 3.2) ** 2, 2 + 2
    assert (found.df_between, found.df_within) == (1, 3)
    assert found.f == pytest.approx(between / (within / 3))
    assert found.eta2 == pytest.approx(between / (between + within))
    assert found.p == pytest.approx(stats.ttest_ind([1, 2, 3], [4, 6]).pvalue)


@pytest.mark.parametrize("groups", [[], [[1, 2]], [[1], [2]], [[1, 1], [1, 1]]])
def test_anova_is_undefined_without_two_groups_and_variance(groups):
    assert np.isnan(anova([np.array(group, float) for group in groups]).p)


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_rejects_what_the_step_down_procedure_does(p_values):
    rejected = []
    for position, p in enumerate(sorted(p_values)):
        if p * (len(p_values) - position) >= 0.05:
            break
        rejected.append(p)
    adjusted = holm([*p_values, np.nan])
    assert sorted(p for p, q in zip(p_values, adjusted, strict=False) if q < 0.05) == rejected
    assert np.isnan(adjusted[-1])


def test_one_band_gives_plain_spearman():
    x, y = np.random.default_rng(0).integers(0, 9, (2, 30))
    assert stratified_spearman(x, y, x).rho == pytest.approx(stats.spearmanr(x, y).statistic)


def test_bands_remove_a_common_cause_and_keep_a_real_effect():
    frequency, senses, noise = np.random.default_rng(0).normal(size=(3, 4000))
    confounded = senses + frequency**2, noise + frequency**2
    assert stats.spearmanr(*confounded).statistic > 0.4
    found = stratified_spearman(*confounded, frequency)
    assert found.low < 0 < found.high
    assert stratified_spearman(confounded[0], confounded[1] + senses, frequency).low > 0.5


def test_the_permutation_test_agrees_with_listing_every_group():
    matrix = np.random.default_rng(0).normal(size=(10, 4))
    found = group_likeness(matrix, [np.array([6, 1, 3])], seed=0, band=5)
    every = [
        mean_cosine(matrix[[*first, second]])
        for first in combinations(range(5), 2)
        for second in range(5, 10)
    ]
    observed = mean_cosine(matrix[[1, 3, 6]])
    assert found.cosine == pytest.approx(observed, abs=1e-6)
    assert found.chance == pytest.approx(np.mean(every), abs=0.01)
    assert found.p == pytest.approx(np.mean(np.array(every) >= observed), abs=0.015)


def test_words_that_are_alike_only_in_frequency_do_not_pass():
    matrix = np.random.default_rng(0).normal(size=(2000, 20))
    matrix[:100, 0] += 4
    frequent = np.arange(0, 100, 10)
    assert group_likeness(matrix, [frequent], seed=0, draws=999, band=2000).p < 0.01
    assert group_likeness(matrix, [frequent], seed=0, draws=999).p > 0.05
    matrix[frequent, 1] += 4
    assert group_likeness(matrix, [frequent], seed=0, draws=999).p < 0.01


def test_groups_that_are_each_too_weak_pass_together():
    random = np.random.default_rng(3)
    matrix, groups = random.normal(size=(2000, 20)), random.permutation(2000)[:240].reshape(40, 6)
    for rows in groups:
        matrix[rows] += 0.22 * random.normal(size=20)
    alone = [group_likeness(matrix, [rows], seed=0, draws=199).p for rows in groups]
    assert np.median(alone) > 0.05 > 0.01 > group_likeness(matrix, groups, seed=0, draws=999).p


@pytest.mark.parametrize("effect", [0, 1])
def test_pooled_eta_squared_leaves_out_what_frequency_explains(effect):
    random, ranks = np.random.default_rng(0), np.arange(4000)
    is_noun = random.random(4000) < ranks / 4000
    samples = [
        (scale * (ranks / 400 + effect * is_noun + random.normal(size=4000)), is_noun, ranks)
        for scale in (1, 100)
    ]
    found = pooled_eta_squared(samples, seed=0)
    # Within a band, being a noun has a variance of 1/6 on average.
    assert found.estimate == pytest.approx(effect / 7, abs=0.02)
    assert found.low <= found.estimate + 1e-3 < found.high + 1e-3
