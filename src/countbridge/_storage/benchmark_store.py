"""Parsed benchmarks, kept with a run's results so that its jobs need no data folder."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from countbridge._evaluation.items import Analogies, Benchmark, Category, Relations, Similarity
from countbridge._storage.atomic import StrPath
from countbridge._storage.folders import Format, read_folder, write_folder

BENCHMARKS = Format("benchmarks", 1)


def write_benchmarks(path: StrPath, benchmarks: Iterable[Benchmark]) -> None:
    with write_folder(path, BENCHMARKS) as folder:
        folder.json("benchmarks", [asdict(each, dict_factory=_plain) for each in benchmarks])


def read_benchmarks(path: StrPath) -> list[Benchmark]:
    return [_benchmark(record) for record in read_folder(path, BENCHMARKS).json("benchmarks")]


def _plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in fields
    }


def _benchmark(record: dict[str, Any]) -> Benchmark:
    if "questions" in record:
        return Analogies(record["name"], _tuples(record["questions"]), record["parts"])
    if "pairs" in record:
        return Similarity(record["name"], _tuples(record["pairs"]), np.array(record["gold"]))
    return Relations(record["name"], [_category(each) for each in record["categories"]])


def _category(record: dict[str, Any]) -> Category:
    arrays = {key: np.array(record[key]) for key in ("gold", "choices", "least", "most")}
    return Category(
        record["name"], _tuples(record["prototypes"]), _tuples(record["pairs"]), **arrays
    )


def _tuples(items: list[list[str]]) -> list[Any]:
    return [tuple(item) for item in items]
