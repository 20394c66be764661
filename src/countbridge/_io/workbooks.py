"""Reading of a single-sheet Excel workbook, with the same result as the equivalent CSV file."""

import re
import zipfile
from collections.abc import Callable
from itertools import product
from math import inf
from pathlib import Path, PurePosixPath
from string import digits
from xml.etree import ElementTree

from countbridge._errors import CountbridgeError, require_extra
from countbridge._io.compression import Member, wrap_read_errors
from countbridge._io.spreadsheets import Cells, Sheet, sheet_from_rows

_SHARED_STRINGS = "xl/sharedStrings.xml"
# The Excel reader, calamine, allocates memory for every cell in the bounding box of the data.
_BYTES_PER_CELL = 32


def open_workbook(member: Member, is_header: Callable[[Cells], bool]) -> Sheet:
    """Open the only visible, non-empty sheet. `is_header` recognises its header row."""
    require_extra("python_calamine", "tables", f"{member.name}: reading Excel")
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with member.as_local_file() as path, path.open("rb") as file, wrap_read_errors(member.name):
        is_zip = member.head.startswith(b"PK")
        unevaluated_formulas = _scan_workbook(path, member) if is_zip else {}
        workbook = CalamineWorkbook.from_filelike(file)
        visible_sheets = (
            info for info in workbook.sheets_metadata if info.visible == SheetVisibleEnum.Visible
        )
        loaded_sheets = (
            workbook.get_sheet_by_name(info.name, load_merged_cells=True) for info in visible_sheets
        )
        sheets = [sheet for sheet in loaded_sheets if sheet.height]
        if len(sheets) > 1:
            names = ", ".join(repr(sheet.name) for sheet in sheets[:30])
            raise CountbridgeError(
                f"{member.name}: has {len(sheets)} sheets with data: {names}; save the one that "
                "you want as a separate file"
            )
        if not sheets:
            return sheet_from_rows(member.name, [], is_header, {})
        [sheet] = sheets
        rows = [list(map(_format_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        # Copy a merged cell's value across its range, unless the cell spans the table (a title or a
        # note) or is in the header (where copying would duplicate a column name).
        spans_table = right - left + 1 >= sheet.width > 1
        if top < len(rows) and not spans_table and not is_header(rows[top]):
            for row, i in product(rows[top : bottom + 1], range(len(rows[0]))[left : right + 1]):
                row[i] = rows[top][left]
    return sheet_from_rows(
        member.name, enumerate(rows, 1), is_header, unevaluated_formulas.get(sheet.name, {})
    )


def _format_cell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    # In 1.234, the decimal point could be mistaken for a thousands separator, so write 1.2340.
    return re.sub(r"\.\d{3}$", r"\g<0>0", str(cell).removesuffix(".0"))


def _scan_workbook(path: Path, member: Member) -> dict[str, dict[int, str]]:
    """Check the workbook's size, and find its unevaluated formulas (those with no stored value).

    The result maps each sheet's name to the formulas that `_scan_sheet` finds in it. To guard
    against decompression bombs, an error is raised if loading would take too much memory.
    """
    with zipfile.ZipFile(path) as archive:
        n_bytes = sum(entry.file_size for entry in archive.infolist())
        member.check_expanded_size(n_bytes)
        sheet_files = _sheet_files(archive)
        # Excel stores each distinct string once, but calamine copies it into every cell using it.
        if _SHARED_STRINGS in archive.namelist():
            with archive.open(_SHARED_STRINGS) as file:
                _, root = next(ElementTree.iterparse(file, ["start"]))
            uses_per_string = int(root.get("count", 1)) / (int(root.get("uniqueCount", 0)) or inf)
            n_bytes += int(uses_per_string * archive.getinfo(_SHARED_STRINGS).file_size)
        formulas = {}
        for sheet_name, xml_path in sheet_files.items():
            n_cells, formulas[sheet_name] = _scan_sheet(archive, xml_path)
            n_bytes += _BYTES_PER_CELL * n_cells
        member.check_expanded_size(n_bytes)
        return formulas


def _scan_sheet(archive: zipfile.ZipFile, xml_path: str) -> tuple[int, dict[int, str]]:
    """Return the area of the data's bounding box, and each column's first unevaluated formula.

    The formulas are given as {column index: cell reference}. They must be found here, because
    calamine reads them as empty cells. The area is not taken from the sheet's declared `dimension`,
    which includes cells that have formatting but no content.
    """
    height = width = 0
    unevaluated: dict[int, str] = {}
    with archive.open(xml_path) as file:
        rows = (
            element for _, element in ElementTree.iterparse(file) if element.tag.endswith("}row")
        )
        for row in rows:
            if non_empty := [cell for cell in row if len(cell)]:
                height = max(height, int(row.get("r", height + 1)))
                width = max(width, len(non_empty), _column_number(non_empty[-1].get("r", "")))
            # In a formula cell of type `str`, an empty value means that the result was "".
            for cell in (cell for cell in non_empty if cell[0].tag.endswith("}f")):
                if not cell.findtext("{*}v") and cell.get("t") != "str":
                    unevaluated.setdefault(_column_number(cell.get("r", "")) - 1, cell.get("r", ""))
            row.clear()
    return height * width, unevaluated


def _sheet_files(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map each sheet's name to the path of its XML file in the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    files = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    return {
        sheet.get("name", ""): str(files[link_id]).lstrip("/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for attribute, link_id in sheet.items()
        if attribute.endswith("}id") and link_id in files
    }


def _column_number(cell: str) -> int:
    """Return the column number (from 1) of a cell reference such as `AB12`."""
    return sum(26**i * (ord(letter) - 64) for i, letter in enumerate(cell.rstrip(digits)[::-1]))
