"""What is counted, and how it is weighted. The Snakefile imports this, so it needs no numpy."""

from dataclasses import dataclass, replace
from typing import Literal

from countbridge._errors import CountbridgeError

DistanceWeight = Literal["none", "linear", "harmonic"]
Subsampling = Literal["none", "dirty", "clean"]
Weighting = Literal["raw", "log", "ppmi"]

MAX_WINDOW = 10_000


@dataclass(frozen=True)
class ContextSpec:
    """What counts as a word's context. The defaults are those of Bollegala et al."""

    window: int = 5
    dyn: DistanceWeight = "none"  # at distance k: 1, (window - k + 1) / window, or 1 / k
    sub: Subsampling = "none"
    sub_threshold: float = 1e-5
    delete_rare: bool = False
    seed: int = 0  # of the subsampling
    fraction: float = 1.0  # the share of the corpus that is used, spread evenly through it

    def __post_init__(self) -> None:
        if not 1 <= self.window <= MAX_WINDOW:
            raise CountbridgeError(f"window must be from 1 to {MAX_WINDOW:,}, not {self.window}")
        if not (self.sub_threshold > 0 and 0 < self.fraction <= 1):
            raise CountbridgeError("sub_threshold must be above 0, and fraction from above 0 to 1")

    @property
    def name(self) -> str:
        """Such as `win5`, or `win2-linear-dirty1e-05-del`. What is left out is off."""
        return "-".join(
            [f"win{self.window}"]
            + [self.dyn] * (self.dyn != "none")
            + [f"{self.sub}{self.sub_threshold!r}"] * (self.sub != "none")
            + ["del"] * self.delete_rare
            + [f"part{self.fraction!r}"] * (self.fraction != 1)
        )

    def canonical(self) -> "ContextSpec":
        """With defaults for the settings that have no effect, so that equal counts are shared."""
        if self.sub != "none":
            return self
        return replace(self, seed=ContextSpec.seed, sub_threshold=ContextSpec.sub_threshold)


@dataclass(frozen=True)
class WeightSpec:
    """How counts become an explicit vector."""

    weighting: Weighting = "ppmi"
    cds: float = 1.0  # PPMI only: the power on context counts
    neg: int = 1  # PPMI only: a shift of log(neg)
    unit_rows: bool = False

    def __post_init__(self) -> None:
        if self.weighting != "ppmi" and (self.cds, self.neg) != (1, 1):
            raise CountbridgeError(
                f"cds and neg change PMI, so they do not apply to {self.weighting}"
            )
        if not (0 <= self.cds <= 1 and self.neg >= 1):
            raise CountbridgeError("cds must be from 0 to 1, and neg at least 1")

    @property
    def name(self) -> str:
        """Such as `log`, or `ppmi-cds0.75-unit`."""
        return "-".join(
            [self.weighting]
            + [f"cds{self.cds!r}"] * (self.cds != 1)
            + [f"neg{self.neg}"] * (self.neg != 1)
            + ["unit"] * self.unit_rows
        )
