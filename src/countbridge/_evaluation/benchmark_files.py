"""Reads a benchmark: a table of pairs or analogies however it was saved, or SemEval's files."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from countbridge._errors import CountbridgeError, printable
from countbridge._evaluation.benchmarks import (
    Analogies,
    Benchmark,
    Category,
    Relations,
    Similarity,
    WordPair,
)
from countbridge._evaluation.catalogue import BENCHMARK_NAMES, CATALOGUE
from countbridge._evaluation.downloads import locate_benchmark
from countbridge._io.cells import is_number, read_numbers
from countbridge._io.compression import plain_name
from countbridge._io.paths import StrPath, user_path
from countbridge._io.spreadsheets import (
    MAX_TITLE_LINES,
    Cells,
    Row,
    Sheet,
    open_sheet,
    small_file_lines,
)
from countbridge._text.characters import normalize_word

_SECTION = re.compile(r'\s*+"?:(?:[ \t,;]++|(?=\w))([^\t,;"]*+)["\s,;]*+')
_COMMENT = re.compile(r'[ \t"]*+#++(?: |$)')  # `#tag` may be a word
_SYNTACTIC_SECTION = re.compile(r"gram\d", re.IGNORECASE)
_WORD_NAME = re.compile(r"(word|w|term|item|concept|lemma)[1-4a-d]|[a-d]|left|right|first|second")
_ANSWER_NAMES = ("answer", "expected", "target")
_SCORE_NAMES = (  # the likeliest first
    *("score", "simlex999", "similarity", "sim", "humanmean", "gold", "mean", "rating"),
    *("relatedness", "human", "average", "avg", "value"),
)
_TAG = re.compile(r"[ANV]|noun|verb|adj|adjective|adv", re.IGNORECASE)

_Record = TypeVar("_Record")
_MEND = "restore the published file"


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


def read_benchmark_table(path: Path, name: str) -> Similarity | Analogies:
    """Read a file of pairs or of analogies; its content tells which."""
    lines, sections = [], {}
    for number, line in small_file_lines(path):
        section = _SECTION.fullmatch(line) if ":" in line else None
        if section and not is_number(line.split()[-1]):
            sections[number] = section[1].rstrip()
        elif line.strip(' \t,;|"') and not ("#" in line and _COMMENT.match(line)):
            lines.append((number, line))
    sheet = open_sheet(str(path), lines, "\t;,| ", _is_header)
    words, score = _columns(sheet)
    rows = [row for row in sheet.line_rows() if _is_item(row[1], sheet, words, score)]
    rows = _below_title(rows, len(sheet.kinds), score)
    items = _words(sheet, rows, words)
    if score is None:
        parts = _parts([number for number, _ in rows], sections)
        return Analogies(name, [(a, b, c, d) for a, b, c, d in items], parts)
    return Similarity(name, [(a, b) for a, b in items], _scores(path, rows, score))


def _is_header(cells: Cells) -> bool:
    names = list(map(_key, cells))
    words = sum(bool(_WORD_NAME.fullmatch(name)) or name in _ANSWER_NAMES for name in names)
    is_scored = any(name in _SCORE_NAMES for name in names)
    if any(map(is_number, cells)):  # WordSim-353 numbers its raters
        return words >= 2 and is_scored
    return words >= 4 or (len(cells) >= 3 and is_scored and (words >= 2 or len(cells) != 4))


def _columns(sheet: Sheet) -> tuple[list[int], int | None]:
    """The columns of the two or four words, and that of the score, which analogies lack."""
    width = len(sheet.kinds)
    columns = list(zip(*(cells for cells in sheet.top if len(cells) == width), strict=True))
    if width < 3:
        raise CountbridgeError(
            f"{sheet.name}: holds no benchmark items; give two words and a score on each line, "
            "or four words for an analogy"
        )
    names = list(map(_key, sheet.header))
    if len(names) == width - 1 and _is_index(columns[0]):  # R leaves the index unnamed
        names.insert(0, "")
    texts = [at for at, kind in enumerate(sheet.kinds) if kind == "text"]
    if width == 3 and len(texts) < 2:  # words that are numerals
        return [0, 1], 2
    scores = [at for at, kind in enumerate(sheet.kinds) if kind == "number"]
    scores = [at for at in scores if not (texts and at < texts[0] and _is_index(columns[at]))]
    named = [at for at, name in enumerate(names) if _WORD_NAME.fullmatch(name)]
    named.sort(key=lambda at: names[at][-1] if names[at][-1] in "1234abcd" else "")
    named += [at for at, name in enumerate(names) if name in _ANSWER_NAMES]
    if len(named) == (2 if scores else 4):
        texts = named
    elif scores and len(texts) > 2:
        texts = [at for at in texts if not all(map(_TAG.fullmatch, columns[at]))]
        before = [at for at in texts if at < scores[0]]  # SimVerb has a relation after its score
        texts = before if len(before) == 2 else texts
    if len(texts) != (2 if scores else 4):
        raise CountbridgeError(
            f"{sheet.name}: has {len(texts)} columns of words and {len(scores)} of scores; add a "
            "header that names word1, word2 and score, or word1 to word4 for analogies"
        )
    if len(scores) < 2:
        return texts, next(iter(scores), None)
    for name in _SCORE_NAMES:
        if names.count(name) == 1 and names.index(name) in scores:
            return texts, names.index(name)
    raise CountbridgeError(
        f"{sheet.name}: columns {', '.join(str(at + 1) for at in scores[:8])} all hold numbers; "
        "add a header that calls the right one `score`"
    )


def _is_item(cells: Cells, sheet: Sheet, words: list[int], score: int | None) -> bool:
    """False for a bare index, and for a comment: a row that starts with `#` and is no item."""
    if cells[0].startswith("#"):
        return len(cells) == len(sheet.kinds) and (score is None or is_number(cells[score]))
    return len(cells) > min(words) or not cells[0].isdecimal()


def _below_title(rows: list[Row], width: int, score: int | None) -> list[Row]:
    """Skip the first few lines if they are no items, and an empty line follows them."""
    for at, ((number, cells), (following, _)) in enumerate(pairwise(rows[: MAX_TITLE_LINES + 1])):
        if len(cells) == width and (score is None or is_number(cells[score])):
            break
        if following > number + 1:
            return rows[at + 1 :]
    return rows


def _words(sheet: Sheet, rows: list[Row], columns: list[int]) -> list[tuple[str, ...]]:
    least, width = max(columns) + 1, max(len(sheet.header), len(sheet.kinds))
    pick, normalize = itemgetter(*columns), cache(normalize_word)
    for number, cells in rows:
        if not (least <= len(cells) <= width and all(pick(cells))):
            wanted = "four words" if len(columns) == 4 else "two words and a score"
            raise CountbridgeError(
                f"{sheet.name}, line {number}: expected {wanted} in {width} columns, and found "
                f"{' '.join(cells)[:60]!r}; correct the line, or start it with `# `"
            )
    return [tuple(map(normalize, pick(cells))) for _, cells in rows]


def _scores(path: Path, rows: list[Row], column: int) -> NDArray[np.float64]:
    texts = [cells[column] if column < len(cells) else "" for _, cells in rows]
    scores = np.array(read_numbers(texts, lambda at: f"{path}, line {rows[at][0]}"))
    if not np.isfinite(scores).all():
        at = np.isfinite(scores).argmin()
        fault = f"the score {texts[at][:40]!r} is not a number" if texts[at] else "has no score"
        raise CountbridgeError(
            f"{path}, line {rows[at][0]}: {fault}; correct the line, or start it with `# `"
        )
    return scores


def _parts(numbers: list[int], sections: dict[int, str]) -> dict[str, list[int]]:
    """Google's halves, in any file that names its syntactic sections as Google's does."""
    starts, names = list(sections), ["", *sections.values()]
    parts: dict[str, list[int]] = {"semantic": [], "syntactic": []}
    for position, number in enumerate(numbers):
        syntactic = _SYNTACTIC_SECTION.match(names[bisect(starts, number)])
        parts["syntactic" if syntactic else "semantic"].append(position)
    return parts if all(parts.values()) else {}


def _is_index(column: tuple[str, ...]) -> bool:
    """Whole numbers that rise from 0 or 1, though rows may have been dropped."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in column):
        return False
    numbers = [int(cell) for cell in column]
    return numbers[0] <= 1 and numbers == sorted(set(numbers))


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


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


def _category(name: str, prototypes: list[WordPair], votes: Path, ratings: Path) -> Category:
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


def _prototypes(line: str) -> tuple[str, list[WordPair]]:
    number, letter, _, _, *labels = (cell.strip() for cell in line.split(","))
    return number + letter, [_pair(label) for label in labels]


def _rating(line: str) -> tuple[str, float]:
    rating, label = line.split(maxsplit=1)
    _pair(label)
    return label.strip('" '), float(rating)


def _pair(label: str) -> WordPair:
    first, second = normalize_word(label).split(":")
    return first.strip(), second.strip()
