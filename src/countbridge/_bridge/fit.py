"""Learns a map from a corpus to pretrained vectors, and measures it on held-out words."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.assembly import Sample, assemble_map
from countbridge._bridge.calibration import FEWEST_WORDS, OCCURRENCES, judge_for
from countbridge._bridge.fitted import Features, FittedMap
from countbridge._bridge.occurrences import sample_occurrences
from countbridge._bridge.recipes import RECIPES, Material
from countbridge._bridge.source_rows import source_rows
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.training_set import Join, choose_training_words, context_vocabulary, join
from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.weighting import column_totals
from countbridge._errors import CountbridgeError
from countbridge._native.blas import one_blas_thread
from countbridge._native.threads import thread_count
from countbridge._solvers.problem import Problem, Split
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
    tokens, joined = join(tokens, space, vectors_name)
    features, rows = _count(tokens, joined, spec.recipe, workers)
    vocab = features.vocab
    words, split = choose_training_words(joined, vocab, np.diff(rows.indptr) > 0, rng)
    forms = [vocab.words[word] for word in words]
    problem = Problem(rows[words], joined.vectors(forms), split)
    judge = judge_for(forms, problem.targets, centred=RECIPES[spec.recipe].centred, threads=workers)
    samples = list(_samples(tokens, features, words, split, rng))
    few = [sample for sample in samples if sample.occurrences <= _TUNING_OCCURRENCES][-1]
    trials = sparse.vstack([problem.source[split.validation], few.source[few.tuning]], format="csr")
    trial_rows = np.append(split.validation, few.rows[few.tuning])
    material = Material(problem, joined, vocab, words, trials, trial_rows, judge)
    with one_blas_thread():  # one BLAS thread, so that the map is the same for any `threads`
        learnt = RECIPES[spec.recipe](material, spec).learn()
        return assemble_map(joined, features, rows, learnt, samples, judge, spec)


def _count(
    tokens: Tokens, joined: Join, recipe: Recipe, threads: int
) -> tuple[Features, sparse.csr_array]:
    context, weight = RECIPES[recipe].context, RECIPES[recipe].weight
    vocab = context_vocabulary(joined, with_unseen=RECIPES[recipe].with_unseen)
    counts = count_cooccurrences(tokens, vocab, context, threads)
    if not counts.nnz:
        raise CountbridgeError(
            "no two words of the corpus share a line, so none has a context; "
            "give running text, not a word list"
        )
    features = Features(vocab, column_totals(counts), context, weight)
    return features, source_rows(counts, np.arange(len(vocab)), features)


def _samples(
    tokens: Tokens,
    features: Features,
    words: NDArray[np.int64],
    split: Split,
    rng: np.random.Generator,
) -> Iterator[Sample]:
    """The held-out words that occur often enough, as seen from 1, 2, 4 and more occurrences."""
    vocab, context = features.vocab, features.context
    held_out = np.append(split.validation, split.test)
    drawn = sample_occurrences(
        tokens, vocab, words[held_out], max(OCCURRENCES), context.window, rng
    )
    for occurrences in OCCURRENCES:
        rows = held_out[vocab.counts[words[held_out]] >= occurrences]
        tuning = np.isin(rows, split.validation)
        if min(tuning.sum(), (~tuning).sum()) >= FEWEST_WORDS:
            counts = drawn.counts(words[rows], occurrences, len(vocab), context)
            yield Sample(occurrences, rows, tuning, source_rows(counts, words[rows], features))
