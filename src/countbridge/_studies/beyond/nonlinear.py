"""A nonlinear map: a small neural network learns what a simpler map leaves."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from countbridge._io.progress import track
from countbridge._solvers.tuning import Problem
from countbridge._studies.beyond.linear import (
    Matrix,
    Predictions,
    WordFeatures,
    best_of,
    standardized,
)

_HIDDEN = 512
_EPOCHS, _BATCH, _MIN_STEPS = 20, 256, 200
_STEP, _WARM_UP = 2e-3, 50
_DECAYS = (0.1, 0.5)
_STRENGTHS = (0.25, 0.5, 0.75, 1)  # with few words, the network is too sure of itself
_EMPHASIS = 4  # of the two measures of frequency, which would be lost among the features

_MOMENTUM, _MEMORY = 0.9, 0.99  # Adam's


def with_network(
    problem: Problem, known: WordFeatures, start: Predictions, seed: int
) -> Predictions:
    """A map with a network's correction, at the decay and strength that suit validation words."""
    train = problem.split.train
    frequency = np.column_stack([known.contexts, np.log1p(known.lengths)])
    inputs = np.hstack(
        [standardized(known.features, train), _EMPHASIS * standardized(frequency, train)]
    )
    residuals = problem.targets - start.predicted
    scale = float(residuals[train].std()) or 1
    steps = max(_MIN_STEPS, _EPOCHS * len(train) // _BATCH)

    def maps(decay: float) -> Iterator[Predictions]:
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
            yield Predictions(settings, start.predicted + strength * correction)

    return best_of(problem, chain([start], *map(maps, _DECAYS)))


class Network:
    """Rectified layers, each a matrix whose last row is the bias. It starts by predicting zero."""

    def __init__(self, widths: list[int], random: np.random.Generator) -> None:
        self.layers = [
            random.standard_normal((inputs + 1, outputs), np.float32) / np.float32(inputs**0.5)
            for inputs, outputs in pairwise(widths)
        ]
        self.layers[-1][:] = 0
        self._moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers]
        self._steps = 0

    def activations(self, inputs: Matrix) -> list[Matrix]:
        """The inputs, each hidden layer's values, and the outputs."""
        values = [inputs]
        for layer in self.layers:
            sums = values[-1] @ layer[:-1] + layer[-1]
            values.append(sums if layer is self.layers[-1] else np.maximum(sums, 0, out=sums))
        return values

    def gradients(self, inputs: Matrix, wanted: Matrix) -> list[Matrix]:
        """Of half the squared error, averaged over the rows."""
        *values, outputs = self.activations(inputs)
        error, found = (outputs - wanted) / len(inputs), []
        for layer, below in zip(self.layers[::-1], values[::-1], strict=True):
            found.append(np.vstack([below.T @ error, error.sum(axis=0)]))
            if below is not inputs:
                error = (error @ layer[:-1].T) * (below > 0)
        return found[::-1]

    def learn(self, inputs: Matrix, wanted: Matrix, step: float, decay: float) -> None:
        """One step of Adam, with decoupled weight decay."""
        self._steps += 1
        size = step * (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        gradients = self.gradients(inputs, wanted)
        for layer, (mean, square), gradient in zip(
            self.layers, self._moments, gradients, strict=True
        ):
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _MEMORY) * (gradient * gradient - square)
            layer *= 1 - step * decay
            layer -= size * mean / (np.sqrt(square) + 1e-8)
