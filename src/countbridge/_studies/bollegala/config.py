"""The first study's sections of config.yaml. The Snakefile imports this, so it needs no numpy."""

from dataclasses import dataclass, replace
from typing import Annotated

from annotated_types import Ge, Le

from countbridge._counting.spec import (
    ContextSpec,
    DistanceWeight,
    Subsampling,
    Weighting,
    WeightSpec,
)
from countbridge._errors import CountbridgeError, require_distinct
from countbridge._io.sizes import parse_size
from countbridge._solvers.spec import Count, Grid

_Shards = Annotated[int, Ge(1), Le(1000)]
_WORDS = {
    "fruits": "apple banana cherry grape lemon melon olive peach pear pineapple plum strawberry",
    "colours": "black blue brown green grey pink purple red scarlet violet white yellow",
    "animals": "cat cow deer dog elephant goat horse lion monkey rabbit sheep wolf",
    "countries": "australia brazil canada china egypt france germany india italy japan peru spain",
}
DEFAULT_GROUPS = {name: tuple(words.split()) for name, words in _WORDS.items()}


@dataclass(frozen=True)
class CountsConfig:
    """The `counts` section: how the source matrices are made."""

    dyn: DistanceWeight = "none"
    sub: Subsampling = "none"
    sub_threshold: Annotated[float, Ge(1e-12), Le(1)] = 1e-5
    del_: bool = False
    cds: Annotated[float, Ge(0.01), Le(1)] = 1.0
    neg: Count = 1
    unit_rows: bool = False
    shards: _Shards = 1
    memory: str = "2GB"

    def __post_init__(self) -> None:
        try:
            parse_size(self.memory)
        except CountbridgeError as error:
            raise CountbridgeError(f"`counts.memory`: {error}") from None

    def context(self, window: int, seed: int) -> ContextSpec:
        """What is counted for every source."""
        asked = ContextSpec(window, self.dyn, self.sub, self.sub_threshold, self.del_, seed)
        return asked.canonical()

    def weight(self, source: Weighting, unit_rows: bool = False) -> WeightSpec:
        """How a source is weighted. `unit_rows` scales its rows whatever the config says."""
        weight = WeightSpec(source, unit_rows=self.unit_rows or unit_rows)
        return replace(weight, cds=self.cds, neg=self.neg) if source == "ppmi" else weight


@dataclass(frozen=True)
class FitConfig(Grid):
    """The `fit` section: the grid to tune on, and how each pair is fitted."""

    curve_passes: Count = 64
    validation_words: Annotated[int, Ge(3)] = 300
    test_words: Annotated[int, Ge(3)] = 300
    further_words: Annotated[int, Ge(0)] = 3000
    shards: _Shards = 2
    exact: bool = True

    def __post_init__(self) -> None:
        require_distinct("fit.l2", self.l2)
        require_distinct("fit.passes", self.passes)

    @property
    def grid(self) -> Grid:
        """The grid alone, so that a change to another key tunes nothing again."""
        return Grid(self.l2, self.passes, self.tuning_columns)

    def curve(self, source: str) -> list[int]:
        """The checkpoints of Figures 2 to 7, which are of LOG: powers of two, and the last pass."""
        powers = {2**power for power in range(self.curve_passes.bit_length())}
        return sorted(powers | {self.curve_passes}) if source == "log" else []
