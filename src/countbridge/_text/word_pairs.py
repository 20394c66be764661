"""Read files with one pair per line, such as a word and its translation or its category."""

import re
from bisect import bisect
from collections.abc import Collection
from dataclasses import dataclass

from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number
from countbridge._io.compression import (
    BLOCK_BYTES,
    Member,
    check_suffix_matches_content,
    iter_only_member,
)
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import MAX_TITLE_LINES, Cells, open_sheet, read_small_file_lines
from countbridge._io.workbooks import open_workbook

# A comment needs at least two words after its marker. With only one word, the line may be a pair,
# such as `% percent`.
_COMMENT = re.compile(r"(#+|;+|%+|//) +\S+ +\S")

Pair = tuple[str, str]


@dataclass(frozen=True)
class PairLayout:
    """The header names accepted for each of the two columns, and advice for error messages.

    The names in `first` and `second` must be in lower case.
    """

    first: Collection[str]
    second: Collection[str]
    advice: str

    def named_columns(self, header: Cells) -> list[int]:
        """Return the indices of the columns with accepted names, in the order `first`, `second`."""
        sides = self.first, self.second
        return [i for side in sides for i, name in enumerate(header) if name.lower() in side]


def read_pairs(path: StrPath, layout: PairLayout) -> tuple[list[Pair], bool]:
    """Return the pairs of a text file or a spreadsheet, and whether a header named the columns."""
    [result] = (_read_member(member, layout) for member in iter_only_member(path))
    return result


def _read_member(member: Member, layout: PairLayout) -> tuple[list[Pair], bool]:
    def is_header(cells: Cells) -> bool:
        return len({cells[i].lower() for i in layout.named_columns(cells)}) > 1

    check_suffix_matches_content(member)
    if member.kind == "Excel":
        lines, rows = {}, list((sheet := open_workbook(member, is_header)).rows())
    else:
        all_lines = read_small_file_lines(member.name, member.blocks(BLOCK_BYTES))
        lines = {line_number: line for line_number, line in all_lines if not _COMMENT.match(line)}
        rows = (
            sheet := open_sheet(member.name, lines.items(), "\t,; ", is_header)
        ).single_line_rows()
    has_named_columns = len(columns := layout.named_columns(sheet.header)) == 2
    if not has_named_columns:
        columns = [i for i, kind in enumerate(sheet.column_kinds) if kind == "text"]
    if len(columns) != 2:
        raise CountbridgeError(
            f"{member.name}: expected 2 columns of words, but found {len(columns)}; {layout.advice}"
        )
    sheet.reject_unevaluated_formulas(columns)
    pairs = {
        line_number: (row[columns[0]], row[columns[1]])
        for line_number, row in rows
        if len(row) > max(columns) and all(map(is_number, filter(None, row[sheet.width :])))
    }
    # A line is suspect if it has too many cells, or if it uses a different separator. A line with a
    # single word is not an error: it is an untranslated entry, and is skipped.
    suspect_lines = {
        line_number: " | ".join(row) for line_number, row in rows if len(row) > sheet.width
    }
    suspect_lines |= {
        line_number: line
        for line_number, line in lines.items()
        if line_number in suspect_lines
        or (sheet.separator not in line and re.search(r"\S[\s,;]+\S", line))
    }
    bad_line_numbers = sorted(suspect_lines.keys() - pairs.keys())
    # Tolerate a few bad lines above the first pair, which are probably a title.
    n_title_lines = bisect(bad_line_numbers, min(pairs, default=0))
    if n_title_lines <= MAX_TITLE_LINES:
        bad_line_numbers = bad_line_numbers[n_title_lines:]
    if bad_line_numbers:
        line_number = bad_line_numbers[0]
        raise CountbridgeError(
            f"{member.name}, line {line_number}: {suspect_lines[line_number]!r:.60} is not "
            "formatted like the other pairs; put one pair on each line, with the same separator "
            "throughout"
        )
    return list(pairs.values()), has_named_columns
