"""Where each benchmark's files are: in gensim, in the data folder, or at a download address."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from countbridge._errors import NEEDS_GENSIM
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, requested_benchmarks
from countbridge._io.downloads import RemoteFile, Unavailable, locate
from countbridge._io.paths import StrPath

# Under gensim/test/test_data/.
GENSIM_FILES = {"ws": "wordsim353.tsv", "simlex": "simlex999.txt", "google": "questions-words.txt"}


def remote_files(benchmark: str) -> list[RemoteFile]:
    """The files of a benchmark that gensim does not ship."""
    lines = Path(__file__).with_name("downloads.tsv").read_text(encoding="utf-8").splitlines()
    return [RemoteFile(*rest) for owner, *rest in map(str.split, lines) if owner == benchmark]


def locate_benchmark(
    name: str, data_dir: StrPath | None = None, download: bool = True
) -> list[Path]:
    """The files of a benchmark in the catalogue. Raises Unavailable."""
    if name not in GENSIM_FILES:
        return [locate(file, data_dir, download) for file in remote_files(name)]
    gensim = find_spec("gensim")  # importing it takes a second
    if gensim and gensim.origin:
        path = Path(gensim.origin).parent / "test" / "test_data" / GENSIM_FILES[name]
        if path.is_file():
            return [path]
    raise Unavailable(f"its file {GENSIM_FILES[name]} {NEEDS_GENSIM}")


def missing_benchmarks(entries: Iterable[str], download: bool) -> dict[str, str]:
    """Map each of these published benchmarks that is not at hand to advice on supplying it."""
    missing = {}
    for name in (each for each in requested_benchmarks(entries) if each in BENCHMARK_NAMES):
        try:
            locate_benchmark(str(name), download=download)
        except Unavailable as error:
            missing[str(name)] = str(error)
    return missing
