"""The `training` section of config.yaml."""

from dataclasses import dataclass
from typing import Literal

from countbridge._errors import CountbridgeError
from countbridge._solvers.spec import Count
from countbridge._training.spec import Model, TrainSpec, default_glove_backend, paper_spec


@dataclass(frozen=True)
class TrainingConfig:
    """How the first study's targets are trained. docs/config.md explains each key."""

    backend: Literal["packages", "native"] = "packages"
    epochs: Count | None = None
    glove_backend: Literal["auto", "glove-python", "native"] = "auto"
    reproducible: bool = True

    def __post_init__(self) -> None:
        if self.glove_backend == "glove-python" != default_glove_backend():
            raise CountbridgeError(
                "`training.glove_backend` is glove-python, which installs on x86-64 Linux only; "
                "set it to auto or native"
            )

    def spec(self, model: Model, dimensions: int, window: int, seed: int) -> TrainSpec:
        """All the settings of one target."""
        is_native = self.backend == "native"
        automatic = "native" if is_native else default_glove_backend()
        return paper_spec(
            model,
            dimensions,
            window,
            seed,
            epochs=self.epochs,
            glove_backend=automatic if self.glove_backend == "auto" else self.glove_backend,
            word2vec_backend="native" if is_native else "gensim",
            reproducible=self.reproducible,
        )
