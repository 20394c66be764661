"""The public `evaluate` function, which scores word vectors on benchmarks."""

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
    expand_benchmark_names,
)
from countbridge._evaluation.scoring import score_per_benchmark
from countbridge._io.downloads import DataUnavailableError
from countbridge._io.paths import StrPath, anonymize_paths, user_path
from countbridge._options import check_keywords, option
from countbridge._spaces.matching import format_examples
from countbridge._spaces.space import Space, drop_zero_rows
from countbridge._spaces.vector_files import Vectors, as_space

_COLUMNS = ["benchmark", "metric", "score", "covered", "total", "note"]


@dataclass(frozen=True)
class _UnavailableBenchmark:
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
    """Evaluate word vectors on word similarity and analogy benchmarks.

    Similarity is scored by the Spearman correlation between cosine similarities and human ratings.
    Analogies are scored by accuracy, under both 3CosAdd and 3CosMul. Matching is case-insensitive,
    and pairs or questions with an out-of-vocabulary word are excluded.

    SemEval-2012 is scored by MaxDiff accuracy and Spearman correlation. Its task is to rate how
    well word pairs fit a semantic relation, given a few prototype pairs. A relation is scored if at
    least one prototype has both words in the vocabulary. A candidate pair with an out-of-vocabulary
    word is given a rating of 0. For this benchmark, `total` and `covered` count relations.

    Args:
        vectors: A `Space` (dense or sparse), gensim `KeyedVectors`, or the path to a vector file.
        benchmarks: One or more benchmark names, such as "men", or paths to files of word pairs or
            analogies. Defaults to all thirteen published benchmarks.
        data_dir: Folder of benchmark files. Defaults to `$COUNTBRIDGE_DATA`. Missing files are
            downloaded.
        threads: Number of threads. Defaults to all cores, and does not affect the result.
        skip_bad_rows: When reading a vector file, skip rows that contain NaN, infinity or a word
            that cannot be decoded, instead of raising an error.

    Returns:
        A data frame with one row per `benchmark` and `metric`. `total` is the number of items, and
        `covered` is the number that could be scored. `score` is a Spearman correlation (-1 to 1) or
        an accuracy (0 to 1) on the covered items. The score is NaN if the benchmark is unavailable
        or no item is covered, and `note` then explains why.

    Raises:
        CountbridgeError: If a benchmark is unknown or malformed, if every requested benchmark is
            unavailable, or if the vectors cannot be read or are not finite.

    Example:
        >>> space = cb.Space(["tiger", "cat", "book", "paper"], [[1, 0], [9, 1], [0, 1], [1, 3]])
        >>> cb.evaluate(space, "ws")[["metric", "covered", "total"]]
             metric  covered  total
        0  spearman        3    353

    References:
        - Mikolov et al. (2013). Linguistic regularities in continuous space word representations.
          NAACL.
        - Levy and Goldberg (2014). Linguistic regularities in sparse and explicit word
          representations. CoNLL.
    """
    # Load the benchmarks first, so that a bad name fails before the slow read of the vectors.
    all_benchmarks = _load_requested(benchmarks, data_dir)
    space = as_space(vectors, skip_bad_rows=skip_bad_rows)
    available = [
        benchmark
        for benchmark in all_benchmarks
        if not isinstance(benchmark, _UnavailableBenchmark)
    ]
    space = drop_zero_rows(space, "the space")
    results = iter(score_per_benchmark(space, available, threads))
    rows = []
    for benchmark in all_benchmarks:
        if isinstance(benchmark, _UnavailableBenchmark):
            catalogue_entry, note = CATALOGUE[benchmark.name], f"unavailable: {benchmark.reason}"
            warn(f"{benchmark.name} is {note}")
            rows += [
                (benchmark.name, metric, nan, 0, catalogue_entry.items, note)
                for metric in METRICS[catalogue_entry.kind]
            ]
            continue
        for result in next(results):
            note = "" if result.n_covered else _no_coverage_note(benchmark, space)
            rows.append(
                (
                    result.benchmark,
                    result.metric,
                    result.score,
                    result.n_covered,
                    result.total,
                    note,
                )
            )
    return pd.DataFrame(rows, columns=_COLUMNS)


def _no_coverage_note(benchmark: Benchmark, space: Space) -> str:
    """Explain zero coverage, by showing sample words from the benchmark and the vocabulary."""
    oov_words = sorted(benchmark.words.difference(space.words))
    typical_words = space.words[len(space) // 100 :]  # the first words are often punctuation
    return (
        f"no item is covered; the benchmark has words such as {format_examples(oov_words)}, "
        f"but the vocabulary has words such as {format_examples(typical_words)}"
    )


def _resolve_names(benchmarks: StrPath | Iterable[StrPath] | None) -> list[StrPath]:
    """Return the distinct requested benchmarks, as catalogue names or as `Path` objects."""
    entries = "all" if benchmarks is None else benchmarks
    requested = expand_benchmark_names(
        [entries] if isinstance(entries, str | os.PathLike) else entries
    )
    if not requested:
        raise CountbridgeError(
            f"{option('benchmarks')} is empty; pass a file or choose from "
            f"{', '.join(BENCHMARK_NAMES)}"
        )
    return list(dict.fromkeys(entry if entry in CATALOGUE else Path(entry) for entry in requested))


def _load_requested(
    benchmarks: StrPath | Iterable[StrPath] | None, data_dir: StrPath | None
) -> list[Benchmark | _UnavailableBenchmark]:
    """Load the requested benchmarks. Some may be unavailable, but it is an error if all are."""
    requested = _resolve_names(benchmarks)
    if data_dir is not None and not user_path(data_dir).is_dir():
        warn(f"{data_dir}: the data folder does not exist")
    loaded: list[Benchmark | _UnavailableBenchmark] = []
    for entry in requested:
        try:
            loaded.append(load_benchmark(entry, data_dir))
        except DataUnavailableError as error:
            loaded.append(_UnavailableBenchmark(str(entry), str(error)))
    unavailable = [
        benchmark for benchmark in loaded if isinstance(benchmark, _UnavailableBenchmark)
    ]
    if len(unavailable) == len(loaded):
        names = ", ".join(benchmark.name for benchmark in unavailable)
        raise CountbridgeError(f"{names}: unavailable: {unavailable[0].reason}")
    # A benchmark read from a file is named after the file's stem. If two benchmarks would have the
    # same name, use the file's path instead.
    name_counts = Counter(benchmark.name for benchmark in loaded)
    return [
        replace(benchmark, name=name) if name_counts[benchmark.name] > 1 else benchmark
        for benchmark, name in zip(loaded, anonymize_paths(requested), strict=True)
    ]
