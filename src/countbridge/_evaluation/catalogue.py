"""The thirteen benchmarks: their names, kinds, sizes and credits.

To add one, give it an entry here, its files in downloads.tsv, and its words in words.txt.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from countbridge._io.paths import StrPath

BenchmarkKind = Literal["similarity", "analogy", "relations"]


@dataclass(frozen=True)
class Entry:
    """A published benchmark. `credit` names those who labelled it."""

    kind: BenchmarkKind
    items: int
    title: str
    credit: str
    terms: str | None = None


CATALOGUE = {
    "rg": Entry("similarity", 65, "RG-65", "Rubenstein and Goodenough 1965"),
    "mc": Entry("similarity", 30, "MC-30", "Miller and Charles 1991"),
    "rw": Entry("similarity", 2034, "Rare Words", "Luong, Socher and Manning 2013"),
    "scws": Entry("similarity", 2003, "SCWS", "Huang, Socher, Manning and Ng 2012"),
    "simlex": Entry("similarity", 999, "SimLex-999", "Hill, Reichart and Korhonen 2015"),
    "ws": Entry("similarity", 353, "WordSim-353", "Finkelstein et al. 2002", "CC BY 4.0"),
    "ws_sim": Entry("similarity", 203, "WordSim similarity", "Agirre et al. 2009", "CC BY 4.0"),
    "ws_rel": Entry("similarity", 252, "WordSim relatedness", "Agirre et al. 2009", "CC BY 4.0"),
    "men": Entry("similarity", 3000, "MEN", "Bruni, Boleda, Baroni and Tran 2012", "CC BY 2.0"),
    "mturk": Entry("similarity", 287, "MTurk-287", "Radinsky et al. 2011"),
    "google": Entry("analogy", 19544, "Google analogies", "Mikolov et al. 2013"),
    "msr": Entry("analogy", 8000, "MSR analogies", "Mikolov, Yih and Zweig 2013"),
    "semeval": Entry(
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
    """Every word of the thirteen benchmarks, in lower case, whether or not they are at hand."""
    return frozenset(Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split())


def requested_benchmarks(entries: Iterable[StrPath]) -> list[StrPath]:
    """Each entry once, with `all` spelt out and names in lower case. The rest are files."""
    requested: list[StrPath] = []
    for entry in entries:
        name = entry.lower() if isinstance(entry, str) else ""
        requested += BENCHMARK_NAMES if name == "all" else [name if name in CATALOGUE else entry]
    return list(dict.fromkeys(requested))
