"""Fit a map from a corpus to pretrained vectors, and evaluate it on held-out words.

A word's *source row* holds its weighted co-occurrence counts. The map predicts the word's vector by
multiplying that row by a weight matrix C. A *recipe*, "best" or "paper", determines how to count,
weight and fit.

Held-out words are scored in *bins*. In each bin, the source rows are built from a fixed number of
sampled occurrences per word: 1, 2, 4 and so on.

Words are matched to vectors by their *form*, which is usually the word in lower case.
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.calibration import HeldOutBin, TrainSplitModels, calibrate
from countbridge._bridge.context import ContextModel
from countbridge._bridge.features import (
    build_source_rows,
    count_adjacent,
    downweight_adjacent,
    sample_occurrences,
)
from countbridge._bridge.model import (
    FeatureSpec,
    FittedMap,
    Offset,
    QuantizedMatrix,
    SubwordModel,
    Summary,
    quantize,
)
from countbridge._bridge.privacy import MIN_STORED_COUNT, zero_rare_word_counts
from countbridge._bridge.spec import MapSpec, Recipe
from countbridge._bridge.subword_model import NgramMatrix, fit_subword_model
from countbridge._bridge.training_data import (
    MIN_BIN_WORDS,
    OCCURRENCE_BINS,
    Scorer,
    TrainingData,
    build_context_vocabulary,
    build_scorer,
    choose_rare_words,
    choose_training_words,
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

_N_ANCHORS = 8  # words whose exact vectors are stored, to identify the target space
_MAX_TARGET_WORDS = 50_000

# During tuning, validation words are predicted twice: from all their occurrences, and from a sample
# of up to this many.
_TUNING_OCCURRENCES = 8

_PAPER_GRID = Grid(tuning_columns=32)


@dataclass(frozen=True, eq=False)
class FitResult:
    """The output of a recipe: the linear map C and an optional subword model, each fitted twice.

    The first fit uses only the training split, so that its models can be evaluated on held-out
    words. The second fit uses all words, and gives the final models.
    """

    train_split_weights: QuantizedMatrix
    final_weights: QuantizedMatrix
    l2: float
    passes: int  # number of SGD epochs, or 0 if the map was not fitted by SGD
    n_words: int  # number of words that the final models were fitted on
    train_split_subword_model: SubwordModel | None = None
    final_subword_model: SubwordModel | None = None
    train_split_offset: Offset | None = None
    final_offset: Offset | None = None

    @classmethod
    def from_sgd(
        cls, train_split_map: LinearMap, final_map: LinearMap, l2: float, passes: int, n_words: int
    ) -> Self:
        """Build the result from the two linear maps that the SGD solver returned."""
        train_split_offset, final_offset = (
            None
            if linear_map.intercept is None or linear_map.bounds is None
            else Offset(linear_map.intercept, linear_map.bounds)
            for linear_map in (train_split_map, final_map)
        )
        weights = QuantizedMatrix(train_split_map.weights), QuantizedMatrix(final_map.weights)
        return cls(
            *weights,
            l2,
            passes,
            n_words,
            train_split_offset=train_split_offset,
            final_offset=final_offset,
        )


@dataclass(frozen=True)
class RecipeConfig:
    """A recipe's counting and weighting settings, and its fitting function."""

    fit: Callable[[TrainingData, bool], FitResult]  # the bool says whether to fit a subword model
    context: ContextSpec
    weight: WeightSpec | None
    # How many context words get two extra columns. These count the context word only when it comes
    # immediately before, or immediately after, the word whose row is being built.
    n_adjacent: int
    centred: bool  # whether the L2-normalised targets have their mean subtracted
    include_unseen: bool  # whether words that are absent from the corpus can be contexts


