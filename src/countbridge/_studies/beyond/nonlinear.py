"""A nonlinear map: a small neural network learns what a simpler map leaves."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from countbridge._io.progress import track
from countbridge._solvers.problem import Problem
from countbridge._studies.beyond.linear import Digest, Map, best_of, standardized
from countbridge._studies.beyond.network import Network

_HIDDEN = 512
_EPOCHS, _BATCH, _FEWEST_STEPS = 20, 256, 200
_STEP, _WARM_UP = 2e-3, 50
_DECAYS = (0.1, 0.5)
_STRENGTHS = (0.25, 0.5, 0.75, 1)  # with few words, the network is too sure of itself
_EMPHASIS = 4  # of the two measures of frequency, which would be lost among the features


def with_network(problem: Problem, known: Digest, start: Map, seed: int) -> Map:
    """A map with a network's correction, at the decay and strength that suit validation words."""
    train = problem.split.train
    frequency = np.column_stack([known.contexts, np.log1p(known.lengths)])
    inputs = np.hstack(
        [standardized(known.features, train), _EMPHASIS * standardized(frequency, train)]
    )
    residuals = problem.targets - start.predicted
    scale = float(residuals[train].std()) or 1
    steps = max(_FEWEST_STEPS, _EPOCHS * len(train) // _BATCH)

    def maps(decay: float) -> Iterator[Map]:
        random = np.random.default_rng(seed)
        network = Network([inputs.shape[1], _HIDDEN, residuals.shape[1]], random)
        epochs = [random.permutation(train) for _ in range(-(-steps * _BATCH // len(train)))]
        for step, rows in enumerate(
            track(np.array_split(np.concatenate(epochs), steps), "network")
        ):
            size = _STEP * min((step + 1) / _WARM_UP, 1 - step / steps)
            network.learn(inputs[rows], residuals[rows] / scale, size, decay)
        correction = scale * network.activations(inputs)[-1]
        for strength in _STRENGTHS:
            settings = (
                f"{start.settings}, network at a decay of {decay} and a strength of {strength}"
            )
            yield Map(settings, start.predicted + strength * correction)

    return best_of(problem, chain([start], *map(maps, _DECAYS)))
