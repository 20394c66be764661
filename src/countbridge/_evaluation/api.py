"""`cb.evaluate`: the scores of one space on benchmarks, as a table."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import nan
from pathlib import Path

import pandas as pd

from countbridge._errors import CountbridgeError, warn
from countbridge._evaluation.benchmark_files import load_benchmark
from countbridge._evaluation.benchmarks import Benchmark
from countbridge._evaluation.catalogue import (
    BENCHMARK_NAMES,
    CATALOGUE,
    METRICS,
    requested_benchmarks,
)
from countbridge._evaluation.scoring import score_each
from countbridge._io.downloads import Unavailable
from countbridge._io.paths import StrPath, public_names, user_path
from countbridge._options import check_keywords
from countbridge._spaces.matching import examples
from countbridge._spaces.space import Space, without_zero_rows
from countbridge._spaces.vector_files import Vectors, as_space

_COLUMNS = ["benchmark", "metric", "score", "covered", "total", "note"]


@dataclass(frozen=True)
class _Missing:
    name: str
    reason: str


@check_keywords()
def evaluate(
    vectors: Vectors,
    benchmarks: StrPath | Iterable[StrPath] | None = None,
    *,
    data_dir: StrPath | None = None,
    threads: int | None = None,
    skip_bad_rows: bool = False,
) -> pd.DataFrame:
    """Score vectors on word-similarity and analogy benchmarks.

    Args:
        vectors: A `Space` (dense or sparse), gensim's `KeyedVectors`, or a vector file.
        benchmarks: Names such as "men", or files of word pairs or analogies. By default, all
            thirteen.
        data_dir: A folder of benchmark files; by default `$COUNTBRIDGE_DATA`. What it lacks is
            downloaded.
        threads: By default all cores. The scores do not depend on it.
        skip_bad_rows: As for `read_vectors`.

    Returns:
        A row for each `benchmark` and `metric`. `score` is Spearman's correlation (-1 to 1) or an
        accuracy (0 to 1), on the `covered` items of the `total`. It is NaN if none is covered or
        the benchmark is unavailable, and `note` then says so. If all are unavailable, that is an
        error.

    Example:
        >>> space = cb.Space(["tiger", "cat", "book", "paper"], [[1, 0], [9, 1], [0, 1], [1, 3]])
        >>> cb.evaluate(space, "ws")[["metric", "covered", "total"]]
             metric  covered  total
        0  spearman        3    353
    """
    wanted = _load_requested(benchmarks, data_dir)  # first, since the vectors are slower
    space = as_space(vectors, skip_bad_rows=skip_bad_rows)
    at_hand = [each for each in wanted if not isinstance(each, _Missing)]
    space = without_zero_rows(space, "the space")
    results = iter(score_each(space, at_hand, threads))
    rows = []
    for each in wanted:
        if isinstance(each, _Missing):
            entry, note = CATALOGUE[each.name], f"unavailable: {each.reason}"
            warn(f"{each.name} is {note}")
            rows += [(each.name, name, nan, 0, entry.items, note) for name in METRICS[entry.kind]]
            continue
        for scored in next(results):
            note = "" if scored.covered else _why_uncovered(each, space)
            rows.append(
                (scored.benchmark, scored.metric, scored.score, scored.covered, scored.total, note)
            )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _why_uncovered(benchmark: Benchmark, space: Space) -> str:
    lacking = sorted(benchmark.words.difference(space.words))
    middle = space.words[len(space) // 100 :]  # the very first are often punctuation
    return (
        f"no item is covered; it has {examples(lacking)}, and the vectors have {examples(middle)}"
    )


def _requested(benchmarks: StrPath | Iterable[StrPath] | None) -> list[StrPath]:
    given = "all" if benchmarks is None else benchmarks
    requested = requested_benchmarks([given] if isinstance(given, str | os.PathLike) else given)
    if not requested:
        raise CountbridgeError(f"name a file or a benchmark: {', '.join(BENCHMARK_NAMES)}")
    return list(dict.fromkeys(each if each in CATALOGUE else Path(each) for each in requested))


def _load_requested(
    benchmarks: StrPath | Iterable[StrPath] | None, data_dir: StrPath | None
) -> list[Benchmark | _Missing]:
    requested = _requested(benchmarks)
    if data_dir is not None and not user_path(data_dir).is_dir():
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
        replace(each, name=name) if uses[each.name] > 1 else each
        for each, name in zip(loaded, public_names(requested), strict=True)
    ]
