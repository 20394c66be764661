"""Resource callables for `mem_mb` and `runtime`, which scale with input size and attempt number."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from countbridge._training.spec import TrainSpec

# Snakemake inspects a callable's signature, and passes only the arguments that it names.
ResourceFn = Callable[..., int]

# Training on n threads gives a speed-up of n ** 0.6, so 8 threads give 3.5. The speed-up is
# sublinear because the threads share one corpus reader and one memory bus.
_THREAD_SPEEDUP_EXPONENT = 0.6
_SNAKEMAKE_OVERHEAD_MB = 300  # a Slurm job runs two Snakemake processes besides the script
# SGD fits the target's dimensions in tiles of this many columns. It must equal `LANES` in
# _native/lanes.py, a module that Snakemake's environment cannot import.
_TILE_COLUMNS = 16


def memory(base_mb: float, per_input_mb: float = 0) -> ResourceFn:
    """Return a `mem_mb` callable, whose request grows by 50% with each retry.

    A job needs `base_mb`, plus `per_input_mb` megabytes for each megabyte of input.
    """

    def megabytes(wildcards: object, input: Iterable[str], attempt: int, threads: int = 1) -> int:
        needed = _SNAKEMAKE_OVERHEAD_MB + base_mb + per_input_mb * _input_megabytes(input)
        return math.ceil(needed * 1.5 ** (attempt - 1))

    return megabytes


def runtime(base_minutes: float, per_input_gb: float = 0) -> ResourceFn:
    """Return a `runtime` callable, whose request doubles with each retry.

    A job needs `base_minutes`, plus `per_input_gb` minutes for each gigabyte of input.
    """

    def minutes(wildcards: object, input: Iterable[str], attempt: int) -> int:
        needed = base_minutes + per_input_gb * _input_megabytes(input) / 1000
        return math.ceil(needed * 2.0 ** (attempt - 1))

    return minutes


def sgd_runtime(n_passes: int, n_columns: float) -> ResourceFn:
    """Return a `runtime` callable for fitting `n_columns` target dimensions with SGD.

    On one thread, a pass over one tile takes at most 8 seconds per gigabyte of input. The request
    doubles that to 16 seconds.
    """

    def minutes(wildcards: object, input: Iterable[str], attempt: int, threads: int) -> int:
        tiles_per_thread = math.ceil(n_columns / _TILE_COLUMNS / threads)
        return runtime(10, 16 * n_passes * tiles_per_thread / 60)(wildcards, input, attempt)

    return minutes


def training_runtime(get_spec: Callable[[Any], TrainSpec]) -> ResourceFn:
    """Return a `runtime` callable for training. `get_spec` maps wildcards to a `TrainSpec`."""

    def minutes(wildcards: Any, input: Iterable[str], attempt: int, threads: int) -> int:
        spec = get_spec(wildcards)
        per_gigabyte = _training_minutes_per_gb(spec) / threads**_THREAD_SPEEDUP_EXPONENT
        return runtime(10, per_gigabyte)(wildcards, input, attempt)

    return minutes


def _training_minutes_per_gb(spec: TrainSpec) -> float:
    """Estimate the training minutes per gigabyte of input on one core, with a threefold margin."""
    if spec.model == "svd":
        return spec.dim / 10
    if spec.model == "glove":
        return (0.003 if spec.backend == "native" else 0.06) * spec.dim * spec.epochs
    effective_window = spec.context.window * (2 if spec.context.dyn == "none" else 1)
    minutes = effective_window * (spec.neg + 1) * (1.5 + spec.dim / 100) * spec.epochs
    return minutes / 8 if spec.backend == "native" else minutes


def _input_megabytes(paths: Iterable[str]) -> float:
    """Return the total size of the input files and folders, in megabytes."""
    # A missing input raises FileNotFoundError, which makes Snakemake postpone the estimate.
    sizes = [os.stat(str(path)).st_size for path in paths]
    files_in_folders = (
        file for path in paths if os.path.isdir(path) for file in Path(path).iterdir()
    )
    return (sum(sizes) + sum(file.stat().st_size for file in files_in_folders)) / 1e6
