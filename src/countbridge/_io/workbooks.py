"""An Excel file's one sheet of data, as the same table would be read from CSV."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from countbridge._errors import CountbridgeError, require_extra
from countbridge._io.compression import Member, reporting_damage
from countbridge._io.spreadsheets import Cells, Row, Sheet, sheet_of_rows

_FILLED_CELL = re.compile(rb'<c\b(?: r="([A-Z]{1,3})(\d{1,9})")?([^<>]*+)(?<!/)>(?:<v>(\d{1,9})<)?')
_CELL_BYTES = 32  # in calamine, for every cell of the rectangle that holds the data


def open_workbook(member: Member, is_header: Callable[[Cells], bool]) -> Sheet:
    """Hidden sheets are passed over. `is_header` is as for `open_sheet`."""
    require_extra("python_calamine", "tables", f"{member.name}: reading Excel")
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with member.on_disk() as path, path.open("rb") as file, reporting_damage(member.name):
        if member.head.startswith(b"PK"):
            _require_small(path, member)
        workbook = CalamineWorkbook.from_filelike(file)
        shown = (
            each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        )
        loaded = (workbook.get_sheet_by_name(each.name, load_merged_cells=False) for each in shown)
        sheets = [sheet for sheet in loaded if sheet.height]
        if len(sheets) > 1:
            listed = ", ".join(repr(sheet.name) for sheet in sheets[:30])
            raise CountbridgeError(
                f"{member.name}: has {len(sheets)} sheets with data: {listed}; save the one that "
                "you want as a file of its own"
            )
        cells = sheets[0].to_python(skip_empty_area=False) if sheets else []
    rows: list[Row] = [(number, list(map(_text, row))) for number, row in enumerate(cells, 1)]
    return sheet_of_rows(member.name, rows, is_header)


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that 1.234 is not a thousand and more.
    return re.sub(r"\.\d{3}$", r"\g<0>0", str(cell).removesuffix(".0"))


def _require_small(path: Path, member: Member) -> None:
    """calamine fills in every empty cell, and copies a shared string into each cell that has it."""
    with zipfile.ZipFile(path) as archive:
        member.require_within_limit(sum(entry.file_size for entry in archive.infolist()))
        names = archive.namelist()
        shared = b"".join(archive.read(name) for name in names if name == "xl/sharedStrings.xml")
        lengths, size = list(map(len, shared.split(b"</si>"))), 0
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, names):
            last_column, last_row = b"", 0
            for cell in _FILLED_CELL.finditer(archive.read(name)):
                column, row, attributes, value = cell.groups(b"0")
                last_column, last_row = max(last_column, column.rjust(3)), max(last_row, int(row))
                size += _CELL_BYTES + (lengths[int(value)] if b't="s"' in attributes else 0)
                member.require_within_limit(size)
            width = sum(
                26**at * (letter - 64) for at, letter in enumerate(last_column.strip()[::-1])
            )
            size += _CELL_BYTES * max(width, 0) * last_row
            member.require_within_limit(size)
