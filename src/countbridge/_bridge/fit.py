"""Learns a map from a corpus to pretrained vectors, and measures it on held-out words."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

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
from countbridge._bridge.model import (
    Features,
    FittedMap,
    Offset,
    Quantized,
    Spelling,
    Summary,
    quantize,
)
from countbridge._bridge.privacy import MIN_STORED_COUNT, drop_rare_rows
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.spelling import Ngrams, learn_spelling
from countbridge._bridge.training_data import (
    MIN_WORDS,
    OCCURRENCES,
    Scorer,
    TrainingData,
    choose_rare_words,
    choose_training_words,
    context_vocabulary,
    scorer_for,
)
from countbridge._counting.cooccurrence import cooccurrence_blocks
from countbridge._counting.spec import ContextSpec, WeightSpec
from countbridge._errors import CountbridgeError
from countbridge._native.threads import (
    map_in_threads,
    one_blas_thread,
    run_in_threads,
    thread_count,
)
from countbridge._solvers.linear_map import Fit, LinearMap
from countbridge._solvers.sgd import SGDSolver, tune_sgd
from countbridge._solvers.spec import Grid
from countbridge._solvers.tuning import Problem, Split
from countbridge._spaces.matching import Matching, Overlap, match_corpus
from countbridge._spaces.space import Space, word_rows
from countbridge._text.spec import TextSpec
from countbridge._text.tokens import Tokens

_ANCHORS = 8
_MAX_TARGET_WORDS = 50_000

_TUNING_OCCURRENCES = 8

_PAPER_GRID = Grid(tuning_columns=32)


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
    trial_offset: Offset | None = None
    final_offset: Offset | None = None

    @classmethod
    def of_sgd(cls, trial: LinearMap, final: LinearMap, l2: float, passes: int, words: int) -> Self:
        """From the paper's solver."""
        first, second = (
            None
            if each.intercept is None or each.bounds is None
            else Offset(each.intercept, each.bounds)
            for each in (trial, final)
        )
        weights = Quantized(trial.weights), Quantized(final.weights)
        return cls(*weights, l2, passes, words, trial_offset=first, final_offset=second)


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
    samples = _samples(tokens, features, scored, split, rng, workers)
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
        drop_rare_rows(rows, features)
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
        if len(rows) >= MIN_WORDS:
            # With no spelling to mix in, to learn from the scored words cannot flatter them.
            every, least = np.ones(len(rows), bool), int(vocab.counts[rows].min())
            positions = known.searchsorted(rows)
            samples.append(HeldOutRows(least, positions, every, every, problem.source[rows]))
    result = FitResult.of_sgd(fit.at(), fit.at(), fit.l2, fit.passes, len(problem.split.train))
    scorer = scorer_for(space.words, space.vectors, len(space), centred=False, threads=1)
    source = problem.source
    if vocab.counts.min() < MIN_STORED_COUNT:
        drop_rare_rows(source := source.copy(), features)
    return _assemble(overlap, features, source, result, samples, scorer, MapSpec(text, "paper"))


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
    trial = HeldOutModel(result.trial, result.trial_spelling, scorer, is_name, result.trial_offset)
    calibrator, bins = calibrate(trial, samples, spec.seed)
    old = list(dict.fromkeys([*shared, *overlap.listed]))[:_MAX_TARGET_WORDS]
    return FittedMap(
        features=features,
        weights=result.final,
        spelling=result.final_spelling,
        scale=scorer.scale,
        bins=bins,
        rows=rows,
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
        offset=result.final_offset,
    )


