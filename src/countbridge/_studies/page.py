"""report.html, from whichever studies have been run, and the figures and LaTeX beside it.

Each study stores its rendered section and then rebuilds the page from all that are on disk. So
neither is an input of the other: running one never starts or drops the other.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from countbridge._evaluation.catalogue import CATALOGUE
from countbridge._io.atomic import write_images, write_text
from countbridge._io.checksums import crc32_of
from countbridge._io.folders import MANIFEST, Format, read_folder, read_json, write_folder
from countbridge._io.paths import StrPath
from countbridge._io.records import validated
from countbridge._report.blocks import Bullets, Chapter, Paragraph, Section, Summary, Table
from countbridge._report.page import RenderedSection, render_page, render_section
from countbridge._report.style import Images

SECTION = Format("section", 1)

# In the order of the page
_COMMANDS = {"mapping": "./run", "beyond": "./run beyond", "levy": "./run levy"}
_RECORDS = ("provenance.json", "levy_provenance.json")

_SHOWN = ("countbridge", "commit", "uncommitted_changes", "created", "config")
_STUDIES = (
    "Bollegala, Hayashi and Kawarabayashi (2017). Learning linear transformations between "
    "counting-based and prediction-based word embeddings.",
    "Levy, Goldberg and Dagan (2015). Improving distributional similarity with lessons learned "
    "from word embeddings.",
)


@dataclass(frozen=True)
class Report:
    """All that a study shows. Figures and LaTeX tables are by the stems of their files."""

    section: Section
    figures: Mapping[str, Images]
    latex: Mapping[str, str]


def publish(folder: StrPath, report: Report, vocab: StrPath) -> None:
    """Write a study's report. `folder` is its section's: results/{corpus}/sections/{study}."""
    results, vocabulary = Path(folder).absolute().parents[1], crc32_of(Path(vocab))
    store_report(folder, report, "report.html", vocabulary=vocabulary)
    written = None
    # The other study may publish meanwhile, and then our page must not be the last word.
    while (sections := stored_sections(results, vocabulary)) != written:
        records = {
            name: read_json(results / name) for name in _RECORDS if (results / name).exists()
        }
        page = render_page(_title(Path(folder).parents[1]), sections, making_chapter(records))
        write_text(results / "report.html", page)
        written = sections


def publish_alone(folder: StrPath, report: Report, page: StrPath) -> None:
    """The same for a report that has a page of its own."""
    store_report(folder, report, Path(page).name)
    title, sections = _title(Path(page).parent), [render_section(report.section)]
    write_text(page, render_page(title, sections, making_chapter({})))


def store_report(folder: StrPath, report: Report, page: str, **meta: object) -> None:
    """Write its figures, its LaTeX and its section, with the findings that a run prints."""
    results, section = Path(folder).absolute().parents[1], report.section
    for name, images in report.figures.items():
        write_images(results / "figures" / name, images)
    for name, latex in report.latex.items():
        write_text(results / "tables" / "latex" / f"{name}.tex", latex)
    summaries = (block for block in section.findings if isinstance(block, Summary))
    findings = [finding for summary in summaries for finding in summary.findings]
    with write_folder(folder, SECTION) as stored:
        stored.json("section", asdict(render_section(section)))
        stored.meta.update(meta, title=section.title, findings=findings, page=page)


def _title(results: Path) -> str:
    """Such as `nltk`, or `nltk/runs/window-2`."""
    return results.name if results.is_absolute() else "/".join(results.parts[1:])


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


def making_chapter(records: Mapping[str, Mapping[str, Any]]) -> Chapter:
    """`records` are by the name of their file."""
    credits = Table(
        "Credits for the benchmarks",
        ("Name", "Benchmark", "Labelled by", "Terms"),
        [(name, it.title, it.credit, it.terms or "") for name, it in CATALOGUE.items()],
        labels=4,
        folded=True,
    )
    opening = Paragraph(
        "Beside this page, `tables/` holds every number as TSV, and `tables/latex/` the studies' "
        "tables as LaTeX. `figures/` has each figure as PNG, SVG and PDF, sized for a journal's "
        "column. Published values are from:"
    )
    settings = (_settings(name, record) for name, record in records.items())
    return Chapter("How it was made", [opening, Bullets(_STUDIES), credits, *settings])


def _settings(name: str, provenance: Mapping[str, Any]) -> Table:
    shown = {key: provenance[key] for key in _SHOWN if key in provenance}
    return Table(
        f"The settings, from `{name}`",
        ("Entry", "Value"),
        [(key.removeprefix("config."), value) for key, value in _flattened(shown, "")],
        labels=2,
        note="That file also has the inputs' checksums, the trained models and the packages.",
        folded=True,
    )


def _flattened(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if not _is_nested(value):
        yield path, _text(value)
        return
    members = value.items() if isinstance(value, dict) else enumerate(value, start=1)
    for key, member in members:
        yield from _flattened(member, f"{path}.{key}" if path else str(key))


def _is_nested(value: Any) -> bool:
    members = value if isinstance(value, list) else [value]
    return any(isinstance(member, dict) for member in members)


def _text(value: Any) -> str:
    # A file name that is not UTF-8 holds surrogates, which no page can.
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode("utf-8", "backslashreplace").decode()
