"""Requests for memory and run time: a base, a share of the inputs' size, and more on each retry."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from countbridge._training.spec import TrainSpec

Request = Callable[..., int]  # Snakemake passes the arguments that a function names

_TRAINING_SCALING = 0.6  # threads share one reader and one memory bus, so 8 count as 3.5
_SNAKEMAKE_MB = 300  # a Slurm job holds two Snakemake processes beside its step
_TILE_COLUMNS = 16  # `lanes.LANES`, which Snakemake's own Python cannot import


def memory(base_mb: float, per_input_mb: float = 0) -> Request:
    """Megabytes, and half as many again on each retry."""

    def megabytes(wildcards: object, input: Iterable[str], attempt: int, threads: int = 1) -> int:
        needed = _SNAKEMAKE_MB + base_mb + per_input_mb * _megabytes(input)
        return math.ceil(needed * 1.5 ** (attempt - 1))

    return megabytes


def runtime(base_minutes: float, per_input_gb: float = 0) -> Request:
    """Minutes, and twice as many on each retry."""

    def minutes(wildcards: object, input: Iterable[str], attempt: int) -> int:
        needed = base_minutes + per_input_gb * _megabytes(input) / 1000
        return math.ceil(needed * 2.0 ** (attempt - 1))

    return minutes


def sgd_runtime(passes: int, columns: float) -> Request:
    """Ample: a thread's pass over 16 columns takes at most 8 seconds for each gigabyte."""

    def minutes(wildcards: object, input: Iterable[str], attempt: int, threads: int) -> int:
        rounds = math.ceil(columns / _TILE_COLUMNS / threads)
        return runtime(10, 16 * passes * rounds / 60)(wildcards, input, attempt)

    return minutes


def training_runtime(spec_of: Callable[[Any], TrainSpec]) -> Request:
    """A request for the model that a job's wildcards stand for."""

    def minutes(wildcards: Any, input: Iterable[str], attempt: int, threads: int) -> int:
        spec = spec_of(wildcards)
        per_gigabyte = _training_minutes(spec) / threads**_TRAINING_SCALING
        return runtime(10, per_gigabyte)(wildcards, input, attempt)

    return minutes


def _training_minutes(spec: TrainSpec) -> float:
    """For each gigabyte that is read: three times what a current core takes."""
    if spec.model == "svd":
        return spec.dim / 10
    if spec.model == "glove":
        return (0.003 if spec.backend == "native" else 0.06) * spec.dim * spec.epochs
    pairs = spec.context.window * (2 if spec.context.dyn == "none" else 1)
    minutes = pairs * (spec.neg + 1) * (1.5 + spec.dim / 100) * spec.epochs
    return minutes / 8 if spec.backend == "native" else minutes


def _megabytes(paths: Iterable[str]) -> float:
    # A missing input raises FileNotFoundError, which Snakemake takes as "ask again later".
    sizes = [os.stat(str(path)).st_size for path in paths]
    members = (file for path in paths if os.path.isdir(path) for file in Path(path).iterdir())
    return (sum(sizes) + sum(file.stat().st_size for file in members)) / 1e6
