"""Settings of a trained space, and which of them apply to which method. It needs no numpy."""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from countbridge._counting.spec import ContextSpec, DistanceWeight, WeightSpec
from countbridge._errors import CountbridgeError

Model = Literal["sgns", "cbow", "glove", "svd"]
Backend = Literal["gensim", "glove-python", "native"]
GloveBackend = Literal["glove-python", "native"]
Word2vecBackend = Literal["gensim", "native"]
Normalization = Literal["none", "row", "col", "both"]

# The methods and the hyperparameters of Levy et al.
Method = Literal["ppmi", "svd", "sgns", "glove"]
Hyperparameter = Literal["win", "dyn", "sub", "del", "neg", "cds", "wc", "eig", "nrm"]
Switch = Literal["none", "with"]
WordPlusContext = Literal["w", "w+c"]

_NO_SINGULAR_VALUES = "only svd has singular values"
_NO_EPOCHS = "it is computed directly, with no passes over the corpus"
_REASONS = {
    "ppmi": {
        "wc": "its contexts are columns, and have no vectors to add",
        "eig": _NO_SINGULAR_VALUES,
    },
    "svd": {"epochs": _NO_EPOCHS, "backend": "it has one implementation"},
    "sgns": {"eig": _NO_SINGULAR_VALUES},
    "cbow": {"eig": _NO_SINGULAR_VALUES},
    "glove": {
        "neg": "it draws no negatives, and its biases absorb any shift",
        "cds": "it has no context distribution to smooth; its biases are learnt",
        "eig": _NO_SINGULAR_VALUES,
    },
}


@dataclass(frozen=True)
class TrainSpec:
    """Everything that decides a trained space, apart from the corpus and its vocabulary."""

    model: Model
    backend: Backend
    dim: int
    context: ContextSpec
    epochs: int = 0  # SVD has none
    neg: int = 1  # negatives for word2vec; a shift of log(neg) for SVD
    cds: float = 1.0  # the power on context counts; not for GloVe
    sample: float = 0.0  # word2vec's own subsampling threshold; its formula is not `context.sub`'s
    step: float = 0.025  # word2vec's first learning rate; GloVe's are in GloveTuning
    seed: int = 0
    reproducible: bool = True  # False lets gensim's or glove-python's threads race

    @property
    def weight(self) -> WeightSpec:
        """The matrix that SVD decomposes."""
        return WeightSpec("ppmi", cds=self.cds, neg=self.neg)

    @property
    def is_native_word2vec(self) -> bool:
        """Whether our own SGNS or CBOW trains it. Only that resumes from a checkpoint."""
        return self.backend == "native" and self.model in ("sgns", "cbow")


@dataclass(frozen=True)
class ViewSpec:
    """The cheap settings, which are applied to a model once it is trained."""

    wc: bool = False  # word vector plus context vector
    eig: float = 0.5  # SVD only: the power on singular values
    nrm: Normalization = "none"


def default_view(spec: TrainSpec) -> ViewSpec:
    """Pennington et al. publish the sum of GloVe's two vectors."""
    return ViewSpec(wc=(spec.model, spec.backend) == ("glove", "native"))


def default_glove_backend() -> GloveBackend:
    """glove-python wherever the workflow has a wheel of it."""
    is_x86_linux = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    return "glove-python" if is_x86_linux else "native"


def paper_spec(
    model: Model,
    dim: int,
    window: int = 5,
    seed: int = 0,
    *,
    epochs: int | None = None,
    glove_backend: GloveBackend | None = None,
    word2vec_backend: Word2vecBackend = "gensim",
    reproducible: bool = True,
) -> TrainSpec:
    """The first study's settings. `None` stands for the model's or the machine's default."""
    if model == "svd":
        return TrainSpec(model, "native", dim, ContextSpec(window), cds=0.75, seed=seed)
    if model == "glove":
        backend = glove_backend or default_glove_backend()
        return TrainSpec(
            model,
            backend,
            dim,
            # Stanford's code removes rare words before it takes windows.
            ContextSpec(window, dyn="harmonic", delete_rare=backend == "native"),
            epochs=epochs or 15,
            seed=seed,
            reproducible=reproducible or backend == "native",
        )
    return TrainSpec(
        model,
        word2vec_backend,
        dim,
        ContextSpec(window, dyn="linear", delete_rare=True),
        epochs=epochs or 5,
        neg=5,
        cds=0.75,
        sample=1e-3,
        step=0.05 if model == "cbow" else 0.025,  # as in the original word2vec
        seed=seed,
        reproducible=reproducible or word2vec_backend == "native",
    )


@dataclass(frozen=True)
class GloveTuning:
    """A pair with count x weighs min(1, x / cutoff) ** alpha. `step` is the first rate."""

    cutoff: float
    step: float
    alpha: float = 0.75


GLOVE = GloveTuning(cutoff=10.0, step=0.05)  # as in the demonstration of Stanford's code


def applies(name: str, method: str) -> bool:
    """Whether this hyperparameter means anything for this method."""
    return name not in _REASONS.get(method, {})


def check_applies(names: Iterable[str], method: str, prefix: str = "") -> None:
    """`prefix` goes before the name in the message, such as the dashes of a flag."""
    for name in names:
        if not applies(name, method):
            raise CountbridgeError(
                f"{prefix}{name} does not apply to {method}: {_REASONS[method][name]}; leave it out"
            )


def distance_weight(dyn: Switch, method: str) -> DistanceWeight:
    """The weights that `dyn` stands for: each method has its authors' own."""
    if dyn == "none":
        return "none"
    return "harmonic" if method == "glove" else "linear"