def fit_map(
    tokens: Tokens,
    space: Space,
    spec: MapSpec,
    vectors_name: str = "the vectors",
    threads: int | None = None,
) -> FittedMap:
    """Fit and calibrate a map. `vectors_name` identifies the vectors in errors and warnings."""
    workers, rng = thread_count(threads), np.random.default_rng(spec.seed)
    config = RECIPES[spec.recipe]
    tokens, overlap = match_corpus(tokens, space, vectors_name)
    feature_spec, source = _build_features(tokens, overlap, config, workers)
    vocab, has_context = feature_spec.vocab, np.diff(source.indptr) > 0
    word_ids, split = choose_training_words(overlap, vocab, has_context, rng)
    is_candidate = has_context & ~np.isin(np.arange(len(vocab)), word_ids)
    rare_ids = choose_rare_words(overlap, vocab, is_candidate, rng)
    scorer_word_ids = np.append(word_ids, rare_ids)
    forms = [vocab.words[word_id] for word_id in scorer_word_ids]
    scorer = build_scorer(forms, overlap.vectors(forms), len(word_ids), config.centred, workers)
    bins = _build_held_out_bins(tokens, feature_spec, scorer_word_ids, split, rng, workers)
    tuning_bin = [bin_ for bin_ in bins if bin_.occurrences <= _TUNING_OCCURRENCES][-1]
    is_validation = np.isin(tuning_bin.rows, split.validation)
    validation_source = sparse.vstack(
        [source[word_ids[split.validation]], tuning_bin.source[is_validation]], format="csr"
    )
    validation_rows = np.append(split.validation, tuning_bin.rows[is_validation])
    data = TrainingData(
        overlap,
        feature_spec,
        source,
        word_ids,
        split,
        validation_source,
        validation_rows,
        scorer,
        spec.seed,
    )
    with one_blas_thread():  # so that the map does not depend on `threads`
        result = config.fit(data, spec.spelling)
        zero_rare_word_counts(source, feature_spec)
        return _assemble_map(overlap, feature_spec, source, result, bins, scorer, spec)


def map_from_fit(
    problem: Problem,
    fit: Fit,
    ids_with_vectors: NDArray[np.int64],
    feature_spec: FeatureSpec,
    text: TextSpec,
) -> FittedMap:
    """Convert a fit from the workflow's replication of Bollegala et al. (2017) to a map.

    `ids_with_vectors` are the vocabulary ids of the words that have a target vector. There is no
    text to sample occurrences from, so validation words are binned by their corpus counts.
    """
    vocab, held_out = feature_spec.vocab, problem.split.validation
    counts = Counter(dict(zip(vocab.words, vocab.counts.tolist(), strict=True)))
    space = Space([vocab.words[i] for i in ids_with_vectors], problem.targets[ids_with_vectors])
    matching = Matching(ignore_case=not text.tokenized)
    overlap = Overlap(counts, space, dict(word_rows(space)), space.words, matching)
    bin_ids, bins = np.digitize(vocab.counts[held_out], OCCURRENCE_BINS), []
    for rows in (held_out[bin_ids == bin_id] for bin_id in np.unique(bin_ids)):
        if len(rows) >= MIN_BIN_WORDS:
            # The same words are used for calibration and for testing. Calibration affects the test
            # scores only through the subword model, and this map has none, so nothing leaks.
            is_tuning = is_test = np.ones(len(rows), bool)
            occurrences = int(vocab.counts[rows].min())
            positions = ids_with_vectors.searchsorted(rows)
            bins.append(
                HeldOutBin(occurrences, positions, is_tuning, is_test, problem.source[rows])
            )
    tuned_map = fit.map_after(fit.passes)
    result = FitResult.from_sgd(tuned_map, tuned_map, fit.l2, fit.passes, len(problem.split.train))
    scorer = build_scorer(space.words, space.vectors, len(space), centred=False, threads=1)
    source = problem.source
    if vocab.counts.min() < MIN_STORED_COUNT:
        zero_rare_word_counts(source := source.copy(), feature_spec)
    return _assemble_map(
        overlap, feature_spec, source, result, bins, scorer, MapSpec(text, "paper")
    )


