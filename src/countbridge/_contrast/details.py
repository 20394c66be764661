"""How a word's meaning differs: each group's neighbours and passages, and all tables of details."""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._contrast.concepts import Asked
from countbridge._contrast.corpus import USES_AT_ONCE, DocumentMeans, EmbeddedCorpus
from countbridge._contrast.direction import axis_table, set_table, similarity_table, with_q
from countbridge._contrast.export import covariates_of
from countbridge._contrast.regression import unit_means
from countbridge._contrast.timeline import timeline
from countbridge._io.progress import track
from countbridge._native.matrices import unit_rows

NEIGHBOURS = ["word", "group", "kind", "rank", "neighbour", "cosine", "margin"]
PASSAGES = ["word", "group", "rank", "margin", "file", "line", "passage"]

_NEIGHBOUR_COUNT = 5  # a rarer word of the corpus is no neighbour
_CANDIDATES = 10  # times as many as are listed: the nearest words, of which some are distinctive
_NEIGHBOURS, _PASSAGES = 10, 3  # that are saved for each group

_Vector = NDArray[np.float32]


def neighbours(corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, top: int) -> pd.DataFrame:
    """`margin` is the cosine with this group's meaning, less the mean of the other groups'."""
    embedder, rows = corpus.embedder, []
    allowed = embedder.counts >= min(_NEIGHBOUR_COUNT, int(embedder.counts[:top].min()))
    allowed[sample.uses.own[sample.uses.own < len(allowed)]] = False
    ids = np.flatnonzero(allowed)
    for group, (meaning, others) in _meanings(corpus, sample).items():
        cosines = embedder.vectors @ meaning
        most = min(_CANDIDATES * top, len(ids))
        near = np.sort(ids[np.argpartition(-cosines[ids], most - 1)[:most]])
        near = near[np.argsort(-cosines[near], kind="stable")]
        margins = np.zeros_like(cosines)
        margins[near] = cosines[near] - embedder.vectors[near] @ others
        apart = near[np.argsort(-margins[near], kind="stable")]
        kinds = {"nearest": near, "distinctive": apart[(margins[apart] > 0) & others.any()]}
        name = corpus.design.cell_names[group]
        rows += [
            (word, name, kind, rank, embedder.words[at], float(cosines[at]), float(margins[at]))
            for kind, listed in kinds.items()
            for rank, at in enumerate(listed[:top], 1)
        ]
    return pd.DataFrame(rows, columns=NEIGHBOURS)


def passages(corpus: EmbeddedCorpus, word: str, sample: DocumentMeans, top: int) -> pd.DataFrame:
    """The uses with the widest margin over the other groups, each from another document."""
    tokens, files, rows, documents = corpus.documents.tokens, corpus.documents.file_names, [], []
    for group, (meaning, others) in _meanings(corpus, sample).items():
        mine = (corpus.design.cells(sample.use_documents) == group) & corpus.design.is_original[
            sample.use_documents
        ]
        uses, use_documents = sample.uses[mine], sample.use_documents[mine]
        parts = (uses[start : start + USES_AT_ONCE] for start in range(0, len(uses), USES_AT_ONCE))
        margins = np.hstack([corpus.embedder.embed(part) @ (meaning - others) for part in parts])
        order = np.argsort(-margins, kind="stable")
        firsts = np.sort(np.unique(use_documents[order], return_index=True)[1])
        for rank, at in enumerate(order[firsts[:top]], 1):
            _, file, line = tokens.documents[use_documents[at]].item()
            text = corpus.documents.passage(uses.starts[at], uses.ends[at])
            name = corpus.design.cell_names[group]
            rows.append((word, name, rank, float(margins[at]), files[file], line, text))
            documents.append(use_documents[at])
    covariates = covariates_of(corpus, np.array(documents, np.intp), "|".join(PASSAGES))
    return pd.DataFrame(rows, columns=PASSAGES).join(pd.DataFrame(covariates))


def copies(corpus: EmbeddedCorpus) -> pd.DataFrame:
    """A row for each document that was left out as a copy, with the original that was kept."""
    design, documents, columns = corpus.design, corpus.documents, dict[str, object]()
    left_out = np.flatnonzero(~design.is_original)
    for prefix, rows in {"": left_out, "original_": design.originals[left_out]}.items():
        places = documents.tokens.documents[rows]
        columns |= {
            f"{prefix}file": np.array(documents.file_names, object)[places["file"]],
            f"{prefix}line": places["line"],
            f"{prefix}group": np.array(design.cell_names, object)[design.cells(rows)],
        }
    return pd.DataFrame(columns)


def _meanings(corpus: EmbeddedCorpus, sample: DocumentMeans) -> dict[int, tuple[_Vector, _Vector]]:
    """For each group that uses the word, its unit vector and the mean of the other groups'."""
    groups, means = corpus.design.cells(sample.documents), {}
    for group in np.unique(groups).tolist():
        mine = groups == group
        units, zeros = corpus.design.units[sample.documents[mine]], np.zeros((mine.sum(), 1))
        rows = unit_means(sample.means[mine], sample.counts[mine], units, zeros[:, 0], zeros)
        means[group] = unit_rows(rows.weights[None] @ rows.vectors)[0]
    total, others = sum(means.values()), max(1, len(means) - 1)
    return {group: (mean, (total - mean) / others) for group, mean in means.items()}


def detail_tables(
    corpus: EmbeddedCorpus, words: list[str], asked: Asked, steps: pd.DataFrame | None, threads: int
) -> dict[str, pd.DataFrame]:
    """All that is told of these words beside their contrasts, by the stem of its file."""
    parts = defaultdict(list)
    if asked.sets and asked.concepts:
        parts["similarity"].append(set_table(corpus, asked.sets, asked.concepts, "cosine"))
    if asked.sets and asked.axes:
        parts["axes"].append(set_table(corpus, asked.sets, asked.axes, "axis"))
    for word in track(words, "describing", unit="word"):
        sample = corpus.document_means(word)
        parts["neighbours"].append(neighbours(corpus, word, sample, _NEIGHBOURS))
        parts["passages"].append(passages(corpus, word, sample, _PASSAGES))
        if steps is not None:
            parts["timeline"].append(timeline(corpus, word, sample, steps, threads))
        name = f"{word} (word)" if word in asked.sets else word  # unlike the set of that name
        if asked.concepts:
            parts["similarity"].append(similarity_table(corpus, name, sample, asked.concepts))
        if asked.axes:
            parts["axes"].append(axis_table(corpus, name, sample, asked.axes))
    tables = {
        name: pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        for name, tables in parts.items()
    }
    return tables | {
        name: with_q(tables[name]) for name in ("similarity", "axes") if name in tables
    }
