"""An Excel file's one sheet of data, as the same table would be read from CSV."""

import re
import zipfile
from collections.abc import Callable
from itertools import product
from math import inf
from pathlib import Path, PurePosixPath
from string import digits
from xml.etree import ElementTree

from countbridge._errors import CountbridgeError, require_extra
from countbridge._io.compression import Member, reporting_damage
from countbridge._io.spreadsheets import Cells, Sheet, sheet_of_rows

_STRINGS = "xl/sharedStrings.xml"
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
    """Refuse a workbook that is too large, and list each sheet's unsolved formulas."""
    with zipfile.ZipFile(path) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        member.require_within_limit(size)
        sheets = _sheet_files(archive)
        # calamine copies a shared string into each cell that has it, and fills in every empty cell.
        if _STRINGS in archive.namelist():
            with archive.open(_STRINGS) as file:
                _, declared = next(ElementTree.iterparse(file, ["start"]))
            uses = int(declared.get("count", 1)) / (int(declared.get("uniqueCount", 0)) or inf)
            size += int(uses * archive.getinfo(_STRINGS).file_size)
        formulas = {}
        for sheet, name in sheets.items():
            cells, formulas[sheet] = _scan_sheet(archive, name)
            size += _CELL_BYTES * cells
        member.require_within_limit(size)
        return formulas


def _scan_sheet(archive: zipfile.ZipFile, name: str) -> tuple[int, dict[int, str]]:
    """Count the cells of the data's rectangle, and find each column's first unsolved formula.

    The sheet's declared `dimension` will not do, since it includes cells that are only formatted.
    calamine reads a formula with no stored value as empty.
    """
    height = width = 0
    unsolved: dict[int, str] = {}
    with archive.open(name) as file:
        rows = (each for _, each in ElementTree.iterparse(file) if each.tag.endswith("}row"))
        for row in rows:
            if filled := [cell for cell in row if len(cell)]:
                height = max(height, int(row.get("r", height + 1)))
                width = max(width, len(filled), _column_number(filled[-1].get("r", "")))
            # The type `str` declares an empty text.
            for cell in (cell for cell in filled if cell[0].tag.endswith("}f")):
                if not cell.findtext("{*}v") and cell.get("t") != "str":
                    unsolved.setdefault(_column_number(cell.get("r", "")) - 1, cell.get("r", ""))
            row.clear()
    return height * width, unsolved


def _sheet_files(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): str(files[value]).lstrip("/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in files
    }


def _column_number(cell: str) -> int:
    return sum(26**at * (ord(letter) - 64) for at, letter in enumerate(cell.rstrip(digits)[::-1]))
