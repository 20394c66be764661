"""Saves a map of the first study in the form that `induce` and `explain` read."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._counting.weighting import column_totals
from countbridge._mapping.fitted import ANCHORS, Features, FittedMap, Summary
from countbridge._specs import ContextSpec, TextSpec, WeightSpec
from countbridge._storage.atomic import StrPath
from countbridge._storage.maps import write_map
from countbridge._tasks.calibration import FEWEST_WORDS, OCCURRENCES, judge_for
from countbridge._tasks.prediction import Evidence
from countbridge._vocab import Vocabulary


def save_study_map(
    folder: StrPath,
    *,
    weights: NDArray[Any],
    vocab: Vocabulary,
    counts: sparse.csr_array,
    source: sparse.csr_array,
    targets: NDArray[Any],
    train_rows: NDArray[np.int64],
    held_out_rows: NDArray[np.int64],
    text: TextSpec,
    context: ContextSpec,
    weight: WeightSpec,
    l2: float,
    passes: int,
) -> None:
    """With no text to sample from, held-out words are banded by their own counts."""
    weights, targets = np.asarray(weights, np.float32), np.asarray(targets, np.float32)
    held_out = np.asarray(held_out_rows, np.int64)
    judge = judge_for(targets, centred=False, threads=1)
    band_of = np.digitize(vocab.counts[held_out], OCCURRENCES)
    bands = []
    for band in np.unique(band_of):
        if len(words := held_out[band_of == band]) >= FEWEST_WORDS:
            predicted = source[words] @ weights
            evidence = Evidence(predicted, np.zeros_like(predicted))
            bands.append(judge.band(int(vocab.counts[words].min()), evidence, words, 0.0))
    size = len(vocab)
    # Fresh text is counted whole, whatever share of the corpus the study took.
    features = Features(vocab, column_totals(counts), replace(context, fraction=1.0), weight)
    fitted = FittedMap(
        features=features,
        weights=weights,
        spelling=None,
        placement=judge.placement,
        bands=bands,
        rows=source,
        tokenized=text.tokenized,
        folded=not text.tokenized,
        known=vocab.words,
        anchors=vocab.words[:ANCHORS],
        anchor_vectors=targets[:ANCHORS],
        summary=Summary("paper", float(l2), int(passes), size, size, size, 0, 1.0, len(train_rows)),
    )
    write_map(folder, fitted)
