"""The paper's SGD: a regression for each target column, as Vowpal Wabbit fits it, and its tuning.

A column of C depends on its own column of T, the rows and the seed, and on nothing else. Any split
of the columns into tiles, threads or jobs therefore gives the same bits.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._errors import CountbridgeError
from countbridge._io.checkpoints import Checkpoint
from countbridge._io.progress import progress
from countbridge._native.lanes import LANES, TILE, width_of
from countbridge._native.threads import map_in_threads
from countbridge._solvers.adagrad import State, adagrad_pass, initial_state, scratch_for
from countbridge._solvers.linear_map import LinearMap
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, search_by_factors

_MIN_PASSES = 8  # before this an error may rise by chance, and then fall for long
_MARGIN = 1.002  # errors closer than this may yet change places by chance
_OUT_OF_REACH = 1.05  # the claim that one l2 suits all needs the errors of any nearer than this

_Array = NDArray[Any]


class _Tile(NamedTuple):
    columns: slice
    labels: NDArray[np.float32]  # in the order of the rows
    state: State


class SGDSolver:
    """A run on some `rows` of a CSR source. No row is copied, so the source may be mapped.

    The order of the rows is drawn once, from the seed. A `bare` run has no constant feature and
    clips no prediction, so that its weights alone are the map.
    """

    def __init__(
        self,
        source: sparse.csr_array,
        targets: _Array,
        rows: _Array,
        l2: float,
        seed: int,
        threads: int = 1,
        bare: bool = False,
    ) -> None:
        self._source, self._l2, self._threads, self._bare = source, float(l2), threads, bare
        self.order = np.random.default_rng(seed).permutation(np.asarray(rows, np.int64))
        self._columns, self._tiles = targets.shape[1], []
        self._longest_row = int(np.diff(source.indptr).max())
        for columns in _tile_columns(self._columns, threads):
            # The last column is repeated to fill a vector, since labels of 0 take the slow path.
            filled = np.arange(columns.start, columns.stop).clip(max=self._columns - 1)
            labels = np.ascontiguousarray(targets[np.ix_(self.order, filled)], np.float32)
            state = initial_state(source.shape[1], len(filled), clips=not bare)
            self._tiles.append(_Tile(columns, labels, state))
        self.passes = 0

    def advance(self) -> None:
        """Make one pass over the rows."""
        source, constant = self._source, np.float32(not self._bare)

        def advance_tile(tile: _Tile) -> None:
            scratch, width = scratch_for(tile.state, self._longest_row), width_of(tile.labels)
            rows = source.indptr, source.indices, source.data, self.order
            adagrad_pass(*rows, tile.labels, self._l2, constant, tile.state, scratch, width)

        list(map_in_threads(advance_tile, self._tiles, self._threads))
        self.passes += 1

    def weights(self) -> NDArray[np.float32]:
        """C, with the constant's weights as one more row."""
        weights, scales = self._joined("weights"), self._joined("scales")
        with np.errstate(over="ignore", invalid="ignore"):
            np.divide(weights, scales, out=weights, where=scales > 0)
        if not np.isfinite(weights).all():
            raise CountbridgeError("the map overflows float32; scale S and T to be nearer to 1")
        return weights

    def as_map(self, weights: NDArray[np.float32]) -> LinearMap:
        """The map that has these `weights`, from any pass. The bounds are settled by the first."""
        if self._bare:
            return LinearMap(weights[:-1])
        return LinearMap(weights[:-1], weights[-1], self._joined("bounds"))

    def after(self, passes: int) -> LinearMap:
        """Go on until this number of passes."""
        return self.as_map(run_epochs(self, [passes])[passes])

    def state(self) -> dict[str, _Array]:
        """All that `restore` needs, as views."""
        return {"passes": np.array([self.passes])} | {
            f"{name}{tile.columns.start}": values
            for tile in self._tiles
            for name, values in tile.state._asdict().items()
        }

    def restore(self, saved: Mapping[str, _Array]) -> None:
        """Go on from a state, which may have been saved with other threads, and so other tiles."""
        for name in State._fields if self._tiles else ():
            parts = (f"{name}{start}" for start in range(0, self._columns, LANES))
            whole = np.hstack([saved[part] for part in parts if part in saved])
            for tile in self._tiles:
                getattr(tile.state, name)[:] = whole[:, tile.columns]
        self.passes = int(saved["passes"][0])

    def _joined(self, name: str) -> NDArray[np.float32]:
        states = [tile.state for tile in self._tiles]
        states = states or [initial_state(self._source.shape[1], 0, clips=True)]  # an empty shard
        return np.hstack([getattr(state, name) for state in states])[:, : self._columns]


def run_epochs(
    descent: SGDSolver,
    stops: Collection[int],
    observe: Callable[[NDArray[np.float32]], _Array] = np.asarray,
    checkpoint: Checkpoint | None = None,
    is_enough: Callable[[dict[int, _Array]], bool] = lambda _: False,
) -> dict[int, _Array]:
    """Return `observe(weights)` after each of the passes `stops`, or until that `is_enough`."""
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
    """Even tiles, as wide as gives every thread the same number."""
    vectors = -(-columns // LANES)
    tiles = min(vectors, threads * -(-vectors // (TILE // LANES * threads)))
    edges = [LANES * (vectors * tile // max(tiles, 1)) for tile in range(tiles + 1)]
    return list(starmap(slice, pairwise(edges)))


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
        optimum = search_by_factors(lambda l2: _best(self._run(l2)).rmse, start, outwards)
        trials = [trial for l2, run in self._runs.items() if l2 not in grid for trial in run]
        return trials, _best(self._runs[optimum])

    def _run(self, l2: float) -> list[Trial]:
        if l2 not in self._runs:
            source, rows = self._problem.source, self._problem.split.train
            descent = SGDSolver(source, self._sample, rows, l2, self._seed, self._threads)
            part = self._checkpoint and self._checkpoint.part(repr(l2))
            observe = partial(self._rmse, descent)
            errors = run_epochs(descent, self._grid.passes, observe, part, self._has_lost)
            self._runs[l2] = [Trial(l2, stop, float(errors[stop][0])) for stop in sorted(errors)]
        return self._runs[l2]

    def _rmse(self, descent: SGDSolver, weights: NDArray[np.float32]) -> NDArray[np.float64]:
        misses = descent.as_map(weights).predict(self._asked, threads=1) - self._expected
        return np.sqrt([self._problem.targets.shape[1] * np.mean(misses**2)])

    def _has_lost(self, seen: Mapping[int, NDArray[np.float64]]) -> bool:
        """Whether further passes would tell nothing, even if it kept falling at this rate."""
        if len(seen) < 2 or max(seen) < _MIN_PASSES:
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
