"""Classes for similarity, analogy and relation benchmarks, and functions that store them.

Benchmark words are normalised in the same way as the tokeniser normalises corpus words.
"""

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
Question = tuple[str, str, str, str]  # a is to b as c is to d

BENCHMARKS = Format("benchmarks", 1)


@dataclass(frozen=True, eq=False)
class Similarity:
    """A word similarity benchmark: word pairs with human similarity ratings."""

    name: str
    pairs: list[WordPair]
    gold: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def words(self) -> frozenset[str]:
        """The distinct words in the pairs."""
        return frozenset(chain.from_iterable(self.pairs))


@dataclass(frozen=True, eq=False)
class Analogies:
    """An analogy benchmark.

    `parts` maps the name of each separately scored subset to the indices of its questions.
    """

    name: str
    questions: list[Question]
    parts: dict[str, list[int]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.questions)

    @cached_property
    def words(self) -> frozenset[str]:
        """The distinct words in the questions."""
        return frozenset(chain.from_iterable(self.questions))


@dataclass(frozen=True, eq=False)
class Category:
    """One semantic relation of SemEval-2012 Task 2.

    `prototypes` are word pairs that exemplify the relation. `pairs` are the word pairs to be rated,
    and `gold` holds the human rating of how typical each pair is.

    Each row of `choices` is a MaxDiff question: four indices into `pairs`, from which raters picked
    the least and the most typical pair. `least` and `most` are masks with the shape of `choices`.
    They mark the pair that raters most often picked as least typical, and as most typical. All
    tied pairs are marked.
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
    """The SemEval-2012 Task 2 relational similarity benchmark. Each category is one item."""

    name: str
    categories: list[Category]

    def __len__(self) -> int:
        return len(self.categories)

    @cached_property
    def words(self) -> frozenset[str]:
        """The distinct words in the pairs and prototypes."""
        return frozenset(
            word
            for category in self.categories
            for pair in category.prototypes + category.pairs
            for word in pair
        )


Benchmark = Similarity | Analogies | Relations


def write_benchmarks(path: StrPath, benchmarks: Sequence[Benchmark]) -> None:
    """Write parsed benchmarks. Their names must be unique, because scores are keyed by name."""
    for name, count in Counter(benchmark.name for benchmark in benchmarks).items():
        if count > 1:
            raise CountbridgeError(f"`benchmarks` has two entries named {name!r}; rename a file")
    with write_folder(path, BENCHMARKS) as folder:
        folder.json(
            "benchmarks",
            [asdict(benchmark, dict_factory=_to_json_dict) for benchmark in benchmarks],
        )


def read_benchmarks(path: StrPath) -> list[Benchmark]:
    """Read stored benchmarks, in the order in which they were written."""
    return [
        _benchmark_from_json(record) for record in read_folder(path, BENCHMARKS).json("benchmarks")
    ]


def _to_json_dict(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {
        key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in fields
    }


def _benchmark_from_json(record: dict[str, Any]) -> Benchmark:
    if "questions" in record:
        return Analogies(record["name"], _to_tuples(record["questions"]), record["parts"])
    if "pairs" in record:
        return Similarity(record["name"], _to_tuples(record["pairs"]), np.array(record["gold"]))
    return Relations(
        record["name"], [_category_from_json(category) for category in record["categories"]]
    )


def _category_from_json(record: dict[str, Any]) -> Category:
    arrays = {key: np.array(record[key]) for key in ("gold", "choices", "least", "most")}
    return Category(
        record["name"], _to_tuples(record["prototypes"]), _to_tuples(record["pairs"]), **arrays
    )


def _to_tuples(items: list[list[str]]) -> list[Any]:
    return [tuple(item) for item in items]
