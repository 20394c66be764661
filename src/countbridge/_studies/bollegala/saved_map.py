"""A pair's C as a map that `countbridge induce` and `explain` can open."""

from collections import Counter

import numpy as np

from countbridge._bridge.assembly import Learnt, assemble_map
from countbridge._bridge.calibration import Sample
from countbridge._bridge.fitted import Features, FittedMap
from countbridge._bridge.judge import FEWEST_WORDS, OCCURRENCES, judge_for
from countbridge._bridge.matching import Matching
from countbridge._bridge.packed import Packed
from countbridge._bridge.spec import MapSpec
from countbridge._bridge.training_set import Join
from countbridge._solvers.stored import Fit
from countbridge._spaces.space import Space, word_rows
from countbridge._studies.bollegala.pair import PairProblem
from countbridge._text.spec import TextSpec


def pair_map(problem: PairProblem, fit: Fit, features: Features, text: TextSpec) -> FittedMap:
    """With no text to sample from, the validation words are banded by their own counts."""
    vocab, held_out, known = features.vocab, problem.split.validation, problem.split.known
    counts = Counter(dict(zip(vocab.words, vocab.counts.tolist(), strict=True)))
    space = Space([vocab.words[row] for row in known], problem.targets[known])
    joined = Join(counts, space, dict(word_rows(space)), space.words, Matching(not text.tokenized))
    band_of = np.digitize(vocab.counts[held_out], OCCURRENCES)
    samples = [
        # With no spelling to mix in, to learn from the scored words cannot flatter their scores.
        Sample(
            int(vocab.counts[rows].min()),
            known.searchsorted(rows),
            every,
            every,
            problem.source[rows],
        )
        for band in np.unique(band_of)
        if len(rows := held_out[band_of == band]) >= FEWEST_WORDS
        for every in [np.ones(len(rows), bool)]
    ]
    weights = Packed(fit.weights())
    learnt = Learnt(weights, weights, fit.l2, fit.passes, len(problem.split.train))
    judge = judge_for(space.words, space.vectors, len(space), centred=False, threads=1)
    return assemble_map(
        joined, features, problem.source, learnt, samples, judge, MapSpec(text, "paper")
    )
