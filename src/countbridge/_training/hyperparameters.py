"""Levy et al.'s hyperparameters: the methods to which each applies, and why not to the others."""

from collections.abc import Iterable
from typing import Literal

from countbridge._counting.spec import DistanceWeight
from countbridge._errors import CountbridgeError

Switch = Literal["none", "with"]
Vectors = Literal["w", "w+c"]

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
