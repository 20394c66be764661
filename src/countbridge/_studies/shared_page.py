"""report.html, from whichever studies have been run, and the figures and LaTeX beside it.

Each study stores its rendered section and then rebuilds the page from all that are on disk. So
neither is an input of the other: running one never starts or drops the other.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from countbridge._io.atomic import write_images, write_text
from countbridge._io.checksum import crc32_of
from countbridge._io.folders import MANIFEST, Format, read_folder, read_json, write_folder
from countbridge._io.paths import StrPath
from countbridge._io.records import validated
from countbridge._report.blocks import Section
from countbridge._report.page import RenderedSection, render_page, render_section
from countbridge._report.style import Images
from countbridge._studies.making_of import making_chapter

SECTION = Format("section", 1)

# In the order of the page
_COMMANDS = {"mapping": "./run", "beyond": "./run beyond", "levy": "./run levy"}
_RECORDS = ("provenance.json", "levy_provenance.json")


@dataclass(frozen=True)
class Report:
    """All that a study shows. Figures and LaTeX tables are by the stems of their files."""

    section: Section
    figures: Mapping[str, Images]
    latex: Mapping[str, str]


def publish(folder: StrPath, report: Report) -> None:
    """Write a study's report. `folder` is its section's: results/{corpus}/sections/{study}."""
    results = Path(folder).absolute().parents[1]
    for name, images in report.figures.items():
        write_images(results / "figures" / name, images)
    for name, latex in report.latex.items():
        write_text(results / "tables" / "latex" / f"{name}.tex", latex)
    vocabulary = crc32_of(results / "vocab.tsv")
    with write_folder(folder, SECTION) as stored:
        stored.json("section", asdict(render_section(report.section)))
        stored.meta["vocabulary"] = vocabulary
    written = None
    # The other study may publish meanwhile, and then our page must not be the last word.
    while (sections := stored_sections(results, vocabulary)) != written:
        records = {
            name: read_json(results / name) for name in _RECORDS if (results / name).exists()
        }
        making = making_chapter(records)
        write_text(results / "report.html", render_page(results.name, sections, making))
        written = sections


def stored_sections(results: Path, vocabulary: int) -> list[RenderedSection]:
    """The sections on disk. One that was made for another checksum of vocab.tsv gets a warning."""
    sections = []
    for study, command in _COMMANDS.items():
        if not (results / "sections" / study / MANIFEST).is_file():
            continue
        stored = read_folder(results / "sections" / study, SECTION)
        section = validated(RenderedSection, stored.json("section"))
        if stored.meta["vocabulary"] != vocabulary:
            stale = "This study was run before the corpus or its vocabulary changed."
            section = replace(section, warning=f"{stale} `{command}` brings it up to date.")
        sections.append(section)
    return sections
