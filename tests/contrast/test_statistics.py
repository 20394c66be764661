"""The estimate, its test and its interval, on vectors whose true difference is known."""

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
    estimate,
    partial_out,
    permutation_test,
    serial_inflation,
    unit_means,
)


def model_of(vectors, x, *controls, weights=None):
    ones = np.ones(len(x))
    weights = ones if weights is None else weights
    return partial_out(
        Observations(vectors, 1.0 * x, np.column_stack([ones, *controls]), weights, len(x))
    )


@pytest.fixture(scope="module")
def meaning(benchmark_data):
    if not (folder := benchmark_data.parent / "meaning").is_dir():
        pytest.skip("needs the folder `meaning` that CONTRIBUTING.md describes")
    return folder


def test_the_figures_of_contexts_guide(meaning):
    speeches = pd.read_table(meaning / "congress_speeches.tsv")
    space = cb.read_vectors(meaning / "congress_vectors.txt")
    texts = [[word for word in text.split() if len(word) > 2] for text in speeches["text"]]
    windows = [
        (row, text[max(0, at - 6) : at] + text[at + 1 : at + 7])
        for row, text in enumerate(texts)
        for at, word in enumerate(text)
        if word == "immigration"
    ]
    counts = Counter(word for text in texts for word in text)
    kept = {word for word in space.words if counts[word] >= 5}
    uses = [(row, [space[word] for word in words if word in kept]) for row, words in windows]
    rows, means = zip(*((row, np.mean(each, 0, float)) for row, each in uses if each), strict=True)
    vectors = np.array(means) @ np.load(meaning / "congress_transform.npy").T
    party = (speeches["party"] == "R").to_numpy()[list(rows)]
    gender = (speeches["gender"] == "M").to_numpy()[list(rows)]
    figures = []
    for model in model_of(vectors, party, gender), model_of(vectors, gender, party):
        effect = estimate(replace(model, leverage=np.full(len(rows), 3 / len(rows))))  # HC1
        figures += [effect.squared, effect.distance]
    assert len(windows) == 924
    assert figures == pytest.approx([10.139940, 8.668252, 6.908761, 5.154713], abs=1e-6)


def test_immigration_differs_by_party(meaning):
    corpus, vectors = meaning / "congress_speeches.tsv", meaning / "congress_vectors.txt"
    row = cb.contrast(corpus, by="party", words=["immigration"], vectors=vectors).table.iloc[0]
    assert (row["term"], row["occurrences"]) == ("R vs D", 924)
    assert 0 < row["p"] < 0.01
    assert row["low"] > 0


@given(st.integers(0, 10**6), st.integers(8, 40), st.integers(0, 3))
def test_the_estimate_is_that_of_weighted_least_squares_with_hc2_errors(seed, size, controls):
    rng = np.random.default_rng(seed)
    vectors, columns = rng.normal(size=(size, 5)), rng.normal(size=(1 + controls, size))
    weights = rng.uniform(1, 5, size)
    effect = estimate(model_of(vectors, *columns, weights=weights))
    design = np.sqrt(weights)[:, None] * np.column_stack([*columns, np.ones(size)])
    targets, inverse = np.sqrt(weights)[:, None] * vectors, np.linalg.pinv(design)
    residuals, leverage = targets - design @ inverse @ targets, np.diag(design @ inverse)
    assert effect.squared == pytest.approx(np.sum((inverse[0] @ targets) ** 2))
    assert effect.noise == pytest.approx(np.sum(inverse[0] ** 2 / (1 - leverage) @ residuals**2))


def test_for_two_groups_the_distance_is_the_unbiased_one_from_pairs():
    vectors, x = np.random.default_rng(0).normal(size=(11, 4)), np.arange(11) < 4
    within = [np.mean([a @ b for a, b in combinations(vectors[part], 2)]) for part in (x, ~x)]
    across = np.mean(vectors[x] @ vectors[~x].T)
    assert estimate(model_of(vectors, x)).distance == pytest.approx(sum(within) - 2 * across)


@pytest.mark.parametrize("width", [3, 30])
def test_p_is_the_share_of_all_relabellings_that_differ_as_much(width):
    rng, x = np.random.default_rng(0), np.arange(10) < 4
    vectors = rng.normal(size=(10, width)) + 0.4 * x[:, None]
    centred = vectors - vectors.mean(axis=0)

    def statistic(chosen):
        signs = np.isin(np.arange(10), chosen) - 0.4
        return np.sum((signs @ centred) ** 2) / (signs**2 @ np.sum(centred**2, axis=1))

    every = np.array([statistic(chosen) for chosen in combinations(range(10), 4)])
    model = model_of(vectors, x)
    found = permutation_test(model, estimate(model), rng, 50_000).p
    assert found == pytest.approx(np.mean(every >= every[0]), abs=0.006)


