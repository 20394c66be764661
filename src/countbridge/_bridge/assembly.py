"""The one way from learnt weights to a finished map, for `fit` and for the first study alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.calibration import Judge
from countbridge._bridge.fitted import Band, Features, FittedMap, Spelling, Summary
from countbridge._bridge.prediction import Evidence
from countbridge._bridge.spec import MapSpec
from countbridge._bridge.spelling import spelling_part
from countbridge._bridge.training_set import Join
from countbridge._solvers.products import multiply

_ANCHORS = 8
_SPELLING_WEIGHTS = (4.0, 2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25, 0.0)


@dataclass(frozen=True, eq=False)
class Learnt:
    """C, and perhaps a map of spelling. A `trial` one has not seen the held-out words."""

    trial: NDArray[np.float32]
    final: NDArray[np.float32]
    l2: float
    passes: int  # 0 for the exact solver
    words: int  # that the final one has seen
    trial_spelling: Spelling | None = None
    final_spelling: Spelling | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """Source rows of held-out words, each from about so many occurrences."""

    occurrences: int
    rows: NDArray[np.int64]  # among the judge's words
    tuning: NDArray[np.bool_]  # whether a word may tune the weight of spelling, or is scored
    source: sparse.csr_array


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
        shared_by_case=sum(joined.space.words[joined.row_of[form]] != form for form in shared),
        token_share=sum(counts[form] for form in shared) / counts.total(),
        training_words=learnt.words,
    )
    return FittedMap(
        features=features,
        weights=learnt.final,
        spelling=learnt.final_spelling,
        placement=judge.placement,
        bands=list(_bands(samples, learnt, judge)),
        rows=rows,
        tokenized=bool(spec.text.tokenized),
        social=bool(spec.text.social),
        matching=joined.matching,
        known=list(joined.row_of),
        anchors=anchors,
        anchor_vectors=joined.vectors(anchors),
        summary=summary,
    )


def _bands(samples: Sequence[Sample], learnt: Learnt, judge: Judge) -> Iterator[Band]:
    spelled = np.zeros(judge.targets.shape, np.float32)
    if learnt.trial_spelling:
        held_out = samples[0].rows  # every word occurs once
        words = [judge.words[row] for row in held_out]
        spelled[held_out] = spelling_part(words, learnt.trial_spelling)
    weight = max(_SPELLING_WEIGHTS) if spelled.any() else 0.0
    if weight:
        scored = held_out[~samples[0].tuning]
        yield judge.band(0, Evidence(np.zeros_like(spelled[scored]), spelled[scored]), scored, 1.0)
    for sample in samples:
        context = multiply(sample.source, learnt.trial, judge.threads)
        evidence, tuning = Evidence(context, spelled[sample.rows]), sample.tuning
        if weight:
            # More occurrences never earn spelling more say, which steadies the small bands.
            scores = {
                option: judge.mrr(evidence[tuning].mixed(option), sample.rows[tuning])
                for option in _SPELLING_WEIGHTS
                if option <= weight
            }
            weight = max(scores, key=scores.__getitem__)
        yield judge.band(sample.occurrences, evidence[~tuning], sample.rows[~tuning], weight)
