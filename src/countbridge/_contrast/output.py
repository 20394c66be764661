"""Saving a contrast as a folder of tables, figures and an HTML report."""

import json

import numpy as np
import pandas as pd

from countbridge import __version__
from countbridge._contrast.concepts import RequestedAnalyses
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.details import detail_tables, duplicate_table
from countbridge._contrast.direction import BAND_COLUMNS
from countbridge._contrast.export import Level, format_vectors_tsv
from countbridge._contrast.figures import draw_figures
from countbridge._contrast.findings import main_findings, select_featured_words, select_top_rows
from countbridge._contrast.report import render_report
from countbridge._contrast.timeline import trim_timeline
from countbridge._io.outputs import atomic_outputs, list_output_files
from countbridge._io.paths import StrPath, anonymize_path, protect_inputs, user_path
from countbridge._io.tsv import format_tsv
from countbridge._report.style import render_formats
from countbridge._spaces.row_collector import MAX_WORD_BYTES
from countbridge._spaces.space import Space
from countbridge._spaces.vector_files import read_vectors, write_vectors

WORD_VECTORS_FILE = "word_vectors.bin"

_FORMAT_VERSION = 3
# At most this many words are described in detail, for example with neighbours and passages.
_MAX_DESCRIBED_WORDS = 100


def build_tables(
    corpus: EmbeddedCorpus,
    contrasts: pd.DataFrame,
    period_steps: pd.DataFrame | None,
    requested: RequestedAnalyses,
    threads: int,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return the tables for the files and figures, and the words that are described in detail.

    `period_steps` compares each period with the previous one, and is None if the predictor is
    categorical.
    """
    tables = {"contrasts": contrasts} | ({} if period_steps is None else {"steps": period_steps})
    words_by_change = contrasts.sort_values("change", ascending=False, kind="stable")["word"]
    featured_words = select_featured_words(tables, select_top_rows(contrasts))
    top_words = list(dict.fromkeys([*featured_words, *words_by_change]))[:_MAX_DESCRIBED_WORDS]
    described_words = list(contrasts["word"][contrasts["word"].isin(top_words)].unique())
    details = detail_tables(corpus, described_words, requested, period_steps, threads)
    return tables | details, described_words


def write_contrast(
    folder: StrPath,
    corpus: EmbeddedCorpus,
    tables: dict[str, pd.DataFrame],
    described_words: list[str],
    requested: RequestedAnalyses,
    export: Level,
) -> list[str]:
    """Write the output files atomically, and return the sentences that summarise the findings.

    Existing files are replaced only if an earlier run wrote them.
    """
    top_rows = select_top_rows(tables["contrasts"])
    if not corpus.design.is_original.all():
        tables["copies"] = duplicate_table(corpus)
    figures = draw_figures(corpus.design, tables, top_rows)
    settings = _collect_settings(corpus, requested)
    images_by_figure = {name: render_formats(figure) for name, figure in figures.items()}
    texts = {
        f"{name}.tsv": format_tsv(
            trim_timeline(table)
            if name == "timeline"
            else table.drop(columns=BAND_COLUMNS, errors="ignore")
        )
        for name, table in tables.items()
        if name != "steps"  # steps are saved as columns of timeline.tsv
    }
    texts["report.html"] = render_report(corpus, tables, top_rows, images_by_figure, settings)
    header = {"format": "countbridge.contrast", "version": _FORMAT_VERSION}
    texts["settings.json"] = json.dumps(header | settings, indent=1) + "\n"
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files |= {
        f"{name}.{suffix}": images[suffix]
        for name, images in images_by_figure.items()
        for suffix in images
    }
    word_vectors = corpus.overlap.space
    writes_word_vectors = corpus.trained_own_vectors or _has_saved_vectors(folder, word_vectors)
    names = [*files, "vectors.tsv", *([WORD_VECTORS_FILE] if writes_word_vectors else [])]
    protect_inputs([user_path(folder) / name for name in names], corpus.documents.tokens.files)
    with atomic_outputs(folder, "contrast", names) as drafts:
        for name, content in files.items():
            drafts[name].write_bytes(content)
        with drafts["vectors.tsv"].open("wb") as file:
            for text in format_vectors_tsv(corpus, described_words, export):
                file.write(text.encode(errors="backslashreplace"))
        if writes_word_vectors:
            write_vectors(
                _drop_overlong_words(word_vectors), drafts[WORD_VECTORS_FILE], format="binary"
            )
    return main_findings(corpus, tables)


def _drop_overlong_words(space: Space) -> Space:
    """Drop tokens that are too long for a vector file, such as a base64-encoded image."""
    rows = [row for row, word in enumerate(space.words) if len(word.encode()) <= MAX_WORD_BYTES]
    return Space([space.words[row] for row in rows], space.vectors[rows])


def _has_saved_vectors(folder: StrPath, space: Space) -> bool:
    """Return whether an earlier run saved these same vectors in the folder.

    If so, this run may have read its vectors from that file. The file must then be written again,
    or it would be deleted along with the earlier run's other outputs.
    """
    file = user_path(folder) / WORD_VECTORS_FILE
    if not file.is_file() or file not in list_output_files(user_path(folder)):
        return False
    saved = read_vectors(file)
    return saved.words == space.words and np.array_equal(saved.vectors, space.vectors)


def _collect_settings(corpus: EmbeddedCorpus, requested: RequestedAnalyses) -> dict[str, object]:
    """Collect the run's options and counts, for settings.json and the report."""
    spec, documents, design = corpus.spec, corpus.documents, corpus.design
    reference, metadata = spec.reference or "", documents.covariates.metadata
    if design.reference is not None and not (reference or spec.all_pairs):
        reference = design.group_names[design.reference]
    return {
        "corpus": documents.title,
        "tokens": corpus.counts.total(),
        "documents": len(design.unit_ids),
        "rows left out": documents.covariates.n_dropped,
        "copies of other documents": int(np.sum(~design.is_original)),
        "by": spec.predictor_name,
        "groups": design.group_names,
        "reference": reference,
        "within": spec.within or "",
        "controls": list(spec.control),
        "unit": design.unit_column or ("a block of lines" if design.has_blocks else "the document"),
        "units": len(np.unique(design.unit_ids[design.is_original])),
        "vectors": anonymize_path(corpus.vectors_name),
        "tokens with a vector": int(corpus.embedder.counts.sum()),
        "window": int(spec.window),
        "near": [concept.name for concept in requested.concepts if concept.vector.any()],
        "axes": [axis.name for axis in requested.axes],
        "word sets": [f"{name} ({', '.join(words)})" for name, words in requested.sets.items()],
        "excluded phrases": list(spec.exclude),
        "merged labels": design.describe_merged_labels(design.covariates),
        "metadata joined on": metadata.joined_on if metadata else [],
        "seed": int(spec.seed),
        "countbridge": __version__,
    }
