"""Requests for memory and run time: a base, a share of the inputs' size, and more on each retry."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path

_Request = Callable[[object, Iterable[str], int], int]


def memory(base_mb: float = 600, per_input_mb: float = 2) -> _Request:
    def megabytes(wildcards: object, input: Iterable[str], attempt: int) -> int:
        return math.ceil((base_mb + per_input_mb * _megabytes(input)) * 1.5 ** (attempt - 1))

    return megabytes


def runtime(base_minutes: float = 10, per_input_gb: float = 10) -> _Request:
    def minutes(wildcards: object, input: Iterable[str], attempt: int) -> int:
        gigabytes = _megabytes(input) / 1000
        return math.ceil((base_minutes + per_input_gb * gigabytes) * 2.0 ** (attempt - 1))

    return minutes


def _megabytes(paths: Iterable[str]) -> float:
    # A missing input raises FileNotFoundError, which Snakemake takes as "ask again later".
    sizes = [os.stat(str(path)).st_size for path in paths]
    members = (file for path in paths if os.path.isdir(path) for file in Path(path).iterdir())
    return (sum(sizes) + sum(file.stat().st_size for file in members)) / 1e6
