"""The user-facing options of `train`, and their validation. This must not import numpy."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import get_args

from countbridge._counting.spec import Subsampling
from countbridge._errors import CountbridgeError, require_gensim
from countbridge._options import option
from countbridge._training.spec import (
    GloveBackend,
    Model,
    Normalization,
    PostprocessingSpec,
    Switch,
    TrainSpec,
    Word2vecBackend,
    WordPlusContext,
    bollegala_spec,
    check_applies,
    default_postprocessing,
    distance_weight,
)

_INTEGER_RANGES = {
    **{"dimensions": (1, 10_000), "epochs": (1, 1_000_000), "window": (1, 100)},
    **{"min_count": (1, 10**18), "seed": (0, 2**32 - 1), "neg": (1, 1000)},
}
_CHOICES = {
    **{"model": Model, "dyn": Switch, "sub": Subsampling, "del_": Switch},
    **{"wc": WordPlusContext, "nrm": Normalization},
}


@dataclass(frozen=True)
class TrainOptions:
    """The options of `countbridge train` and `cb.train`.

    An option left as None takes the model's default. The fields from `dyn` onwards are the
    hyperparameters of Levy et al. (2015), which `ContextSpec`, `TrainSpec` and
    `PostprocessingSpec` describe.
    """

    model: Model
    dimensions: int
    window: int
    min_count: int
    seed: int
    epochs: int | None = None
    threads: int | None = None
    backend: str | None = None
    glove_python: str | None = None
    dyn: Switch | None = None
    sub: Subsampling | None = None
    sub_threshold: float | None = None
    del_: Switch | None = None
    neg: int | None = None
    cds: float | None = None
    wc: WordPlusContext | None = None
    eig: float | None = None
    nrm: Normalization | None = None

    def __post_init__(self) -> None:
        values = {name: value for name, value in vars(self).items() if value is not None}
        for name, value in values.items():
            if allowed := _unmet_constraint(name, value):
                label = option(name, flag="--dim" if name == "dimensions" else None)
                raise CountbridgeError(f"{label} must be {allowed}, not {value!r:.40}")
        check_applies(values, self.model)
        backends = get_args(GloveBackend if self.model == "glove" else Word2vecBackend)
        if self.backend not in (None, *backends):
            raise CountbridgeError(
                f"{option('backend', self.backend)} cannot train {self.model}; "
                f"use {' or '.join(backends)}"
            )
        self._check_combination()

    @property
    def spec(self) -> TrainSpec:
        """The settings used to replicate Bollegala et al. (2017), overridden by these options."""
        spec = bollegala_spec(
            self.model,
            self.dimensions,
            self.window,
            self.seed,
            epochs=self.epochs,
            glove_backend="glove-python" if self.backend == "glove-python" else "native",
            word2vec_backend="gensim" if self.backend == "gensim" else "native",
            reproducible=self.threads in (None, 1),
        )
        context = replace(spec.context, seed=self.seed)
        if self.dyn:
            context = replace(context, dyn=distance_weight(self.dyn, self.model))
        if self.del_:
            context = replace(context, delete_rare=self.del_ == "with")
        if self.sub:
            threshold = self.sub_threshold or context.sub_threshold
            context = replace(context, sub=self.sub, sub_threshold=threshold)
            spec = replace(spec, sample=0.0)  # turn off the trainer's own subsampling
        return replace(spec, context=context, neg=self.neg or spec.neg, cds=self.cds or spec.cds)

    @property
    def postprocessing(self) -> PostprocessingSpec:
        """The post-processing to apply to the trained model."""
        default = default_postprocessing(self.spec)
        wc = self.wc == "w+c" if self.wc else default.wc
        eig = default.eig if self.eig is None else self.eig
        return PostprocessingSpec(wc, eig, self.nrm or default.nrm)

    def _check_combination(self) -> None:
        """Raise an error if options that are valid on their own are incompatible."""
        spec = self.spec
        context = spec.context
        if self.sub_threshold and context.sub == "none":
            raise CountbridgeError(
                f"{option('sub_threshold')} requires {option('sub', 'dirty')} or "
                f"{option('sub', 'clean')}"
            )
        if self.glove_python and spec.backend != "glove-python":
            raise CountbridgeError(
                f"{option('glove_python')} requires {option('model', 'glove')} and "
                f"{option('backend', 'glove-python')}"
            )
        if self.postprocessing.wc and spec.backend == "glove-python":
            raise CountbridgeError(
                f"{option('wc', 'w+c')} does not apply to glove-python, which ties word and "
                f"context vectors; omit {option('backend')}"
            )
        if spec.backend != "gensim":
            return
        if spec.model == "cbow" and (context.sub == "clean" or not context.delete_rare):
            raise CountbridgeError(
                f"{option('sub', 'clean')} and {option('del_', 'none')} do not apply to gensim's "
                "cbow, which always removes rare and subsampled tokens before forming windows; "
                f"omit {option('backend')}"
            )
        if spec.sample and not context.delete_rare:
            raise CountbridgeError(
                f"{option('del_', 'none')} is incompatible with gensim's built-in subsampling, "
                f"which needs whole sentences; set {option('sub')} to none, dirty or clean, "
                f"or omit {option('backend')}"
            )
        require_gensim(option("backend", "gensim"))


def _unmet_constraint(name: str, value: object) -> str:
    """Return a description of the allowed values, or an empty string if `value` is valid."""
    if name in _CHOICES:
        choices = get_args(_CHOICES[name])
        return "" if value in choices else f"one of {', '.join(choices)}"
    if name in _INTEGER_RANGES:
        low, high = _INTEGER_RANGES[name]
        is_valid = isinstance(value, Integral) and low <= int(value) <= high
        return "" if is_valid else f"an integer from {low} to {high:,}"
    if name == "eig":
        return "" if isinstance(value, Real) and 0 <= float(value) <= 1 else "from 0 to 1"
    if name in ("cds", "sub_threshold"):
        return "" if isinstance(value, Real) and 0 < float(value) <= 1 else "above 0 and at most 1"
    return ""
