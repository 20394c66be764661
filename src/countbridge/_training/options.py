"""What a user may ask of `train`, and the settings that follow. It needs no numpy."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import get_args

from countbridge._counting.spec import Subsampling
from countbridge._errors import CountbridgeError, require_gensim
from countbridge._training.spec import (
    GloveBackend,
    Model,
    Normalization,
    Switch,
    TrainSpec,
    ViewSpec,
    Word2vecBackend,
    WordPlusContext,
    check_applies,
    default_view,
    distance_weight,
    paper_spec,
)

_RANGES = {
    **{"dimensions": (1, 10_000), "epochs": (1, 1_000_000), "window": (1, 100)},
    **{"min_count": (1, 10**18), "seed": (0, 2**32 - 1), "neg": (1, 1000)},
}
_CHOICES = {
    **{"model": Model, "dyn": Switch, "sub": Subsampling, "del_": Switch},
    **{"wc": WordPlusContext, "nrm": Normalization},
}


@dataclass(frozen=True)
class TrainOptions:
    """The flags of the command, and the keywords of `cb.train`. None is the model's default."""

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
        given = {name: value for name, value in vars(self).items() if value is not None}
        for name, value in given.items():
            if allowed := _what_it_must_be(name, value):
                raise CountbridgeError(f"{name.rstrip('_')} must be {allowed}, not {value!r:.40}")
        check_applies(given, self.model, "--")
        backends = get_args(GloveBackend if self.model == "glove" else Word2vecBackend)
        if self.backend not in (None, *backends):
            raise CountbridgeError(
                f"--backend {self.backend} cannot train {self.model}; use {' or '.join(backends)}"
            )
        self._check_combination()

    @property
    def spec(self) -> TrainSpec:
        """The first study's settings, with these options in their place."""
        spec = paper_spec(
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
            spec = replace(spec, sample=0.0)
        return replace(spec, context=context, neg=self.neg or spec.neg, cds=self.cds or spec.cds)

    @property
    def view(self) -> ViewSpec:
        """What is done to the model once it is trained."""
        view = default_view(self.spec)
        wc = self.wc == "w+c" if self.wc else view.wc
        return ViewSpec(wc, view.eig if self.eig is None else self.eig, self.nrm or view.nrm)

    def _check_combination(self) -> None:
        spec = self.spec
        context = spec.context
        if self.sub_threshold and context.sub == "none":
            raise CountbridgeError("--sub-threshold needs --sub dirty or --sub clean")
        if self.glove_python and spec.backend != "glove-python":
            raise CountbridgeError("--glove-python needs --model glove and --backend glove-python")
        if self.view.wc and spec.backend == "glove-python":
            raise CountbridgeError(
                "--wc w+c does not apply to glove-python: it keeps one tied set of vectors; "
                "leave out --backend"
            )
        if spec.backend != "gensim":
            return
        if spec.model == "cbow" and (context.sub == "clean" or not context.delete_rare):
            raise CountbridgeError(
                "--sub clean and --del none do not apply to gensim's cbow: it closes every gap, "
                "and cannot be fed pair by pair; leave out --backend"
            )
        if spec.sample and not context.delete_rare:
            raise CountbridgeError(
                "--del none cannot go with gensim's own subsampling, which needs whole sentences; "
                "add --sub none, dirty or clean, or leave out --backend"
            )
        require_gensim("--backend gensim")


def _what_it_must_be(name: str, value: object) -> str:
    """Nothing, if the value is one that the option may have."""
    if name in _CHOICES:
        choices = get_args(_CHOICES[name])
        return "" if value in choices else f"one of {', '.join(choices)}"
    if name in _RANGES:
        least, most = _RANGES[name]
        fits = isinstance(value, Integral) and least <= int(value) <= most
        return "" if fits else f"a whole number from {least} to {most:,}"
    if name == "eig":
        return "" if isinstance(value, Real) and 0 <= float(value) <= 1 else "from 0 to 1"
    if name in ("cds", "sub_threshold"):
        return "" if isinstance(value, Real) and 0 < float(value) <= 1 else "above 0 and at most 1"
    return ""
