"""AdaGrad SGD for ‖SC − T‖² + n·l2·‖C‖².

A column of C depends on its own column of T, the rows and the seed, and on nothing else. Any split
of the columns into tiles, threads or jobs therefore gives the same bits.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.progress import progress
from countbridge._native.lanes import LANES, aligned_zeros
from countbridge._native.matrices import row_norms
from countbridge._native.threads import map_in_threads
from countbridge._solvers.sgd_kernel import column_statistics, sweep, update_average

# Both are free of units: features are measured by their largest value, targets by their RMS.
_FIRST_STEP = 0.1  # the share of its error that the first update removes from an average row
_PATIENCE = 20.0  # AdaGrad's sum of squared gradients starts at the square of this
_EVEN = 0.2  # the median row's length over the RMS length, below which patience is cut
_RECENCY = 3  # pass k weighs about k³ in the average

_Array = NDArray[Any]


class Descent:
    """A run on some `rows` of a CSR source. No row is copied, so the source may be mapped."""

    def __init__(
        self, source: sparse.csr_array, targets: _Array, rows: _Array, l2: float, seed: int
    ) -> None:
        self._source = source.indptr, source.indices, source.data
        self._rows, self._seed = np.asarray(rows, np.int64), seed
        self._features, steps = _schedule(source, self._rows, l2)
        tiles = -(-targets.shape[1] // LANES)
        self._targets = aligned_zeros(tiles, source.shape[0], LANES)
        self._scales = np.ones(targets.shape[1], np.float32)
        for column in range(targets.shape[1]):
            values = targets[self._rows, column].astype(np.float64)
            self._scales[column] = np.sqrt(np.mean(values**2)) or 1
            self._targets[column // LANES, self._rows, column % LANES] = (
                values / self._scales[column]
            )
        self.state = aligned_zeros(tiles, source.shape[1], 2, LANES)
        self.state[:, :, 1] = steps[:, None]
        self.average = aligned_zeros(tiles, source.shape[1], LANES)
        self.passes = 0

    def advance(self, threads: int) -> None:
        """Make one pass over the rows."""
        self.passes += 1
        order = np.random.default_rng([self._seed, self.passes]).permutation(self._rows)
        share = (1 + _RECENCY) / (self.passes + _RECENCY)

        def advance_tile(tile: int) -> None:
            sweep(*self._source, order, self._targets[tile], self._features, self.state[tile])
            update_average(self.state[tile], self.average[tile], share)

        list(map_in_threads(advance_tile, range(len(self.state)), threads))

    def weights(self) -> NDArray[np.float32]:
        """C, averaged over the ends of the passes, which stills the noise of the last rows."""
        columns = np.hstack(list(self.average))[:, : len(self._scales)]
        weights: NDArray[np.float32] = columns * self._scales
        if not np.isfinite(weights).all():
            raise CountbridgeError("the map overflows float32; scale S and T to be nearer to 1")
        return weights


def descend(
    descent: Descent,
    stops: Collection[int],
    threads: int,
    observe: Callable[[NDArray[np.float32]], _Array] = np.asarray,
    checkpoint: Checkpoint | None = None,
) -> dict[int, _Array]:
    """Run to the last of `stops`, and return `observe(C)` after each of those passes."""
    seen: dict[int, _Array] = {}
    if checkpoint and (saved := checkpoint.load()):
        descent.state[:], descent.average[:] = saved["state"], saved["average"]
        descent.passes = int(saved["passes"][0])
        seen = {stop: np.array(saved[f"seen{stop}"]) for stop in stops if stop <= descent.passes}
    with progress("SGD", max(stops) - descent.passes, "pass") as advance:
        while descent.passes < max(stops):
            descent.advance(threads)
            if descent.passes in stops:
                seen[descent.passes] = observe(descent.weights())
            if checkpoint:
                checkpoint.offer(
                    {"state": descent.state, "average": descent.average}
                    | {"passes": np.array([descent.passes])}
                    | {f"seen{stop}": value for stop, value in seen.items()}
                )
            advance(1)
    return seen


def column_shard(columns: int, shard: int, shards: int) -> slice:
    """Whole tiles where there are enough to go round, since a part-filled tile costs a full one."""
    unit = LANES if -(-columns // LANES) >= shards else 1
    units = -(-columns // unit)
    start, stop = (min(columns, unit * (units * k // shards)) for k in (shard, shard + 1))
    return slice(start, stop)


def _schedule(
    source: sparse.csr_array, rows: NDArray[np.int64], l2: float
) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Each feature's penalty and 1/η, and its first step."""
    entries, largest, squares = column_statistics(
        source.indptr, source.indices, source.data, rows, source.shape[1]
    )
    largest[largest == 0] = 1
    mean_square_length = np.sum(squares / largest**2) / len(rows) or 1
    # A feature meets the penalty only in its own rows, so each of those carries a share of it all.
    penalty = len(rows) * l2 / np.maximum(entries, 1)
    # Under a strong penalty, one pass must not undo more than the whole of a weight.
    steps = 1 / np.maximum(mean_square_length * largest**2 / _FIRST_STEP, len(rows) * l2 + 1e-30)
    inverse_rate = 1 / (_patience(row_norms(source)[rows]) * steps * largest)
    return np.column_stack([penalty, inverse_rate]).astype(np.float32), steps


def _patience(lengths: NDArray[np.float64]) -> float:
    """Steps shrink sooner where a few rows dwarf the rest, as in RAW.

    Weights that suit the short rows would otherwise be magnified by a long row not yet seen.
    """
    lengths = lengths[lengths > 0]
    evenness = np.median(lengths) / np.sqrt(np.mean(lengths**2)) if len(lengths) else 1.0
    return _PATIENCE * min(1.0, float(evenness) / _EVEN) ** 2
