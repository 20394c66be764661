"""Learns a map from a corpus to pretrained vectors, and measures it on held-out words."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.assembly import assemble_map
from countbridge._bridge.calibration import Sample
from countbridge._bridge.fitted import Features, FittedMap
from countbridge._bridge.judge import FEWEST_WORDS, OCCURRENCES, judge_for
from countbridge._bridge.material import Material
from countbridge._bridge.occurrences import sample_occurrences
from countbridge._bridge.recipes import RECIPES, Steps
from countbridge._bridge.source_rows import adjacent_counts, source_rows, with_fading
from countbridge._bridge.spec import MapSpec
from countbridge._bridge.training_set import (
    Join,
    choose_rare_words,
    choose_training_words,
    context_vocabulary,
    join,
)
from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.weighting import column_totals
from countbridge._errors import CountbridgeError
from countbridge._native.blas import one_blas_thread
from countbridge._native.threads import thread_count
from countbridge._solvers.problem import Split
from countbridge._spaces.space import Space
from countbridge._text.tokens import Tokens

_TUNING_OCCURRENCES = 8


def fit_map(
    tokens: Tokens,
    space: Space,
    spec: MapSpec,
    vectors_name: str = "the vectors",
    threads: int | None = None,
) -> FittedMap:
    """`vectors_name` stands for the space in errors and warnings."""
    workers, rng = thread_count(threads), np.random.default_rng(spec.seed)
    steps = RECIPES[spec.recipe]
    tokens, joined = join(tokens, space, vectors_name)
    features, rows = _count(tokens, joined, steps, workers)
    vocab, has_context = features.vocab, np.diff(rows.indptr) > 0
    words, split = choose_training_words(joined, vocab, has_context, rng)
    unused = has_context & ~np.isin(np.arange(len(vocab)), words)
    judged = np.append(words, choose_rare_words(joined, vocab, unused, rng))
    forms = [vocab.words[word] for word in judged]
    judge = judge_for(forms, joined.vectors(forms), len(words), steps.centred, workers)
    samples = list(_samples(tokens, features, judged, split, rng))
    few = [sample for sample in samples if sample.occurrences <= _TUNING_OCCURRENCES][-1]
    tuning = np.isin(few.rows, split.validation)
    trials = sparse.vstack([rows[words[split.validation]], few.source[tuning]], format="csr")
    trial_rows = np.append(split.validation, few.rows[tuning])
    material = Material(joined, features, rows, words, split, trials, trial_rows, judge, spec.seed)
    with one_blas_thread():  # one BLAS thread, so that the map is the same for any `threads`
        learnt = steps.learn(material, spec.spelling)
        return assemble_map(joined, features, rows, learnt, samples, judge, spec)


def _count(
    tokens: Tokens, joined: Join, steps: Steps, threads: int
) -> tuple[Features, sparse.csr_array]:
    vocab, layout = context_vocabulary(joined, steps.with_unseen), steps.layout
    counts = count_cooccurrences(tokens, vocab, steps.context, threads)
    if not counts.nnz:
        raise CountbridgeError(
            "no two words of the corpus share a line, so none has a context; "
            "give running text, not a word list"
        )
    if layout:
        layout = replace(layout, adjacent=min(layout.adjacent, len(vocab)))
    features = Features(vocab, column_totals(counts), steps.context, steps.weight, layout)
    adjacent = adjacent_counts(tokens, vocab, features)
    return features, source_rows(counts, adjacent, np.arange(len(vocab)), features)


def _samples(
    tokens: Tokens,
    features: Features,
    words: NDArray[np.int64],
    split: Split,
    rng: np.random.Generator,
) -> Iterator[Sample]:
    """The words that the trial map never sees, as seen from 1, 2, 4 and more occurrences."""
    vocab, unseen = features.vocab, np.delete(np.arange(len(words)), split.train)
    drawn = sample_occurrences(
        tokens, vocab, words[unseen], max(OCCURRENCES), features.context.window, rng
    )
    for occurrences in OCCURRENCES:
        rows = unseen[vocab.counts[words[unseen]] >= occurrences]
        scored = np.isin(rows, split.test)
        if min(scored.sum(), np.isin(rows, split.validation).sum()) >= FEWEST_WORDS:
            source = drawn.rows(words[rows], occurrences, features)
            source = with_fading(source, np.full(len(rows), occurrences), features)
            yield Sample(occurrences, rows, ~scored, scored, source)
