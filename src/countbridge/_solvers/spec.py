"""The settings that tuning tries. The Snakefile imports this, so it needs no numpy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """Every l2 with every number of passes. The defaults are those of Bollegala et al."""

    l2: tuple[float, ...] = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
    passes: tuple[int, ...] = (1, 2, 4, 8, 16, 32, 64)
    tuning_columns: int = 16  # errors are estimated from a sample of so many target columns

    @property
    def total_passes(self) -> int:
        """The most passes that trying the whole grid can take."""
        return len(self.l2) * max(self.passes)
