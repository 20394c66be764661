"""How a map is fitted. `--help` imports this, so it needs no numpy."""

from dataclasses import dataclass
from typing import Literal, get_args

from countbridge._errors import CountbridgeError, require_int
from countbridge._text.spec import TextSpec

Recipe = Literal["best", "paper"]


@dataclass(frozen=True)
class MapSpec:
    """Everything that decides a map, apart from the corpus and the vectors."""

    text: TextSpec
    recipe: Recipe = "best"
    spelling: bool = True  # the recipe "paper" never uses it
    seed: int = 0

    def __post_init__(self) -> None:
        if self.recipe not in get_args(Recipe):
            raise CountbridgeError(f"recipe must be 'best' or 'paper', not {self.recipe!r}")
        require_int("seed", self.seed, 0)