def _assemble_map(
    overlap: Overlap,
    feature_spec: FeatureSpec,
    source: sparse.csr_array,
    result: FitResult,
    bins: Sequence[HeldOutBin],
    scorer: Scorer,
    spec: MapSpec,
) -> FittedMap:
    """Calibrate the fitted models, and bundle them with the data for `induce` and `explain`."""
    counts, shared_forms, anchors = overlap.counts, overlap.shared, scorer.words[:_N_ANCHORS]
    n_matched_by_normalising = sum(overlap.original_spelling(form) != form for form in shared_forms)
    summary = Summary(
        spec.recipe,
        result.l2,
        result.passes,
        corpus_words=len(counts),
        vector_words=len(overlap.space),
        shared_words=len(shared_forms),
        shared_by_case=n_matched_by_normalising,
        token_share=sum(counts[form] for form in shared_forms) / counts.total(),
        training_words=result.n_words,
    )
    is_name = np.array([overlap.is_name(form) for form in scorer.words])
    train_split_model = TrainSplitModels(
        result.train_split_weights,
        result.train_split_subword_model,
        scorer,
        is_name,
        result.train_split_offset,
    )
    calibrator, bin_scores = calibrate(train_split_model, bins, spec.seed)
    target_forms = list(dict.fromkeys([*shared_forms, *overlap.forms_in_first_rows]))
    target_forms = target_forms[:_MAX_TARGET_WORDS]
    return FittedMap(
        feature_spec=feature_spec,
        weights=result.final_weights,
        subword_model=result.final_subword_model,
        scale=scorer.scale,
        bins=bin_scores,
        source_rows=source,
        tokenized=bool(spec.text.tokenized),
        social_media_tokens=bool(spec.text.social),
        matching=overlap.matching,
        known_forms=list(overlap.row_by_form),
        anchors=anchors,
        anchor_vectors=overlap.vectors(anchors),
        summary=summary,
        calibrator=calibrator,
        target_words=list(map(overlap.original_spelling, target_forms)),
        target_vectors=quantize(overlap.vectors(target_forms)),
        offset=result.final_offset,
    )


def _build_features(
    tokens: Tokens, overlap: Overlap, config: RecipeConfig, threads: int
) -> tuple[FeatureSpec, sparse.csr_array]:
    """Count co-occurrences. Return the feature settings and each vocabulary word's source row."""
    vocab = build_context_vocabulary(overlap, config.include_unseen)
    # To save memory, the counts stay in blocks, and each block is freed once it has been weighted.
    blocks, totals = deque[sparse.csr_array](), []
    for block in cooccurrence_blocks(tokens, vocab, config.context, threads):
        counts = block.as_csr(len(vocab))
        # Counts are symmetric, so the row totals equal the column totals.
        totals.append(counts.sum(axis=1).astype(np.float64))
        blocks.append(counts.astype(np.float32))
    if not any(block.nnz for block in blocks):
        raise CountbridgeError(
            "no two words of the corpus occur on the same line, so there are no contexts; "
            "use running text, not a word list"
        )
    n_adjacent = min(config.n_adjacent, len(vocab))
    feature_spec = FeatureSpec(vocab, np.hstack(totals), config.context, config.weight, n_adjacent)
    left_and_right_counts = count_adjacent(tokens, vocab, feature_spec, threads)

    def weight_block(task: tuple[NDArray[np.int64], sparse.csr_array]) -> sparse.csr_array:
        word_ids, counts = task
        adjacent_counts = [side[word_ids] for side in left_and_right_counts]
        return build_source_rows(counts, adjacent_counts, word_ids, feature_spec)

    ids_by_block = np.split(np.arange(len(vocab)), np.cumsum(list(map(len, totals)))[:-1])
    tasks = ((word_ids, blocks.popleft()) for word_ids in ids_by_block)
    return feature_spec, sparse.vstack(
        list(map_in_threads(weight_block, tasks, threads)), format="csr"
    )


