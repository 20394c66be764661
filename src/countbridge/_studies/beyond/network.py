"""A small neural network and its optimiser."""

from itertools import pairwise

import numpy as np

from countbridge._studies.beyond.linear import Matrix

_MOMENTUM, _MEMORY = 0.9, 0.99  # Adam's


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
