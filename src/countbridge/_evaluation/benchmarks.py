"""The three kinds of benchmark, with words as the tokeniser leaves them, and their stored form."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError
from countbridge._io.folders import Format, read_folder, write_folder
from countbridge._io.paths import StrPath

WordPair = tuple[str, str]
Question = tuple[str, str, str, str]  # the first is to the second as the third is to the fourth

BENCHMARKS = Format("benchmarks", 1)


@dataclass(frozen=True, eq=False)
class Similarity:
    """Pairs of words, with people's ratings of how alike they are."""

    name: str
    pairs: list[WordPair]
    gold: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every pair."""
        return frozenset(chain.from_iterable(self.pairs))


@dataclass(frozen=True, eq=False)
class Analogies:
    """`parts` names subsets of the questions that are also scored apart."""

    name: str
    questions: list[Question]
    parts: dict[str, list[int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every question."""
        return frozenset(chain.from_iterable(self.questions))


@dataclass(frozen=True, eq=False)
class Category:
    """A relation of SemEval-2012 Task 2.

    Each row of `choices` is a question: four positions in `pairs`. `least` and `most` mark the
    choices that no other choice outvoted.
    """

    name: str
    prototypes: list[WordPair]
    pairs: list[WordPair]
    gold: NDArray[np.float64]
    choices: NDArray[np.int64]
    least: NDArray[np.bool_]
    most: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Relations:
    """SemEval-2012 Task 2. Each category counts as one item."""

    name: str
    categories: list[Category]

    def __len__(self) -> int:
        return len(self.categories)

    @cached_property
    def words(self) -> frozenset[str]:
        """Every word of every pair and prototype."""
        return frozenset(
            word
            for each in self.categories
            for pair in each.prototypes + each.pairs
            for word in pair
        )


Benchmark = Similarity | Analogies | Relations


def write_benchmarks(path: StrPath, benchmarks: Sequence[Benchmark]) -> None:
    """Store parsed benchmarks. Scores are told apart by name, so names must differ."""
    for name, uses in Counter(benchmark.name for benchmark in benchmarks).items():
        if uses > 1:
            raise CountbridgeError(f"two of `benchmarks` are called {name!r}; rename a file")
    with write_folder(path, BENCHMARKS) as folder:
        folder.json("benchmarks", [asdict(each, dict_factory=_plain) for each in benchmarks])


def read_benchmarks(path: StrPath) -> list[Benchmark]:
    """The stored benchmarks, in their order."""
    return [_benchmark(record) for record in read_folder(path, BENCHMARKS).json("benchmarks")]


def _plain(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in fields
    }


def _benchmark(record: dict[str, Any]) -> Benchmark:
    if "questions" in record:
        return Analogies(record["name"], _tuples(record["questions"]), record["parts"])
    if "pairs" in record:
        return Similarity(record["name"], _tuples(record["pairs"]), np.array(record["gold"]))
    return Relations(record["name"], [_category(each) for each in record["categories"]])


def _category(record: dict[str, Any]) -> Category:
    arrays = {key: np.array(record[key]) for key in ("gold", "choices", "least", "most")}
    return Category(
        record["name"], _tuples(record["prototypes"]), _tuples(record["pairs"]), **arrays
    )


def _tuples(items: list[list[str]]) -> list[Any]:
    return [tuple(item) for item in items]