def _build_held_out_bins(
    tokens: Tokens,
    feature_spec: FeatureSpec,
    word_ids: NDArray[np.int64],
    split: Split,
    rng: np.random.Generator,
    threads: int,
) -> list[HeldOutBin]:
    """Build source rows for the held-out words from 1, 2, 4, ... sampled occurrences.

    A bin is skipped if too few validation or test words have that many occurrences.
    """
    vocab, held_out = feature_spec.vocab, np.delete(np.arange(len(word_ids)), split.train)
    occurrence_sample = sample_occurrences(
        tokens, vocab, word_ids[held_out], max(OCCURRENCE_BINS), feature_spec.context.window, rng
    )

    def build_bin(occurrences: int) -> HeldOutBin | None:
        rows = held_out[vocab.counts[word_ids[held_out]] >= occurrences]
        is_test = np.isin(rows, split.test)
        if min(is_test.sum(), np.isin(rows, split.validation).sum()) < MIN_BIN_WORDS:
            return None
        source = occurrence_sample.source_rows(word_ids[rows], occurrences, feature_spec)
        source = downweight_adjacent(source, np.full(len(rows), occurrences), feature_spec)
        return HeldOutBin(occurrences, rows, ~is_test, is_test, source)

    return list(filter(None, run_in_threads(build_bin, OCCURRENCE_BINS, threads)))


def _fit_paper_recipe(data: TrainingData, use_subwords: bool) -> FitResult:
    """Fit C by SGD from log counts to the unnormalised vectors (Bollegala et al. 2017)."""
    word_ids, seed, threads = data.word_ids, data.seed, data.scorer.threads
    targets = data.overlap.vectors(data.scorer.words[: len(word_ids)])
    problem = Problem(data.source[word_ids], targets, data.split)
    _, (l2, passes, _) = tune_sgd(problem, _PAPER_GRID, seed, threads)
    train_split_map, final_map = (
        SGDSolver(problem.source, targets, rows, l2, seed, threads).train_until(passes)
        for rows in (problem.split.train, np.arange(len(word_ids)))
    )
    return FitResult.from_sgd(train_split_map, final_map, l2, passes, len(word_ids))


def _fit_best_recipe(data: TrainingData, use_subwords: bool) -> FitResult:
    """Fit C and, optionally, a subword model.

    Predictions from C are partially whitened. The same whitening matrix is applied to the subword
    model, so that the two predictions can be mixed.
    """
    subword_models = _fit_subword_models(data) if use_subwords else []
    context_model, n_words = ContextModel(data), len(data.word_ids)
    final_weights, l2 = context_model.refit(), context_model.penalty / n_words
    result = FitResult(context_model.train_split_weights, final_weights, l2, 0, n_words)
    if not subword_models:
        return result
    train_split_model, final_model = (
        replace(model, weights=model.weights.matmul(context_model.whitener))
        for model in subword_models
    )
    return replace(
        result, train_split_subword_model=train_split_model, final_subword_model=final_model
    )


def _fit_subword_models(data: TrainingData) -> list[SubwordModel]:
    """Fit two subword models: the first without the held-out words, and the second with them.

    Both are also trained on words that have a vector but do not occur in the corpus.
    """
    scored_words = data.scorer.words
    forms = list(dict.fromkeys([*scored_words, *data.overlap.forms_in_first_rows]))
    held_out = set(scored_words) - {scored_words[row] for row in data.split.train}
    row_sets = np.flatnonzero([form not in held_out for form in forms]), np.arange(len(forms))
    threads = data.scorer.threads
    fit_rows = partial(fit_subword_model, NgramMatrix(forms), data, max(1, threads // 2))
    return run_in_threads(fit_rows, row_sets, threads)


RECIPES: dict[Recipe, RecipeConfig] = {
    "best": RecipeConfig(
        _fit_best_recipe,
        ContextSpec(window=15, dyn="harmonic"),
        weight=None,
        n_adjacent=4000,
        centred=True,
        include_unseen=True,
    ),
    "paper": RecipeConfig(
        _fit_paper_recipe,
        ContextSpec(),
        WeightSpec("log"),
        n_adjacent=0,
        centred=False,
        include_unseen=False,
    ),
}
