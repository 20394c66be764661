"""The folder that a contrast is saved as: tables, figures and a page."""

import json
from collections import defaultdict
from itertools import chain

import numpy as np
import pandas as pd

from countbridge import __version__
from countbridge._contrast import details
from countbridge._contrast.concepts import Asked
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.direction import axis_table, similarity_table, with_q
from countbridge._contrast.export import Level, word_vectors
from countbridge._contrast.figures import draw_figures
from countbridge._contrast.findings import leading, main_findings
from countbridge._contrast.report import contrast_page
from countbridge._io.atomic import atomic_files
from countbridge._io.outputs import CONTRAST, CONTRAST_EXTRAS, claim_outputs, own_files
from countbridge._io.paths import StrPath, protect_inputs, public_name, user_path
from countbridge._io.progress import track
from countbridge._io.tsv import table_text

_VERSION = 2
_DESCRIBED_WORDS, _SHOWN_ROWS = 100, 30
_NEIGHBOURS, _PASSAGES = 10, 3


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
    shown = table.dropna(subset="distance")
    if len(shown) > _SHOWN_ROWS:
        shown = leading(shown, _SHOWN_ROWS)
    ranked = pd.concat([shown, table.sort_values("change", ascending=False, kind="stable")])["word"]
    described = table["word"][table["word"].isin(ranked.unique()[:_DESCRIBED_WORDS])].unique()
    tables = {"contrasts": table, **_details(corpus, list(described), asked, export)}
    figures, settings = draw_figures(corpus.design, tables, shown), _settings(corpus)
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


def _details(
    corpus: EmbeddedCorpus, words: list[str], asked: Asked, export: Level
) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for word in track(words, "describing", unit="word"):
        sample = corpus.document_means(word)
        parts["neighbours"].append(details.neighbours(corpus, word, sample, _NEIGHBOURS))
        parts["passages"].append(details.passages(corpus, word, sample, _PASSAGES))
        vectors = word_vectors(corpus, sample, export).to_frame()
        parts["vectors"].append(pd.DataFrame({"word": word}, vectors.index).join(vectors))
        if corpus.design.numbers is not None:
            parts["timeline"].append(details.timeline(corpus, word, sample))
        if asked.concepts:
            parts["similarity"].append(similarity_table(corpus, word, sample, asked.concepts))
        if asked.axes:
            parts["axes"].append(axis_table(corpus, word, sample, asked.axes))
    tables = {
        name: pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        for name, tables in parts.items()
    }
    return tables | {
        name: with_q(tables[name]) for name in ("similarity", "axes") if name in tables
    }


def _settings(corpus: EmbeddedCorpus) -> dict[str, object]:
    spec, documents, design = corpus.spec, corpus.documents, corpus.design
    return {
        "corpus": documents.title,
        "tokens": corpus.counts.total(),
        "documents": len(design.units),
        "rows left out": documents.covariates.left_out,
        "copies of other documents": int(np.sum(~design.is_original)),
        "by": spec.title,
        "groups": design.group_names,
        "reference": spec.reference or "",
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
