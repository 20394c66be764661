"""What happens before any job starts. This runs in Snakemake's own Python, without numpy."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from countbridge._errors import ERROR_PREFIX, CountbridgeError, describe, warn
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, requested_benchmarks
from countbridge._evaluation.downloads import GENSIM_FILES, locate_benchmark
from countbridge._io.checksums import crc32_of
from countbridge._io.downloads import Unavailable, locate
from countbridge._io.paths import user_path
from countbridge._text.files import DOWNLOADS, PACKAGED, corpus_files, known_corpus
from countbridge._training.spec import Model
from countbridge._workflow.dead_runs import clear_dead_runs
from countbridge._workflow.findings import refuse_another_corpus
from countbridge._workflow.inputs import BenchmarkFiles, CorpusFiles, Inputs, VectorFiles
from countbridge._workflow.plan import make_plan
from countbridge._workflow.sweep import Sweep

_Result = TypeVar("_Result")
_MODEL_FILES = ("*.safetensors", "tokenizer.json", "vocab.txt", "vocab.json", "merges.txt")


def launch(
    values: Mapping[str, Any], project: Path, is_main: bool, is_dry_run: bool
) -> tuple[Sweep, Inputs]:
    """Check the config and find the data. Only the main process downloads: nodes may be offline."""
    sweep = Sweep(values)
    plan, configs, download = make_plan(sweep), sweep.configs, is_main and not is_dry_run
    vectors = dict.fromkeys(entry for config in configs for entry in config.vector_files.values())
    corpora = {
        corpus: _corpus(corpus, [plan.root, *vectors], download)
        for corpus in dict.fromkeys(config.corpus for config in configs)
    }
    if is_main:
        refuse_another_corpus(plan, corpora[plan.config.corpus].files)
    vector_files = {entry: _vector_files(entry) for entry in vectors}
    required = any(config.require_benchmarks for config in configs)
    benchmarks = {
        listed: _benchmarks(listed if is_main else (), required, download)
        for listed in dict.fromkeys(config.benchmarks for config in configs)
    }
    if download:
        clear_dead_runs(Path(plan.root), project)
    return sweep, Inputs(corpora, vector_files, benchmarks)


def checked(function: Callable[..., _Result], *arguments: Any, quiet: bool = False) -> _Result:
    """Call it, and end the run with one line if the user has something to mend."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            result = function(*arguments)
    except (CountbridgeError, OSError) as error:
        sys.exit(f"{ERROR_PREFIX}{describe(error)}")
    except ModuleNotFoundError as error:
        sys.exit(f"{ERROR_PREFIX}Snakemake's Python lacks {error.name}; see envs/launcher.txt")
    if not quiet:
        for warning in caught:
            print(f"countbridge: warning: {warning.message}", file=sys.stderr)
    return result


def _corpus(corpus: Sequence[str], leave_out: Sequence[str], download: bool) -> CorpusFiles:
    known = known_corpus(corpus)
    if known in PACKAGED:
        return CorpusFiles([f"results/{known}/corpus.txt"], [])
    if known:
        try:
            files = [locate(DOWNLOADS[known], download=download)]
        except Unavailable:
            if download:
                raise
            return CorpusFiles([], [])  # a dry run shows the jobs without fetching
    else:
        files = corpus_files(corpus, leave_out)
    for file in files:
        if not file.is_file() or not os.access(file, os.R_OK):
            raise CountbridgeError(f"{file}: is not a file that can be read; check `corpus`")
    sizes = [file.stat().st_size for file in files]
    if not any(sizes):
        raise CountbridgeError(f"{files[0]}: is empty: it has no words; give text")
    return CorpusFiles(list(map(str, files)), sizes)


def _vector_files(entry: str) -> VectorFiles:
    path = user_path(entry)
    of_model = (file for pattern in _MODEL_FILES for file in sorted(path.glob(pattern)))
    files = list(of_model) if path.is_dir() else [path]
    if not files or not all(file.is_file() and os.access(file, os.R_OK) for file in files):
        raise CountbridgeError(
            f"config: `targets` names {entry!r}, which is neither a file that can be read, nor a "
            f"model's folder, nor one of {', '.join(get_args(Model))}"
        )
    return VectorFiles(str(path), list(map(str, files)), sum(file.stat().st_size for file in files))


def _benchmarks(listed: Sequence[str], required: bool, download: bool) -> BenchmarkFiles:
    at_hand, unavailable = {}, {}
    for entry in map(str, requested_benchmarks(listed)):
        if entry in GENSIM_FILES:
            at_hand[entry] = 0
        elif entry in BENCHMARK_NAMES:
            try:
                at_hand[entry] = crc32_of(*locate_benchmark(entry, download=download))
            except Unavailable as error:
                if required and download:
                    raise
                unavailable[entry] = str(error)
        elif Path(entry).is_file():
            at_hand[entry] = crc32_of(Path(entry))
        else:
            raise CountbridgeError(
                f"config: `benchmarks` names {entry!r}, which is neither a file nor one of all, "
                + ", ".join(BENCHMARK_NAMES)
            )
    if unavailable:
        warn(f"going on without {', '.join(unavailable)}; the report says how to supply them")
    return BenchmarkFiles(at_hand, unavailable)
