"""The folder that a contrast is saved as: tables, figures and a page."""

import json
from itertools import chain

import numpy as np
import pandas as pd

from countbridge import __version__
from countbridge._contrast.concepts import Asked
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.details import detail_tables
from countbridge._contrast.export import Level
from countbridge._contrast.figures import draw_figures
from countbridge._contrast.findings import main_findings, shown_rows
from countbridge._contrast.report import contrast_page
from countbridge._io.atomic import atomic_files
from countbridge._io.outputs import CONTRAST, CONTRAST_EXTRAS, claim_outputs, own_files
from countbridge._io.paths import StrPath, protect_inputs, public_name, user_path
from countbridge._io.tsv import table_text
from countbridge._report.style import rendered_formats

_VERSION = 2
_DESCRIBED_WORDS = 100


def write_contrast(
    folder: StrPath, corpus: EmbeddedCorpus, table: pd.DataFrame, asked: Asked, export: Level
) -> list[str]:
    """Replace all files together, if they are those of an earlier run. Returns the findings."""
    extras = {
        "timeline": corpus.design.numbers is not None,
        "similarity": asked.concepts,
        "axes": asked.axes,
    }
    names = [
        *CONTRAST,
        *(name for stem in extras if extras[stem] for name in CONTRAST_EXTRAS[stem]),
    ]
    protect_inputs([user_path(folder) / name for name in names], corpus.documents.tokens.files)
    outputs = claim_outputs(folder, names)
    shown = shown_rows(table)
    ranked = pd.concat([shown, table.sort_values("change", ascending=False, kind="stable")])["word"]
    described = table["word"][table["word"].isin(ranked.unique()[:_DESCRIBED_WORDS])].unique()
    tables = {"contrasts": table, **detail_tables(corpus, list(described), asked, export)}
    drawn, settings = draw_figures(corpus.design, tables, shown), _settings(corpus)
    figures = {name: rendered_formats(figure) for name, figure in drawn.items()}
    texts = {f"{name}.tsv": table_text(each) for name, each in tables.items()}
    texts["report.html"] = contrast_page(corpus, tables, shown, figures, settings)
    stamp = {"format": "countbridge.contrast", "version": _VERSION}
    texts["settings.json"] = json.dumps(stamp | settings, indent=1) + "\n"
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files |= {f"{name}.{end}": each[end] for name, each in figures.items() for end in each}
    earlier = own_files(user_path(folder), chain(*CONTRAST_EXTRAS.values()))
    with atomic_files(*outputs, stale=[file for file in earlier if file not in outputs]) as drafts:
        for draft, output in zip(drafts, outputs, strict=True):
            draft.write_bytes(files[output.name])
    return main_findings(corpus, tables)


def _settings(corpus: EmbeddedCorpus) -> dict[str, object]:
    spec, documents, design = corpus.spec, corpus.documents, corpus.design
    reference = spec.reference or ""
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
        "unit": spec.unit or ("a stretch of lines" if design.has_stretches else "the document"),
        "units": len(np.unique(design.units[design.is_original])),
        "vectors": public_name(corpus.origin),
        "tokens with a vector": int(corpus.embedder.counts.sum()),
        "window": int(spec.window),
        "near": list(spec.near),
        "axes": [axis.name for axis in spec.axes],
        "seed": int(spec.seed),
        "countbridge": __version__,
    }
