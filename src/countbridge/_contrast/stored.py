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
from countbridge._contrast.findings import described_first, main_findings, shown_rows
from countbridge._contrast.report import contrast_page
from countbridge._contrast.timeline import listed_rows
from countbridge._io.outputs import own_files, writing_outputs
from countbridge._io.paths import StrPath, protect_inputs, public_name, user_path
from countbridge._io.tsv import table_text
from countbridge._report.style import rendered_formats
from countbridge._spaces.row_collector import MAX_WORD_BYTES
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import read_vectors, write_vectors

WORD_VECTORS = "word_vectors.bin"

_VERSION = 3
_DESCRIBED_WORDS = 100


def all_tables(
    corpus: EmbeddedCorpus,
    table: pd.DataFrame,
    steps: pd.DataFrame | None,
    asked: Asked,
    threads: int,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Make the tables behind the files and the figures. Returns the words described, too."""
    tables = {"contrasts": table} | ({} if steps is None else {"steps": steps})
    ranked = table.sort_values("change", ascending=False, kind="stable")["word"]
    words = list(dict.fromkeys([*described_first(tables, shown_rows(table)), *ranked]))
    described = list(table["word"][table["word"].isin(words[:_DESCRIBED_WORDS])].unique())
    return tables | detail_tables(corpus, described, asked, steps, threads), described


def write_contrast(
    folder: StrPath,
    corpus: EmbeddedCorpus,
    tables: dict[str, pd.DataFrame],
    described: list[str],
    asked: Asked,
    export: Level,
) -> list[str]:
    """Replace all files together, if they are those of an earlier run. Returns the findings."""
    shown = shown_rows(tables["contrasts"])
    if not corpus.design.is_original.all():
        tables["copies"] = copies(corpus)
    drawn, settings = draw_figures(corpus.design, tables, shown), _settings(corpus, asked)
    figures = {name: rendered_formats(figure) for name, figure in drawn.items()}
    texts = {
        f"{name}.tsv": table_text(
            listed_rows(each) if name == "timeline" else each.drop(columns=BAND, errors="ignore")
        )
        for name, each in tables.items()
        if name != "steps"  # they are columns of the timeline
    }
    texts["report.html"] = contrast_page(corpus, tables, shown, figures, settings)
    stamp = {"format": "countbridge.contrast", "version": _VERSION}
    texts["settings.json"] = json.dumps(stamp | settings, indent=1) + "\n"
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files |= {f"{name}.{end}": each[end] for name, each in figures.items() for end in each}
    keeps_vectors = corpus.is_trained_here or _holds_these_vectors(folder, corpus.overlap.space)
    names = [*files, "vectors.tsv", *[WORD_VECTORS] * keeps_vectors]
    protect_inputs([user_path(folder) / name for name in names], corpus.documents.tokens.files)
    with writing_outputs(folder, "contrast", names) as drafts:
        for name, content in files.items():
            drafts[name].write_bytes(content)
        with drafts["vectors.tsv"].open("wb") as file:
            for text in vectors_text(corpus, described, export):
                file.write(text.encode(errors="backslashreplace"))
        if keeps_vectors:
            write_vectors(_writable(corpus.overlap.space), drafts[WORD_VECTORS], format="binary")
    return main_findings(corpus, tables)


def _writable(space: Space) -> Space:
    """Leave out any token that is too long for a vector file, such as an encoded image."""
    rows = [row for row, word in enumerate(space.words) if len(word.encode()) <= MAX_WORD_BYTES]
    return Space([space.words[row] for row in rows], space.vectors[rows])


def _holds_these_vectors(folder: StrPath, space: Space) -> bool:
    """Tell whether the run built on the vectors that an earlier one kept here. They must stay."""
    file = user_path(folder) / WORD_VECTORS
    if not file.is_file() or file not in own_files(user_path(folder)):
        return False
    kept = read_vectors(file)
    return kept.words == space.words and np.array_equal(kept.vectors, space.vectors)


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
        "word sets": [f"{name} ({', '.join(words)})" for name, words in asked.sets.items()],
        "excluded phrases": list(spec.exclude),
        "merged labels": design.merged_labels(design.covariates),
        "metadata joined on": metadata.joined_on if metadata else [],
        "seed": int(spec.seed),
        "countbridge": __version__,
    }
