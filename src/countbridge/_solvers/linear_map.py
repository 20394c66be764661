"""Fitted linear maps, and their storage on disk.

A stored fit can hold several snapshots of one SGD run, such as the maps after 1, 2 and 4 passes.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._io.folders import FolderReader, Format, read_folder, write_folder
from countbridge._io.paths import StrPath
from countbridge._solvers.products import multiply

FIT = Format("fit", 2)

_Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class LinearMap:
    """An affine map with optional clipping: clip(x @ weights + intercept, *bounds)."""

    weights: _Floats
    intercept: _Floats | None = None
    bounds: _Floats | None = None  # shape (2, n_columns): lower and upper limits

    def predict(self, source: Any, threads: int | None = None) -> _Floats:
        """Return a prediction for each row of `source`.

        `source` may be dense, sparse, or the result of `products.prepare_for_multiply`.
        """
        return shift_and_clip(multiply(source, self.weights, threads), self.intercept, self.bounds)


def shift_and_clip(products: _Floats, intercept: _Floats | None, bounds: _Floats | None) -> _Floats:
    """Add the intercept to `products` and clip the result to `bounds`, in place."""
    if intercept is not None:
        products += intercept
    return products if bounds is None else products.clip(*bounds, out=products)


def concatenate_maps(maps: Sequence[LinearMap]) -> LinearMap:
    """Concatenate maps along their output columns."""
    parts = zip(*(vars(shard).values() for shard in maps), strict=True)
    return LinearMap(*(np.hstack(part) for part in parts))


@dataclass(frozen=True)
class Fit:
    """A stored fit: one or more snapshots of a map, and the hyperparameters chosen by tuning.

    The exact ridge solver makes no SGD passes, so its only map is stored as pass 0.
    """

    l2: float
    passes: int  # the number of SGD passes chosen by tuning
    stops: list[int]  # the pass counts at which a snapshot was saved
    residual: float | None  # the exact solver's relative residual at the end, or None for SGD
    _folder: FolderReader

    def map_after(self, stop: int | None = None) -> LinearMap:
        """Load the map saved after `stop` passes. `stop` defaults to `self.passes`."""
        stop = self.passes if stop is None else stop
        names = f"intercept{stop}", "bounds"  # both are absent in format version 1
        optional = (
            self._folder.array(n) if f"{n}.npy" in self._folder.files else None for n in names
        )
        return LinearMap(self._folder.array(f"passes{stop}"), *optional)


def write_fit(
    path: StrPath,
    maps: Iterable[tuple[int, LinearMap]],
    l2: float,
    passes: int,
    residual: float | None = None,
) -> None:
    """Write a fit from (number of passes, map) pairs.

    The clipping bounds are stored only once, so they must be the same for all the maps.
    """
    with write_folder(path, FIT) as folder:
        folder.meta.update(l2=l2, passes=passes, residual=residual, stops=[])
        for stop, linear_map in maps:
            folder.array(f"passes{stop}", linear_map.weights)
            if linear_map.intercept is not None:
                folder.array(f"intercept{stop}", linear_map.intercept)
            if linear_map.bounds is not None and stop == passes:
                folder.array("bounds", linear_map.bounds)
            folder.meta["stops"].append(stop)


def read_fit(path: StrPath) -> Fit:
    """Open a stored fit. Its matrices are memory-mapped on demand."""
    folder = read_folder(path, FIT)
    meta = folder.meta
    return Fit(meta["l2"], meta["passes"], meta["stops"], meta["residual"], folder)
