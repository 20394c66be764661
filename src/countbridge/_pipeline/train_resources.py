"""How long training may take. Each request is about three times what a current core needs."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from countbridge._pipeline.resources import runtime
from countbridge._training.specs import TrainSpec


def training_runtime(specs: Mapping[str, TrainSpec]) -> Callable[[Any, Iterable[str], int], int]:
    """A request for the model that the wildcard `name` stands for."""

    def minutes(wildcards: Any, input: Iterable[str], attempt: int) -> int:
        spec = specs[wildcards.name]
        per_epoch = 0.003 * spec.dim  # for a gigabyte of counts
        if spec.backend == "gensim":  # for a gigabyte of tokens
            pairs = spec.context.window * (2 if spec.context.dyn == "none" else 1)
            per_epoch = pairs * (spec.neg + 1) * (1.5 + spec.dim / 100)
        return runtime(10, per_epoch * spec.epochs)(wildcards, input, attempt)

    return minutes