def _count(
    tokens: Tokens, overlap: Overlap, steps: RecipeSteps, threads: int
) -> tuple[Features, sparse.csr_array]:
    vocab = context_vocabulary(overlap, steps.with_unseen)
    # The counts are never held whole, and each block gives way to its weighted rows.
    blocks, totals = deque[sparse.csr_array](), []
    for block in cooccurrence_blocks(tokens, vocab, steps.context, threads):
        counts = block.as_csr(len(vocab))
        totals.append(counts.sum(axis=1).astype(np.float64))  # those of the columns are the same
        blocks.append(counts.astype(np.float32))
    if not any(block.nnz for block in blocks):
        raise CountbridgeError(
            "no two words of the corpus share a line, so none has a context; "
            "give running text, not a word list"
        )
    sides = min(steps.adjacent, len(vocab))
    features = Features(vocab, np.hstack(totals), steps.context, steps.weight, sides)
    adjacent = adjacent_counts(tokens, vocab, features, threads)

    def weighed(part: tuple[NDArray[np.int64], sparse.csr_array]) -> sparse.csr_array:
        words, counts = part
        return source_rows(counts, [side[words] for side in adjacent], words, features)

    words = np.split(np.arange(len(vocab)), np.cumsum(list(map(len, totals)))[:-1])
    parts = ((each, blocks.popleft()) for each in words)
    return features, sparse.vstack(list(map_in_threads(weighed, parts, threads)), format="csr")


def _samples(
    tokens: Tokens,
    features: Features,
    words: NDArray[np.int64],
    split: Split,
    rng: np.random.Generator,
    threads: int,
) -> list[HeldOutRows]:
    """The words that the trial map never sees, as seen from 1, 2, 4 and more occurrences."""
    vocab, unseen = features.vocab, np.delete(np.arange(len(words)), split.train)
    drawn = sample_occurrences(
        tokens, vocab, words[unseen], max(OCCURRENCES), features.context.window, rng
    )

    def sample(occurrences: int) -> HeldOutRows | None:
        rows = unseen[vocab.counts[words[unseen]] >= occurrences]
        scored = np.isin(rows, split.test)
        if min(scored.sum(), np.isin(rows, split.validation).sum()) < MIN_WORDS:
            return None
        source = drawn.rows(words[rows], occurrences, features)
        source = with_fading(source, np.full(len(rows), occurrences), features)
        return HeldOutRows(occurrences, rows, ~scored, scored, source)

    return list(filter(None, run_in_threads(sample, OCCURRENCES, threads)))


def _learn_as_the_paper(data: TrainingData, spelling: bool) -> FitResult:
    """Bollegala et al.: SGD from LOG counts to the vectors as they are, as in the study."""
    words, seed, threads = data.words, data.seed, data.scorer.threads
    targets = data.overlap.vectors(data.scorer.words[: len(words)])
    problem = Problem(data.rows[words], targets, data.split)
    _, (l2, passes, _) = tune_sgd(problem, _PAPER_GRID, seed, threads)
    trial, final = (
        SGDSolver(problem.source, targets, rows, l2, seed, threads).after(passes)
        for rows in (problem.split.train, np.arange(len(words)))
    )
    return FitResult.of_sgd(trial, final, l2, passes, len(words))


def _learn_best(data: TrainingData, spelling: bool) -> FitResult:
    spellings = _learn_spellings(data) if spelling else []
    contexts, words = ContextMap(data), len(data.words)
    final, l2 = contexts.final(), contexts.penalty / words
    result = FitResult(contexts.trial, final, l2, 0, words)
    if not spellings:
        return result
    first, second = (
        replace(each, weights=each.weights.times(contexts.sharpener)) for each in spellings
    )
    return replace(result, trial_spelling=first, final_spelling=second)


def _learn_spellings(data: TrainingData) -> list[Spelling]:
    """The trial and the final one. They also learn from vectors whose words are never seen."""
    scored = data.scorer.words
    forms = list(dict.fromkeys([*scored, *data.overlap.listed]))
    held_out = set(scored) - {scored[row] for row in data.split.train}
    learnt = np.flatnonzero([form not in held_out for form in forms]), np.arange(len(forms))
    threads = data.scorer.threads
    learn = partial(learn_spelling, Ngrams(forms), data, max(1, threads // 2))
    return run_in_threads(learn, learnt, threads)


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
