"""Settings that decide what an artefact holds. The Snakefile imports this, so it needs no numpy."""

from dataclasses import dataclass
from typing import Literal

TextFormat = Literal["auto", "text", "vertical", "jsonl", "csv"]
DistanceWeight = Literal["none", "linear", "harmonic"]
Subsampling = Literal["none", "dirty", "clean"]
Weighting = Literal["raw", "log", "ppmi"]


@dataclass(frozen=True)
class TextSpec:
    """How files become lines of tokens."""

    format: TextFormat = "auto"
    encoding: str | None = None  # None: UTF-8, or what a byte-order mark says
    tokenized: bool = False  # split at white space and change nothing
    join_lines: bool = False  # only a blank line ends a paragraph
    field: str | None = None  # the text field of JSON Lines or CSV
    column: int = 1  # the token column of vertical text, from 1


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


@dataclass(frozen=True)
class WeightSpec:
    """How counts become an explicit vector."""

    weighting: Weighting = "ppmi"
    cds: float = 1.0  # PPMI only: the power on context counts
    neg: int = 1  # PPMI only: a shift of log(neg)
    unit_rows: bool = False
