"""Find and check the files that the config names. Nothing is downloaded or written here."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from countbridge._config import Config
from countbridge._errors import CountbridgeError
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, requested_benchmarks
from countbridge._evaluation.downloads import GENSIM_FILES, locate_benchmark
from countbridge._io.checksums import crc32_of
from countbridge._io.downloads import Unavailable, local_path
from countbridge._io.paths import user_path
from countbridge._text.files import DOWNLOADS, PACKAGED, corpus_files, known_corpus
from countbridge._training.spec import Model
from countbridge._workflow.sweep import Sweep

_MODEL_FILES = ("*.safetensors", "tokenizer.json", "vocab.txt", "vocab.json", "merges.txt")


@dataclass(frozen=True)
class Inputs:
    """The files that each value in the config stands for. A sweep may list several values."""

    corpora: dict[tuple[str, ...], list[str]]
    vectors: dict[str, list[str]]

    def vector_files(self, config: Config) -> list[str]:
        """List the files of all the targets that are not trained."""
        return [file for entry in config.vector_files.values() for file in self.vectors[entry]]


def find_inputs(sweep: Sweep, results: Path) -> Inputs:
    """Find the corpora and the vector files, and refuse a missing file before any job starts."""
    configs = sweep.configs
    vectors = dict.fromkeys(entry for config in configs for entry in config.vector_files.values())
    corpora = {
        corpus: _corpus_files(corpus, [results, *vectors])
        for corpus in dict.fromkeys(config.corpus for config in configs)
    }
    for entry in (entry for config in configs for entry in config.own_benchmarks):
        if not Path(entry).is_file():
            raise CountbridgeError(
                f"config: `benchmarks` names {entry!r}, which is neither a file nor one of all, "
                + ", ".join(BENCHMARK_NAMES)
            )
    return Inputs(corpora, {entry: _vector_files(entry) for entry in vectors})


def available_benchmarks(config: Config) -> dict[str, int | None]:
    """Map each benchmark that is on disk to its checksum.

    Under `require_benchmarks`, a missing one is listed too, so that loading it fails.
    """
    found: dict[str, int | None] = {}
    for entry in map(str, requested_benchmarks(config.benchmarks)):
        if entry in GENSIM_FILES or config.require_benchmarks:
            found[entry] = None
        if entry not in BENCHMARK_NAMES:
            found[entry] = crc32_of(Path(entry))
        elif entry not in GENSIM_FILES:
            with suppress(Unavailable):
                found[entry] = crc32_of(*locate_benchmark(entry, download=False))
    return found


def _corpus_files(corpus: Sequence[str], leave_out: Sequence[str | Path]) -> list[str]:
    if known := known_corpus(corpus):  # a rule makes or downloads it
        is_packaged = known in PACKAGED
        return [f"results/{known}/corpus.txt" if is_packaged else str(local_path(DOWNLOADS[known]))]
    files = corpus_files(corpus, leave_out)
    for file in files:
        if not file.is_file() or not os.access(file, os.R_OK):
            raise CountbridgeError(f"{file}: is not a file that can be read; check `corpus`")
    if not any(file.stat().st_size for file in files):
        raise CountbridgeError(f"{files[0]}: is empty: it has no words; give text")
    return list(map(str, files))


def _vector_files(entry: str) -> list[str]:
    path = user_path(entry)
    of_model = (file for pattern in _MODEL_FILES for file in sorted(path.glob(pattern)))
    files = list(of_model) if path.is_dir() else [path]
    if not files or not all(file.is_file() and os.access(file, os.R_OK) for file in files):
        raise CountbridgeError(
            f"config: `targets` names {entry!r}, which is neither a file that can be read, nor a "
            f"model's folder, nor one of {', '.join(get_args(Model))}"
        )
    return list(map(str, files))
