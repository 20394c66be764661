"""SGD for ‖SC − T‖² + n·l2·‖C‖².

A column of C depends on its own column of T, the rows and the seed, and on nothing else. Any split
of the columns into tiles, threads or jobs therefore gives the same bits.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.progress import progress
from countbridge._native.lanes import LANES, aligned_zeros
from countbridge._native.threads import map_in_threads
from countbridge._native.tiles import TILE, width_of
from countbridge._solvers.sgd_kernel import sweep, update_average
from countbridge._solvers.sgd_schedule import Schedule

_RECENCY = 3  # pass k weighs about k³ in the average

_Array = NDArray[Any]


class _Tile(NamedTuple):
    columns: slice
    targets: NDArray[np.float32]
    state: NDArray[np.float32]  # the weights, then their average


class Descent:
    """A run on some `rows` of a CSR source. No row is copied, so the source may be mapped."""

    def __init__(
        self,
        source: sparse.csr_array,
        targets: _Array,
        rows: _Array,
        l2: float,
        seed: int,
        threads: int = 1,
    ) -> None:
        self._source = source.indptr, source.indices, source.data
        self._rows, self._seed, self._threads = np.asarray(rows, np.int64), seed, threads
        self._schedule = Schedule(source, self._rows, l2)
        self._scales = np.ones(targets.shape[1], np.float32)
        self._tiles = []
        for columns in _tile_columns(targets.shape[1], threads):
            width = columns.stop - columns.start
            negated = aligned_zeros(source.shape[0], width)
            for column in range(columns.start, min(columns.stop, targets.shape[1])):
                values = targets[self._rows, column].astype(np.float64)
                self._scales[column] = np.sqrt(np.mean(values**2)) or 1
                negated[self._rows, column - columns.start] = -values / self._scales[column]
            self._tiles.append(_Tile(columns, negated, aligned_zeros(2, source.shape[1], width)))
        self.passes = 0

    def advance(self) -> None:
        """Make one pass over the rows."""
        self.passes += 1
        order = np.random.default_rng([self._seed, self.passes]).permutation(self._rows)
        features = self._schedule.features(self.passes)
        share = (1 + _RECENCY) / (self.passes + _RECENCY)

        def advance_tile(tile: _Tile) -> None:
            weights, average = tile.state
            sweep(*self._source, order, tile.targets, features, weights, width_of(weights))
            update_average(weights, average, share)

        list(map_in_threads(advance_tile, self._tiles, self._threads))

    def weights(self) -> NDArray[np.float32]:
        """C, averaged over the ends of the passes, which stills the noise of the last rows."""
        columns = np.hstack([tile.state[1] for tile in self._tiles])[:, : len(self._scales)]
        weights: NDArray[np.float32] = columns * self._scales
        if not np.isfinite(weights).all():
            raise CountbridgeError("the map overflows float32; scale S and T to be nearer to 1")
        return weights

    def state(self) -> dict[str, _Array]:
        """All that `restore` needs, as views."""
        tiles = {f"from{tile.columns.start}": tile.state for tile in self._tiles}
        return tiles | {"passes": np.array([self.passes])}

    def restore(self, saved: Mapping[str, _Array]) -> None:
        """Go on from a state, which may have been saved with other threads, and so other tiles."""
        names = (f"from{start}" for start in range(0, len(self._scales), LANES))
        whole = np.dstack([saved[name] for name in names if name in saved])
        for tile in self._tiles:
            tile.state[:] = whole[:, :, tile.columns]
        self.passes = int(saved["passes"][0])


def descend(
    descent: Descent,
    stops: Collection[int],
    observe: Callable[[NDArray[np.float32]], _Array] = np.asarray,
    checkpoint: Checkpoint | None = None,
    is_enough: Callable[[dict[int, _Array]], bool] = lambda _: False,
) -> dict[int, _Array]:
    """Return `observe(C)` after each of the passes `stops`, or until what was seen `is_enough`."""
    seen: dict[int, _Array] = {}
    if checkpoint and (saved := checkpoint.load()):
        descent.restore(saved)
        seen = {stop: np.array(saved[f"seen{stop}"]) for stop in stops if stop <= descent.passes}
    with progress("SGD", max(stops) - descent.passes, "pass") as advance:
        while descent.passes < max(stops) and not is_enough(seen):
            descent.advance()
            if descent.passes in stops:
                seen[descent.passes] = observe(descent.weights())
            if checkpoint:
                checkpoint.offer(descent.state() | {f"seen{stop}": seen[stop] for stop in seen})
            advance(1)
    return seen


def column_shard(columns: int, shard: int, shards: int) -> slice:
    """Whole vectors where there are enough to go round: a part-filled one costs a full one."""
    unit = LANES if -(-columns // LANES) >= shards else 1
    units = -(-columns // unit)
    start, stop = (min(columns, unit * (units * k // shards)) for k in (shard, shard + 1))
    return slice(start, stop)


def _tile_columns(columns: int, threads: int) -> list[slice]:
    """Even tiles, as wide as gives every thread the same number. A wide one reads S less often."""
    vectors = -(-columns // LANES)
    tiles = min(vectors, threads * -(-columns // (TILE * threads)))
    edges = [LANES * (vectors * tile // max(tiles, 1)) for tile in range(tiles + 1)]
    return list(starmap(slice, pairwise(edges)))
