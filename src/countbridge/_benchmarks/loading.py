"""Benchmarks by name, or from a user's file."""

from difflib import get_close_matches

from countbridge._benchmarks.catalogue import BENCHMARK_NAMES, CATALOGUE
from countbridge._benchmarks.item_files import read_benchmark_table
from countbridge._benchmarks.items import Benchmark
from countbridge._benchmarks.locating import locate_benchmark
from countbridge._benchmarks.semeval_files import read_semeval
from countbridge._errors import CountbridgeError, printable
from countbridge._io.compression import plain_name
from countbridge._io.paths import StrPath, user_path


def load_benchmark(name_or_path: StrPath, data_dir: StrPath | None = None) -> Benchmark:
    """A string that names a benchmark of the catalogue means that one. Anything else is a file."""
    if isinstance(name_or_path, str) and name_or_path.lower() in CATALOGUE:
        return _published(name_or_path.lower(), data_dir)
    path = user_path(name_or_path)
    if not path.exists():
        near = get_close_matches(path.name.lower(), BENCHMARK_NAMES, n=1)
        hint = f"did you mean {near[0]}?" if near else f"the names are {', '.join(BENCHMARK_NAMES)}"
        raise CountbridgeError(f"{path}: is neither a file nor the name of a benchmark; {hint}")
    return read_benchmark_table(path, printable(plain_name(path).stem))


def _published(name: str, data_dir: StrPath | None) -> Benchmark:
    entry = CATALOGUE[name]
    files = locate_benchmark(name, data_dir)
    benchmark: Benchmark
    if entry.kind == "relations":
        benchmark = read_semeval(name, files)
    else:
        benchmark = read_benchmark_table(files[0], name)
    if len(benchmark) != entry.items:
        raise CountbridgeError(
            f"{files[0]}: has {len(benchmark):,} items, and {entry.title} has {entry.items:,}; "
            "restore the published file, or give yours by its path"
        )
    return benchmark
