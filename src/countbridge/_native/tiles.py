"""Rows of one to four vectors of lanes, held in registers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._native.jit import kernel
from countbridge._native.lanes import LANES, load, prefetch, store

TILE = 4 * LANES  # the widest row

Width = tuple[int, ...]
_Floats = NDArray[np.float32]


def width_of(tile: _Floats) -> Width:
    """An item for each vector of a row. Being a type, it gives each width a kernel of its own."""
    return tuple(range(tile.shape[1] // LANES))


@kernel(inline="always")
def load_row(tile: _Floats, width: Width, row: Any) -> tuple[Any, Any, Any, Any]:
    """Four vectors. Those beyond the width are copies of the first, and cost nothing."""
    at = np.int64(row) * (len(width) * LANES)
    a = b = c = d = load(tile, at)
    if len(width) > 1:
        b = load(tile, at + LANES)
    if len(width) > 2:
        c = load(tile, at + 2 * LANES)
    if len(width) > 3:
        d = load(tile, at + 3 * LANES)
    return a, b, c, d


@kernel(inline="always")
def store_row(tile: _Floats, width: Width, row: Any, vectors: tuple[Any, Any, Any, Any]) -> None:
    """Store as many of the vectors as the width holds."""
    at = np.int64(row) * (len(width) * LANES)
    store(tile, at, vectors[0])
    if len(width) > 1:
        store(tile, at + LANES, vectors[1])
    if len(width) > 2:
        store(tile, at + 2 * LANES, vectors[2])
    if len(width) > 3:
        store(tile, at + 3 * LANES, vectors[3])


@kernel(inline="always")
def fetch_entries(indices: NDArray[np.integer], values: _Floats, start: Any, count: Any) -> None:
    """Start to read so many entries of a CSR matrix."""
    for at in range(0, np.int64(count), LANES):
        prefetch(indices, np.int64(start) + at)
        prefetch(values, np.int64(start) + at)
