"""The second study's figure, LaTeX tables and section. It reads tables alone, and fits nothing."""

from collections.abc import Iterable
from pathlib import Path

from countbridge._pipeline.levy.files import LATEX_TABLES
from countbridge._pipeline.report_page import publish_section
from countbridge._report.latex import latex_table
from countbridge._report.levy_figure import effects_figure
from countbridge._report.levy_section import StudyFacts, laid_out_tables, levy_section
from countbridge._storage.atomic import StrPath, write_text
from countbridge._storage.images import write_images
from countbridge._storage.tables import read_table

_TEXT_COLUMNS = {"levy_effects": ("value", "baseline"), "levy_sources": ("best",)}


def write_levy_report(tables: Iterable[StrPath], facts: StudyFacts, section: StrPath) -> None:
    """`section` is results/{corpus}/sections/levy."""
    results = Path(section).parents[1]
    frames = {
        path.stem: read_table(path, _TEXT_COLUMNS.get(path.stem, ())) for path in map(Path, tables)
    }
    images = effects_figure(frames["levy_effects"])
    write_images(results / "figures" / "levy_effects", images)
    laid_out = laid_out_tables(frames)
    for name in LATEX_TABLES:
        latex = latex_table(laid_out[name]) if name in laid_out else "% Not measured in this run\n"
        write_text(results / "tables" / "latex" / f"{name}.tex", latex)
    publish_section(section, levy_section(frames, images["svg"], facts))
