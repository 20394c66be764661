"""Learns a map from a corpus to pretrained vectors, and measures it on held-out words."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.calibration import HeldOutModel, HeldOutRows, calibrate
from countbridge._bridge.context import ContextMap
from countbridge._bridge.features import (
    adjacent_counts,
    sample_occurrences,
    source_rows,
    with_fading,
)
from countbridge._bridge.model import Features, FittedMap, Quantized, Spelling, Summary, quantize
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.spelling import Ngrams, learn_spelling
from countbridge._bridge.training_data import (
    FEWEST_WORDS,
    LEAST_STORED,
    OCCURRENCES,
    Scorer,
    TrainingData,
    choose_rare_words,
    choose_training_words,
    context_vocabulary,
    scorer_for,
)
from countbridge._counting.cooccurrence import count_cooccurrences
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._counting.weighting import column_totals
from countbridge._errors import CountbridgeError
from countbridge._native.threads import one_blas_thread, thread_count
from countbridge._solvers.sgd import Descent, descend, tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Fit, Problem, Split
from countbridge._spaces.matching import Matching, Overlap, match_corpus
from countbridge._spaces.space import Space, word_rows
from countbridge._text.spec import TextSpec
from countbridge._text.tokens import Tokens

_ANCHORS = 8
_MOST_TARGET_WORDS = 50_000

_TUNING_OCCURRENCES = 8

_PAPER_GRID = Grid(passes=(1, 2, 4, 8, 16), tuning_columns=32)


@dataclass(frozen=True, eq=False)
class FitResult:
    """C, and perhaps a map of spelling. A `trial` one has not seen the held-out words."""

    trial: Quantized
    final: Quantized
    l2: float
    passes: int  # 0 for the exact solver
    words: int  # that the final one has seen
    trial_spelling: Spelling | None = None
    final_spelling: Spelling | None = None


@dataclass(frozen=True)
class RecipeSteps:
    """How a recipe counts, and how it learns: from the data, and whether to use spelling."""

    learn: Callable[[TrainingData, bool], FitResult]
    context: ContextSpec
    weight: WeightSpec | None
    adjacent: int
    centred: bool  # whether predictions start from the mean direction
    with_unseen: bool  # whether words that the corpus lacks are contexts too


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
    tokens, overlap = match_corpus(tokens, space, vectors_name)
    features, rows = _count(tokens, overlap, steps, workers)
    vocab, has_context = features.vocab, np.diff(rows.indptr) > 0
    words, split = choose_training_words(overlap, vocab, has_context, rng)
    unused = has_context & ~np.isin(np.arange(len(vocab)), words)
    scored = np.append(words, choose_rare_words(overlap, vocab, unused, rng))
    forms = [vocab.words[word] for word in scored]
    scorer = scorer_for(forms, overlap.vectors(forms), len(words), steps.centred, workers)
    samples = list(_samples(tokens, features, scored, split, rng))
    few = [sample for sample in samples if sample.occurrences <= _TUNING_OCCURRENCES][-1]
    tuning = np.isin(few.rows, split.validation)
    validation_source = sparse.vstack(
        [rows[words[split.validation]], few.source[tuning]], format="csr"
    )
    validation_rows = np.append(split.validation, few.rows[tuning])
    data = TrainingData(
        overlap, features, rows, words, split, validation_source, validation_rows, scorer, spec.seed
    )
    with one_blas_thread():  # one BLAS thread, so that the map is the same for any `threads`
        result = steps.learn(data, spec.spelling)
        return _assemble(overlap, features, rows, result, samples, scorer, spec)


def map_from_fit(
    problem: Problem, fit: Fit, known: NDArray[np.int64], features: Features, text: TextSpec
) -> FittedMap:
    """One of the first study's fits as a map. `known` are the rows that have a target vector.

    With no text to sample from, the validation words go into bins by their own counts.
    """
    vocab, held_out = features.vocab, problem.split.validation
    counts = Counter(dict(zip(vocab.words, vocab.counts.tolist(), strict=True)))
    space = Space([vocab.words[row] for row in known], problem.targets[known])
    matching = Matching(folded=not text.tokenized)
    overlap = Overlap(counts, space, dict(word_rows(space)), space.words, matching)
    bin_of, samples = np.digitize(vocab.counts[held_out], OCCURRENCES), []
    for rows in (held_out[bin_of == number] for number in np.unique(bin_of)):
        if len(rows) >= FEWEST_WORDS:
            # With no spelling to mix in, to learn from the scored words cannot flatter them.
            every, least = np.ones(len(rows), bool), int(vocab.counts[rows].min())
            positions = known.searchsorted(rows)
            samples.append(HeldOutRows(least, positions, every, every, problem.source[rows]))
    weights = Quantized(fit.weights())
    result = FitResult(weights, weights, fit.l2, fit.passes, len(problem.split.train))
    scorer = scorer_for(space.words, space.vectors, len(space), centred=False, threads=1)
    spec = MapSpec(text, "paper")
    return _assemble(overlap, features, problem.source, result, samples, scorer, spec)


def _assemble(
    overlap: Overlap,
    features: Features,
    rows: sparse.csr_array,
    result: FitResult,
    samples: Sequence[HeldOutRows],
    scorer: Scorer,
    spec: MapSpec,
) -> FittedMap:
    """Score `result` on the samples, and keep with it all that `induce` and `explain` need."""
    counts, shared, anchors = overlap.counts, overlap.shared, scorer.words[:_ANCHORS]
    summary = Summary(
        spec.recipe,
        result.l2,
        result.passes,
        corpus_words=len(counts),
        vector_words=len(overlap.space),
        shared_words=len(shared),
        shared_by_case=sum(overlap.spelt(form) != form for form in shared),
        token_share=sum(counts[form] for form in shared) / counts.total(),
        training_words=result.words,
    )
    is_name = np.array([overlap.is_name(form) for form in scorer.words])
    trial = HeldOutModel(result.trial, result.trial_spelling, scorer, is_name)
    calibrator, bins = calibrate(trial, samples, spec.seed)
    old = list(dict.fromkeys([*shared, *overlap.listed]))[:_MOST_TARGET_WORDS]
    return FittedMap(
        features=features,
        weights=result.final,
        spelling=result.final_spelling,
        scale=scorer.scale,
        bins=bins,
        rows=_without_rare_words(rows, features),
        tokenized=bool(spec.text.tokenized),
        social=bool(spec.text.social),
        matching=overlap.matching,
        known=list(overlap.row_of),
        anchors=anchors,
        anchor_vectors=overlap.vectors(anchors),
        summary=summary,
        calibrator=calibrator,
        target_words=list(map(overlap.spelt, old)),
        target_vectors=quantize(overlap.vectors(old)),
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


def _count(
    tokens: Tokens, overlap: Overlap, steps: RecipeSteps, threads: int
) -> tuple[Features, sparse.csr_array]:
    vocab = context_vocabulary(overlap, steps.with_unseen)
    counts = count_cooccurrences(tokens, vocab, steps.context, threads)
    if not counts.nnz:
        raise CountbridgeError(
            "no two words of the corpus share a line, so none has a context; "
            "give running text, not a word list"
        )
    sides = min(steps.adjacent, len(vocab))
    features = Features(vocab, column_totals(counts), steps.context, steps.weight, sides)
    adjacent = adjacent_counts(tokens, vocab, features)
    return features, source_rows(counts, adjacent, np.arange(len(vocab)), features, threads)


def _samples(
    tokens: Tokens,
    features: Features,
    words: NDArray[np.int64],
    split: Split,
    rng: np.random.Generator,
) -> Iterator[HeldOutRows]:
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
            yield HeldOutRows(occurrences, rows, ~scored, scored, source)


def _learn_as_the_paper(data: TrainingData, spelling: bool) -> FitResult:
    """Bollegala et al.: SGD from LOG counts to the vectors as they are, as in the study."""
    words, seed, threads = data.words, data.seed, data.scorer.threads
    targets = data.overlap.vectors(data.scorer.words[: len(words)])
    problem = Problem(data.rows[words], targets, data.split)
    _, (l2, passes, _) = tune_sgd(problem, _PAPER_GRID, seed, threads)

    def weights_from(rows: NDArray[np.int64]) -> Quantized:
        descent = Descent(problem.source, targets, rows, l2, seed, threads)
        return Quantized(descend(descent, [passes])[passes])

    trial, final = weights_from(problem.split.train), weights_from(np.arange(len(words)))
    return FitResult(trial, final, l2, passes, len(words))


def _learn_best(data: TrainingData, spelling: bool) -> FitResult:
    # Spelling needs the most memory, so it goes first, while little else is held.
    spellings = list(_learn_spellings(data)) if spelling else []
    contexts, words = ContextMap(data), len(data.words)
    final, l2 = contexts.final(), contexts.penalty / words
    sharpened = (
        replace(each, weights=each.weights.times(contexts.sharpener)) for each in spellings
    )
    return FitResult(contexts.trial, final, l2, 0, words, *sharpened)


def _learn_spellings(data: TrainingData) -> Iterator[Spelling]:
    """The trial and the final one. They also learn from vectors whose words are never seen."""
    scored = data.scorer.words
    forms = list(dict.fromkeys([*scored, *data.overlap.listed]))
    held_out = set(scored) - {scored[row] for row in data.split.train}
    ngrams = Ngrams(forms)
    yield learn_spelling(ngrams, np.flatnonzero([form not in held_out for form in forms]), data)
    yield learn_spelling(ngrams, np.arange(len(forms)), data)


RECIPES: dict[Recipe, RecipeSteps] = {
    "best": RecipeSteps(
        _learn_best,
        ContextSpec(window=15, dyn="harmonic"),
        weight=None,
        adjacent=4000,
        centred=True,
        with_unseen=True,
    ),
    "paper": RecipeSteps(
        _learn_as_the_paper,
        ContextSpec(),
        WeightSpec("log"),
        adjacent=0,
        centred=False,
        with_unseen=False,
    ),
}
