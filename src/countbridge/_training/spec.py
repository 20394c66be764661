"""Settings of a trained space. The Snakefile imports this, so it needs no numpy."""

import platform
from dataclasses import dataclass
from typing import Literal

from countbridge._counting.spec import ContextSpec, WeightSpec

Model = Literal["sgns", "cbow", "glove", "svd"]
Backend = Literal["gensim", "glove-python", "native", "scipy"]
GloveBackend = Literal["glove-python", "native"]
Word2vecBackend = Literal["gensim", "native"]
Normalization = Literal["none", "row", "col", "both"]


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
    step: float = 0.025  # word2vec's first learning rate; GloVe's are in glove_objective.py
    seed: int = 0
    reproducible: bool = True  # False lets gensim's or glove-python's threads race

    @property
    def weight(self) -> WeightSpec:
        """The matrix that SVD decomposes."""
        return WeightSpec("ppmi", cds=self.cds, neg=self.neg)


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
        return TrainSpec(model, "scipy", dim, ContextSpec(window), cds=0.75, seed=seed)
    if model == "glove":
        backend = glove_backend or default_glove_backend()
        return TrainSpec(
            model,
            backend,
            dim,
            ContextSpec(window, dyn="harmonic"),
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
