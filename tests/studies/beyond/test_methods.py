"""Each method learns the structure that it is designed for, without leaking test targets."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import ortho_group

from countbridge import CountbridgeWarning
from countbridge._native.matrices import unit_rows
from countbridge._studies.beyond.linear import (
    compute_word_features,
    fit_shared_map,
    fit_stacked_map,
)
from countbridge._studies.beyond.local import add_frequency_correction, add_neighbourhood_correction
from countbridge._studies.beyond.nonlinear import MLP, add_network_correction
from countbridge._studies.bollegala.pair import PairProblem, split_words

N_WORDS, N_CONTEXTS, TUNING_COLUMNS = 2000, 40, 16
SPLIT = split_words([f"w{row}" for row in range(N_WORDS)], (), 200, 200, seed=0)
RNG = np.random.default_rng(0)
DENSITY = RNG.uniform(0.2, 1, (N_WORDS, 1))
ROWS = unit_rows(
    RNG.normal(size=(N_WORDS, N_CONTEXTS)) * (RNG.random((N_WORDS, N_CONTEXTS)) < DENSITY)
)
LATENT = ROWS @ RNG.normal(size=(N_CONTEXTS, 4))
NONLINEAR = LATENT + np.abs(LATENT[:, ::-1])


def make_problem(targets, split=SPLIT):
    source = sparse.csr_array(ROWS)
    source.resize(N_WORDS, N_WORDS)
    return PairProblem(source, targets.astype(np.float32), split)


def fit_all_maps(problem):
    word_features = compute_word_features(problem, 1e-4, seed=0, threads=1)
    linear = fit_stacked_map(problem, word_features)
    return {
        "linear": linear.predicted,
        "network": add_network_correction(problem, word_features, linear, 0).predicted,
        "frequency_bins": add_frequency_correction(problem, word_features, linear).predicted,
        "neighbourhoods": add_neighbourhood_correction(problem, word_features, linear, 0).predicted,
    }


def unexplained_variance(predicted, targets):
    return np.mean((predicted - targets)[SPLIT.test] ** 2) / targets[SPLIT.test].var(axis=0).mean()


@pytest.mark.parametrize(
    ("method", "targets"),
    [
        ("network", NONLINEAR),
        ("neighbourhoods", NONLINEAR),
        ("frequency_bins", LATENT * DENSITY**2),
    ],
)
@pytest.mark.slow
def test_method_beats_linear_map_on_nonlinear_target(method, targets):
    maps = fit_all_maps(make_problem(targets))
    assert unexplained_variance(maps[method], targets) < 0.4 * unexplained_variance(
        maps["linear"], targets
    )


@pytest.mark.slow
def test_no_method_overfits_noisy_linear_target():
    targets = LATENT + np.random.default_rng(1).normal(size=LATENT.shape)
    noise_floor = unexplained_variance(LATENT, targets)
    for predicted in fit_all_maps(make_problem(targets)).values():
        assert noise_floor < unexplained_variance(predicted, targets) < 1.08 * noise_floor


def test_predictions_do_not_depend_on_test_targets():
    def predictions(targets):
        problem = make_problem(targets)
        shared = fit_shared_map({"a": problem, "b": make_problem(targets**2)}, TUNING_COLUMNS, 0, 1)
        return [*fit_all_maps(problem).values(), shared["a"][1], shared["b"][1]]

    changed = LATENT.copy()
    changed[SPLIT.test] *= -9
    assert np.array_equal(predictions(LATENT), predictions(changed))


def test_training_features_do_not_leak_own_target():
    source = sparse.csr_array(sparse.eye_array(N_WORDS, dtype=np.float32))
    word_features = compute_word_features(
        replace(make_problem(LATENT), source=source), 1e-6, seed=0, threads=1
    )
    # With an identity source, only the intercepts of the five folds remain.
    assert len(np.unique(word_features.features[SPLIT.train].round(4), axis=0)) == 5


def test_shared_map_handles_rotation_scale_offset_and_width():
    wider = 30 * LATENT @ ortho_group.rvs(6, random_state=0)[:4] + 5
    other_split = split_words([f"w{row}" for row in range(N_WORDS)], (), 200, 200, seed=1)
    problems = {"plain": make_problem(LATENT), "wider": make_problem(wider, other_split)}
    for name, (_, predicted) in fit_shared_map(problems, TUNING_COLUMNS, 0, 1).items():
        assert unexplained_variance(predicted, problems[name].targets) < 0.01


def test_disjoint_vocabularies_warn_and_give_no_shared_map():
    half = split_words([f"w{row}" for row in range(1000)], (), 50, 50, seed=0)
    halves = {
        parity: make_problem(
            LATENT, half.to_full_vocabulary(np.arange(parity, N_WORDS, 2), N_WORDS)
        )
        for parity in (0, 1)
    }
    with pytest.warns(CountbridgeWarning, match="too few words in common"):
        assert fit_shared_map(halves, TUNING_COLUMNS, 0, 1) == {}


def test_mlp_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    network = MLP([3, 5, 4, 2], rng)
    network.layers = [rng.normal(size=layer.shape) for layer in network.layers]
    inputs, targets = rng.normal(size=(7, 3)), rng.normal(size=(7, 2))
    for layer, gradient in zip(network.layers, network.gradients(inputs, targets), strict=True):
        for index in np.ndindex(layer.shape):
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                layer[index] += change
                losses.append(np.sum((network.activations(inputs)[-1] - targets) ** 2) / 14)
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)
