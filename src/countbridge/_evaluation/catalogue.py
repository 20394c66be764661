"""The catalogue of the thirteen published benchmarks.

To add a benchmark, add it to CATALOGUE, list its files in downloads.tsv, and list its words in
words.txt.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from countbridge._io.paths import StrPath

BenchmarkKind = Literal["similarity", "analogy", "relations"]


@dataclass(frozen=True)
class CatalogueEntry:
    """The metadata of a published benchmark.

    `items` is the number of word pairs, analogy questions or relations. `credit` cites the authors
    of the data.
    """

    kind: BenchmarkKind
    items: int
    title: str
    credit: str
    licence: str | None = None  # None if the licence is unknown


CATALOGUE = {
    "rg": CatalogueEntry("similarity", 65, "RG-65", "Rubenstein and Goodenough 1965"),
    "mc": CatalogueEntry("similarity", 30, "MC-30", "Miller and Charles 1991"),
    "rw": CatalogueEntry("similarity", 2034, "Rare Words", "Luong, Socher and Manning 2013"),
    "scws": CatalogueEntry("similarity", 2003, "SCWS", "Huang, Socher, Manning and Ng 2012"),
    "simlex": CatalogueEntry("similarity", 999, "SimLex-999", "Hill, Reichart and Korhonen 2015"),
    "ws": CatalogueEntry("similarity", 353, "WordSim-353", "Finkelstein et al. 2002", "CC BY 4.0"),
    "ws_sim": CatalogueEntry(
        "similarity", 203, "WordSim similarity", "Agirre et al. 2009", "CC BY 4.0"
    ),
    "ws_rel": CatalogueEntry(
        "similarity", 252, "WordSim relatedness", "Agirre et al. 2009", "CC BY 4.0"
    ),
    "men": CatalogueEntry(
        "similarity", 3000, "MEN", "Bruni, Boleda, Baroni and Tran 2012", "CC BY 2.0"
    ),
    "mturk": CatalogueEntry("similarity", 287, "MTurk-287", "Radinsky et al. 2011"),
    "google": CatalogueEntry("analogy", 19544, "Google analogies", "Mikolov et al. 2013"),
    "msr": CatalogueEntry("analogy", 8000, "MSR analogies", "Mikolov, Yih and Zweig 2013"),
    "semeval": CatalogueEntry(
        "relations",
        79,
        "SemEval-2012 Task 2",
        "Jurgens, Mohammad, Turney and Holyoak 2012",
        "CC BY-SA 3.0",
    ),
}

BENCHMARK_NAMES = tuple(CATALOGUE)


METRICS: dict[BenchmarkKind, tuple[str, ...]] = {
    "similarity": ("spearman",),
    "analogy": ("cosadd", "cosmul"),
    "relations": ("maxdiff", "spearman"),
}


@cache
def benchmark_words() -> frozenset[str]:
    """Return the lower-cased words of all published benchmarks, without needing their files."""
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split())


def expand_benchmark_names(benchmarks: Iterable[StrPath]) -> list[StrPath]:
    """Return the requested benchmarks without duplicates.

    The name "all" is replaced by every name in the catalogue. Names of published benchmarks are
    converted to lower case. File paths are unchanged.
    """
    requested: list[StrPath] = []
    for benchmark in benchmarks:
        name = benchmark.lower() if isinstance(benchmark, str) else ""
        requested += (
            BENCHMARK_NAMES if name == "all" else [name if name in CATALOGUE else benchmark]
        )
    return list(dict.fromkeys(requested))
