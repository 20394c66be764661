"""How long training may take. Each request is about three times what a current core needs."""

from collections.abc import Iterable, Mapping
from typing import Any

from countbridge._pipeline.resources import Request, runtime
from countbridge._training.specs import TrainSpec

_SCALING = 0.6  # threads share one reader and one memory bus, so 8 count as 3.5


def training_runtime(specs: Mapping[str, TrainSpec]) -> Request:
    """A request for the model that the wildcard `name` stands for."""

    def minutes(wildcards: Any, input: Iterable[str], attempt: int, threads: int) -> int:
        spec = specs[wildcards.name]
        per_epoch = 0.003 * spec.dim  # for a gigabyte of counts
        if spec.backend == "gensim":  # for a gigabyte of tokens
            pairs = spec.context.window * (2 if spec.context.dyn == "none" else 1)
            per_epoch = pairs * (spec.neg + 1) * (1.5 + spec.dim / 100)
        return runtime(10, per_epoch * spec.epochs / threads**_SCALING)(wildcards, input, attempt)

    return minutes
