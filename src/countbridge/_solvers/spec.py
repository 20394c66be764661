"""The settings that tuning tries. The Snakefile imports this, so it needs no numpy."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

Count = Annotated[int, Ge(1), Le(2**31 - 1)]


@dataclass(frozen=True)
class Grid:
    """Every l2 with every number of passes. The defaults are those of Bollegala et al."""

    l2: tuple[Annotated[float, Ge(1e-12), Le(1e6)], ...] = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
    passes: tuple[Count, ...] = (1, 2, 4, 8, 16, 32, 64)
    tuning_columns: Count = 16  # errors are estimated from a sample of so many target columns

    @property
    def total_passes(self) -> int:
        """What trying the whole grid costs."""
        return len(self.l2) * max(self.passes)
