"""User-supplied word lists. An entry is a word, a phrase, or variants such as `colour|color`."""

from __future__ import annotations

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import product, takewhile
from math import prod

from countbridge._errors import CountbridgeError, warn
from countbridge._io.cells import is_number
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import Cells, Line, Row, Sheet, open_sheet, read_small_file_lines

MAX_WORD_CHARACTERS = 1000

_HEADERS = {"word", "words", "term", "terms", "token", "tokens", "lemma", "lemmas"}
# A comment line starts with `#`, `;`, `%` or `//`, followed by whitespace or the end of the line.
# `#two words` is also a comment, but a lone hashtag such as `#tag` is an entry.
_COMMENT = re.compile(r'\s*+"?(?:(?:#++|;++|%++|//++)(?:\s|$)|#.*\w \w)')
_MIN_FREQUENCY_LIST_ROWS = 5
_MAX_VARIANTS = 1000


def read_word_list(path: StrPath) -> list[str]:
    """Read a word list, and return its distinct entries in file order, without normalising them."""
    lines = [line for line in read_small_file_lines(path) if not _COMMENT.match(line[1])]
    # The comma in a number such as 5,000 is not a column separator.
    has_commas = any("," in line and not is_number(line) for _, line in lines)
    separators = " " if _has_number_column(path, lines) else "\t;" + "," * has_commas
    sheet = open_sheet(str(path), lines, separators, _is_header)
    if len(sheet.header) == 1 and not _has_only_titles_above(sheet.header[0], lines):
        sheet = open_sheet(str(path), lines, separators, lambda _: False)
    rows, column = sheet.single_line_rows(), _word_column(sheet)
    if len(sheet.header) == 1:
        warn(f"{path}: {sheet.header[0]!r} was treated as a header, not as a word")
    entries = []
    for line_number, cells in _drop_total_row(rows, column):
        entry = cells[column] if column < len(cells) else ""
        if sheet.width == 1 and entry.strip(",;"):
            # In a one-column file, a separator inside the line is part of the entry.
            entry = sheet.separator.join(cells).rstrip(",;")
        elif re.fullmatch(r"[,;]{2,}", entry):
            continue
        if sheet.width > 1 and re.fullmatch(r'"\w[^"]*', entry):
            raise CountbridgeError(
                f"{path}, line {line_number}: a quoted cell is not closed on this line; "
                "close the quote"
            )
        if not entry or len(entry) > MAX_WORD_CHARACTERS:
            raise CountbridgeError(
                f"{path}, line {line_number}: column {column + 1} is empty or has over "
                f"{MAX_WORD_CHARACTERS:,} characters; put a word there, or delete the line"
            )
        entries.append(entry)
    if not entries:
        raise CountbridgeError(f"{path}: contains no words; put one word on each line")
    return list(dict.fromkeys(entries))


def _is_header(cells: Cells) -> bool:
    return not _HEADERS.isdisjoint(map(str.lower, cells)) and not any(map(is_number, cells))


def _has_only_titles_above(header: str, lines: list[Line]) -> bool:
    """Return whether all lines above a candidate header look like titles, not single words.

    This check stops a word such as `term` in the middle of a list from being taken as a header.
    """
    above = takewhile(lambda line: line[1].strip(' \t",;') != header, lines)
    return all(" " in line.strip() for _, line in above)


def _word_column(sheet: Sheet) -> int:
    """Return the index of the column that contains the words."""
    named_columns = [i for i, name in enumerate(sheet.header) if name.lower() in _HEADERS]
    candidates = named_columns or [i for i, kind in enumerate(sheet.column_kinds) if kind == "text"]
    if named_columns or len(candidates) == 1:
        return candidates[0]
    if sheet.width > 1:
        raise CountbridgeError(
            f"{sheet.name}: has several columns; put one word on each line, "
            "or add a header that names one column `word`"
        )
    numeric = [is_number(cells[0]) for cells in sheet.first_rows]
    if len(numeric) > 3 and all(numeric[1:]) and not numeric[0]:
        raise CountbridgeError(f"{sheet.name}: has a header followed by numbers, but no words")
    return 0


