"""From a direction to a vector that lies among the user's own."""

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.fitted import Placement
from countbridge._native.matrices import row_norms

_Matrix = NDArray[np.float32]


def place(directions: _Matrix, placement: Placement) -> _Matrix:
    """Go from the centre along each direction, out to the typical length.

    A regression's own output is short, and so would be everybody's neighbour.
    """
    steps = step_sizes(directions, placement).astype(np.float32)[:, None] * directions
    return np.asarray(np.float32(placement.length) * placement.centre + steps)


def step_sizes(directions: _Matrix, placement: Placement) -> NDArray[np.float64]:
    """The s ≥ 0 for which length × centre + s × direction has that length."""
    norms = row_norms(directions)
    norms[norms == 0] = np.inf
    along = np.einsum("ij,j->i", directions, placement.centre) / norms
    room = max(0.0, 1 - float(np.sum(placement.centre**2)))
    return np.asarray(placement.length * (np.sqrt(along**2 + room) - along) / norms)
