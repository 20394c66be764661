"""The folder that a contrast is saved as: tables, figures and a page."""

import json

import numpy as np
import pandas as pd

from countbridge import __version__
from countbridge._contrast.concepts import Asked
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.details import copies, detail_tables
from countbridge._contrast.direction import BAND
from countbridge._contrast.export import Level, vectors_text
from countbridge._contrast.figures import draw_figures
from countbridge._contrast.findings import main_findings, shown_rows
from countbridge._contrast.report import contrast_page
from countbridge._io.outputs import writing_outputs
from countbridge._io.paths import StrPath, protect_inputs, public_name, user_path
from countbridge._io.tsv import table_text
from countbridge._report.style import rendered_formats

_VERSION = 3
_DESCRIBED_WORDS = 100


def write_contrast(
    folder: StrPath, corpus: EmbeddedCorpus, table: pd.DataFrame, asked: Asked, export: Level
) -> list[str]:
    """Replace all files together, if they are those of an earlier run. Returns the findings."""
    shown = shown_rows(table)
    ranked = pd.concat([shown, table.sort_values("change", ascending=False, kind="stable")])["word"]
    described = table["word"][table["word"].isin(ranked.unique()[:_DESCRIBED_WORDS])].unique()
    tables = {"contrasts": table, **detail_tables(corpus, list(described), asked)}
    if not corpus.design.is_original.all():
        tables["copies"] = copies(corpus)
    drawn, settings = draw_figures(corpus.design, tables, shown), _settings(corpus, asked)
    figures = {name: rendered_formats(figure) for name, figure in drawn.items()}
    texts = {
        f"{name}.tsv": table_text(each.drop(columns=BAND, errors="ignore"))
        for name, each in tables.items()
    }
    texts["report.html"] = contrast_page(corpus, tables, shown, figures, settings)
    stamp = {"format": "countbridge.contrast", "version": _VERSION}
    texts["settings.json"] = json.dumps(stamp | settings, indent=1) + "\n"
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files |= {f"{name}.{end}": each[end] for name, each in figures.items() for end in each}
    names = [*files, "vectors.tsv"]
    protect_inputs([user_path(folder) / name for name in names], corpus.documents.tokens.files)
    with writing_outputs(folder, "contrast", names) as drafts:
        for name, content in files.items():
            drafts[name].write_bytes(content)
        with drafts["vectors.tsv"].open("wb") as file:
            for text in vectors_text(corpus, described, export):
                file.write(text.encode(errors="backslashreplace"))
    return main_findings(corpus, tables)


def _settings(corpus: EmbeddedCorpus, asked: Asked) -> dict[str, object]:
    spec, documents, design = corpus.spec, corpus.documents, corpus.design
    reference, metadata = spec.reference or "", documents.covariates.metadata
    if design.reference is not None and not (reference or spec.all_pairs):
        reference = design.group_names[design.reference]
    return {
        "corpus": documents.title,
        "tokens": corpus.counts.total(),
        "documents": len(design.units),
        "rows left out": documents.covariates.left_out,
        "copies of other documents": int(np.sum(~design.is_original)),
        "by": spec.title,
        "groups": design.group_names,
        "reference": reference,
        "within": spec.within or "",
        "controls": list(spec.control),
        "unit": design.unit or ("a stretch of lines" if design.has_stretches else "the document"),
        "units": len(np.unique(design.units[design.is_original])),
        "vectors": public_name(corpus.origin),
        "tokens with a vector": int(corpus.embedder.counts.sum()),
        "window": int(spec.window),
        "near": [concept.name for concept in asked.concepts if concept.vector.any()],
        "axes": [axis.name for axis in asked.axes],
        "merged labels": design.merged_labels(design.covariates),
        "metadata joined on": metadata.joined_on if metadata else [],
        "seed": int(spec.seed),
        "countbridge": __version__,
    }