def _has_number_column(path: StrPath, lines: list[Line]) -> bool:
    """Return whether each line is a word and a number (a count or rank), separated by a space.

    `covid 19` is a phrase, but `the 1042` is a word and its count. If there is no header, the
    numbers must be consecutive ranks or descending counts. Otherwise the list is ambiguous, and an
    error is raised.
    """
    rows = [line.strip().split(" ") for _, line in lines]
    has_header = bool(rows) and len(rows[0]) > 1 and _is_header(rows[0])
    body = rows[1:] if has_header else rows
    if not body or not all(len(row) > 1 and any(map(is_number, row)) for row in body):
        return False
    if any(re.search(r"[\t;]|,(?!\d{3})", line) for _, line in lines):
        return False
    is_numbered = [row[0].rstrip(".") for row in body] == [str(i + 1) for i in range(len(body))]
    counts = [float(row[-1]) for row in body if re.fullmatch(r"\d++\.?\d*+", row[-1])]
    is_descending = (
        len(counts) == len(body) >= _MIN_FREQUENCY_LIST_ROWS and counts == sorted(counts)[::-1]
    )
    are_first_cells_distinct = len({row[0] for row in body}) == len(body) > 1
    is_two_column_table = are_first_cells_distinct and {*map(len, body)} == {2}
    if has_header or (is_two_column_table and is_numbered):
        return True
    location = f"{path}, line {lines[0][0]}: {lines[0][1][:40]!r}"
    if not (is_two_column_table and is_descending):
        raise CountbridgeError(
            f"{location} may be a phrase, or a word and a number; add the header line "
            "`word` for phrases, or `word count` for words with numbers"
        )
    warn(f"{location} is read as a word and a number; if it is a phrase, add the header `word`")
    return True


def _drop_total_row(rows: list[Row], column: int) -> list[Row]:
    """Drop the last row if it is labelled `Total` and contains the sum of a column."""
    last = rows[-1][1] if len(rows) > 2 else []
    if column < len(last) and last[column].lower() == "total":
        for i in range(len(last)):
            counts = [cells[i] for _, cells in rows if i < len(cells)]
            are_integers = all(count.isdecimal() and len(count) < 20 for count in counts)
            if are_integers and sum(map(int, counts[:-1])) == int(counts[-1]):
                return rows[:-1]
    return rows


def expand_variants(
    entry: str, is_case_folded: bool, social: bool, counts: Counter[str]
) -> list[tuple[str, ...]]:
    """Expand an entry into its variants, each a tuple of tokens. `*` is a wildcard.

    `counts` gives the frequency of each word in the corpus. `is_case_folded` means that the default
    tokeniser, which folds case, produced the corpus. Any word of the entry that is not in `counts`
    is then tokenised in the same way. `social` makes the tokeniser keep hashtags, mentions and
    emoji.
    """
    from countbridge._text.tokenizer import tokenize  # imported late: numba is slow to load

    variants: list[tuple[str, ...]] = []
    for variant in entry.split("|"):
        tokens_by_position = []
        for word in variant.split():
            if _has_wildcard(word, counts):
                matches = fnmatch.filter(counts, word)
                tokens_by_position.append(sorted(matches, key=lambda w: (-counts[w], w)))
            elif is_case_folded and word not in counts:  # e.g. `U.S.` is tokenised as `u s`
                tokens_by_position += [[token] for token in tokenize(word, social=social)]
            else:
                tokens_by_position.append([word])
        if prod(map(len, tokens_by_position)) > _MAX_VARIANTS:
            raise CountbridgeError(
                f"{entry!r:.60} matches over {_MAX_VARIANTS:,} variants; make it more specific"
            )
        variants += product(*tokens_by_position)
    return list(filter(None, dict.fromkeys(variants)))


def describe_expansion(
    entry: str, variants: Sequence[tuple[str, ...]], counts: Counter[str]
) -> str:
    """Return an entry's variants, separated by commas, if they might surprise the user.

    That is the case if the entry has a wildcard, as in `immigr*`, or if tokenising changes the
    word, as when `C++` becomes `c`. For any other entry, return an empty string.
    """
    was_changed = len(variants) == 1 and len(variants[0]) == 1 and variants[0][0] != entry
    needs_listing = _has_wildcard(entry, counts) or (was_changed and "|" not in entry)
    return ", ".join(map(" ".join, variants)) if needs_listing else ""


def _has_wildcard(word: str, counts: Counter[str]) -> bool:
    return "*" in word and word not in counts and bool(word.strip("*"))


def as_word_list(words: Iterable[str]) -> list[str]:
    """Validate an iterable of words, and drop duplicates.

    A bare string is rejected, because it would be iterated character by character.
    """
    items = [None] if isinstance(words, str | os.PathLike) else list(words)
    if not all(isinstance(word, str) for word in items):
        raise CountbridgeError("words must be a list of strings, such as ['one', 'two']")
    return list(dict.fromkeys(map(str, items)))
