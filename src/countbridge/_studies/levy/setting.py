"""The Levy study's hyperparameter settings, and their conversion to options for each step."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from countbridge._counting.spec import ContextSpec, Subsampling, WeightSpec
from countbridge._training.spec import (
    Hyperparameter,
    Method,
    Normalization,
    PostprocessingSpec,
    Switch,
    WordPlusContext,
    applies,
    distance_weight,
)

Value = str | float

METHODS: tuple[Method, ...] = get_args(Method)
HYPERPARAMETER_VALUES: dict[Hyperparameter, tuple[Value, ...]] = {
    "win": (2, 5, 10),
    "dyn": ("none", "with"),
    "sub": ("none", "dirty", "clean"),
    "del": ("none", "with"),
    "neg": (1, 5, 15),
    "cds": (1.0, 0.75),
    "wc": ("w", "w+c"),
    "eig": (0.0, 0.5, 1.0),
    "nrm": ("none", "row", "col", "both"),
}
# Hyperparameters that take effect after training, so varying them needs no retraining.
POST_PROCESSING: tuple[Hyperparameter, ...] = ("wc", "eig", "nrm")


@dataclass(frozen=True)
class Setting:
    """A method and the values of its hyperparameters, named as in Levy et al. (2015).

    A hyperparameter that does not apply to the method keeps its default and is ignored.
    """

    method: Method
    win: int = 5  # window size, in words on each side
    dyn: Switch = "with"  # whether to weight contexts by distance (a dynamic window)
    # Subsampling of frequent words, either before ("dirty") or after ("clean") taking windows.
    sub: Subsampling = "dirty"
    del_: Switch = "with"  # whether to delete rare words before taking windows
    neg: int = 1  # number of negative samples; PPMI is shifted by log(neg)
    cds: float = 0.75  # exponent for context distribution smoothing
    wc: WordPlusContext = "w"  # "w+c" adds each word's context vector to its word vector
    eig: float = 0.5  # exponent of the singular values in SVD
    nrm: Normalization = "row"  # L2 normalisation of rows, columns or both
    part: float = 1.0  # fraction of the corpus to use

    def value(self, name: Hyperparameter) -> Value:
        """Return the value of the named hyperparameter."""
        value: Value = getattr(self, field_name(name))
        return value

    def with_value(self, name: Hyperparameter, value: Any) -> "Setting":
        """Return a copy with one hyperparameter set to `value`."""
        return replace(self, **{field_name(name): value})

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        """The names of the hyperparameters that apply to this method."""
        return [name for name in HYPERPARAMETER_VALUES if applies(name, self.method)]

    @property
    def changes(self) -> dict[Hyperparameter, Value]:
        """The hyperparameter values that differ from the method's baseline."""
        base = baseline(self.method)
        return {
            name: self.value(name)
            for name in HYPERPARAMETER_VALUES
            if self.value(name) != base.value(name)
        }

    @property
    def description(self) -> str:
        """The differences from the baseline as text, such as `win=2 sub=clean`."""
        changes = [f"{name}={format_value(value)}" for name, value in self.changes.items()]
        if self.part != 1:
            changes.append(f"part={self.part!r}")
        return " ".join(changes) or "baseline"

    @property
    def name(self) -> str:
        """The name used in paths, such as `svd-baseline` or `sgns-win_2-sub_clean`."""
        return f"{self.method}-{self.description.replace(' ', '-').replace('=', '_')}"

    @property
    def model(self) -> "Setting":
        """This setting with its post-processing reset to the defaults.

        Settings that differ only in post-processing thus share one trained model.
        """
        return replace(self, wc=Setting.wc, eig=Setting.eig, nrm=Setting.nrm)

    @property
    def postprocessing(self) -> PostprocessingSpec:
        """The post-processing to apply to the trained model."""
        return PostprocessingSpec(self.wc == "w+c", self.eig, self.nrm)

    @property
    def weight(self) -> WeightSpec:
        """The PPMI weighting of the counts, used by the PPMI and SVD methods."""
        return WeightSpec("ppmi", cds=self.cds, neg=self.neg)

    def context(self, sub_threshold: float, seed: int) -> ContextSpec:
        """Return the spec for counting co-occurrences.

        Without subsampling, `sub_threshold` and `seed` have no effect. They are then replaced by
        their defaults, so that equivalent settings share one count matrix.
        """
        dyn = distance_weight(self.dyn, self.method)
        delete_rare = self.del_ == "with"
        spec = ContextSpec(self.win, dyn, self.sub, sub_threshold, delete_rare, seed, self.part)
        return spec.canonical()


def baseline(method: Method, win: int = Setting.win) -> Setting:
    """Return the method's baseline setting, from which its hyperparameters are varied."""
    return Setting(method, win, neg=5 if method == "sgns" else 1)


def format_value(value: Value) -> str:
    """Format a hyperparameter value for names and tables, writing 1.0 as `1`."""
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def field_name(name: Hyperparameter) -> str:
    """Return the `Setting` field for a hyperparameter (`del` is a Python keyword)."""
    return "del_" if name == "del" else name
