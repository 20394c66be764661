"""Locate benchmark files. Some ship with gensim; the rest are in the data folder or the cache."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from countbridge._errors import NEEDS_GENSIM
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, expand_benchmark_names
from countbridge._io.downloads import DataUnavailableError, RemoteFile, locate_file
from countbridge._io.paths import StrPath

# Benchmarks that ship with gensim, in gensim/test/test_data/.
GENSIM_FILES = {"ws": "wordsim353.tsv", "simlex": "simlex999.txt", "google": "questions-words.txt"}


def remote_files(benchmark: str) -> list[RemoteFile]:
    """Return the downloadable files of a benchmark that does not ship with gensim."""
    lines = Path(__file__).with_name("downloads.tsv").read_text(encoding="utf-8").splitlines()
    return [RemoteFile(*fields) for name, *fields in map(str.split, lines) if name == benchmark]


def locate_benchmark(
    name: str, data_dir: StrPath | None = None, download: bool = True
) -> list[Path]:
    """Return the local paths of a published benchmark's files, or raise `DataUnavailableError`."""
    if name not in GENSIM_FILES:
        return [locate_file(file, data_dir, download) for file in remote_files(name)]
    gensim_spec = find_spec("gensim")  # avoids importing gensim, which takes a second
    if gensim_spec and gensim_spec.origin:
        path = Path(gensim_spec.origin).parent / "test" / "test_data" / GENSIM_FILES[name]
        if path.is_file():
            return [path]
    raise DataUnavailableError(f"the file {GENSIM_FILES[name]} {NEEDS_GENSIM}")


def missing_benchmarks(names: Iterable[str], download: bool) -> dict[str, str]:
    """Map the name of each unavailable benchmark to a message that says how to obtain it."""
    missing = {}
    for name in (entry for entry in expand_benchmark_names(names) if entry in BENCHMARK_NAMES):
        try:
            locate_benchmark(str(name), download=download)
        except DataUnavailableError as error:
            missing[str(name)] = str(error)
    return missing
