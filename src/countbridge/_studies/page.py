"""Assemble report.html, and write the accompanying figures and LaTeX tables.

The page has one section per study. When a study finishes, its section is rendered and stored, and
the page is rebuilt from all stored sections. Running one study therefore never reruns another study
or removes that study's section.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from countbridge._evaluation.catalogue import CATALOGUE
from countbridge._io.atomic import write_images, write_text
from countbridge._io.checksums import file_crc32
from countbridge._io.folders import MANIFEST, Format, read_folder, read_json, write_folder
from countbridge._io.paths import StrPath
from countbridge._io.validation import validate_record
from countbridge._report.blocks import Bullets, Chapter, Paragraph, Section, Summary, Table
from countbridge._report.page import RenderedSection, render_page, render_section
from countbridge._report.style import Images

SECTION_FORMAT = Format("section", 1)

# The command that runs each study, in the order in which the sections appear on the page.
# The key "mapping" is the Bollegala study.
_STUDY_COMMANDS = {"mapping": "./run", "beyond": "./run beyond", "levy": "./run levy"}
_PROVENANCE_FILES = ("provenance.json", "levy_provenance.json")

_DISPLAYED_PROVENANCE_KEYS = ("countbridge", "commit", "uncommitted_changes", "created", "config")
_REFERENCES = (
    "Bollegala, Hayashi and Kawarabayashi (2017). Learning linear transformations between "
    "counting-based and prediction-based word embeddings.",
    "Levy, Goldberg and Dagan (2015). Improving distributional similarity with lessons learned "
    "from word embeddings.",
)


@dataclass(frozen=True)
class Report:
    """A study's report section, with its figures and LaTeX tables keyed by file stem."""

    section: Section
    figures: Mapping[str, Images]
    latex: Mapping[str, str]


def publish(folder: StrPath, report: Report, vocab: StrPath) -> None:
    """Store a study's report and rebuild report.html.

    `folder` is the section folder, results/{corpus}/sections/{study}. `vocab` is the path to
    vocab.tsv, whose checksum is stored to detect when the section goes out of date.
    """
    results_folder, vocab_checksum = Path(folder).absolute().parents[1], file_crc32(Path(vocab))
    _store_report(folder, report, "report.html", vocabulary=vocab_checksum)
    written_sections = None
    # Another study may publish concurrently, so repeat until the page matches the stored sections.
    while (sections := read_sections(results_folder, vocab_checksum)) != written_sections:
        records = {
            name: read_json(results_folder / name)
            for name in _PROVENANCE_FILES
            if (results_folder / name).exists()
        }
        html = render_page(
            _page_title(Path(folder).parents[1]), sections, build_provenance_chapter(records)
        )
        write_text(results_folder / "report.html", html)
        written_sections = sections


def publish_standalone(folder: StrPath, report: Report, page: StrPath) -> None:
    """Store a report and write it to a standalone HTML page."""
    _store_report(folder, report, Path(page).name)
    title, sections = _page_title(Path(page).parent), [render_section(report.section)]
    write_text(page, render_page(title, sections, build_provenance_chapter({})))


def _store_report(folder: StrPath, report: Report, page_name: str, **meta: object) -> None:
    """Write the figures, LaTeX tables and rendered section.

    The summary's sentences are also stored as metadata (`findings`), to be printed after the run.
    """
    results_folder, section = Path(folder).absolute().parents[1], report.section
    for name, images in report.figures.items():
        write_images(results_folder / "figures" / name, images)
    for name, latex in report.latex.items():
        write_text(results_folder / "tables" / "latex" / f"{name}.tex", latex)
    summaries = (block for block in section.summary_blocks if isinstance(block, Summary))
    findings = [finding for summary in summaries for finding in summary.findings]
    with write_folder(folder, SECTION_FORMAT) as writer:
        writer.json("section", asdict(render_section(section)))
        writer.meta.update(meta, title=section.title, findings=findings, page=page_name)


def _page_title(results_folder: Path) -> str:
    """Return the page title for a results folder, such as `nltk` or `nltk/runs/window-2`."""
    return (
        results_folder.name if results_folder.is_absolute() else "/".join(results_folder.parts[1:])
    )


def read_sections(results_folder: Path, vocab_checksum: int) -> list[RenderedSection]:
    """Read all stored sections, and add a warning to any that is out of date.

    `vocab_checksum` is the current checksum of vocab.tsv. A section is out of date if it was stored
    with a different checksum.
    """
    sections = []
    for study, command in _STUDY_COMMANDS.items():
        if not (results_folder / "sections" / study / MANIFEST).is_file():
            continue
        reader = read_folder(results_folder / "sections" / study, SECTION_FORMAT)
        section = validate_record(RenderedSection, reader.json("section"))
        if reader.meta["vocabulary"] != vocab_checksum:
            warning = (
                "This study was run before the corpus or its vocabulary changed. "
                f"Run `{command}` to update it."
            )
            section = replace(section, warning=warning)
        sections.append(section)
    return sections


def build_provenance_chapter(records: Mapping[str, Mapping[str, Any]]) -> Chapter:
    """Build the closing chapter on output files, references, benchmark credits and settings.

    `records` maps the name of each provenance file to its contents.
    """
    credits = Table(
        "Benchmark credits",
        ("Name", "Benchmark", "Labelled by", "Terms of use"),
        [
            (name, entry.title, entry.credit, entry.licence or "")
            for name, entry in CATALOGUE.items()
        ],
        n_text_columns=4,
        collapsed=True,
    )
    introduction = Paragraph(
        "The folder that contains this page also has all results as TSV files in `tables/`, and "
        "LaTeX versions of the tables in `tables/latex/`. Each figure is saved in `figures/` as "
        "PNG, SVG and PDF, sized for one journal column. Our results are compared with those "
        "published in these papers:"
    )
    settings = (_settings_table(name, record) for name, record in records.items())
    return Chapter(
        "Provenance and credits", [introduction, Bullets(_REFERENCES), credits, *settings]
    )


def _settings_table(name: str, provenance: Mapping[str, Any]) -> Table:
    settings = {key: provenance[key] for key in _DISPLAYED_PROVENANCE_KEYS if key in provenance}
    return Table(
        f"Settings recorded in `{name}`",
        ("Key", "Value"),
        [(key.removeprefix("config."), value) for key, value in _flatten(settings, "")],
        n_text_columns=2,
        note="The file also records the input checksums, the trained models and the installed "
        "packages.",
        collapsed=True,
    )


def _flatten(value: Any, dotted_key: str) -> Iterator[tuple[str, str]]:
    """Yield (dotted key, formatted value) for each leaf of a nested JSON value."""
    if not _is_nested(value):
        yield dotted_key, _format_value(value)
        return
    members = value.items() if isinstance(value, dict) else enumerate(value, start=1)
    for key, member in members:
        yield from _flatten(member, f"{dotted_key}.{key}" if dotted_key else str(key))


def _is_nested(value: Any) -> bool:
    """Return whether a value is a dict, or a list that contains a dict."""
    members = value if isinstance(value, list) else [value]
    return any(isinstance(member, dict) for member in members)


def _format_value(value: Any) -> str:
    # Non-UTF-8 file names contain lone surrogates, which must be escaped to be written as UTF-8.
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode("utf-8", "backslashreplace").decode()
