"""A nonlinear map: a small neural network that is fitted to the residuals of a simpler map."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from countbridge._io.progress import track
from countbridge._solvers.tuning import Problem
from countbridge._studies.beyond.linear import (
    Matrix,
    Predictions,
    WordFeatures,
    select_best,
    standardize,
)

_HIDDEN_UNITS = 512
_EPOCHS, _BATCH_SIZE, _MIN_STEPS = 20, 256, 200
_LEARNING_RATE, _WARMUP_STEPS = 2e-3, 50
_WEIGHT_DECAYS = (0.1, 0.5)
# Candidate multipliers of the network's output. A small one limits overfitting when there are few
# training words.
_SHRINKAGE_FACTORS = (0.25, 0.5, 0.75, 1)
# Multiplier of the two frequency features, which the many other inputs would otherwise swamp.
_FREQUENCY_WEIGHT = 4

_BETA1, _BETA2 = 0.9, 0.99  # Adam's decay rates for the first and second moments


def add_network_correction(
    problem: Problem, word_features: WordFeatures, base: Predictions, seed: int
) -> Predictions:
    """Train a neural network on the residuals of `base`, and add its output as a correction.

    The weight decay and the shrinkage of the correction are tuned on the validation words.
    """
    train = problem.split.train
    frequency_features = np.column_stack(
        [word_features.log_n_contexts, np.log1p(word_features.source_norms)]
    )
    inputs = np.hstack(
        [
            standardize(word_features.features, train),
            _FREQUENCY_WEIGHT * standardize(frequency_features, train),
        ]
    )
    residuals = problem.targets - base.predicted
    residual_sd = float(residuals[train].std()) or 1
    n_steps = max(_MIN_STEPS, _EPOCHS * len(train) // _BATCH_SIZE)

    def fit_candidates(weight_decay: float) -> Iterator[Predictions]:
        """Train one network, and yield the corrected predictions for each shrinkage factor."""
        rng = np.random.default_rng(seed)
        network = MLP([inputs.shape[1], _HIDDEN_UNITS, residuals.shape[1]], rng)
        n_epochs = -(-n_steps * _BATCH_SIZE // len(train))
        shuffled_rows = np.concatenate([rng.permutation(train) for _ in range(n_epochs)])
        batches = np.array_split(shuffled_rows, n_steps)
        for step, batch in enumerate(track(batches, "network")):
            # Linear warm-up, then linear decay.
            learning_rate = _LEARNING_RATE * min((step + 1) / _WARMUP_STEPS, 1 - step / n_steps)
            network.train_step(
                inputs[batch], residuals[batch] / residual_sd, learning_rate, weight_decay
            )
        correction = residual_sd * network.activations(inputs)[-1]
        for shrinkage in _SHRINKAGE_FACTORS:
            settings = (
                f"{base.settings}, network with weight decay {weight_decay} "
                f"and shrinkage {shrinkage}"
            )
            yield Predictions(settings, base.predicted + shrinkage * correction)

    return select_best(problem, chain([base], *map(fit_candidates, _WEIGHT_DECAYS)))


class MLP:
    """A multilayer perceptron with ReLU activations, initialised to predict zero.

    Each layer is a weight matrix whose last row is the bias.
    """

    def __init__(self, widths: list[int], rng: np.random.Generator) -> None:
        self.layers = [
            rng.standard_normal((n_in + 1, n_out), np.float32) / np.float32(n_in**0.5)
            for n_in, n_out in pairwise(widths)
        ]
        self.layers[-1][:] = 0
        self._moments = [np.zeros((2, *layer.shape), np.float32) for layer in self.layers]
        self._n_steps = 0

    def activations(self, inputs: Matrix) -> list[Matrix]:
        """Run the forward pass, and return the inputs, hidden activations and outputs."""
        activations = [inputs]
        for layer in self.layers:
            z = activations[-1] @ layer[:-1] + layer[-1]
            activations.append(z if layer is self.layers[-1] else np.maximum(z, 0, out=z))
        return activations

    def gradients(self, inputs: Matrix, targets: Matrix) -> list[Matrix]:
        """Return each layer's gradient. The loss is the batch mean of ½‖output − target‖²."""
        *layer_inputs, outputs = self.activations(inputs)
        delta, gradients = (outputs - targets) / len(inputs), []
        for layer, layer_input in zip(self.layers[::-1], layer_inputs[::-1], strict=True):
            gradients.append(np.vstack([layer_input.T @ delta, delta.sum(axis=0)]))
            if layer_input is not inputs:
                delta = (delta @ layer[:-1].T) * (layer_input > 0)
        return gradients[::-1]

    def train_step(
        self, inputs: Matrix, targets: Matrix, learning_rate: float, weight_decay: float
    ) -> None:
        """Take one AdamW step (Loshchilov and Hutter 2019)."""
        self._n_steps += 1
        step_size = learning_rate * (1 - _BETA2**self._n_steps) ** 0.5 / (1 - _BETA1**self._n_steps)
        gradients = self.gradients(inputs, targets)
        for layer, (m, v), gradient in zip(self.layers, self._moments, gradients, strict=True):
            m += (1 - _BETA1) * (gradient - m)
            v += (1 - _BETA2) * (gradient * gradient - v)
            layer *= 1 - learning_rate * weight_decay
            layer -= step_size * m / (np.sqrt(v) + 1e-8)
