"""What happens before any job starts. This runs in Snakemake's own Python, without numpy."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

from countbridge._config import Config, parse_config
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
from countbridge._workflow.plan import Inputs, Plan, make_plan

_Result = TypeVar("_Result")


def launch(
    values: Mapping[str, Any], project: Path, is_main: bool, is_dry_run: bool
) -> tuple[Plan, Inputs]:
    """Check the config and find the data. Only the main process downloads: nodes may be offline."""
    config = parse_config(values)
    plan = make_plan(config, config.seed)
    download = is_main and not is_dry_run
    own = [
        entry
        for entry in map(str, requested_benchmarks(config.benchmarks))
        if entry not in BENCHMARK_NAMES
    ]
    corpus = _corpus(plan, download)
    if is_main:
        refuse_another_corpus(plan, corpus)
    vectors = {name: _vector_file(entry) for name, entry in config.vector_files.items()}
    at_hand, unavailable = _benchmarks(config, download) if is_main else ({}, {})
    if download:
        clear_dead_runs(Path(plan.root), project)
    packaged = known_corpus(config.corpus) in PACKAGED
    sizes = [] if packaged else [os.path.getsize(file) for file in corpus]
    return plan, Inputs(corpus, sizes, at_hand, unavailable, own, vectors)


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


def logged_errors(results: Path, since: float) -> list[str]:
    """The distinct one-line errors that this run's failed steps left in their logs."""
    logs = [*results.glob("logs/**/*.log"), *results.glob("seeds/*/logs/**/*.log")]
    recent = (log for log in sorted(logs) if log.stat().st_mtime >= since - 1)
    lines = (line for log in recent for line in log.read_text(errors="replace").splitlines())
    return list(dict.fromkeys(line for line in lines if line.startswith(ERROR_PREFIX)))


def _corpus(plan: Plan, download: bool) -> list[str]:
    known = known_corpus(plan.config.corpus)
    if known in PACKAGED:
        return [f"results/{known}/corpus.txt"]
    if known:
        try:
            return [str(locate(DOWNLOADS[known], download=download))]
        except Unavailable:
            if download:
                raise
            return []  # a dry run shows the jobs without fetching
    files = corpus_files(
        plan.config.corpus, leave_out=[plan.root, *plan.config.vector_files.values()]
    )
    for file in files:
        if not file.is_file() or not os.access(file, os.R_OK):
            raise CountbridgeError(f"{file}: is not a file that can be read; check `corpus`")
    if not any(file.stat().st_size for file in files):
        raise CountbridgeError(f"{files[0]}: is empty: it has no words; give text")
    return [str(file) for file in files]


def _vector_file(entry: str) -> str:
    file = user_path(entry)
    if not file.is_file() or not os.access(file, os.R_OK):
        raise CountbridgeError(
            f"config: `targets` names {entry!r}, which is neither a file that can be read nor one "
            f"of {', '.join(get_args(Model))}"
        )
    return str(file)


def _benchmarks(config: Config, download: bool) -> tuple[dict[str, int], dict[str, str]]:
    at_hand, unavailable = {}, {}
    for entry in map(str, requested_benchmarks(config.benchmarks)):
        if entry in GENSIM_FILES:
            at_hand[entry] = 0
        elif entry in BENCHMARK_NAMES:
            try:
                at_hand[entry] = crc32_of(*locate_benchmark(entry, download=download))
            except Unavailable as error:
                if config.require_benchmarks and download:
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
    return at_hand, unavailable
