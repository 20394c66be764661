"""Descriptive tables: nearest neighbours, typical passages, and duplicate documents.

The tables describe how each group of documents uses a word. If the analysis is stratified, a
"group" in this module is one group within one stratum, which the design calls a *cell*.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from countbridge._contrast.concepts import RequestedAnalyses
from countbridge._contrast.corpus import OCCURRENCE_BATCH_SIZE, DocumentMeans, EmbeddedCorpus
from countbridge._contrast.direction import (
    add_q_values,
    axis_table,
    similarity_table,
    word_set_table,
)
from countbridge._contrast.export import covariate_columns
from countbridge._contrast.regression import aggregate_by_unit
from countbridge._contrast.timeline import timeline_table
from countbridge._io.progress import track
from countbridge._native.matrices import unit_rows

NEIGHBOUR_COLUMNS = ["word", "group", "kind", "rank", "neighbour", "cosine", "margin"]
PASSAGE_COLUMNS = ["word", "group", "rank", "margin", "file", "line", "passage"]

_MIN_NEIGHBOUR_COUNT = 5  # rarer words are not listed as neighbours
# The n most distinctive neighbours are chosen from the 10 × n nearest words.
_CANDIDATES_PER_NEIGHBOUR = 10
_N_NEIGHBOURS, _N_PASSAGES = 10, 3  # saved per group

_Vector = NDArray[np.float32]


def neighbour_table(
    corpus: EmbeddedCorpus, word: str, document_means: DocumentMeans, top: int
) -> pd.DataFrame:
    """Tabulate each group's nearest and most distinctive neighbours of a word.

    `margin` is a neighbour's cosine with this group's vector, minus its mean cosine with the other
    groups' vectors. The most distinctive neighbours are those with the largest margin.
    """
    embedder, rows = corpus.embedder, []
    is_eligible = embedder.counts >= min(_MIN_NEIGHBOUR_COUNT, int(embedder.counts[:top].min()))
    own_ids = document_means.occurrences.target_ids  # a word is not its own neighbour
    is_eligible[own_ids[own_ids < len(is_eligible)]] = False
    eligible_ids = np.flatnonzero(is_eligible)
    for group, (group_vector, others_mean) in _group_vectors(corpus, document_means).items():
        cosines = embedder.vectors @ group_vector
        n_candidates = min(_CANDIDATES_PER_NEIGHBOUR * top, len(eligible_ids))
        partition = np.argpartition(-cosines[eligible_ids], n_candidates - 1)
        nearest = np.sort(eligible_ids[partition[:n_candidates]])
        nearest = nearest[np.argsort(-cosines[nearest], kind="stable")]
        margins = np.zeros_like(cosines)
        margins[nearest] = cosines[nearest] - embedder.vectors[nearest] @ others_mean
        by_margin = nearest[np.argsort(-margins[nearest], kind="stable")]
        ids_by_kind = {
            "nearest": nearest,
            "distinctive": by_margin[(margins[by_margin] > 0) & others_mean.any()],
        }
        name = corpus.design.cell_names[group]
        rows += [
            (word, name, kind, rank, embedder.words[i], float(cosines[i]), float(margins[i]))
            for kind, ranked_ids in ids_by_kind.items()
            for rank, i in enumerate(ranked_ids[:top], 1)
        ]
    return pd.DataFrame(rows, columns=NEIGHBOUR_COLUMNS)


def passage_table(
    corpus: EmbeddedCorpus, word: str, document_means: DocumentMeans, top: int
) -> pd.DataFrame:
    """Tabulate each group's most typical occurrences of a word, at most one per document.

    Occurrences are ranked by `margin`: their cosine with this group's vector, minus their mean
    cosine with the other groups' vectors.
    """
    tokens, files, rows, documents = corpus.documents.tokens, corpus.documents.file_names, [], []
    for group, (group_vector, others_mean) in _group_vectors(corpus, document_means).items():
        in_group = (
            corpus.design.cells(document_means.occurrence_documents) == group
        ) & corpus.design.is_original[document_means.occurrence_documents]
        occurrences, occurrence_documents = (
            document_means.occurrences[in_group],
            document_means.occurrence_documents[in_group],
        )
        batches = (
            occurrences[start : start + OCCURRENCE_BATCH_SIZE]
            for start in range(0, len(occurrences), OCCURRENCE_BATCH_SIZE)
        )
        margins = np.hstack(
            [corpus.embedder.embed(batch) @ (group_vector - others_mean) for batch in batches]
        )
        order = np.argsort(-margins, kind="stable")
        best_per_document = np.sort(np.unique(occurrence_documents[order], return_index=True)[1])
        for rank, i in enumerate(order[best_per_document[:top]], 1):
            _, file, line = tokens.documents[occurrence_documents[i]].item()
            text = corpus.documents.passage(occurrences.starts[i], occurrences.ends[i])
            name = corpus.design.cell_names[group]
            rows.append((word, name, rank, float(margins[i]), files[file], line, text))
            documents.append(occurrence_documents[i])
    covariates = covariate_columns(corpus, np.array(documents, np.intp), "|".join(PASSAGE_COLUMNS))
    return pd.DataFrame(rows, columns=PASSAGE_COLUMNS).join(pd.DataFrame(covariates))


def duplicate_table(corpus: EmbeddedCorpus) -> pd.DataFrame:
    """Tabulate the documents that were excluded as duplicates, each with its original."""
    design, documents, columns = corpus.design, corpus.documents, dict[str, object]()
    duplicates = np.flatnonzero(~design.is_original)
    for prefix, ids in {"": duplicates, "original_": design.originals[duplicates]}.items():
        locations = documents.tokens.documents[ids]
        columns |= {
            f"{prefix}file": np.array(documents.file_names, object)[locations["file"]],
            f"{prefix}line": locations["line"],
            f"{prefix}group": np.array(design.cell_names, object)[design.cells(ids)],
        }
    return pd.DataFrame(columns)


def _group_vectors(
    corpus: EmbeddedCorpus, document_means: DocumentMeans
) -> dict[int, tuple[_Vector, _Vector]]:
    """Return each group's L2-normalised mean vector, and the mean of the other groups' vectors.

    Groups in which the word does not occur are omitted.
    """
    groups, means = corpus.design.cells(document_means.documents), {}
    for group in np.unique(groups).tolist():
        in_group = groups == group
        # Average within each unit (such as a speaker) first. Zeros stand in for the covariates.
        unit_ids = corpus.design.unit_ids[document_means.documents[in_group]]
        zeros = np.zeros((in_group.sum(), 1))
        unit_means = aggregate_by_unit(
            document_means.means[in_group],
            document_means.counts[in_group],
            unit_ids,
            zeros[:, 0],
            zeros,
        )
        means[group] = unit_rows(unit_means.weights[None] @ unit_means.vectors)[0]
    total, n_others = sum(means.values()), max(1, len(means) - 1)
    return {group: (mean, (total - mean) / n_others) for group, mean in means.items()}


def detail_tables(
    corpus: EmbeddedCorpus,
    words: list[str],
    requested: RequestedAnalyses,
    period_steps: pd.DataFrame | None,
    threads: int,
) -> dict[str, pd.DataFrame]:
    """Build the descriptive tables for these words, keyed by the stem of each table's file name.

    `period_steps` is the result of `step_table`, which compares each period with the previous one.
    It is None if the tested covariate is categorical, and there is then no timeline.
    """
    frames_by_table = defaultdict(list)
    if requested.sets and requested.concepts:
        frames_by_table["similarity"].append(
            word_set_table(corpus, requested.sets, requested.concepts, "cosine")
        )
    if requested.sets and requested.axes:
        frames_by_table["axes"].append(
            word_set_table(corpus, requested.sets, requested.axes, "axis")
        )
    for word in track(words, "describing words", unit="word"):
        document_means = corpus.document_means(word)
        frames_by_table["neighbours"].append(
            neighbour_table(corpus, word, document_means, _N_NEIGHBOURS)
        )
        frames_by_table["passages"].append(passage_table(corpus, word, document_means, _N_PASSAGES))
        if period_steps is not None:
            frames_by_table["timeline"].append(
                timeline_table(corpus, word, document_means, period_steps, threads)
            )
        # Word sets share these tables with words, and a set may have the same name as a word.
        name = f"{word} (word)" if word in requested.sets else word
        if requested.concepts:
            frames_by_table["similarity"].append(
                similarity_table(corpus, name, document_means, requested.concepts)
            )
        if requested.axes:
            frames_by_table["axes"].append(axis_table(corpus, name, document_means, requested.axes))
    tables = {
        name: pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
        for name, frames in frames_by_table.items()
    }
    return tables | {
        name: add_q_values(tables[name]) for name in ("similarity", "axes") if name in tables
    }
