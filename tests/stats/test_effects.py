from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from countbridge._stats.corrections import holm
from countbridge._stats.effects import (
    anova,
    group_similarity,
    pooled_eta_squared,
    stratified_spearman,
)


def mean_cosine(rows):
    return np.mean([a @ b / np.sqrt((a @ a) * (b @ b)) for a, b in combinations(rows, 2)])


def test_anova_matches_manual_sums_of_squares():
    result = anova([np.array([1.0, 2, 3]), np.array([]), np.array([4.0, 6])])
    between, within = 3 * (2 - 3.2) ** 2 + 2 * (5 - 3.2) ** 2, 2 + 2
    assert (result.df_between, result.df_within) == (1, 3)
    assert result.f == pytest.approx(between / (within / 3))
    assert result.eta2 == pytest.approx(between / (between + within))
    assert result.p == pytest.approx(stats.ttest_ind([1, 2, 3], [4, 6]).pvalue)


@pytest.mark.parametrize("groups", [[], [[1, 2]], [[1], [2]], [[1, 1], [1, 1]]])
def test_anova_is_undefined_without_two_groups_and_variance(groups):
    assert np.isnan(anova([np.array(group, float) for group in groups]).p)


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_matches_step_down_procedure(p_values):
    rejected = []
    for position, p in enumerate(sorted(p_values)):
        if p * (len(p_values) - position) >= 0.05:
            break
        rejected.append(p)
    adjusted = holm([*p_values, np.nan])
    assert sorted(p for p, q in zip(p_values, adjusted, strict=False) if q < 0.05) == rejected
    assert np.isnan(adjusted[-1])


def test_single_stratum_gives_ordinary_spearman():
    x, y = np.random.default_rng(0).integers(0, 9, (2, 30))
    assert stratified_spearman(x, y, x).rho == pytest.approx(stats.spearmanr(x, y).statistic)


def test_stratification_removes_confounder_but_keeps_real_effect():
    frequency, senses, noise = np.random.default_rng(0).normal(size=(3, 4000))
    confounded = senses + frequency**2, noise + frequency**2
    assert stats.spearmanr(*confounded).statistic > 0.4
    result = stratified_spearman(*confounded, frequency)
    assert result.low < 0 < result.high
    assert stratified_spearman(confounded[0], confounded[1] + senses, frequency).low > 0.5


def test_permutation_test_matches_exhaustive_enumeration():
    matrix = np.random.default_rng(0).normal(size=(10, 4))
    result = group_similarity(matrix, [np.array([6, 1, 3])], seed=0, bin_size=5)
    null_cosines = [
        mean_cosine(matrix[[*first, second]])
        for first in combinations(range(5), 2)
        for second in range(5, 10)
    ]
    observed = mean_cosine(matrix[[1, 3, 6]])
    assert result.cosine == pytest.approx(observed, abs=1e-6)
    assert result.chance == pytest.approx(np.mean(null_cosines), abs=0.01)
    assert result.p == pytest.approx(np.mean(np.array(null_cosines) >= observed), abs=0.015)


def test_permutation_test_controls_for_frequency():
    matrix = np.random.default_rng(0).normal(size=(2000, 20))
    matrix[:100, 0] += 4
    frequent = np.arange(0, 100, 10)
    assert group_similarity(matrix, [frequent], seed=0, n_permutations=999, bin_size=2000).p < 0.01
    assert group_similarity(matrix, [frequent], seed=0, n_permutations=999).p > 0.05
    matrix[frequent, 1] += 4
    assert group_similarity(matrix, [frequent], seed=0, n_permutations=999).p < 0.01


def test_weak_group_effects_are_significant_when_pooled():
    rng = np.random.default_rng(3)
    matrix, groups = rng.normal(size=(2000, 20)), rng.permutation(2000)[:240].reshape(40, 6)
    for rows in groups:
        matrix[rows] += 0.22 * rng.normal(size=20)
    individual_p_values = [
        group_similarity(matrix, [rows], seed=0, n_permutations=199).p for rows in groups
    ]
    assert (
        np.median(individual_p_values)
        > 0.05
        > 0.01
        > group_similarity(matrix, groups, seed=0, n_permutations=999).p
    )


@pytest.mark.parametrize("effect", [0, 1])
def test_pooled_eta_squared_controls_for_frequency(effect):
    rng, ranks = np.random.default_rng(0), np.arange(4000)
    is_noun = rng.random(4000) < ranks / 4000
    samples = [
        (scale * (ranks / 400 + effect * is_noun + rng.normal(size=4000)), is_noun, ranks)
        for scale in (1, 100)
    ]
    result = pooled_eta_squared(samples, seed=0)
    # The mean within-stratum variance of `is_noun` is 1/6, so η² = (1/6) / (1 + 1/6) = 1/7.
    assert result.estimate == pytest.approx(effect / 7, abs=0.02)
    assert result.low <= result.estimate + 1e-3 < result.high + 1e-3
