"""report.html, from whichever studies have been run.

Each study stores its rendered section and then rebuilds the page from all that are on disk. So
neither is an input of the other: running one never starts or drops the other.
"""

import zlib
from dataclasses import asdict
from pathlib import Path

from countbridge._report.blocks import Section
from countbridge._report.making import making_chapter
from countbridge._report.page import RenderedChapter, RenderedSection, render_page, render_section
from countbridge._storage.atomic import StrPath, write_text
from countbridge._storage.folders import MANIFEST, Format, read_folder, read_json, write_folder

SECTION = Format("section", 1)

_COMMANDS = {"mapping": "./run", "levy": "./run levy"}  # in the order of the page
_RECORDS = ("provenance.json", "levy_provenance.json")


def publish_section(folder: StrPath, section: Section) -> None:
    """`folder` is results/{corpus}/sections/{study}."""
    results = Path(folder).absolute().parents[1]
    vocabulary = zlib.crc32((results / "vocab.tsv").read_bytes())
    with write_folder(folder, SECTION) as stored:
        stored.json("section", asdict(render_section(section)))
        stored.meta["vocabulary"] = vocabulary
    written = None
    # The other study may publish meanwhile, and then our page must not be the last word.
    while (sections := _stored_sections(results, vocabulary)) != written:
        records = {
            name: read_json(results / name) for name in _RECORDS if (results / name).exists()
        }
        making = making_chapter(records)
        write_text(results / "report.html", render_page(results.name, sections, making))
        written = sections


def _stored_sections(results: Path, vocabulary: int) -> list[RenderedSection]:
    sections = []
    for study, command in _COMMANDS.items():
        if not (results / "sections" / study / MANIFEST).is_file():
            continue
        stored = read_folder(results / "sections" / study, SECTION)
        content, warning = stored.json("section"), ""
        if stored.meta["vocabulary"] != vocabulary:
            warning = (
                "This study was run before the corpus or its vocabulary changed. "
                f"`{command}` brings it up to date."
            )
        chapters = [RenderedChapter(**chapter) for chapter in content["chapters"]]
        sections.append(RenderedSection(content["title"], content["findings"], chapters, warning))
    return sections
