"""The `levy` section of config.yaml."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

from countbridge._counting.spec import Subsampling
from countbridge._errors import CountbridgeError
from countbridge._studies.levy.setting import (
    METHODS,
    VALUES,
    Hyperparameter,
    Method,
    Setting,
    baseline,
    field_of,
)
from countbridge._training.hyperparameters import Switch, Vectors, applies, check_applies
from countbridge._training.spec import Normalization


@dataclass(frozen=True)
class ExtraSetting:
    """A user's own combination. What it leaves out is as in the baseline."""

    method: Method | None = None
    win: Annotated[int, Ge(1), Le(20)] | None = None
    dyn: Switch | None = None
    sub: Subsampling | None = None
    del_: Switch | None = None
    neg: Annotated[int, Ge(1), Le(1000)] | None = None
    cds: Annotated[float, Ge(0.01), Le(1)] | None = None
    wc: Vectors | None = None
    eig: Annotated[float, Ge(0), Le(1)] | None = None
    nrm: Normalization | None = None

    def resolved(self) -> Setting:
        """The whole setting. A hyperparameter that does not apply is refused."""
        if self.method is None:
            raise CountbridgeError(
                f"each of `levy.extra` needs a `method`, one of {', '.join(METHODS)}"
            )
        setting = baseline(self.method)
        for name in VALUES:
            if (value := getattr(self, field_of(name))) is not None:
                check_applies([name], self.method, "`levy.extra`: ")
                setting = setting.changed(name, value)
        return setting


@dataclass(frozen=True)
class LevyConfig:
    """docs/hyperparameters.md explains each key."""

    methods: tuple[Method, ...] = METHODS
    vary: tuple[Hyperparameter, ...] = tuple(VALUES)
    full_grid: bool = False
    extra: tuple[ExtraSetting, ...] = ()
    sub_threshold: Annotated[float, Ge(1e-12), Le(1)] = 1e-4
    sgns_epochs: Annotated[int, Ge(1), Le(10_000)] = 3
    sgns_step: Annotated[float, Ge(0.001), Le(0.5)] = 0.075
    glove_epochs: Annotated[int, Ge(1), Le(10_000)] = 15
    part: Annotated[float, Ge(0.001), Le(1)] = 0.25
    map_columns: Annotated[int, Ge(0), Le(10_000)] = 16

    def __post_init__(self) -> None:
        if not self.methods:
            raise CountbridgeError(f"`levy.methods` needs some of {', '.join(METHODS)}")
        if set(self.vary) != set(VALUES):
            for name in self.vary:
                if not any(applies(name, method) for method in self.methods):
                    check_applies([name], self.methods[0], "`levy.vary`: ")
        for extra in self.extra:
            if extra.resolved().method not in self.methods:
                raise CountbridgeError(
                    f"`levy.extra` names {extra.method}, which `levy.methods` lacks"
                )
