"""Training settings, and which of them apply to each method.

A method is either a trained model, such as SGNS, or the PPMI matrix itself. This module must not
import numpy, which would slow down `countbridge --help`.
"""

import platform
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from countbridge._counting.spec import ContextSpec, DistanceWeight, WeightSpec
from countbridge._errors import CountbridgeError
from countbridge._options import option

Model = Literal["sgns", "cbow", "glove", "svd"]
Backend = Literal["gensim", "glove-python", "native"]
GloveBackend = Literal["glove-python", "native"]
Word2vecBackend = Literal["gensim", "native"]
Normalization = Literal["none", "row", "col", "both"]

# The methods and hyperparameters of Levy et al. (2015).
Method = Literal["ppmi", "svd", "sgns", "glove"]
Hyperparameter = Literal["win", "dyn", "sub", "del", "neg", "cds", "wc", "eig", "nrm"]
Switch = Literal["none", "with"]  # Levy et al.'s words for off and on
WordPlusContext = Literal["w", "w+c"]

_NO_SINGULAR_VALUES = "only svd has singular values"
# For each method, the options that do not apply to it, and why.
_INAPPLICABLE = {
    "ppmi": {
        "wc": "its contexts are matrix columns, so it has no context vectors to add",
        "eig": _NO_SINGULAR_VALUES,
    },
    "svd": {
        "epochs": "it is computed directly, with no passes over the corpus",
        "backend": "it has only one implementation",
    },
    "sgns": {"eig": _NO_SINGULAR_VALUES},
    "cbow": {"eig": _NO_SINGULAR_VALUES},
    "glove": {
        "neg": "it uses no negative sampling, and its biases absorb any PMI shift",
        "cds": "it has no context distribution to smooth, because it learns context biases",
        "eig": _NO_SINGULAR_VALUES,
    },
}


@dataclass(frozen=True)
class TrainSpec:
    """All settings that determine a trained model, apart from the corpus and its vocabulary."""

    model: Model
    backend: Backend
    dim: int
    context: ContextSpec
    epochs: int = 0  # unused by SVD
    # For word2vec, the number of negative samples. SVD subtracts log(neg) from each PMI.
    neg: int = 1
    cds: float = 1.0  # exponent for context distribution smoothing; unused by GloVe
    # The threshold for word2vec's built-in subsampling of frequent words, or 0 to turn it off.
    # `context.sub` is a separate subsampling step, with its own threshold and a different formula.
    sample: float = 0.0
    step: float = 0.025  # word2vec's initial learning rate; GloVe's is in GLOVE_DEFAULTS
    seed: int = 0
    # If False, gensim and glove-python may use several threads. Their results then vary between
    # runs, because the threads update the vectors without locks (Hogwild).
    reproducible: bool = True

    @property
    def weight(self) -> WeightSpec:
        """The weighting of the matrix that SVD factorises."""
        return WeightSpec("ppmi", cds=self.cds, neg=self.neg)

    @property
    def is_native_word2vec(self) -> bool:
        """Whether this is native SGNS or CBOW, the only trainer that supports checkpoints."""
        return self.backend == "native" and self.model in ("sgns", "cbow")


@dataclass(frozen=True)
class PostprocessingSpec:
    """Post-processing settings for a trained model, which can change without retraining."""

    wc: bool = False  # add the context vector to the word vector
    eig: float = 0.5  # SVD only: exponent applied to the singular values
    nrm: Normalization = "none"  # which axes to L2-normalise


def default_postprocessing(spec: TrainSpec) -> PostprocessingSpec:
    """Return the default post-processing.

    Native GloVe adds the context vectors to the word vectors, as in Pennington et al. (2014).
    """
    return PostprocessingSpec(wc=(spec.model, spec.backend) == ("glove", "native"))


def default_glove_backend() -> GloveBackend:
    """Return glove-python on x86-64 Linux, where it has a wheel, and native elsewhere."""
    is_x86_linux = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    return "glove-python" if is_x86_linux else "native"


def bollegala_spec(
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
    """Return the training settings used to replicate Bollegala et al. (2017).

    By default, `epochs` depends on the model, and `glove_backend` depends on the platform.
    """
    if model == "svd":
        return TrainSpec(model, "native", dim, ContextSpec(window), cds=0.75, seed=seed)
    if model == "glove":
        backend = glove_backend or default_glove_backend()
        return TrainSpec(
            model,
            backend,
            dim,
            # Like Stanford's GloVe, the native backend removes rare words before forming windows.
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
class GloveHyperparameters:
    """GloVe's hyperparameters.

    In the loss, a word pair with co-occurrence count x has the weight min(1, x / cutoff) ** alpha.
    """

    cutoff: float  # x_max in the GloVe paper
    learning_rate: float
    alpha: float = 0.75


# The values in Stanford's demo script.
GLOVE_DEFAULTS = GloveHyperparameters(cutoff=10.0, learning_rate=0.05)


def applies(name: str, method: str) -> bool:
    """Return whether the option `name` applies to `method`."""
    return name not in _INAPPLICABLE.get(method, {})


def check_applies(names: Iterable[str], method: str, prefix: str = "") -> None:
    """Raise an error if any of the named options does not apply to `method`.

    For options from a config file, pass a `prefix` that names their section. The error message puts
    it before the option's name. If `prefix` is empty, the message shows the option as the user
    would type it: `--neg` on the command line, or `neg` in Python.
    """
    for name in names:
        if not applies(name, method):
            label = f"{prefix}{name}" if prefix else option(name)
            raise CountbridgeError(
                f"{label} does not apply to {method}: {_INAPPLICABLE[method][name]}; remove it"
            )


def distance_weight(dyn: Switch, method: str) -> DistanceWeight:
    """Return the distance weighting that `dyn` selects: harmonic for GloVe, otherwise linear."""
    if dyn == "none":
        return "none"
    return "harmonic" if method == "glove" else "linear"
