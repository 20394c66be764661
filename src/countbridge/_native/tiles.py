"""Rows of one to four vectors of lanes, held in registers. The width is given at run time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, load, prefetch, store

TILE = 4 * LANES  # the widest row

_Floats = NDArray[np.float32]


@kernel(inline="always")
def load_row(tile: _Floats, row: Any) -> tuple[Any, Any, Any, Any]:
    """Four vectors. Those beyond the width are copies of the first, and cost no load."""
    width = tile.shape[1]
    at = np.int64(row) * width
    a = b = c = d = load(tile, at)
    if width > LANES:
        b = load(tile, at + LANES)
    if width > 2 * LANES:
        c = load(tile, at + 2 * LANES)
    if width > 3 * LANES:
        d = load(tile, at + 3 * LANES)
    return a, b, c, d


@kernel(inline="always")
def store_row(tile: _Floats, row: Any, a: Any, b: Any, c: Any, d: Any) -> None:
    """Store as many of the vectors as the width holds."""
    width = tile.shape[1]
    at = np.int64(row) * width
    store(tile, at, a)
    if width > LANES:
        store(tile, at + LANES, b)
    if width > 2 * LANES:
        store(tile, at + 2 * LANES, c)
    if width > 3 * LANES:
        store(tile, at + 3 * LANES, d)


@kernel(inline="always")
def fetch_entries(indices: NDArray[np.integer], values: _Floats, start: Any) -> None:
    """Start to read the first entries of a run of a CSR matrix."""
    for line in range(3):
        prefetch(indices, np.int64(start) + line * LANES)
        prefetch(values, np.int64(start) + line * LANES)
