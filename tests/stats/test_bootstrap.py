import numpy as np
import pytest
from scipy import stats

from countbridge._evaluation.scores import BenchmarkScore, compare_scores, resampled_scores
from countbridge._stats import bootstrap


def make_score(values, gold=None, first_item=0):
    return BenchmarkScore(
        "x", "m", 999, first_item + np.arange(len(values)), np.asarray(values, float), gold
    )


def test_resampled_correlations_match_scipy():
    values, gold = np.random.default_rng(0).integers(9, size=(2, 40)).astype(float)
    result = make_score(values, gold)
    resamples = [
        np.repeat(np.arange(40), counts) for counts in bootstrap._cached_resample_counts(40, 20, 3)
    ]
    expected = [stats.spearmanr(values[resample], gold[resample])[0] for resample in resamples]
    assert resampled_scores(result, 20, 3) == pytest.approx(expected)
    assert [result.score_on(resample) for resample in resamples] == pytest.approx(expected)


def test_intervals_match_normal_theory():
    values = np.random.default_rng(1).normal(5, 1, 2000)
    interval = bootstrap.percentile_interval(values.mean(), bootstrap.resampled_means(values))
    assert interval.high - interval.low == pytest.approx(2 * 1.96 / np.sqrt(2000), rel=0.1)
    rmse = bootstrap.rmse_interval(values)
    assert rmse.low < rmse.estimate == pytest.approx(np.sqrt(np.mean(values**2)))


def test_batch_size_does_not_affect_resamples(monkeypatch):
    unbatched = bootstrap.resampled_means(np.arange(50), 30)
    monkeypatch.setattr(bootstrap, "_MAX_BATCH_BYTES", 200)
    assert list(bootstrap.resampled_means(np.arange(50), 30)) == list(unbatched)


def test_comparisons_are_paired_on_shared_items():
    values = np.random.default_rng(2).random(200)
    difference = compare_scores(make_score(values + 0.001), make_score(values[50:], first_item=50))
    assert (difference.low, difference.high, difference.p) == pytest.approx(
        (0.001, 0.001, 2 / 1001)
    )
    assert bootstrap.compare_rmse(values, values).p == 1


def test_no_items_give_nan():
    assert np.isnan(list(vars(compare_scores(make_score([]), make_score([]))).values())).all()
