"""Read benchmarks from tables of word pairs or analogies, and from SemEval-2012 files."""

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

from countbridge._errors import CountbridgeError, escape_unprintable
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
from countbridge._io.cells import is_number, parse_number_column
from countbridge._io.compression import strip_compression_suffix
from countbridge._io.paths import StrPath, user_path
from countbridge._io.spreadsheets import (
    MAX_TITLE_LINES,
    Cells,
    Row,
    Sheet,
    open_sheet,
    read_small_file_lines,
)
from countbridge._text.characters import normalize_word

_SECTION_HEADER = re.compile(r'\s*+"?:(?:[ \t,;]++|(?=\w))([^\t,;"]*+)["\s,;]*+')
# A comment needs a space after the `#`, since `#tag` may be a word.
_COMMENT = re.compile(r'[ \t"]*+#++(?: |$)')
_SYNTACTIC_SECTION = re.compile(r"gram\d", re.IGNORECASE)
_WORD_COLUMN = re.compile(r"(word|w|term|item|concept|lemma)[1-4a-d]|[a-d]|left|right|first|second")
_ANSWER_COLUMNS = ("answer", "expected", "target")
_SCORE_COLUMNS = (  # in order of preference
    *("score", "simlex999", "similarity", "sim", "humanmean", "gold", "mean", "rating"),
    *("relatedness", "human", "average", "avg", "value"),
)
_POS_TAG = re.compile(r"[ANV]|noun|verb|adj|adjective|adv", re.IGNORECASE)

_Record = TypeVar("_Record")
_RESTORE_HINT = "restore the published file"


def load_benchmark(name_or_path: StrPath, data_dir: StrPath | None = None) -> Benchmark:
    """Load a published benchmark by name, or a user's benchmark from a file.

    A string that matches a name in the catalogue takes precedence over a file of that name.
    """
    if isinstance(name_or_path, str) and name_or_path.lower() in CATALOGUE:
        return _load_published(name_or_path.lower(), data_dir)
    path = user_path(name_or_path)
    if not path.exists():
        matches = get_close_matches(path.name.lower(), BENCHMARK_NAMES, n=1)
        hint = (
            f"did you mean {matches[0]}?"
            if matches
            else f"choose from {', '.join(BENCHMARK_NAMES)}"
        )
        raise CountbridgeError(f"{path}: no such file or benchmark; {hint}")
    return read_benchmark_table(path, escape_unprintable(strip_compression_suffix(path).stem))


def _load_published(name: str, data_dir: StrPath | None) -> Benchmark:
    """Load a benchmark from the catalogue, and check that it has the published number of items."""
    entry = CATALOGUE[name]
    files = locate_benchmark(name, data_dir)
    benchmark: Benchmark
    if entry.kind == "relations":
        benchmark = read_semeval(name, files)
    else:
        benchmark = read_benchmark_table(files[0], name)
    if len(benchmark) != entry.items:
        raise CountbridgeError(
            f"{files[0]}: the file has {len(benchmark):,} items, but {entry.title} has "
            f"{entry.items:,}; restore the published file, or give a path to use your own file"
        )
    return benchmark


def read_benchmark_table(path: Path, name: str) -> Similarity | Analogies:
    """Read a table of scored word pairs or of analogies, inferring which from its columns."""
    lines, sections = [], {}
    for line_number, line in read_small_file_lines(path):
        section = _SECTION_HEADER.fullmatch(line) if ":" in line else None
        if section and not is_number(line.split()[-1]):
            sections[line_number] = section[1].rstrip()
        elif line.strip(' \t,;|"') and not ("#" in line and _COMMENT.match(line)):
            lines.append((line_number, line))
    sheet = open_sheet(str(path), lines, "\t;,| ", _is_header)
    word_columns, score_column = _detect_columns(sheet)
    rows = [
        row
        for row in sheet.single_line_rows()
        if _is_item(row[1], sheet, word_columns, score_column)
    ]
    rows = _skip_title(rows, len(sheet.column_kinds), score_column)
    items = _parse_words(sheet, rows, word_columns)
    if score_column is None:
        subsets = _google_subsets([line_number for line_number, _ in rows], sections)
        return Analogies(name, [(a, b, c, d) for a, b, c, d in items], subsets)
    return Similarity(name, [(a, b) for a, b in items], _parse_scores(path, rows, score_column))


def _is_header(cells: Cells) -> bool:
    """Return whether a row looks like a header of word and score columns."""
    names = list(map(_normalise_header, cells))
    n_word_columns = sum(
        bool(_WORD_COLUMN.fullmatch(name)) or name in _ANSWER_COLUMNS for name in names
    )
    has_score = any(name in _SCORE_COLUMNS for name in names)
    if any(map(is_number, cells)):  # WordSim-353 has a numbered column for each rater
        return n_word_columns >= 2 and has_score
    return n_word_columns >= 4 or (
        len(cells) >= 3 and has_score and (n_word_columns >= 2 or len(cells) != 4)
    )


