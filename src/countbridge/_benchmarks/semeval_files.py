"""The files of SemEval-2012 Task 2, as its organisers published them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from countbridge._benchmarks.items import Category, Pair, Relations
from countbridge._errors import CountbridgeError
from countbridge._io.spreadsheets import small_file_lines
from countbridge._text.normalize import normalize_word

_Record = TypeVar("_Record")
_MEND = "restore the published file"


def read_semeval(name: str, files: Sequence[Path]) -> Relations:
    """`files` has the list of prototypes first, then each category's votes and gold ratings."""
    by_name = {f"{file.parent.name}/{file.stem}": file for file in files}
    categories = []
    for category, prototypes in _records(files[0], _prototypes):
        votes = by_name.get(f"Phase2Answers/Phase2Answers-{category}")
        ratings = by_name.get(f"Phase2AnswersScaled/Phase2Answers-{category}")
        if not votes or not ratings:
            raise CountbridgeError(f"{files[0]}: {category!r} is no category of the task; {_MEND}")
        categories.append(_category(category, prototypes, votes, ratings))
    return Relations(name, categories)


def _category(name: str, prototypes: list[Pair], votes: Path, ratings: Path) -> Category:
    gold = dict(_records(ratings, _rating))
    position = {label: at for at, label in enumerate(gold)}

    def vote(line: str) -> tuple[tuple[int, ...], int | None, int | None]:
        *choices, least, most = (cell.strip('"') for cell in line.split("\t")[:6])
        a, b, c, d = (position[choice] for choice in choices)
        return (a, b, c, d), position.get(least), position.get(most)  # a few votes are blank

    tallies: dict[tuple[int, ...], Counter[tuple[str, int | None]]] = defaultdict(Counter)
    for question, least, most in _records(votes, vote):
        tallies[question].update([("least", least), ("most", most)])
    winners = {}
    for end in ("least", "most"):
        counts = np.array([[tally[end, pair] for pair in key] for key, tally in tallies.items()])
        winners[end] = counts == counts.max(axis=1, keepdims=True)
    pairs = [_pair(label) for label in gold]
    scores, choices = np.array(list(gold.values())), np.array(list(tallies))
    return Category(name, prototypes, pairs, scores, choices, **winners)


def _records(file: Path, parse: Callable[[str], _Record]) -> list[_Record]:
    records = []
    for number, line in small_file_lines(file):
        if line.lstrip(' \t"').startswith("#"):
            continue
        try:
            records.append(parse(line))
        except (ValueError, KeyError):
            raise CountbridgeError(
                f"{file}, line {number}: is not in the form of SemEval-2012; {_MEND}"
            ) from None
    if not records:
        raise CountbridgeError(f"{file}: is empty; {_MEND}")
    return records


def _prototypes(line: str) -> tuple[str, list[Pair]]:
    number, letter, _, _, *labels = (cell.strip() for cell in line.split(","))
    return number + letter, [_pair(label) for label in labels]


def _rating(line: str) -> tuple[str, float]:
    rating, label = line.split(maxsplit=1)
    _pair(label)
    return label.strip('" '), float(rating)


def _pair(label: str) -> Pair:
    first, second = normalize_word(label).split(":")
    return first.strip(), second.strip()
