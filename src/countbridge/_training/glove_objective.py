"""The constants of GloVe's objective and of its optimiser, for each backend."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GloveTuning:
    """A pair with count x weighs min(1, x / cutoff) ** alpha. `step` is AdaGrad's."""

    cutoff: float
    step: float
    alpha: float = 0.75


# Chosen once on the default corpus; docs/hyperparameters.md says how.
NATIVE = GloveTuning(cutoff=30.0, step=0.1)
GLOVE_PYTHON = GloveTuning(cutoff=10.0, step=0.05)
