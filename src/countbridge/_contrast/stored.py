"""The folder that a contrast is saved as: tables, figures and a page."""

import json
from collections import defaultdict

import numpy as np
import pandas as pd

from countbridge import __version__
from countbridge._contrast import details
from countbridge._contrast.corpus import EmbeddedCorpus
from countbridge._contrast.report import contrast_page, draw_intervals, draw_timeline, leading
from countbridge._io.atomic import atomic_files
from countbridge._io.outputs import CONTRAST, TIMELINE, claim_outputs, own_files
from countbridge._io.paths import StrPath, protect_inputs, public_name, user_path
from countbridge._io.progress import track
from countbridge._io.tsv import table_text

_VERSION = 2
_DESCRIBED_WORDS, _SHOWN_ROWS = 100, 30
_NEIGHBOURS, _PASSAGES = 10, 3


def write_contrast(folder: StrPath, corpus: EmbeddedCorpus, table: pd.DataFrame) -> None:
    """All files are replaced together, and only if they are those of an earlier run."""
    names = [*CONTRAST, *(() if corpus.design.numbers is None else TIMELINE)]
    protect_inputs([user_path(folder) / name for name in names], corpus.documents.tokens.files)
    outputs = claim_outputs(folder, names)
    shown = table.dropna(subset="distance")
    if len(shown) > _SHOWN_ROWS:
        shown = leading(shown, _SHOWN_ROWS)
    ranked = pd.concat([shown, table.sort_values("change", ascending=False, kind="stable")])["word"]
    described = table["word"][table["word"].isin(ranked.unique()[:_DESCRIBED_WORDS])].unique()
    tables = {"contrasts": table, **_details(corpus, list(described))}
    figures, settings = {"intervals": draw_intervals(shown)}, _settings(corpus)
    if (timeline := tables.get("timeline")) is not None:
        drawn = timeline[timeline["word"].isin(shown["word"][:12])]
        figures["timeline"] = draw_timeline(drawn, corpus.design.group_names)
    texts = {f"{name}.tsv": table_text(each) for name, each in tables.items()}
    texts["report.html"] = contrast_page(corpus, tables, shown, figures, settings)
    stamp = {"format": "countbridge.contrast", "version": _VERSION}
    texts["settings.json"] = json.dumps(stamp | settings, indent=1) + "\n"
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files |= {f"{name}.{end}": each[end] for name, each in figures.items() for end in each}
    stale = [file for file in own_files(user_path(folder), TIMELINE) if file not in outputs]
    with atomic_files(*outputs, stale=stale) as drafts:
        for draft, output in zip(drafts, outputs, strict=True):
            draft.write_bytes(files[output.name])


def _details(corpus: EmbeddedCorpus, words: list[str]) -> dict[str, pd.DataFrame]:
    parts = defaultdict(list)
    for word in track(words, "neighbours and passages", unit="word"):
        sample = corpus.document_means(word)
        parts["neighbours"].append(details.neighbours(corpus, word, sample, _NEIGHBOURS))
        parts["passages"].append(details.passages(corpus, word, sample, _PASSAGES))
        if corpus.design.numbers is not None:
            parts["timeline"].append(details.timeline(corpus, word, sample))
    return {
        name: pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        for name, tables in parts.items()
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
        "controls": list(spec.control),
        "unit": spec.unit or ("a stretch of lines" if design.has_stretches else "the document"),
        "units": len(np.unique(design.units[design.is_original])),
        "vectors": public_name(corpus.origin),
        "tokens with a vector": int(corpus.embedder.counts.sum()),
        "seed": int(spec.seed),
        "countbridge": __version__,
    }
