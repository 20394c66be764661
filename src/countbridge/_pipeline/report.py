"""The first study's figures, LaTeX tables and section. It reads tables alone, and fits nothing."""

from pathlib import Path

from countbridge._pipeline.analysis.read import read_study
from countbridge._pipeline.report_page import publish_section
from countbridge._report.mapping.section import build_report
from countbridge._report.mapping.summary import Setup
from countbridge._storage.atomic import StrPath, write_text
from countbridge._storage.images import write_images
from countbridge._storage.tables import read_table


def write_report(results: StrPath, setup: Setup) -> None:
    tables = Path(results, "tables")
    report = build_report(read_study(tables), read_table(tables / "claims.tsv"), setup)
    for name, images in report.figures.items():
        write_images(Path(results, "figures", name), images)
    for name, latex in report.latex.items():
        write_text(tables / "latex" / f"{name}.tex", latex)
    publish_section(Path(results, "sections", "mapping"), report.section)
