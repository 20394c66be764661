"""Parsed benchmarks and their scores as folders, so that later jobs need no data folder."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from countbridge._benchmarks.items import Analogies, Benchmark, Category, Relations, Similarity
from countbridge._benchmarks.scored import Scored
from countbridge._errors import CountbridgeError
from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath

BENCHMARKS = Format("benchmarks", 1)
SCORES = Format("scores", 1)


def write_benchmarks(path: StrPath, benchmarks: Sequence[Benchmark]) -> None:
    """Store parsed benchmarks. Scores are told apart by name, so names must differ."""
    for name, uses in Counter(benchmark.name for benchmark in benchmarks).items():
        if uses > 1:
            raise CountbridgeError(f"two of `benchmarks` are called {name!r}; rename a file")
    with write_folder(path, BENCHMARKS) as folder:
        folder.json("benchmarks", [asdict(each, dict_factory=_plain) for each in benchmarks])


def read_benchmarks(path: StrPath) -> list[Benchmark]:
    """The stored benchmarks, in their order."""
    return [_benchmark(record) for record in read_folder(path, BENCHMARKS).json("benchmarks")]


def write_scores(path: StrPath, scores: Mapping[str, Sequence[Scored]]) -> None:
    """Store the results of named spaces. Their arrays are joined in the order of the index."""
    results = [scored for each in scores.values() for scored in each]
    golds = [scored.gold for scored in results if scored.gold is not None]
    index = {
        space: [[s.benchmark, s.metric, s.total, s.covered, s.gold is not None] for s in each]
        for space, each in scores.items()
    }
    with write_folder(path, SCORES) as folder:
        folder.json("index", index)
        folder.array("items", np.concatenate([np.zeros(0, np.int64), *(s.items for s in results)]))
        folder.array("values", np.concatenate([np.zeros(0), *(s.values for s in results)]))
        folder.array("gold", np.concatenate([np.zeros(0), *golds]))


def read_scores(path: StrPath) -> dict[str, list[Scored]]:
    """The stored results, by the name of their space."""
    folder = read_folder(path, SCORES)
    items, values, golds = (np.array(folder.array(name)) for name in ("items", "values", "gold"))
    scores: dict[str, list[Scored]] = {}
    for space, entries in folder.json("index").items():
        scores[space] = []
        for benchmark, metric, total, covered, has_gold, *_ in entries:
            gold, golds = (golds[:covered], golds[covered:]) if has_gold else (None, golds)
            scored = Scored(benchmark, metric, total, items[:covered], values[:covered], gold)
            scores[space].append(scored)
            items, values = items[covered:], values[covered:]
    return scores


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
