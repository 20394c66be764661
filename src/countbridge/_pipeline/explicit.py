"""The step that weights counts."""

from collections.abc import Mapping
from typing import Any

from countbridge._counting.weighting import weigh_in_blocks
from countbridge._pipeline.coerce import build
from countbridge._specs import WeightSpec
from countbridge._storage.counts import read_counts
from countbridge._storage.matrices import write_explicit


def weigh_counts(counts: str, weight: Mapping[str, Any], out: str) -> None:
    write_explicit(out, weigh_in_blocks(*read_counts(counts), build(WeightSpec, weight)), weight)
