"""Files with a pair on each line: a bilingual dictionary, or words with their sets."""

import re
from bisect import bisect
from collections.abc import Collection
from dataclasses import dataclass

from countbridge._errors import CountbridgeError
from countbridge._io.cells import is_number
from countbridge._io.compression import BLOCK_BYTES, Member, only_member, require_kind_as_named
from countbridge._io.paths import StrPath
from countbridge._io.spreadsheets import MAX_TITLE_LINES, Cells, open_sheet, small_file_lines
from countbridge._io.workbooks import open_workbook

_COMMENT = re.compile(r"(#+|;+|%+|//) +\S+ +\S")  # unlike the pair `% pourcent`

Pair = tuple[str, str]


@dataclass(frozen=True)
class PairLayout:
    """The names that a header may give each column, in lower case, and advice for errors."""

    first: Collection[str]
    second: Collection[str]
    advice: str

    def named_columns(self, header: Cells) -> list[int]:
        """Find the columns with these names, the first's before the second's."""
        sides = self.first, self.second
        return [at for side in sides for at, name in enumerate(header) if name.lower() in side]


def read_pairs(path: StrPath, layout: PairLayout) -> tuple[list[Pair], bool]:
    """Return the pairs of a text file or a spreadsheet, and whether a header named the columns."""
    [found] = (_read_member(member, layout) for member in only_member(path))
    return found


def _read_member(member: Member, layout: PairLayout) -> tuple[list[Pair], bool]:
    def is_header(cells: Cells) -> bool:
        return len({cells[at].lower() for at in layout.named_columns(cells)}) > 1

    require_kind_as_named(member)
    if member.kind == "Excel":
        lines, rows = {}, list((sheet := open_workbook(member, is_header)).rows())
    else:
        every = small_file_lines(member.name, member.blocks(BLOCK_BYTES))
        lines = {number: line for number, line in every if not _COMMENT.match(line)}
        rows = (sheet := open_sheet(member.name, lines.items(), "\t,; ", is_header)).line_rows()
    is_named = len(columns := layout.named_columns(sheet.header)) == 2
    if not is_named:
        columns = [at for at, kind in enumerate(sheet.kinds) if kind == "text"]
    if len(columns) != 2:
        raise CountbridgeError(
            f"{member.name}: has {len(columns)} columns of words; {layout.advice}"
        )
    sheet.require_values(columns)
    pairs = {
        number: (row[columns[0]], row[columns[1]])
        for number, row in rows
        if len(row) > max(columns) and all(map(is_number, filter(None, row[sheet.width :])))
    }
    # A word that is yet to be translated has no second cell, and is no odd line.
    odd = {number: " | ".join(row) for number, row in rows if len(row) > sheet.width}
    odd |= {
        number: line
        for number, line in lines.items()
        if number in odd or (sheet.separator not in line and re.search(r"\S[\s,;]+\S", line))
    }
    numbers = sorted(odd.keys() - pairs.keys())
    titles = bisect(numbers, min(pairs, default=0))
    if numbers := numbers[titles:] if titles <= MAX_TITLE_LINES else numbers:
        raise CountbridgeError(
            f"{member.name}, line {numbers[0]}: {odd[numbers[0]]!r:.60} is not laid out like the "
            "other pairs; give one pair a line, with the same separator throughout"
        )
    return list(pairs.values()), is_named
