"""Each method finds what is planted for it, and none looks at a test word's vector."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import ortho_group

from countbridge import CountbridgeWarning
from countbridge._native.matrices import unit_rows
from countbridge._studies.beyond.linear import shared_map, stacked_map, word_features
from countbridge._studies.beyond.local import by_frequency, by_neighbourhood
from countbridge._studies.beyond.nonlinear import Network, with_network
from countbridge._studies.bollegala.pair import PairProblem, split_words

WORDS, CONTEXTS, COLUMNS = 2000, 40, 16
SPLIT = split_words([f"w{row}" for row in range(WORDS)], (), 200, 200, seed=0)
RANDOM = np.random.default_rng(0)
DENSITY = RANDOM.uniform(0.2, 1, (WORDS, 1))
ROWS = unit_rows(
    RANDOM.normal(size=(WORDS, CONTEXTS)) * (RANDOM.random((WORDS, CONTEXTS)) < DENSITY)
)
LATENT = ROWS @ RANDOM.normal(size=(CONTEXTS, 4))
BENT = LATENT + np.abs(LATENT[:, ::-1])


def problem_of(targets, split=SPLIT):
    source = sparse.csr_array(ROWS)
    source.resize(WORDS, WORDS)
    return PairProblem(source, targets.astype(np.float32), split)


def own_maps(problem):
    known = word_features(problem, 1e-4, seed=0, threads=1)
    linear = stacked_map(problem, known)
    return {
        "linear": linear.predicted,
        "network": with_network(problem, known, linear, 0).predicted,
        "bands": by_frequency(problem, known, linear).predicted,
        "neighbourhoods": by_neighbourhood(problem, known, linear, 0).predicted,
    }


def unexplained(predicted, targets):
    return np.mean((predicted - targets)[SPLIT.test] ** 2) / targets[SPLIT.test].var(axis=0).mean()


@pytest.mark.parametrize(
    ("method", "targets"),
    [("network", BENT), ("neighbourhoods", BENT), ("bands", LATENT * DENSITY**2)],
)
@pytest.mark.slow
def test_a_method_learns_what_a_linear_map_cannot(method, targets):
    maps = own_maps(problem_of(targets))
    assert unexplained(maps[method], targets) < 0.4 * unexplained(maps["linear"], targets)


@pytest.mark.slow
def test_nothing_is_gained_on_a_linear_target_with_noise():
    targets = LATENT + np.random.default_rng(1).normal(size=LATENT.shape)
    floor = unexplained(LATENT, targets)
    for predicted in own_maps(problem_of(targets)).values():
        assert floor < unexplained(predicted, targets) < 1.08 * floor


def test_no_test_words_vector_changes_any_prediction():
    def predictions(targets):
        problem = problem_of(targets)
        shared = shared_map({"a": problem, "b": problem_of(targets**2)}, COLUMNS, 0, 1)
        return [*own_maps(problem).values(), shared["a"][1], shared["b"][1]]

    changed = LATENT.copy()
    changed[SPLIT.test] *= -9
    assert np.array_equal(predictions(LATENT), predictions(changed))


def test_a_training_words_features_owe_nothing_to_its_own_vector():
    source = sparse.csr_array(sparse.eye_array(WORDS, dtype=np.float32))
    known = word_features(replace(problem_of(LATENT), source=source), 1e-6, seed=0, threads=1)
    # All that is left is the intercept of each of the five folds.
    assert len(np.unique(known.features[SPLIT.train].round(4), axis=0)) == 5


def test_one_map_serves_targets_that_differ_by_rotation_scale_offset_and_width():
    wider = 30 * LATENT @ ortho_group.rvs(6, random_state=0)[:4] + 5
    other = split_words([f"w{row}" for row in range(WORDS)], (), 200, 200, seed=1)
    problems = {"plain": problem_of(LATENT), "wider": problem_of(wider, other)}
    for name, (_, predicted) in shared_map(problems, COLUMNS, 0, 1).items():
        assert unexplained(predicted, problems[name].targets) < 0.01


def test_targets_with_no_words_in_common_share_no_map():
    half = split_words([f"w{row}" for row in range(1000)], (), 50, 50, seed=0)
    halves = {at: problem_of(LATENT, half.within(np.arange(at, WORDS, 2), WORDS)) for at in (0, 1)}
    with pytest.warns(CountbridgeWarning, match="too few words in common"):
        assert shared_map(halves, COLUMNS, 0, 1) == {}


def test_the_networks_gradients_are_those_of_its_loss():
    random = np.random.default_rng(0)
    network = Network([3, 5, 4, 2], random)
    network.layers = [random.normal(size=layer.shape) for layer in network.layers]
    inputs, wanted = random.normal(size=(7, 3)), random.normal(size=(7, 2))
    for layer, gradient in zip(network.layers, network.gradients(inputs, wanted), strict=True):
        for place in np.ndindex(layer.shape):
            losses = []
            for change in (1e-6, -2e-6, 1e-6):
                layer[place] += change
                losses.append(np.sum((network.activations(inputs)[-1] - wanted) ** 2) / 14)
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-5)