def _detect_columns(sheet: Sheet) -> tuple[list[int], int | None]:
    """Return the indices of the 2 or 4 word columns, and of the score column if there is one."""
    width = len(sheet.column_kinds)
    columns = list(zip(*(cells for cells in sheet.first_rows if len(cells) == width), strict=True))
    if width < 3:
        raise CountbridgeError(
            f"{sheet.name}: contains no benchmark items; each line needs two words and a score, "
            "or four words for an analogy"
        )
    names = list(map(_normalise_header, sheet.header))
    # R writes no header cell for the index column.
    if len(names) == width - 1 and _is_index(columns[0]):
        names.insert(0, "")
    word_columns = [i for i, kind in enumerate(sheet.column_kinds) if kind == "text"]
    if width == 3 and len(word_columns) < 2:  # the words may be numerals
        return [0, 1], 2
    score_columns = [i for i, kind in enumerate(sheet.column_kinds) if kind == "number"]
    # A leading row index is not a score.
    score_columns = [
        i
        for i in score_columns
        if not (word_columns and i < word_columns[0] and _is_index(columns[i]))
    ]
    named_word_columns = [i for i, name in enumerate(names) if _WORD_COLUMN.fullmatch(name)]
    # Put word1 before word2, and a before b, whatever their order in the file.
    named_word_columns.sort(key=lambda i: names[i][-1] if names[i][-1] in "1234abcd" else "")
    named_word_columns += [i for i, name in enumerate(names) if name in _ANSWER_COLUMNS]
    if len(named_word_columns) == (2 if score_columns else 4):
        word_columns = named_word_columns
    elif score_columns and len(word_columns) > 2:
        word_columns = [i for i in word_columns if not all(map(_POS_TAG.fullmatch, columns[i]))]
        # SimVerb has a text column for the lexical relation after the score.
        before_score = [i for i in word_columns if i < score_columns[0]]
        word_columns = before_score if len(before_score) == 2 else word_columns
    if len(word_columns) != (2 if score_columns else 4):
        raise CountbridgeError(
            f"{sheet.name}: found {len(word_columns)} word columns and {len(score_columns)} score "
            "columns; add a header with word1, word2 and score, or word1 to word4 for analogies"
        )
    if len(score_columns) < 2:
        return word_columns, next(iter(score_columns), None)
    for name in _SCORE_COLUMNS:
        if names.count(name) == 1 and names.index(name) in score_columns:
            return word_columns, names.index(name)
    raise CountbridgeError(
        f"{sheet.name}: columns {', '.join(str(i + 1) for i in score_columns[:8])} are all "
        "numeric; add a header that names one of them `score`"
    )


def _is_item(cells: Cells, sheet: Sheet, word_columns: list[int], score_column: int | None) -> bool:
    """Return whether a row is a benchmark item, rather than a comment or a lone row index.

    A row that starts with `#` counts as an item if it is well formed, since `#tag` may be a word.
    """
    if cells[0].startswith("#"):
        return len(cells) == len(sheet.column_kinds) and (
            score_column is None or is_number(cells[score_column])
        )
    return len(cells) > min(word_columns) or not cells[0].isdecimal()


def _skip_title(rows: list[Row], width: int, score_column: int | None) -> list[Row]:
    """Drop a title: a few leading rows that are not items and are followed by a blank line."""
    for i, ((line_number, cells), (next_line_number, _)) in enumerate(
        pairwise(rows[: MAX_TITLE_LINES + 1])
    ):
        if len(cells) == width and (score_column is None or is_number(cells[score_column])):
            break
        if next_line_number > line_number + 1:
            return rows[i + 1 :]
    return rows


def _parse_words(sheet: Sheet, rows: list[Row], columns: list[int]) -> list[tuple[str, ...]]:
    """Return the normalised words of each row, and raise an error for a malformed row."""
    min_width, width = max(columns) + 1, max(len(sheet.header), len(sheet.column_kinds))
    select_words, normalize = itemgetter(*columns), cache(normalize_word)
    for line_number, cells in rows:
        if not (min_width <= len(cells) <= width and all(select_words(cells))):
            expected = "four words" if len(columns) == 4 else "two words and a score"
            raise CountbridgeError(
                f"{sheet.name}, line {line_number}: expected {expected} in {width} columns, but "
                f"found {' '.join(cells)[:60]!r}; fix the line, or comment it out with `# `"
            )
    return [tuple(map(normalize, select_words(cells))) for _, cells in rows]


def _parse_scores(path: Path, rows: list[Row], column: int) -> NDArray[np.float64]:
    texts = [cells[column] if column < len(cells) else "" for _, cells in rows]
    scores = np.array(parse_number_column(texts, lambda i: f"{path}, line {rows[i][0]}"))
    if not np.isfinite(scores).all():
        i = np.isfinite(scores).argmin()
        problem = (
            f"the score {texts[i][:40]!r} is not a number" if texts[i] else "the score is missing"
        )
        raise CountbridgeError(
            f"{path}, line {rows[i][0]}: {problem}; fix the line, or comment it out with `# `"
        )
    return scores


