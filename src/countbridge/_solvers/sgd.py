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
from countbridge._native.jit import kernel
from countbridge._native.lanes import (
    LANES,
    TILE,
    Width,
    aligned_zeros,
    fetch_entries,
    fma,
    load,
    load_row,
    splat,
    store,
    store_row,
    width_of,
)
from countbridge._native.matrices import row_norms
from countbridge._native.threads import map_in_threads
from countbridge._solvers.products import column_statistics
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, walk_to_optimum

_RECENCY = 3  # pass k weighs about k³ in the average

_Array = NDArray[Any]

_FIRST_STEP = 0.1  # the share of its error that the first update removes from an average row
_PATIENCE = 40.0  # a feature's sum of squared values starts at the square of this
_EVEN = 0.2  # the median row's length over the RMS length, below which rows are uneven
_UNEVEN_STEP, _UNEVEN_WEAR = 0.06, 2.0

_AHEAD = 192  # entries that are prefetched

_FEWEST_PASSES = 8  # before this an error may rise by chance, and then fall for long
_MARGIN = 1.002  # errors closer than this may yet change places by chance
_OUT_OF_REACH = 1.05  # the claim that one l2 suits all needs the errors of any nearer than this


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


class Schedule:
    """The steps for these `rows` of a source."""

    def __init__(self, source: sparse.csr_array, rows: NDArray[np.int64], l2: float) -> None:
        entries, largest, squares = column_statistics(
            source.indptr, source.indices, source.data, rows, source.shape[1]
        )
        entries, penalty = np.maximum(entries, 1), len(rows) * l2
        if _is_uneven(row_norms(source)[rows]):
            # In RAW, a feature whose values have all been small may be huge in a row not yet seen.
            # So its step must not grow with their smallness, and it shrinks from the start.
            first, sizes, self._wear = _UNEVEN_STEP, entries, np.full(len(entries), _UNEVEN_WEAR)
        else:
            first, sizes = _FIRST_STEP, np.where(largest > 0, largest, 1) ** 2
            self._wear = squares / sizes / _PATIENCE**2
        mean_square_length = np.sum(squares / sizes) / len(rows) or 1
        # A feature meets the penalty only in its own rows, so each of those carries a share of it.
        self._penalties = penalty / entries
        # Under a strong penalty, one pass must not undo more than the whole of a weight.
        self._first = 1 / np.maximum(mean_square_length * sizes / first, penalty + 1e-30)

    def features(self, current_pass: int) -> NDArray[np.float32]:
        """Each feature's step, and the share of a weight that its penalty leaves at an update."""
        steps = self._first / np.sqrt(1 + (current_pass - 0.5) * self._wear)
        return np.column_stack([steps, 1 - steps * self._penalties]).astype(np.float32)


def _is_uneven(lengths: NDArray[np.float64]) -> bool:
    """Whether a few rows dwarf the rest."""
    lengths = lengths[lengths > 0]
    return bool(len(lengths) and np.median(lengths) < _EVEN * np.sqrt(np.mean(lengths**2)))


@kernel(allocates=False)
def sweep(
    indptr: NDArray[np.integer],
    indices: NDArray[np.integer],
    values: NDArray[np.float32],
    order: NDArray[np.int64],
    targets: NDArray[np.float32],
    features: NDArray[np.float32],
    weights: NDArray[np.float32],
    width: Width,
) -> None:
    """One pass over the rows in `order`.

    `targets` are negated, so that adding a prediction gives an error. `features` holds each one's
    step, and the share of a weight that its penalty leaves.
    """
    for at, row in enumerate(order):
        start, stop = np.uintp(indptr[row]), np.uintp(indptr[row + 1])
        a, b, c, d = load_row(targets, width, row)
        reach = np.float32(0)
        for k in range(start, stop):
            feature, x = np.uintp(indices[k]), splat(values[k])
            fetch_entries(indices, values, np.int64(k) + _AHEAD, 1)
            e, f, g, h = load_row(weights, width, feature)
            a, b, c, d = fma(x, e, a), fma(x, f, b), fma(x, g, c), fma(x, h, d)
            reach += features[feature, 0] * values[k] * values[k]
        following = order[min(at + 1, len(order) - 1)]
        length = indptr[following + 1] - indptr[following]
        fetch_entries(indices, values, indptr[following], min(length, _AHEAD))
        # A full update removes `reach` times the error, so a long row's stops at its target.
        # Other rows take the plain gradient, which leaves the minimiser where it is.
        damping = splat(np.float32(-1) / max(reach, np.float32(1)))
        a, b, c, d = a * damping, b * damping, c * damping, d * damping
        for back in range(np.int64(stop - start)):  # the last that were read are in the cache
            entry = stop - np.uintp(back + 1)
            feature = np.uintp(indices[entry])
            x, keep = splat(features[feature, 0] * values[entry]), splat(features[feature, 1])
            e, f, g, h = load_row(weights, width, feature)
            e, f, g, h = e * keep, f * keep, g * keep, h * keep
            moved = fma(x, a, e), fma(x, b, f), fma(x, c, g), fma(x, d, h)
            store_row(weights, width, feature, moved)


