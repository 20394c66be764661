"""Which module trains each model, from what, and at what cost. The Snakefile makes a rule of each.

To add a kind of target: name it in `spec.Model`, give `paper_spec` its settings, write a module
with a function `train`, and list that module here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from countbridge._training.spec import Backend, Model, TrainSpec


@dataclass(frozen=True)
class Trainer:
    """`module` has `train(*data, spec, threads)`, which returns a TrainedModel.

    The data are the tokens and the vocabulary, or the counts and their scale, or the PPMI matrix.
    Threads do nothing ("one"), change no result ("safe"), or give up identical reruns ("racing").
    """

    module: str
    models: tuple[Model, ...]
    reads: Literal["tokens", "counts", "ppmi"]
    threads: Literal["one", "safe", "racing"]
    # For each gigabyte read: gigabytes by dimensions, and three times a current core's minutes.
    memory: Callable[[int], float]
    minutes: Callable[[TrainSpec], float]
    backend: Backend | None = None  # if another trainer has the same models
    resumes: bool = False  # `train` then takes a Checkpoint too


def _word2vec_minutes(spec: TrainSpec) -> float:
    pairs = spec.context.window * (2 if spec.context.dyn == "none" else 1)
    return pairs * (spec.neg + 1) * (1.5 + spec.dim / 100) * spec.epochs


TRAINERS = (
    Trainer(
        "native_word2vec",
        ("sgns", "cbow"),
        "tokens",
        "safe",
        memory=lambda _: 0.7,
        minutes=lambda spec: _word2vec_minutes(spec) / 8,
        backend="native",
        resumes=True,
    ),
    Trainer("word2vec", ("sgns", "cbow"), "tokens", "racing", lambda _: 0.7, _word2vec_minutes),
    Trainer(
        "svd", ("svd",), "ppmi", "one", lambda dim: 1.5 + dim / 100, lambda spec: spec.dim / 10
    ),
    Trainer(
        "glove",
        ("glove",),
        "counts",
        "safe",
        memory=lambda dim: 2.5 + dim / 200,
        minutes=lambda spec: 0.003 * spec.dim * spec.epochs,
    ),
)


def trainer_of(spec: TrainSpec) -> Trainer:
    """The trainer of this model. The backend glove-python takes the same data as the native one."""
    able = (trainer for trainer in TRAINERS if spec.model in trainer.models)
    return next(trainer for trainer in able if trainer.backend in (spec.backend, None))
