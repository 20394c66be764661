"""Find and validate the input files named in the config, without downloading or writing any."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from countbridge._config import Config
from countbridge._errors import CountbridgeError
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, expand_benchmark_names
from countbridge._evaluation.downloads import GENSIM_FILES, locate_benchmark
from countbridge._io.checksums import file_crc32
from countbridge._io.downloads import DataUnavailableError, local_path
from countbridge._io.paths import user_path
from countbridge._text.files import (
    DOWNLOADABLE_CORPORA,
    PACKAGED_CORPORA,
    builtin_corpus_name,
    corpus_files,
)
from countbridge._training.spec import Model
from countbridge._workflow.sweep import Sweep

_MODEL_FILE_PATTERNS = ("*.safetensors", "tokenizer.json", "vocab.txt", "vocab.json", "merges.txt")


@dataclass(frozen=True)
class Inputs:
    """The user's input files.

    `corpora` maps each value of the config key `corpus` to its files. There can be several values,
    because `sweep` may vary the corpus.

    An imported target is an entry of the config key `targets` that gives the path of the user's own
    vectors: a vector file or a model folder. `vectors` maps each such path to the files to read.
    """

    corpora: dict[tuple[str, ...], list[str]]
    vectors: dict[str, list[str]]

    def vector_files(self, config: Config) -> list[str]:
        """List the files of all the imported targets in `config`."""
        target_paths = config.vector_files.values()
        return [file for path in target_paths for file in self.vectors[path]]


def find_inputs(sweep: Sweep, results: Path) -> Inputs:
    """Resolve the corpora and vector files, so that a missing file fails before any job starts."""
    configs = sweep.configs
    imported_targets = dict.fromkeys(
        entry for config in configs for entry in config.vector_files.values()
    )
    corpora = {
        corpus: _corpus_files(corpus, [results, *imported_targets])
        for corpus in dict.fromkeys(config.corpus for config in configs)
    }
    for entry in (entry for config in configs for entry in config.benchmark_paths):
        if not Path(entry).is_file():
            raise CountbridgeError(
                f"config: {entry!r} in `benchmarks` is not a file or known name; use `all`, or "
                f"choose from {', '.join(BENCHMARK_NAMES)}"
            )
    return Inputs(corpora, {entry: _vector_files(entry) for entry in imported_targets})


def benchmark_checksums(config: Config) -> dict[str, int | None]:
    """Map the name of each available benchmark to its checksum.

    The checksum is None for a benchmark that ships with gensim. If `require_benchmarks` is set,
    missing benchmarks are also listed with None, so that the job that loads them fails.
    """
    checksums: dict[str, int | None] = {}
    for entry in map(str, expand_benchmark_names(config.benchmarks)):
        if entry in GENSIM_FILES or config.require_benchmarks:
            checksums[entry] = None
        if entry not in BENCHMARK_NAMES:
            checksums[entry] = file_crc32(Path(entry))
        elif entry not in GENSIM_FILES:
            with suppress(DataUnavailableError):
                checksums[entry] = file_crc32(*locate_benchmark(entry, download=False))
    return checksums


def _corpus_files(corpus: Sequence[str], exclude: Sequence[str | Path]) -> list[str]:
    if builtin_name := builtin_corpus_name(corpus):
        # The file need not exist yet, because a Snakemake rule builds or downloads it.
        is_packaged = builtin_name in PACKAGED_CORPORA
        return [
            f"results/{builtin_name}/corpus.txt"
            if is_packaged
            else str(local_path(DOWNLOADABLE_CORPORA[builtin_name]))
        ]
    files = corpus_files(corpus, exclude)
    for file in files:
        if not file.is_file() or not os.access(file, os.R_OK):
            raise CountbridgeError(f"{file}: is not a readable file; check `corpus`")
    if not any(file.stat().st_size for file in files):
        raise CountbridgeError(f"{files[0]}: is empty; set `corpus` to a file that contains text")
    return list(map(str, files))


def _vector_files(entry: str) -> list[str]:
    """List an imported target's files: a vector file, or a model's weights and tokeniser."""
    path = user_path(entry)
    model_files = (file for pattern in _MODEL_FILE_PATTERNS for file in sorted(path.glob(pattern)))
    files = list(model_files) if path.is_dir() else [path]
    if not files or not all(file.is_file() and os.access(file, os.R_OK) for file in files):
        raise CountbridgeError(
            f"config: {entry!r} in `targets` is not a readable file or model folder; to train "
            f"the vectors instead, choose from {', '.join(get_args(Model))}"
        )
    return list(map(str, files))
