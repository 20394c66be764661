"""What is counted, and how it is weighted. The Snakefile imports this, so it needs no numpy."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from countbridge._errors import CountbridgeError

DistanceWeight = Literal["none", "linear", "harmonic"]
Subsampling = Literal["none", "dirty", "clean"]
Weighting = Literal["raw", "log", "ppmi"]

MAX_WINDOW = 10_000

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([kmgt])(i?)b?\s*", re.IGNORECASE | re.ASCII)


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
        """Its name in paths, such as `win2-linear-dirty1e-05-del`. What is left out is off."""
        parts = [f"win{self.window}"]
        if self.dyn != "none":
            parts.append(self.dyn)
        if self.sub != "none":
            parts.append(f"{self.sub}{self.sub_threshold!r}")
        if self.delete_rare:
            parts.append("del")
        if self.fraction != 1:
            parts.append(f"part{self.fraction!r}")
        return "-".join(parts)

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
        """Its name in paths, such as `log` or `ppmi-cds0.75-unit`."""
        parts: list[str] = [self.weighting]
        if self.cds != 1:
            parts.append(f"cds{self.cds!r}")
        if self.neg != 1:
            parts.append(f"neg{self.neg}")
        if self.unit_rows:
            parts.append("unit")
        return "-".join(parts)


def parse_size(text: str) -> int:
    """The bytes in `2GB` or `500M` (powers of 1000), or in `2GiB` (powers of 1024)."""
    match = _SIZE.fullmatch(text)
    if not match or float(match[1]) == 0:
        raise CountbridgeError(f"{text!r} is not an amount of memory; write it like 2GB or 500MB")
    number, prefix, binary = match.groups()
    power = 1 + "kmgt".index(prefix.lower())
    return round(float(number) * float((1024 if binary else 1000) ** power))
