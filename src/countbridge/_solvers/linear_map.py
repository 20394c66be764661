"""Fitted linear maps, and their storage on disk.

A stored fit can hold several snapshots of one SGD run, such as the maps after 1, 2 and 4 passes
over the training data.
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
    arrays_by_field = zip(*(vars(linear_map).values() for linear_map in maps), strict=True)
    return LinearMap(*(np.hstack(arrays) for arrays in arrays_by_field))


@dataclass(frozen=True)
class Fit:
    """A stored fit: one or more snapshots of a map, and the hyperparameters chosen by tuning.

    A fit from the exact ridge solver has a single snapshot, whose number of passes is 0.
    """

    l2: float
    passes: int  # the number of SGD passes chosen by tuning
    snapshot_passes: list[int]  # for each snapshot, the number of passes after which it was saved
    residual: float | None  # the exact solver's relative residual at the end, or None for SGD
    _folder: FolderReader

    def map_after(self, n_passes: int | None = None) -> LinearMap:
        """Load the snapshot saved after `n_passes` passes, by default `self.passes`."""
        n_passes = self.passes if n_passes is None else n_passes
        weights = self._folder.array(f"passes{n_passes}")
        intercept, bounds = (
            self._folder.array(name) if f"{name}.npy" in self._folder.files else None
            for name in (f"intercept{n_passes}", "bounds")  # both are absent in format version 1
        )
        return LinearMap(weights, intercept, bounds)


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
        # "stops" is the stored name of `Fit.snapshot_passes`.
        folder.meta.update(l2=l2, passes=passes, residual=residual, stops=[])
        for n_passes, linear_map in maps:
            folder.array(f"passes{n_passes}", linear_map.weights)
            if linear_map.intercept is not None:
                folder.array(f"intercept{n_passes}", linear_map.intercept)
            if linear_map.bounds is not None and n_passes == passes:
                folder.array("bounds", linear_map.bounds)
            folder.meta["stops"].append(n_passes)


def read_fit(path: StrPath) -> Fit:
    """Open a stored fit. Its matrices are memory-mapped on demand."""
    folder = read_folder(path, FIT)
    meta = folder.meta
    return Fit(meta["l2"], meta["passes"], meta["stops"], meta["residual"], folder)
