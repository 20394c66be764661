"""Helpers for the benchmark scripts, which time countbridge and a baseline in the same run."""

import argparse
import html
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(os.environ.get("COUNTBRIDGE_HOME") or ROOT / ".countbridge")
RESULTS = ROOT / "results" / "nltk"
NEWS_VECTORS = "models/word2vec_sample/pruned.word2vec.txt"  # in nltk_data
# Runs a command and prints its peak memory (VmHWM). ru_maxrss would include the parent's memory.
_PEAK_MEMORY_SCRIPT = """
import atexit, pathlib, runpy
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(status.read_text().split("VmHWM:")[1].split()[0]))
runpy.run_module("countbridge", run_name="__main__")
"""
_Result = TypeVar("_Result")


def parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with --threads and --corpus, which defaults to the default run's corpus."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--corpus", type=Path, default=RESULTS / "corpus.txt")
    arguments.add_argument("--threads", type=int, default=2)
    return arguments


def environment_files(pattern: str) -> list[Path]:
    """Glob for `pattern` in the conda environments that ./run or plain Snakemake has built."""
    return [*TOOLS.glob(f"envs/*/{pattern}"), *ROOT.glob(f".snakemake/conda/*/{pattern}")]


def add_nltk_data(arguments: argparse.ArgumentParser) -> None:
    default = os.environ.get("NLTK_DATA") or next(iter(environment_files("lib/nltk_data")), None)
    arguments.add_argument(
        "--nltk-data",
        type=Path,
        default=default,
        required=not default,
        help="the nltk_data folder (default: NLTK_DATA, or the workflow's copy)",
    )


def reuters(nltk_data: Path) -> list[str]:
    """Return the 10,788 Reuters stories, each on one line."""
    files = sorted(nltk_data.glob("corpora/reuters/t*/*"))
    return [" ".join(html.unescape(file.read_text("latin-1")).split()) for file in files]


def split_into_documents(corpus: Path, n_documents: int) -> list[list[str]]:
    """Tokenise a corpus, and split it into `n_documents` documents of equal length."""
    from countbridge import tokenize

    tokens = [token for line in corpus.read_text("utf-8").split("\n") for token in tokenize(line)]
    return [
        tokens[i * len(tokens) // n_documents : (i + 1) * len(tokens) // n_documents]
        for i in range(n_documents)
    ]


def extract_revision(revision: str, folder: Path) -> None:
    """Extract the files of a git revision into a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)


def timed(function: Callable[[], _Result], repeats: int = 1) -> tuple[float, _Result]:
    """Return the shortest wall time of `repeats` calls, in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_command(source: Path, *arguments: object) -> dict[str, float]:
    """Measure a command's wall time and peak memory, with `source` as PYTHONPATH (Linux only)."""
    start = time.perf_counter()
    stdout = subprocess.check_output(
        [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(source)},
    )
    return {"seconds": time.perf_counter() - start, "peak_mb": int(stdout.split()[-1]) * 1.024e-3}


@contextmanager
def one_core() -> Iterator[None]:
    """Pin this thread, and the threads and processes that it starts, to one core (Linux)."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def score_on_benchmarks(vectors: object) -> dict[str, float]:
    """Return the scores on MEN, WordSim-353, SimLex and MSR (by CosAdd), and their mean."""
    from countbridge import evaluate

    table = evaluate(vectors, ["men", "ws", "simlex", "msr"]).drop_duplicates("benchmark")
    return {**table.set_index("benchmark")["score"], "mean": table["score"].mean()}


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    import pandas as pd

    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format))
    sys.stdout.flush()
