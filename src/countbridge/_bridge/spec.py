"""The settings for fitting a map. `--help` imports this module, so it must not import numpy."""

from dataclasses import dataclass
from typing import Literal, get_args

from countbridge._errors import CountbridgeError, require_int
from countbridge._options import option
from countbridge._text.spec import TextSpec

Recipe = Literal["best", "paper"]


@dataclass(frozen=True)
class MapSpec:
    """The settings that, together with the corpus and the vectors, determine a map."""

    text: TextSpec
    recipe: Recipe = "best"
    # Whether to also predict vectors from character n-grams. The "paper" recipe never does.
    spelling: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.recipe not in get_args(Recipe):
            raise CountbridgeError(
                f"{option('recipe')} must be 'best' or 'paper', not {self.recipe!r}"
            )
        require_int("seed", self.seed, 0)
