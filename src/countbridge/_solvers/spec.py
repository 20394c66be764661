"""The hyperparameter grid for SGD. The Snakefile imports this, so it must not import numpy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """The L2 penalties and pass counts to try. The defaults follow Bollegala et al. (2017)."""

    l2: tuple[float, ...] = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
    passes: tuple[int, ...] = (1, 2, 4, 8, 16, 32, 64)
    tuning_columns: int = 16  # number of target columns sampled to estimate the validation error

    @property
    def total_passes(self) -> int:
        """An upper bound on the number of passes needed to search the whole grid."""
        return len(self.l2) * max(self.passes)
