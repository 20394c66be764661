"""The folder that a contrast is saved as: tables, figures and a page."""

import json
from collections import defaultdict
from pathlib import Path

import pandas as pd

from countbridge import __version__
from countbridge._contrast import details
from countbridge._contrast.figures import draw_intervals, draw_timeline
from countbridge._contrast.report import contrast_page
from countbridge._contrast.study import Study
from countbridge._errors import CountbridgeError
from countbridge._io.atomic import atomic_files
from countbridge._io.paths import StrPath, protect_inputs, user_path
from countbridge._io.progress import track
from countbridge._io.tsv import table_text
from countbridge._text.files import CONTRAST_FILES

_VERSION = 1
_DESCRIBED_WORDS, _SHOWN_ROWS = 100, 30
_NEIGHBOURS, _PASSAGES = 10, 3


def contrast_outputs(folder: StrPath) -> list[Path]:
    """Every file that may be written."""
    if user_path(folder).is_file():
        raise CountbridgeError(f"{folder}: is a file; give the name of a folder")
    return [user_path(folder) / name for name in CONTRAST_FILES]


def write_contrast(folder: StrPath, study: Study, table: pd.DataFrame) -> None:
    """All files are replaced together."""
    outputs = contrast_outputs(folder)
    protect_inputs(outputs, study.documents.tokens.files)
    shown = table.dropna(subset="p")
    if len(shown) > _SHOWN_ROWS:
        shown = shown.nlargest(_SHOWN_ROWS, "change")
    ranked = table.sort_values("change", ascending=False, kind="stable")["word"]
    described = table["word"][table["word"].isin(ranked.unique()[:_DESCRIBED_WORDS])].unique()
    tables = {"contrasts": table, **_details(study, list(described))}
    figures, settings = {"intervals": draw_intervals(shown)}, _settings(study)
    if (timeline := tables.get("timeline")) is not None:
        drawn = timeline[timeline["word"].isin(shown["word"][:12])]
        figures["timeline"] = draw_timeline(drawn, study.design.group_names)
    texts = {f"{name}.tsv": table_text(each, f"{name}.tsv") for name, each in tables.items()}
    texts["report.html"] = contrast_page(study, tables, shown, figures, settings)
    stamp = {"format": "countbridge.contrast", "version": _VERSION}
    texts["settings.json"] = json.dumps(stamp | settings, indent=1) + "\n"
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files |= {f"{name}.{end}": each[end] for name, each in figures.items() for end in each}
    had_timeline = _is_earlier_timeline(user_path(folder) / "timeline.tsv")
    with atomic_files(*(user_path(folder) / name for name in files)) as drafts:
        for draft, content in zip(drafts, files.values(), strict=True):
            draft.write_bytes(content)
    for stale in (path for path in outputs if had_timeline and path.name not in files):
        stale.unlink(missing_ok=True)


def _is_earlier_timeline(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith("\t".join(details.TIMELINE).encode())


def _details(study: Study, words: list[str]) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for word in track(words, "neighbours and passages", unit="word"):
        sample = study.sample(word)
        parts["neighbours"].append(details.neighbours(study, word, sample, _NEIGHBOURS))
        parts["passages"].append(details.passages(study, word, sample, _PASSAGES))
        if study.design.numbers is not None:
            parts["timeline"].append(details.timeline(study, word, sample))
    return {
        name: pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        for name, tables in parts.items()
    }


def _settings(study: Study) -> dict[str, object]:
    spec, documents, design = study.spec, study.documents, study.design
    return {
        "corpus": documents.name,
        "tokens": study.counts.total(),
        "documents": len(design.units),
        "rows left out": documents.left_out,
        "by": spec.by,
        "groups": design.group_names,
        "controls": list(spec.control),
        "unit": spec.unit or "the document",
        "units": int(design.units.max()) + 1,
        "vectors": study.origin,
        "tokens with a vector": int(study.embedder.counts.sum()),
        "seed": int(spec.seed),
        "countbridge": __version__,
    }
