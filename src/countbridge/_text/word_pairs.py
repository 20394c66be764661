"""Files with one pair per line, such as a word and its translation, or a word and its set."""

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
    single_member,
)
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import MAX_TITLE_LINES, Cells, open_sheet, read_small_file_lines
from countbridge._io.workbooks import open_workbook

# A comment needs at least two words after its marker, because `% pourcent` is a valid pair.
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
        """Return the indices of the header cells named in `first`, then of those in `second`."""
        sides = self.first, self.second
        return [i for side in sides for i, name in enumerate(header) if name.lower() in side]


def read_pairs(path: StrPath, layout: PairLayout) -> tuple[list[Pair], bool]:
    """Return the pairs of a text file or a spreadsheet, and whether a header named the columns."""
    [result] = (_read_member(member, layout) for member in single_member(path))
    return result


def _read_member(member: Member, layout: PairLayout) -> tuple[list[Pair], bool]:
    def is_header(cells: Cells) -> bool:
        return len({cells[i].lower() for i in layout.named_columns(cells)}) > 1

    check_suffix_matches_content(member)
    if member.kind == "Excel":
        lines, rows = {}, list((sheet := open_workbook(member, is_header)).rows())
    else:
        all_lines = read_small_file_lines(member.name, member.blocks(BLOCK_BYTES))
        lines = {number: line for number, line in all_lines if not _COMMENT.match(line)}
        rows = (
            sheet := open_sheet(member.name, lines.items(), "\t,; ", is_header)
        ).single_line_rows()
    is_named = len(columns := layout.named_columns(sheet.header)) == 2
    if not is_named:
        columns = [i for i, kind in enumerate(sheet.column_kinds) if kind == "text"]
    if len(columns) != 2:
        raise CountbridgeError(
            f"{member.name}: has {len(columns)} columns of words; {layout.advice}"
        )
    sheet.reject_unevaluated_formulas(columns)
    pairs = {
        number: (row[columns[0]], row[columns[1]])
        for number, row in rows
        if len(row) > max(columns) and all(map(is_number, filter(None, row[sheet.width :])))
    }
    # A line with a single word is an untranslated entry, so it does not count as malformed.
    malformed = {number: " | ".join(row) for number, row in rows if len(row) > sheet.width}
    malformed |= {
        number: line
        for number, line in lines.items()
        if number in malformed or (sheet.separator not in line and re.search(r"\S[\s,;]+\S", line))
    }
    bad_lines = sorted(malformed.keys() - pairs.keys())
    # Tolerate a few malformed lines above the first pair, which are probably a title.
    n_title_lines = bisect(bad_lines, min(pairs, default=0))
    if bad_lines := bad_lines[n_title_lines:] if n_title_lines <= MAX_TITLE_LINES else bad_lines:
        raise CountbridgeError(
            f"{member.name}, line {bad_lines[0]}: {malformed[bad_lines[0]]!r:.60} is not "
            "formatted like the other pairs; put one pair on each line, with the same separator "
            "throughout"
        )
    return list(pairs.values()), is_named
