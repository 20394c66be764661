"""The step that parses the benchmarks at hand, so that later jobs need no data folder."""

from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from countbridge._errors import CountbridgeError
from countbridge._storage.benchmark_store import read_benchmarks, write_benchmarks
from countbridge._storage.benchmarks import load_benchmark
from countbridge._storage.tables import write_table


def gather_benchmarks(entries: Iterable[str], out: str) -> None:
    benchmarks = [load_benchmark(entry) for entry in entries]
    for name, uses in Counter(benchmark.name for benchmark in benchmarks).items():
        if uses > 1:
            raise CountbridgeError(
                f"config: two of `benchmarks` are called {name!r}; rename a file"
            )
    write_benchmarks(out, benchmarks)


def write_availability(benchmarks: str, unavailable: Mapping[str, str], out: str) -> None:
    rows = [(benchmark.name, True, None) for benchmark in read_benchmarks(benchmarks)]
    missing = [(name, False, note) for name, note in unavailable.items()]
    write_table(out, pd.DataFrame([*rows, *missing], columns=["benchmark", "available", "note"]))
