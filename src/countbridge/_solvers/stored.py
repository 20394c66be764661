"""A fit: C, or some of its columns, after each of several numbers of passes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from countbridge._io.folders import FolderReader, Format, read_folder, write_folder
from countbridge._io.paths import StrPath

FIT = Format("fit", 1)


@dataclass(frozen=True)
class Fit:
    """`passes` is the chosen stop. An exact fit has the one stop 0, and a `residual`."""

    l2: float
    passes: int
    stops: list[int]
    residual: float | None
    _folder: FolderReader

    def weights(self, stop: int | None = None) -> NDArray[Any]:
        """C after so many passes, and by default after the chosen number."""
        return self._folder.array(f"passes{self.passes if stop is None else stop}")


def write_fit(
    path: StrPath,
    weights: Iterable[tuple[int, NDArray[Any]]],
    l2: float,
    passes: int,
    residual: float | None = None,
) -> None:
    """Store C at each stop. `weights` gives each number of passes with its matrix."""
    with write_folder(path, FIT) as folder:
        folder.meta.update(l2=l2, passes=passes, residual=residual, stops=[])
        for stop, matrix in weights:
            folder.array(f"passes{stop}", matrix)
            folder.meta["stops"].append(stop)


def read_fit(path: StrPath) -> Fit:
    """Open a stored fit. Its matrices are mapped when they are asked for."""
    folder = read_folder(path, FIT)
    meta = folder.meta
    return Fit(meta["l2"], meta["passes"], meta["stops"], meta["residual"], folder)
