"""A fitted linear map, and the folder that stores one for each number of passes."""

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
    """A prediction is a row times `weights`, plus `intercept`, clipped to `bounds`."""

    weights: _Floats
    intercept: _Floats | None = None
    bounds: _Floats | None = None  # a row of each column's lowest value, and one of its highest

    def predict(self, source: Any, threads: int | None = None) -> _Floats:
        """A prediction for each row of a matrix, or of its `Panels`."""
        return shifted_and_clipped(
            multiply(source, self.weights, threads), self.intercept, self.bounds
        )


def shifted_and_clipped(
    products: _Floats, intercept: _Floats | None, bounds: _Floats | None
) -> _Floats:
    """Turn rows times weights into predictions, in place."""
    if intercept is not None:
        products += intercept
    return products if bounds is None else products.clip(*bounds, out=products)


def side_by_side(maps: Sequence[LinearMap]) -> LinearMap:
    """One map with the columns of all these."""
    parts = zip(*(vars(each).values() for each in maps), strict=True)
    return LinearMap(*(np.hstack(part) for part in parts))


@dataclass(frozen=True)
class Fit:
    """`passes` is the chosen stop. An exact fit has the one stop 0, and a `residual`."""

    l2: float
    passes: int
    stops: list[int]
    residual: float | None
    _folder: FolderReader

    def at(self, stop: int | None = None) -> LinearMap:
        """The map after this number of passes, and by default after the chosen number."""
        stop = self.passes if stop is None else stop
        names = f"intercept{stop}", "bounds"  # version 1 has neither
        found = (self._folder.array(n) if f"{n}.npy" in self._folder.files else None for n in names)
        return LinearMap(self._folder.array(f"passes{stop}"), *found)


def write_fit(
    path: StrPath,
    maps: Iterable[tuple[int, LinearMap]],
    l2: float,
    passes: int,
    residual: float | None = None,
) -> None:
    """`maps` gives each stop's number of passes with its map. All have the same bounds."""
    with write_folder(path, FIT) as folder:
        folder.meta.update(l2=l2, passes=passes, residual=residual, stops=[])
        for stop, each in maps:
            folder.array(f"passes{stop}", each.weights)
            if each.intercept is not None:
                folder.array(f"intercept{stop}", each.intercept)
            if each.bounds is not None and stop == passes:
                folder.array("bounds", each.bounds)
            folder.meta["stops"].append(stop)


def read_fit(path: StrPath) -> Fit:
    """Open a stored fit. Its matrices are mapped when they are asked for."""
    folder = read_folder(path, FIT)
    meta = folder.meta
    return Fit(meta["l2"], meta["passes"], meta["stops"], meta["residual"], folder)
