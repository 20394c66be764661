"""Counting and weighting settings. The Snakefile imports this, so it must not import numpy."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from countbridge._errors import CountbridgeError
from countbridge._options import option

DistanceWeight = Literal["none", "linear", "harmonic"]
Subsampling = Literal["none", "dirty", "clean"]
Weighting = Literal["raw", "log", "ppmi"]

MAX_WINDOW = 10_000

_SIZE = re.compile(r"\s*(\d{1,15}(?:\.\d+)?)\s*([kmgt])(i?)b?\s*", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class ContextSpec:
    """The definition of a word's context. The defaults follow Bollegala et al. (2017).

    `dyn` (dynamic context window) and `sub` (subsampling of frequent words) are named as in Levy et
    al. (2015). Dirty subsampling removes tokens before windows are formed, so more distant tokens
    enter the window. In clean subsampling, a removed token still takes up its place in the window.
    """

    window: int = 5
    # The weight of a context token at distance k:
    #   "none": 1    "linear": (window - k + 1) / window    "harmonic": 1 / k
    dyn: DistanceWeight = "none"
    sub: Subsampling = "none"
    sub_threshold: float = 1e-5
    delete_rare: bool = False  # remove out-of-vocabulary tokens before forming windows
    seed: int = 0  # random seed for subsampling
    fraction: float = 1.0  # fraction of the corpus to use, in evenly spaced blocks

    def __post_init__(self) -> None:
        if not 1 <= self.window <= MAX_WINDOW:
            raise CountbridgeError(
                f"{option('window')} must be from 1 to {MAX_WINDOW:,}, not {self.window}"
            )
        if not (self.sub_threshold > 0 and 0 < self.fraction <= 1):
            raise CountbridgeError(
                f"{option('sub_threshold')} must be positive, and the fraction of the corpus must "
                "be above 0 and at most 1"
            )

    @property
    def name(self) -> str:
        """The name used in paths, such as `win2-linear-dirty1e-05-del`.

        Options that are off are left out of the name.
        """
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
        """Reset settings that have no effect, so that equivalent specs share the same counts."""
        if self.sub != "none":
            return self
        return replace(self, seed=ContextSpec.seed, sub_threshold=ContextSpec.sub_threshold)


@dataclass(frozen=True)
class WeightSpec:
    """The weighting that converts counts to explicit (sparse) word vectors."""

    weighting: Weighting = "ppmi"
    cds: float = 1.0  # PPMI only: exponent for context distribution smoothing
    neg: int = 1  # PPMI only: subtract log(neg) from each PMI (shifted PPMI)
    unit_rows: bool = False  # L2-normalise each row

    def __post_init__(self) -> None:
        if self.weighting != "ppmi" and (self.cds, self.neg) != (1, 1):
            raise CountbridgeError(
                f"{option('cds')} and {option('neg')} apply only to ppmi, not to {self.weighting}"
            )
        if not (0 <= self.cds <= 1 and self.neg >= 1):
            raise CountbridgeError(
                f"{option('cds')} must be from 0 to 1, and {option('neg')} must be at least 1"
            )

    @property
    def name(self) -> str:
        """The name used in paths, such as `log` or `ppmi-cds0.75-unit`."""
        parts: list[str] = [self.weighting]
        if self.cds != 1:
            parts.append(f"cds{self.cds!r}")
        if self.neg != 1:
            parts.append(f"neg{self.neg}")
        if self.unit_rows:
            parts.append("unit")
        return "-".join(parts)


def parse_size(text: str) -> int:
    """Parse a size such as `2GB`, `500M` (powers of 1000) or `2GiB` (powers of 1024) into bytes."""
    match = _SIZE.fullmatch(text)
    if not match or float(match[1]) == 0:
        raise CountbridgeError(f"{text!r} is not a memory size; use a value like 2GB or 500MB")
    number, prefix, binary_marker = match.groups()
    power = 1 + "kmgt".index(prefix.lower())
    return round(float(number) * float((1024 if binary_marker else 1000) ** power))