@kernel()
def update_average(
    weights: NDArray[np.float32], average: NDArray[np.float32], share: float
) -> None:
    """Move the running average of the weights by `share` towards the current ones."""
    for at in range(0, average.size, LANES):
        old = load(average, at)
        store(average, at, fma(load(weights, at) - old, splat(share), old))


class Trial(NamedTuple):
    """A point of the grid, with its validation error."""

    l2: float
    passes: int
    rmse: float


def tune_sgd(
    problem: Problem,
    grid: Grid,
    seed: int = 0,
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
) -> tuple[list[Trial], Trial]:
    """Try the grid on the validation words. Returns the trials made, and the best of them."""
    return Tuner(problem, grid, seed, threads, checkpoint).over_grid()


class Tuner:
    """Each l2 has one run, which ends once it cannot win."""

    def __init__(
        self, problem: Problem, grid: Grid, seed: int, threads: int, checkpoint: Checkpoint | None
    ) -> None:
        self._problem, self._grid, self._checkpoint = problem, grid, checkpoint
        self._seed, self._threads = seed, threads
        self._sample = problem.sample_targets(grid.tuning_columns, seed)
        self._asked = problem.source[problem.split.validation]
        self._expected = self._sample[problem.split.validation].astype(np.float64)
        self._runs: dict[float, list[Trial]] = {}

    def over_grid(self) -> tuple[list[Trial], Trial]:
        """The trials within the grid, and the best of them."""
        # Weak penalties reach their lowest errors soonest, and so set the bar for the rest.
        for l2 in sorted(self._grid.l2):
            self._run(l2)
        trials = [trial for l2 in self._grid.l2 for trial in self._runs[l2]]
        return trials, _best(trials)

    def past_grid(self) -> tuple[list[Trial], Trial]:
        """The further trials, by factors of ten from an end that won, and the best of all."""
        grid, start = self._grid.l2, self.over_grid()[1].l2
        outwards = [factor for factor, end in ((10.0, max(grid)), (0.1, min(grid))) if start == end]
        optimum = walk_to_optimum(lambda l2: _best(self._run(l2)).rmse, start, outwards)
        trials = [trial for l2, run in self._runs.items() if l2 not in grid for trial in run]
        return trials, _best(self._runs[optimum])

    def _run(self, l2: float) -> list[Trial]:
        if l2 not in self._runs:
            source, rows = self._problem.source, self._problem.split.train
            descent = Descent(source, self._sample, rows, l2, self._seed, self._threads)
            part = self._checkpoint and self._checkpoint.part(repr(l2))
            errors = descend(descent, self._grid.passes, self._rmse, part, self._has_lost)
            self._runs[l2] = [Trial(l2, stop, float(errors[stop][0])) for stop in sorted(errors)]
        return self._runs[l2]

    def _rmse(self, weights: NDArray[np.float32]) -> NDArray[np.float64]:
        width = self._problem.targets.shape[1]
        return np.sqrt([width * np.mean((self._asked @ weights - self._expected) ** 2)])

    def _has_lost(self, seen: Mapping[int, NDArray[np.float64]]) -> bool:
        """Whether further passes would tell nothing, even if it kept falling at this rate."""
        if len(seen) < 2 or max(seen) < _FEWEST_PASSES:
            return False
        *_, before, now = sorted(seen)
        fall = max(seen[before][0] - seen[now][0], 0) / (now - before)
        hoped = seen[now][0] - fall * (max(self._grid.passes) - now)
        own = min(error[0] for error in seen.values())
        lowest = min([own] + [trial.rmse for run in self._runs.values() for trial in run])
        is_settled = hoped > min(own / _MARGIN, _OUT_OF_REACH * lowest)
        return bool(is_settled and hoped > _MARGIN * lowest)


def _best(trials: list[Trial]) -> Trial:
    """A tie goes to the cheaper, and then the smoother fit."""
    return min(trials, key=lambda trial: (trial.rmse, trial.passes, -trial.l2))
