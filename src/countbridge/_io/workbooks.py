"""An Excel file's one sheet of data, as the same table would be read from CSV."""

import re
import zipfile
from collections.abc import Callable
from itertools import product
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from countbridge._errors import CountbridgeError, require_extra
from countbridge._io.compression import Member, reporting_damage
from countbridge._io.spreadsheets import Cells, Sheet, sheet_of_rows

_FILLED_CELL = re.compile(
    rb'<c\b(?: r="([A-Z]{1,3})(\d{1,9})")?([^<>]*+)(?<!/)>'
    rb"(?:<v>(\d{1,9})<|(<f\b[^<]*+(?:</f>)?(?:<v ?/>|<v></v>)?</c>))?"
)
_CELL_BYTES = 32  # in calamine, for every cell of the rectangle that holds the data


def open_workbook(member: Member, is_header: Callable[[Cells], bool]) -> Sheet:
    """Hidden sheets are passed over. `is_header` is as for `open_sheet`."""
    require_extra("python_calamine", "tables", f"{member.name}: reading Excel")
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with member.on_disk() as path, path.open("rb") as file, reporting_damage(member.name):
        formulas = _scan(path, member) if member.head.startswith(b"PK") else {}
        workbook = CalamineWorkbook.from_filelike(file)
        shown = (
            each for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible
        )
        loaded = (workbook.get_sheet_by_name(each.name, load_merged_cells=True) for each in shown)
        sheets = [sheet for sheet in loaded if sheet.height]
        if len(sheets) > 1:
            listed = ", ".join(repr(sheet.name) for sheet in sheets[:30])
            raise CountbridgeError(
                f"{member.name}: has {len(sheets)} sheets with data: {listed}; save the one that "
                "you want as a file of its own"
            )
        if not sheets:
            return sheet_of_rows(member.name, [], is_header, {})
        [sheet] = sheets
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        # A title or a note that spans the table is no row of it, and a header names one column.
        spans_table = right - left + 1 >= sheet.width > 1
        if top < len(rows) and not spans_table and not is_header(rows[top]):
            for row, at in product(rows[top : bottom + 1], range(len(rows[0]))[left : right + 1]):
                row[at] = rows[top][left]
    return sheet_of_rows(member.name, enumerate(rows, 1), is_header, formulas.get(sheet.name, {}))


def _text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # A fourth decimal shows that 1.234 is not a thousand and more.
    return re.sub(r"\.\d{3}$", r"\g<0>0", str(cell).removesuffix(".0"))


def _scan(path: Path, member: Member) -> dict[str, dict[int, str]]:
    """Refuse a workbook that is too large, and find the formulas that have no stored value.

    calamine shows neither. It fills in every empty cell, copies a shared string into each cell that
    has it, and reads such a formula as empty. The result gives the first one by sheet and column.
    """
    formulas: dict[str, dict[int, str]] = {}
    with zipfile.ZipFile(path) as archive:
        member.require_within_limit(sum(entry.file_size for entry in archive.infolist()))
        names = archive.namelist()
        shared = b"".join(archive.read(name) for name in names if name == "xl/sharedStrings.xml")
        lengths, size = list(map(len, shared.split(b"</si>"))), 0
        for sheet, name in _sheet_files(archive).items():
            last_column, last_row, found = b"", 0, formulas.setdefault(sheet, {})
            for cell in _FILLED_CELL.finditer(archive.read(name)):
                column, row, attributes, value, _ = cell.groups(b"0")
                last_column, last_row = max(last_column, column.rjust(3)), max(last_row, int(row))
                size += _CELL_BYTES + (lengths[int(value)] if b't="s"' in attributes else 0)
                member.require_within_limit(size)
                if cell[5] and b't="str"' not in attributes:  # which declares an empty text
                    found.setdefault(_column_number(column) - 1, (column + row).decode())
            size += _CELL_BYTES * max(_column_number(last_column), 0) * last_row
            member.require_within_limit(size)
    return formulas


def _sheet_files(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): str(files[value]).lstrip("/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in files
    }


def _column_number(letters: bytes) -> int:
    return sum(26**at * (letter - 64) for at, letter in enumerate(letters.strip()[::-1]))