def test_a_p_beyond_the_shuffles_is_near_that_of_very_many_and_errs_upwards():
    rng, x, ratios = np.random.default_rng(0), np.arange(60) < 25, []
    while len(ratios) < 6:
        model = model_of(rng.normal(size=(60, 10)) + 0.4 * x[:, None], x)
        if 1e-4 < (p := permutation_test(model, estimate(model), rng).p) < 1e-3:
            ratios.append(p / permutation_test(model, estimate(model), rng, 400_000).p)
    assert 1 <= np.median(ratios) < 4
    assert min(ratios) > 0.4


@pytest.mark.parametrize("size", [3, 6])
def test_no_p_is_below_what_so_few_units_can_show(size):
    rng, x = np.random.default_rng(0), np.arange(2 * size) < size
    model = model_of(rng.normal(size=(2 * size, 10)) + 50 * x[:, None], x)
    found = permutation_test(model, estimate(model), rng)
    assert found.p == pytest.approx(2 / comb(2 * size, size), rel=0.5)


@pytest.mark.parametrize("distance", [0, 10])
def test_intervals_from_three_units_on_each_side_hold(distance):
    rng, x, covered = np.random.default_rng(0), np.arange(6) < 3, []
    for _ in range(300):
        model = model_of(rng.normal(size=(6, 20)) + np.sqrt(distance / 20) * x[:, None], x)
        found = permutation_test(model, estimate(model), rng)
        covered.append(found.low <= distance <= found.high)
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize("correlation", [0, 0.3, 0.6])
def test_the_inflation_by_neighbours_is_that_of_an_autoregression(correlation):
    rng, x = np.random.default_rng(0), np.arange(200) < 100
    vectors = lfilter([1], [1, -correlation], rng.normal(size=(200, 300)), axis=0)
    found = serial_inflation(model_of(vectors, x), np.diff(x) == 0)
    assert found == pytest.approx((1 + correlation) / (1 - correlation), rel=0.07)


def trials(case, distance, count):
    """Speakers have habits of their own, and documents have 1 to 9 uses."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        speakers, uses = rng.integers(60, size=200), rng.integers(1, 10, size=200)
        age = rng.normal(size=60)
        share = {"unbalanced": 0.2, "tied to a control": 1 / (1 + np.exp(-2 * age))}.get(case, 0.5)
        x = rng.random(200) < 0.5 if case == "within units" else (rng.random(60) < share)[speakers]
        vectors = rng.normal(size=(60, 20))[speakers] + rng.normal(size=(200, 20))
        vectors[:, 0] += np.sqrt(distance) * x
        controls = np.ones((200, 1))
        if case == "tied to a control":
            vectors += age[speakers, None]
            controls = np.column_stack([controls, age[speakers]])
        model = partial_out(unit_means(vectors, uses, speakers, 1.0 * x, controls))
        effect = estimate(model)
        yield vars(permutation_test(model, effect, rng, 199)) | {"distance": effect.distance}


CASES = ["balanced", "unbalanced", "tied to a control", "within units"]


@pytest.mark.parametrize("case", CASES)
def test_placebos_are_found_once_in_twenty(case):
    found = pd.DataFrame(trials(case, 0, 1000))
    assert 0.03 <= np.mean(found["p"] <= 0.05) <= 0.07
    assert np.mean((found["low"] <= 0) & (found["high"] >= 0)) >= 0.92


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("distance", [1, 16])
def test_a_real_distance_is_estimated_without_bias_and_covered(case, distance):
    found = pd.DataFrame(trials(case, distance, 400))
    assert abs(found["distance"].mean() - distance) < 3 * found["distance"].sem()
    assert 0.92 <= np.mean((found["low"] <= distance) & (found["high"] >= distance)) < 0.995


def test_intervals_hold_their_estimate_and_the_truth_where_units_span_the_groups():
    """Each document has noise of its own, so a unit's mean and its trend are correlated."""
    rng, units, x = np.random.default_rng(0), np.tile(np.arange(150), 2), np.repeat([0.0, 1], 150)
    distances, covered = [], []
    for _ in range(200):
        uses = rng.choice([3.0, 300.0], 300)
        vectors = rng.normal(0, 0.02, (300, 100)) + 0.005 * x[:, None]
        model = partial_out(unit_means(vectors, uses, units, x, np.ones((300, 1))))
        test = permutation_test(model, effect := estimate(model), rng, 199)
        assert test.low <= effect.distance <= test.high
        distances.append(effect.distance)
        covered.append(test.low <= 100 * 0.005**2 <= test.high)
    assert np.mean(distances) == pytest.approx(100 * 0.005**2, rel=0.03)
    assert np.mean(covered) >= 0.92
