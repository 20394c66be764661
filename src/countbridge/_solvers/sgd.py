"""SGD as used by Bollegala et al. (2017), and the tuning of its hyperparameters.

SGD fits a weight matrix C such that SC ≈ T, where the *source* S holds sparse count vectors and the
*targets* T are embeddings. Each column of T is a separate regression, fitted with Vowpal Wabbit's
update, which adds an intercept and clips predictions to the range of the training targets.

A *pass* is one epoch over the training rows. A *run* is a series of passes with one L2 penalty, l2.

One thread trains a *tile* of adjacent columns together, using SIMD vectors of LANES columns each.
No column depends on another, so the result is bitwise identical however the columns are split among
tiles, threads or jobs.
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
from countbridge._native.lanes import LANES, MAX_TILE_COLUMNS, tile_width
from countbridge._native.threads import map_in_threads
from countbridge._solvers.adagrad import State, adagrad_pass, allocate_scratch, initial_state
from countbridge._solvers.linear_map import LinearMap
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, geometric_search

# Tuning never stops a run before this many passes, because an early rise in the error may be noise.
_MIN_PASSES = 8
# Two validation errors within this ratio count as tied, because their order may be due to chance.
_TIE_RATIO = 1.002
# A run that is still improving continues if it is on course to end within this ratio of the lowest
# error of any run. The replication needs the errors of such runners-up to test the paper's claim
# that one l2 suits every source and target.
_COMPETITIVE_RATIO = 1.05

_Array = NDArray[Any]


class _Tile(NamedTuple):
    columns: slice
    targets: NDArray[np.float32]  # these columns of T, with the rows in training order
    state: State


class SGDSolver:
    """An SGD run that trains on the given `rows` of `source` and `targets`.

    `source` is not copied, and may be memory-mapped. The rows are shuffled once, using the seed.
    With `weights_only`, there is no intercept and no clipping, so C alone defines the map.
    """

    def __init__(
        self,
        source: sparse.csr_array,
        targets: _Array,
        rows: _Array,
        l2: float,
        seed: int,
        threads: int = 1,
        weights_only: bool = False,
    ) -> None:
        self._source, self._l2, self._threads = source, float(l2), threads
        self._weights_only = weights_only
        self.order = np.random.default_rng(seed).permutation(np.asarray(rows, np.int64))
        self._n_columns, self._tiles = targets.shape[1], []
        self._max_row_entries = int(np.diff(source.indptr).max())
        for columns in _tile_columns(self._n_columns, threads):
            # Pad the tile to whole SIMD vectors by repeating the last column. Padding with zeros
            # would slow the kernel, which is fastest when all columns have the same per-feature
            # normalisation (see `adagrad.Scratch`).
            column_ids = np.arange(columns.start, columns.stop).clip(max=self._n_columns - 1)
            tile_targets = np.ascontiguousarray(targets[np.ix_(self.order, column_ids)], np.float32)
            state = initial_state(source.shape[1], len(column_ids), clip=not weights_only)
            self._tiles.append(_Tile(columns, tile_targets, state))
        self.passes = 0

    def advance(self) -> None:
        """Run one pass over the training rows."""
        source = self._source
        # The intercept is the weight of a constant feature. A value of 0 disables it.
        constant = np.float32(not self._weights_only)

        def train_tile(tile: _Tile) -> None:
            scratch = allocate_scratch(tile.state, self._max_row_entries)
            width = tile_width(tile.targets)
            source_arrays = source.indptr, source.indices, source.data, self.order
            adagrad_pass(
                *source_arrays, tile.targets, self._l2, constant, tile.state, scratch, width
            )

        list(map_in_threads(train_tile, self._tiles, self._threads))
        self.passes += 1

    def weights(self) -> NDArray[np.float32]:
        """Return the current weight matrix C, with the intercept appended as its last row."""
        weights, scales = self._concatenate_tiles("weights"), self._concatenate_tiles("scales")
        with np.errstate(over="ignore", invalid="ignore"):
            np.divide(weights, scales, out=weights, where=scales > 0)
        if not np.isfinite(weights).all():
            raise CountbridgeError(
                "the map overflows float32; rescale S and T to magnitudes near 1"
            )
        return weights

    def as_map(self, weights: NDArray[np.float32]) -> LinearMap:
        """Build a map from the `weights` of the current pass or an earlier one.

        The current clipping bounds are valid for earlier weights too, because the bounds do not
        change after the first pass.
        """
        if self._weights_only:
            return LinearMap(weights[:-1])
        return LinearMap(weights[:-1], weights[-1], self._concatenate_tiles("bounds"))

    def train_until(self, passes: int) -> LinearMap:
        """Train until `passes` passes have been made in total, and return the map."""
        return self.as_map(run_passes(self, [passes])[passes])

    def state(self) -> dict[str, _Array]:
        """Return views of the arrays that `restore` needs."""
        return {"passes": np.array([self.passes])} | {
            f"{name}{tile.columns.start}": values
            for tile in self._tiles
            for name, values in tile.state._asdict().items()
        }

    def restore(self, saved: Mapping[str, _Array]) -> None:
        """Restore a saved state. It may come from a run with a different number of threads."""
        for name in State._fields if self._tiles else ():
            keys = (f"{name}{start}" for start in range(0, self._n_columns, LANES))
            all_columns = np.hstack([saved[key] for key in keys if key in saved])
            for tile in self._tiles:
                getattr(tile.state, name)[:] = all_columns[:, tile.columns]
        self.passes = int(saved["passes"][0])

    def _concatenate_tiles(self, name: str) -> NDArray[np.float32]:
        """Concatenate one field of `State` across the tiles, and drop the padding columns."""
        states = [tile.state for tile in self._tiles]
        # A job that was assigned no target columns has no tiles.
        states = states or [initial_state(self._source.shape[1], 0, clip=True)]
        return np.hstack([getattr(state, name) for state in states])[:, : self._n_columns]


def run_passes(
    solver: SGDSolver,
    observe_at: Collection[int],
    observe: Callable[[NDArray[np.float32]], _Array] = np.asarray,
    checkpoint: Checkpoint | None = None,
    should_stop: Callable[[dict[int, _Array]], bool] = lambda _: False,
) -> dict[int, _Array]:
    """Train, and return {n: observe(weights after n passes)} for each n in `observe_at`.

    Training lasts for `max(observe_at)` passes, but ends early once `should_stop` returns True for
    the observations so far.
    """
    observations: dict[int, _Array] = {}
    if checkpoint and (saved := checkpoint.load()):
        solver.restore(saved)
        observations = {n: np.array(saved[f"seen{n}"]) for n in observe_at if n <= solver.passes}
    with progress("SGD", max(observe_at) - solver.passes, "pass") as update_progress:
        while solver.passes < max(observe_at) and not should_stop(observations):
            solver.advance()
            if solver.passes in observe_at:
                observations[solver.passes] = observe(solver.weights())
            if checkpoint:
                checkpoint.save_if_due(
                    solver.state() | {f"seen{n}": observations[n] for n in observations}
                )
            update_progress(1)
    return observations


def column_shard(n_columns: int, shard: int, n_shards: int) -> slice:
    """Split the target columns among `n_shards` jobs, and return the slice for job number `shard`.

    Boundaries are multiples of LANES if there are enough columns, because a partly filled SIMD
    vector costs as much as a full one.
    """
    step = LANES if -(-n_columns // LANES) >= n_shards else 1
    n_steps = -(-n_columns // step)
    start, stop = (min(n_columns, step * (n_steps * k // n_shards)) for k in (shard, shard + 1))
    return slice(start, stop)


def _tile_columns(n_columns: int, threads: int) -> list[slice]:
    """Split the columns into tiles of about equal width, each at most MAX_TILE_COLUMNS wide.

    The number of tiles is the smallest sufficient multiple of `threads`, which balances the work.
    It is capped at the number of SIMD vectors, because a vector is never split.
    """
    n_simd_vectors = -(-n_columns // LANES)
    n_tiles = min(
        n_simd_vectors, threads * -(-n_simd_vectors // (MAX_TILE_COLUMNS // LANES * threads))
    )
    edges = [LANES * (n_simd_vectors * tile // max(n_tiles, 1)) for tile in range(n_tiles + 1)]
    return list(starmap(slice, pairwise(edges)))


class Trial(NamedTuple):
    """A combination of hyperparameters, with its validation error."""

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
    """Run a grid search on the validation words. Return the trials and the best trial."""
    return Tuner(problem, grid, seed, threads, checkpoint).search_grid()


class Tuner:
    """A search over l2 and the number of passes, with one early-stopped SGD run per l2."""

    def __init__(
        self, problem: Problem, grid: Grid, seed: int, threads: int, checkpoint: Checkpoint | None
    ) -> None:
        self._problem, self._grid, self._checkpoint = problem, grid, checkpoint
        self._seed, self._threads = seed, threads
        self._sampled_targets = problem.sample_targets(grid.tuning_columns, seed)
        self._validation_source = problem.source[problem.split.validation]
        self._validation_targets = self._sampled_targets[problem.split.validation].astype(
            np.float64
        )
        self._runs: dict[float, list[Trial]] = {}

    def search_grid(self) -> tuple[list[Trial], Trial]:
        """Search the grid. Return the trials and the best trial."""
        # Run weak penalties first. They converge fastest, and their low errors let early stopping
        # end the later runs sooner.
        for l2 in sorted(self._grid.l2):
            self._run(l2)
        trials = [trial for l2 in self._grid.l2 for trial in self._runs[l2]]
        return trials, _best_trial(trials)

    def search_beyond_grid(self) -> tuple[list[Trial], Trial]:
        """Extend the search by factors of ten if the best l2 is at an end of the grid.

        Return the trials outside the grid, and the best trial overall.
        """
        grid, best_in_grid = self._grid.l2, self.search_grid()[1].l2
        factors = [
            factor for factor, end in ((10.0, max(grid)), (0.1, min(grid))) if best_in_grid == end
        ]
        best_l2 = geometric_search(
            lambda l2: _best_trial(self._run(l2)).rmse, best_in_grid, factors
        )
        trials = [trial for l2, run in self._runs.items() if l2 not in grid for trial in run]
        return trials, _best_trial(self._runs[best_l2])

    def _run(self, l2: float) -> list[Trial]:
        if l2 not in self._runs:
            source, rows = self._problem.source, self._problem.split.train
            solver = SGDSolver(source, self._sampled_targets, rows, l2, self._seed, self._threads)
            checkpoint = self._checkpoint and self._checkpoint.child(repr(l2))
            observe = partial(self._rmse, solver)
            errors = run_passes(solver, self._grid.passes, observe, checkpoint, self._should_stop)
            self._runs[l2] = [Trial(l2, n, float(errors[n][0])) for n in sorted(errors)]
        return self._runs[l2]

    def _rmse(self, solver: SGDSolver, weights: NDArray[np.float32]) -> NDArray[np.float64]:
        """Estimate the validation RMSE over all target columns from the sampled columns."""
        residuals = (
            solver.as_map(weights).predict(self._validation_source, threads=1)
            - self._validation_targets
        )
        return np.sqrt([self._problem.targets.shape[1] * np.mean(residuals**2)])

    def _should_stop(self, errors: Mapping[int, NDArray[np.float64]]) -> bool:
        """Return whether to stop a run early, given its validation error by number of passes.

        The error is extrapolated linearly to the grid's largest number of passes. A run that is on
        course to beat or tie the best run always continues. A losing run stops if it has stalled,
        or if it would end far behind the best run.
        """
        if len(errors) < 2 or max(errors) < _MIN_PASSES:
            return False
        *_, previous, latest = sorted(errors)
        drop_per_pass = max(errors[previous][0] - errors[latest][0], 0) / (latest - previous)
        final_error = errors[latest][0] - drop_per_pass * (max(self._grid.passes) - latest)
        run_best = min(error[0] for error in errors.values())
        overall_best = min(
            [run_best] + [trial.rmse for run in self._runs.values() for trial in run]
        )
        is_losing = final_error > _TIE_RATIO * overall_best
        has_stalled = final_error > run_best / _TIE_RATIO
        is_far_behind = final_error > _COMPETITIVE_RATIO * overall_best
        return bool(is_losing and (has_stalled or is_far_behind))


def _best_trial(trials: list[Trial]) -> Trial:
    """Return the trial with the lowest error. Ties go to fewer passes, then to the larger l2."""
    return min(trials, key=lambda trial: (trial.rmse, trial.passes, -trial.l2))
