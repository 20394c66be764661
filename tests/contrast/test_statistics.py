"""The estimate, permutation test and confidence interval, on vectors with a known difference."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import countbridge as cb
from countbridge._contrast.regression import (
    Observations,
    aggregate_by_unit,
    autocorrelation_inflation,
    estimate_effect,
    partial_out,
    permutation_test,
)


def build_model(vectors, x, *controls, weights=None):
    ones = np.ones(len(x))
    weights = ones if weights is None else weights
    return partial_out(
        Observations(vectors, 1.0 * x, np.column_stack([ones, *controls]), weights, len(x))
    )


@pytest.fixture(scope="module")
def congress_folder(benchmark_data):
    if not (folder := benchmark_data.parent / "meaning").is_dir():
        pytest.skip("needs the folder `meaning` that CONTRIBUTING.md describes")
    return folder


def test_regression_reproduces_context_package_guide(congress_folder):
    """The expected values are from the guide to the R package conText."""
    speeches = pd.read_table(congress_folder / "congress_speeches.tsv")
    space = cb.read_vectors(congress_folder / "congress_vectors.txt")
    texts = [[word for word in text.split() if len(word) > 2] for text in speeches["text"]]
    windows = [
        (row, text[max(0, i - 6) : i] + text[i + 1 : i + 7])
        for row, text in enumerate(texts)
        for i, word in enumerate(text)
        if word == "immigration"
    ]
    counts = Counter(word for text in texts for word in text)
    kept = {word for word in space.words if counts[word] >= 5}
    occurrences = [(row, [space[word] for word in words if word in kept]) for row, words in windows]
    rows, means = zip(
        *((row, np.mean(contexts, 0, float)) for row, contexts in occurrences if contexts),
        strict=True,
    )
    vectors = np.array(means) @ np.load(congress_folder / "congress_transform.npy").T
    party = (speeches["party"] == "R").to_numpy()[list(rows)]
    gender = (speeches["gender"] == "M").to_numpy()[list(rows)]
    estimates = []
    for model in build_model(vectors, party, gender), build_model(vectors, gender, party):
        effect = estimate_effect(replace(model, leverage=np.full(len(rows), 3 / len(rows))))  # HC1
        estimates += [effect.squared_norm, effect.distance]
    assert len(windows) == 924
    assert estimates == pytest.approx([10.139940, 8.668252, 6.908761, 5.154713], abs=1e-6)


def test_immigration_differs_by_party(congress_folder):
    corpus, vectors = (
        congress_folder / "congress_speeches.tsv",
        congress_folder / "congress_vectors.txt",
    )
    row = cb.contrast(corpus, by="party", words=["immigration"], vectors=vectors).table.iloc[0]
    assert (row["term"], row["occurrences"]) == ("R vs D", 924)
    assert 0 < row["p"] < 0.01
    assert row["low"] > 0


@given(st.integers(0, 10**6), st.integers(8, 40), st.integers(0, 3))
def test_estimate_matches_weighted_least_squares_with_hc2(seed, size, controls):
    rng = np.random.default_rng(seed)
    vectors, columns = rng.normal(size=(size, 5)), rng.normal(size=(1 + controls, size))
    weights = rng.uniform(1, 5, size)
    effect = estimate_effect(build_model(vectors, *columns, weights=weights))
    design = np.sqrt(weights)[:, None] * np.column_stack([*columns, np.ones(size)])
    targets, inverse = np.sqrt(weights)[:, None] * vectors, np.linalg.pinv(design)
    residuals, leverage = targets - design @ inverse @ targets, np.diag(design @ inverse)
    assert effect.squared_norm == pytest.approx(np.sum((inverse[0] @ targets) ** 2))
    assert effect.noise == pytest.approx(np.sum(inverse[0] ** 2 / (1 - leverage) @ residuals**2))


def test_two_group_distance_equals_pairwise_u_statistic():
    vectors, x = np.random.default_rng(0).normal(size=(11, 4)), np.arange(11) < 4
    within = [np.mean([a @ b for a, b in combinations(vectors[part], 2)]) for part in (x, ~x)]
    across = np.mean(vectors[x] @ vectors[~x].T)
    assert estimate_effect(build_model(vectors, x)).distance == pytest.approx(
        sum(within) - 2 * across
    )


@pytest.mark.parametrize("width", [3, 30])
def test_p_value_matches_exact_permutation_test(width):
    rng, x = np.random.default_rng(0), np.arange(10) < 4
    vectors = rng.normal(size=(10, width)) + 0.4 * x[:, None]
    centred = vectors - vectors.mean(axis=0)

    def statistic(chosen):
        signs = np.isin(np.arange(10), chosen) - 0.4
        return np.sum((signs @ centred) ** 2) / (signs**2 @ np.sum(centred**2, axis=1))

    null = np.array([statistic(chosen) for chosen in combinations(range(10), 4)])
    model = build_model(vectors, x)
    p = permutation_test(model, estimate_effect(model), rng, 50_000).p
    assert p == pytest.approx(np.mean(null >= null[0]), abs=0.006)


def test_extrapolated_p_value_is_close_and_conservative():
    rng, x, ratios = np.random.default_rng(0), np.arange(60) < 25, []
    while len(ratios) < 6:
        model = build_model(rng.normal(size=(60, 10)) + 0.4 * x[:, None], x)
        if 1e-4 < (p := permutation_test(model, estimate_effect(model), rng).p) < 1e-3:
            ratios.append(p / permutation_test(model, estimate_effect(model), rng, 400_000).p)
    assert 1 <= np.median(ratios) < 4
    assert min(ratios) > 0.4


@pytest.mark.parametrize("size", [3, 6])
def test_p_value_is_bounded_by_number_of_distinct_labellings(size):
    rng, x = np.random.default_rng(0), np.arange(2 * size) < size
    model = build_model(rng.normal(size=(2 * size, 10)) + 50 * x[:, None], x)
    test = permutation_test(model, estimate_effect(model), rng)
    assert test.p == pytest.approx(2 / comb(2 * size, size), rel=0.5)


@pytest.mark.parametrize("distance", [0, 10])
def test_interval_covers_with_three_units_per_group(distance):
    rng, x, covered = np.random.default_rng(0), np.arange(6) < 3, []
    for _ in range(300):
        model = build_model(rng.normal(size=(6, 20)) + np.sqrt(distance / 20) * x[:, None], x)
        test = permutation_test(model, estimate_effect(model), rng)
        covered.append(test.low <= distance <= test.high)
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize("correlation", [0, 0.3, 0.6])
def test_autocorrelation_inflation_matches_ar1_factor(correlation):
    rng, x = np.random.default_rng(0), np.arange(200) < 100
    vectors = lfilter([1], [1, -correlation], rng.normal(size=(200, 300)), axis=0)
    inflation = autocorrelation_inflation(build_model(vectors, x), np.diff(x) == 0)
    assert inflation == pytest.approx((1 + correlation) / (1 - correlation), rel=0.07)


def simulate_trials(case, distance, n_trials):
    """Yield simulated results with speaker random effects, and 1 to 9 occurrences per document."""
    rng = np.random.default_rng(0)
    for _ in range(n_trials):
        speakers, counts = rng.integers(60, size=200), rng.integers(1, 10, size=200)
        age = rng.normal(size=60)
        probability = {
            "unbalanced": 0.2,
            "correlated with a control": 1 / (1 + np.exp(-2 * age)),
        }.get(case, 0.5)
        x = (
            rng.random(200) < 0.5
            if case == "within units"
            else (rng.random(60) < probability)[speakers]
        )
        vectors = rng.normal(size=(60, 20))[speakers] + rng.normal(size=(200, 20))
        vectors[:, 0] += np.sqrt(distance) * x
        controls = np.ones((200, 1))
        if case == "correlated with a control":
            vectors += age[speakers, None]
            controls = np.column_stack([controls, age[speakers]])
        model = partial_out(aggregate_by_unit(vectors, counts, speakers, 1.0 * x, controls))
        effect = estimate_effect(model)
        yield vars(permutation_test(model, effect, rng, 199)) | {"distance": effect.distance}


CASES = ["balanced", "unbalanced", "correlated with a control", "within units"]


@pytest.mark.parametrize("case", CASES)
def test_false_positive_rate_is_nominal(case):
    results = pd.DataFrame(simulate_trials(case, 0, 1000))
    assert 0.03 <= np.mean(results["p"] <= 0.05) <= 0.07
    assert np.mean((results["low"] <= 0) & (results["high"] >= 0)) >= 0.92


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("distance", [1, 16])
def test_nonzero_distance_is_unbiased_and_covered(case, distance):
    results = pd.DataFrame(simulate_trials(case, distance, 400))
    assert abs(results["distance"].mean() - distance) < 3 * results["distance"].sem()
    assert 0.92 <= np.mean((results["low"] <= distance) & (results["high"] >= distance)) < 0.995


def test_interval_covers_when_units_span_groups():
    """Each document has independent noise, so a unit's mean and trend rows are correlated."""
    rng, units, x = np.random.default_rng(0), np.tile(np.arange(150), 2), np.repeat([0.0, 1], 150)
    distances, covered = [], []
    for _ in range(200):
        counts = rng.choice([3.0, 300.0], 300)
        vectors = rng.normal(0, 0.02, (300, 100)) + 0.005 * x[:, None]
        model = partial_out(aggregate_by_unit(vectors, counts, units, x, np.ones((300, 1))))
        test = permutation_test(model, effect := estimate_effect(model), rng, 199)
        assert test.low <= effect.distance <= test.high
        distances.append(effect.distance)
        covered.append(test.low <= 100 * 0.005**2 <= test.high)
    assert np.mean(distances) == pytest.approx(100 * 0.005**2, rel=0.03)
    assert np.mean(covered) >= 0.92