def _google_subsets(line_numbers: list[int], sections: dict[int, str]) -> dict[str, list[int]]:
    """Return the indices of the semantic and the syntactic questions, or {} if either is empty.

    As in the Google analogy set, a section is syntactic if its name starts with `gram` and a digit.
    `sections` maps the line number of each section header to the section's name.
    """
    starts, names = list(sections), ["", *sections.values()]
    subsets: dict[str, list[int]] = {"semantic": [], "syntactic": []}
    for index, line_number in enumerate(line_numbers):
        is_syntactic = _SYNTACTIC_SECTION.match(names[bisect(starts, line_number)])
        subsets["syntactic" if is_syntactic else "semantic"].append(index)
    return subsets if all(subsets.values()) else {}


def _is_index(column: tuple[str, ...]) -> bool:
    """Return whether a column is a row index: increasing integers that start at 0 or 1."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in column):
        return False
    numbers = [int(cell) for cell in column]
    return numbers[0] <= 1 and numbers == sorted(set(numbers))


def _normalise_header(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def read_semeval(name: str, files: Sequence[Path]) -> Relations:
    """Read SemEval-2012 Task 2 (Jurgens et al. 2012).

    Each category is a semantic relation. `files[0]` lists each category's prototypes, which are
    word pairs that exemplify the relation. The other files hold each category's gold ratings and
    MaxDiff votes. A MaxDiff vote picks the least and the most typical of four word pairs.
    """
    files_by_name = {f"{file.parent.name}/{file.stem}": file for file in files}
    categories = []
    for category, prototypes in _parse_lines(files[0], _parse_prototypes):
        votes_path = files_by_name.get(f"Phase2Answers/Phase2Answers-{category}")
        ratings_path = files_by_name.get(f"Phase2AnswersScaled/Phase2Answers-{category}")
        if not votes_path or not ratings_path:
            raise CountbridgeError(
                f"{files[0]}: {category!r} is not a SemEval category; {_RESTORE_HINT}"
            )
        categories.append(_read_category(category, prototypes, votes_path, ratings_path))
    return Relations(name, categories)


def _read_category(
    name: str, prototypes: list[WordPair], votes_path: Path, ratings_path: Path
) -> Category:
    """Read one category's gold ratings, and the top-voted answers to its MaxDiff questions."""
    gold = dict(_parse_lines(ratings_path, _parse_rating))
    pair_index = {pair_text: i for i, pair_text in enumerate(gold)}

    def parse_vote(line: str) -> tuple[tuple[int, ...], int | None, int | None]:
        *choices, least, most = (cell.strip('"') for cell in line.split("\t")[:6])
        a, b, c, d = (pair_index[choice] for choice in choices)
        return (a, b, c, d), pair_index.get(least), pair_index.get(most)  # some votes are blank

    tallies: dict[tuple[int, ...], Counter[tuple[str, int | None]]] = defaultdict(Counter)
    for question, least, most in _parse_lines(votes_path, parse_vote):
        tallies[question].update([("least", least), ("most", most)])
    is_top_voted = {}
    for answer_kind in ("least", "most"):
        counts = np.array(
            [[tally[answer_kind, pair] for pair in question] for question, tally in tallies.items()]
        )
        is_top_voted[answer_kind] = counts == counts.max(axis=1, keepdims=True)
    pairs = [_parse_pair(pair_text) for pair_text in gold]
    scores, choices = np.array(list(gold.values())), np.array(list(tallies))
    return Category(name, prototypes, pairs, scores, choices, **is_top_voted)


def _parse_lines(file: Path, parse: Callable[[str], _Record]) -> list[_Record]:
    """Apply `parse` to each non-comment line of a SemEval file."""
    records = []
    for line_number, line in read_small_file_lines(file):
        if line.lstrip(' \t"').startswith("#"):
            continue
        try:
            records.append(parse(line))
        except (ValueError, KeyError):
            raise CountbridgeError(
                f"{file}, line {line_number}: not in SemEval-2012 format; {_RESTORE_HINT}"
            ) from None
    if not records:
        raise CountbridgeError(f"{file}: the file is empty; {_RESTORE_HINT}")
    return records


def _parse_prototypes(line: str) -> tuple[str, list[WordPair]]:
    """Return a category's ID, such as `1a`, and its prototype pairs."""
    number, letter, _, _, *pair_texts = (cell.strip() for cell in line.split(","))
    return number + letter, [_parse_pair(pair_text) for pair_text in pair_texts]


def _parse_rating(line: str) -> tuple[str, float]:
    rating, pair_text = line.split(maxsplit=1)
    _parse_pair(pair_text)  # raises ValueError if the pair is malformed
    return pair_text.strip('" '), float(rating)


def _parse_pair(pair_text: str) -> WordPair:
    first, second = normalize_word(pair_text).split(":")
    return first.strip(), second.strip()
