"""Scores of one space on benchmarks, as a table."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path

import pandas as pd

from countbridge._api.spaces import Vectors, as_space
from countbridge._catalogue import BENCHMARK_NAMES, CATALOGUE, METRICS
from countbridge._errors import CountbridgeError, warn
from countbridge._evaluation.items import Benchmark
from countbridge._evaluation.scoring import score_each
from countbridge._storage.atomic import StrPath
from countbridge._storage.benchmarks import load_benchmark
from countbridge._storage.datasets import Unavailable

_COLUMNS = ["benchmark", "metric", "score", "covered", "total", "note"]


@dataclass(frozen=True)
class _Missing:
    name: str
    reason: str


def evaluate(
    vectors: Vectors,
    benchmarks: StrPath | Iterable[StrPath] | None = None,
    *,
    data_dir: StrPath | None = None,
    threads: int | None = None,
    skip_bad_rows: bool = False,
) -> pd.DataFrame:
    """Score a Space, gensim's KeyedVectors or a vector file.

    `benchmarks` are names, such as "men", or files of word pairs or analogies; by default, all
    thirteen. The table has the columns benchmark, metric, score, covered, total and note. A score
    is NaN if nothing is covered, or if the benchmark is unavailable; the note then says so. If no
    benchmark at all is available, that is an error.
    """
    wanted = _load(_requested(benchmarks), data_dir)
    at_hand = [each for each in wanted if not isinstance(each, _Missing)]
    space = as_space(vectors, skip_bad_rows=skip_bad_rows)
    results = iter(score_each(space, at_hand, threads))
    rows = []
    for each in wanted:
        if isinstance(each, _Missing):
            entry, note = CATALOGUE[each.name], f"unavailable: {each.reason}"
            warn(f"{each.name} is {note}")
            rows += [(each.name, name, nan, 0, entry.items, note) for name in METRICS[entry.kind]]
            continue
        for scored in next(results):
            note = "" if scored.covered else "no item is covered"
            rows.append(
                (scored.benchmark, scored.metric, scored.score, scored.covered, scored.total, note)
            )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _requested(benchmarks: StrPath | Iterable[StrPath] | None) -> list[StrPath]:
    if benchmarks is None:
        return list(BENCHMARK_NAMES)
    given = [benchmarks] if isinstance(benchmarks, str | os.PathLike) else list(benchmarks)
    if not given:
        raise CountbridgeError(f"name a file or a benchmark: {', '.join(BENCHMARK_NAMES)}")
    requested: list[StrPath] = []
    for each in given:
        name = each.lower() if isinstance(each, str) else None
        if name == "all":
            requested += BENCHMARK_NAMES
        else:
            requested.append(name if name and name in CATALOGUE else Path(each))
    return list(dict.fromkeys(requested))


def _load(requested: list[StrPath], data_dir: StrPath | None) -> list[Benchmark | _Missing]:
    if data_dir is not None and not Path(data_dir).expanduser().is_dir():
        warn(f"{data_dir}: the data folder does not exist")
    loaded: list[Benchmark | _Missing] = []
    for each in requested:
        try:
            loaded.append(load_benchmark(each, data_dir))
        except Unavailable as error:
            loaded.append(_Missing(str(each), str(error)))
    missing = [each for each in loaded if isinstance(each, _Missing)]
    if len(missing) == len(loaded):
        names = ", ".join(each.name for each in missing)
        raise CountbridgeError(f"{names}: unavailable: {missing[0].reason}")
    # A file is named by its stem, unless that would give two benchmarks one name.
    uses = Counter(each.name for each in loaded)
    return [
        replace(each, name=str(source)) if uses[each.name] > 1 else each
        for each, source in zip(loaded, requested, strict=True)
    ]
