"""The one way from learnt weights to a finished map, for `fit` and for the first study alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from countbridge._bridge.calibration import Sample, Trial, calibrate
from countbridge._bridge.fitted import Features, FittedMap, Spelling, Summary
from countbridge._bridge.judge import Judge
from countbridge._bridge.packed import Packed, pack
from countbridge._bridge.spec import MapSpec
from countbridge._bridge.training_set import LEAST_STORED, Join

_ANCHORS = 8
_MOST_OLD_WORDS = 50_000


@dataclass(frozen=True, eq=False)
class Learnt:
    """C, and perhaps a map of spelling. A `trial` one has not seen the held-out words."""

    trial: Packed
    final: Packed
    l2: float
    passes: int  # 0 for the exact solver
    words: int  # that the final one has seen
    trial_spelling: Spelling | None = None
    final_spelling: Spelling | None = None


def assemble_map(
    joined: Join,
    features: Features,
    rows: sparse.csr_array,
    learnt: Learnt,
    samples: Sequence[Sample],
    judge: Judge,
    spec: MapSpec,
) -> FittedMap:
    """Score `learnt` on the samples, and keep with it all that `induce` and `explain` need."""
    counts, shared, anchors = joined.counts, joined.shared, judge.words[:_ANCHORS]
    summary = Summary(
        spec.recipe,
        learnt.l2,
        learnt.passes,
        corpus_words=len(counts),
        vector_words=len(joined.space),
        shared_words=len(shared),
        shared_by_case=sum(joined.spelt(form) != form for form in shared),
        token_share=sum(counts[form] for form in shared) / counts.total(),
        training_words=learnt.words,
    )
    is_name = np.array([joined.is_name(form) for form in judge.words])
    trial = Trial(learnt.trial, learnt.trial_spelling, judge, is_name)
    forecast, bands = calibrate(trial, samples, spec.seed)
    old = list(dict.fromkeys([*shared, *joined.listed]))[:_MOST_OLD_WORDS]
    return FittedMap(
        features=features,
        weights=learnt.final,
        spelling=learnt.final_spelling,
        placement=judge.placement,
        bands=bands,
        rows=_without_rare_words(rows, features),
        tokenized=bool(spec.text.tokenized),
        social=bool(spec.text.social),
        matching=joined.matching,
        known=list(joined.row_of),
        anchors=anchors,
        anchor_vectors=joined.vectors(anchors),
        summary=summary,
        forecast=forecast,
        old_words=list(map(joined.spelt, old)),
        old_vectors=pack(joined.vectors(old)),
    )


def _without_rare_words(rows: sparse.csr_array, features: Features) -> sparse.csr_array:
    """Maps are passed on, and a rare word's row or column would give its sentences away."""
    is_rare = features.vocab.counts < LEAST_STORED
    kept = ~(
        np.repeat(is_rare, np.diff(rows.indptr)) | is_rare[features.column_words][rows.indices]
    )
    if kept.all():
        return rows
    dropped_before = np.flatnonzero(~kept).searchsorted(rows.indptr).astype(rows.indptr.dtype)
    parts = rows.data[kept], rows.indices[kept], rows.indptr - dropped_before
    return sparse.csr_array(parts, shape=rows.shape)
