"""One method with a value for each of its hyperparameters, and the specs that carry them out."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from countbridge._counting.spec import ContextSpec, Subsampling, WeightSpec
from countbridge._training.spec import (
    Hyperparameter,
    Method,
    Normalization,
    Switch,
    ViewSpec,
    WordPlusContext,
    applies,
    distance_weight,
)

Value = str | float

METHODS: tuple[Method, ...] = get_args(Method)
VALUES: dict[Hyperparameter, tuple[Value, ...]] = {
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
APPLIED_ON_LOAD: tuple[Hyperparameter, ...] = ("wc", "eig", "nrm")


@dataclass(frozen=True)
class Setting:
    """A hyperparameter that does not apply to the method keeps its default, and is never read."""

    method: Method
    win: int = 5
    dyn: Switch = "with"
    sub: Subsampling = "dirty"
    del_: Switch = "with"
    neg: int = 1
    cds: float = 0.75
    wc: WordPlusContext = "w"
    eig: float = 0.5
    nrm: Normalization = "row"
    part: float = 1.0  # the share of the corpus

    def value(self, name: Hyperparameter) -> Value:
        """The value of a hyperparameter, by its name on the slides."""
        value: Value = getattr(self, field_of(name))
        return value

    def changed(self, name: Hyperparameter, value: Any) -> "Setting":
        """The same, with another value of one hyperparameter."""
        return replace(self, **{field_of(name): value})

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        """The names of those that mean something for its method."""
        return [name for name in VALUES if applies(name, self.method)]

    @property
    def changes(self) -> dict[Hyperparameter, Value]:
        """Where this differs from the method's baseline."""
        base = baseline(self.method)
        return {name: self.value(name) for name in VALUES if self.value(name) != base.value(name)}

    @property
    def description(self) -> str:
        """What sets it apart from the baseline, such as `win=2 sub=clean`."""
        changes = [f"{name}={value_text(value)}" for name, value in self.changes.items()]
        if self.part != 1:
            changes.append(f"part={self.part!r}")
        return " ".join(changes) or "baseline"

    @property
    def name(self) -> str:
        """Its name in paths, such as `svd-baseline` or `sgns-win_2-sub_clean`."""
        return f"{self.method}-{self.description.replace(' ', '-').replace('=', '_')}"

    @property
    def model(self) -> "Setting":
        """The setting whose counting and training this one shares."""
        return replace(self, wc=Setting.wc, eig=Setting.eig, nrm=Setting.nrm)

    @property
    def view(self) -> ViewSpec:
        """What is applied to the trained model."""
        return ViewSpec(self.wc == "w+c", self.eig, self.nrm)

    @property
    def weight(self) -> WeightSpec:
        """How counts are weighted, for PPMI and SVD."""
        return WeightSpec("ppmi", cds=self.cds, neg=self.neg)

    def context(self, sub_threshold: float, seed: int) -> ContextSpec:
        """How its windows are taken. Settings that count alike get equal specs."""
        dyn = distance_weight(self.dyn, self.method)
        delete_rare = self.del_ == "with"
        asked = ContextSpec(self.win, dyn, self.sub, sub_threshold, delete_rare, seed, self.part)
        return asked.canonical()


def baseline(method: Method, win: int = Setting.win) -> Setting:
    """The setting from which a method's hyperparameters are varied."""
    return Setting(method, win, neg=5 if method == "sgns" else 1)


def value_text(value: Value) -> str:
    """A value as it stands in names and tables: 1.0 is `1`."""
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def field_of(name: Hyperparameter) -> str:
    """The attribute that holds a hyperparameter, since `del` is a keyword."""
    return "del_" if name == "del" else name
