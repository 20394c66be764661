"""Calibrate a map on held-out words, so that it can estimate the quality of each prediction.

A map predicts a word's vector from its contexts and from its subwords, and mixes the two
predictions. Together they are the word's *evidence*, whose *kind* says which of them the word has:
none, context, subword or both. The calibrator gives two numbers for each word:

- the *gate*, a factor from 0 to 1 that scales down an unreliable subword prediction;
- the *expected cosine* between the mixed prediction and the true vector.

Both are derived from a quadratic ridge regression on per-word features, called *signals*. Let t be
the word's true L2-normalised vector, and let the centre be the mean normalised word vector (or
zero, if the map is not centred). The regression predicts three *outcomes*:

0. the projection of (t − centre) onto the context prediction;
1. the projection of (t − centre) onto the subword prediction;
2. the dot product t · centre.

The training data come in *bins*. Each bin has a fixed n, and its held-out words are each predicted
from about n occurrences. The training data also include simulated *codes*: arbitrary strings, such
as ticker symbols, whose spelling says nothing about their meaning.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.model import (
    EVIDENCE_KINDS,
    BinScores,
    Evidence,
    FittedMap,
    Offset,
    QuantizedMatrix,
    SubwordModel,
    TargetScale,
    predict_from_contexts,
    rescaling_factors,
)
from countbridge._bridge.predict import gather_evidence
from countbridge._bridge.subword_model import N_SUBWORD_SIGNALS
from countbridge._bridge.training_data import OCCURRENCE_BINS, Scorer
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._native.threads import map_in_threads
from countbridge._solvers.direct import DirectRidge

N_SIGNALS = 8 + N_SUBWORD_SIGNALS
# Shape of the calibrator's weights: (kinds of evidence, regression terms, outcomes). The first of
# EVIDENCE_KINDS, "none", has no regression, so regression i is for EVIDENCE_KINDS[i + 1].
CALIBRATOR_SHAPE = len(EVIDENCE_KINDS) - 1, (N_SIGNALS + 1) * (N_SIGNALS + 2) // 2, 3

_MAX_Z_SCORE = 3  # signals are clipped, because a quadratic extrapolates badly
_INTERACTION_SCALE = 0.3
_BASE_PENALTY, _PENALTY_PER_SAMPLE = 20, 0.01
# The gate rises from 0 to 1 as the estimate of outcome 1 goes from LOW to HIGH. Below LOW, the
# n-grams that a word shares with known words are more often coincidence than morphology.
_SUBWORD_GATE_LOW, _SUBWORD_GATE_HIGH = 0.08, 0.18

_Floats = NDArray[np.float64]
_EvidenceFn = Callable[[NDArray[np.bool_]], Evidence]  # takes a mask over a HeldOutBin's words

_SUBWORD_WEIGHT_GRID = (2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25)
# Proper names get extra weight, as they are far more common among OOV words than among known words.
_NAME_SAMPLE_WEIGHT = 2.0
_NAME_DIRECTION_PENALTY = 0.1  # L2 penalty, relative to the Gram matrix's mean eigenvalue
_SIMULATED_CODE_FRACTION, _CODE_LENGTH_RANGE = 0.3, (2, 5)

_TYPICAL_OCCURRENCES = 8
# A map is graded "good", "fair" or "poor", mainly by the median rank of a held-out word's true
# vector among the neighbours of its prediction.
_MAX_GOOD_RANK = 10
_MAX_FAIR_RANK_FRACTION = 0.1  # of the number of training words
_MIN_MRR_GAIN = 0.05  # contexts count as useful if they add this much to the subword model's MRR
_RECOMMENDED_WORDS, _RECOMMENDED_COVERAGE = 10_000, 0.85


@dataclass(frozen=True, eq=False)
class RidgeCalibrator:
    """Quadratic ridge regressions that estimate each word's prediction quality from its signals.

    The first axis of `means`, `stds` and `weights` is the kind of evidence: context, subword or
    both.
    """

    name_direction: NDArray[np.float32]  # direction that separates proper names from other words
    means: NDArray[np.float64]  # used with `stds` to standardise the signals
    stds: NDArray[np.float64]
    weights: NDArray[np.float64]  # (n_kinds, n_terms, n_outcomes)

    def predict(
        self, evidence: Evidence, subword_weights: _Floats, scale: TargetScale
    ) -> tuple[_Floats, _Floats]:
        """Return the gated subword weights, and the expected cosine of each mixed prediction."""
        outcomes = self.predict_outcomes(evidence, scale.centre)
        gated_weights = subword_weights * subword_gate(evidence, outcomes)
        mixed = evidence.mix(gated_weights)
        # The final prediction is proportional to `centre + step * mixed`, where `step` is chosen to
        # give that sum norm 1. So its cosine with t is `t · centre + step * (t · mixed)`.
        # `dot_products` estimates `t · mixed`.
        dot_products = outcomes[:, 0] + gated_weights * row_norms(evidence.subword) * outcomes[:, 1]
        dot_products += np.einsum("ij,j->i", mixed, scale.centre)
        steps = rescaling_factors(mixed, scale) / scale.median_norm
        return gated_weights, outcomes[:, 2] + steps * dot_products

    def predict_outcomes(self, evidence: Evidence, centre: NDArray[np.float32]) -> _Floats:
        """Predict the three outcomes for each word, as an array of shape (n_words, 3)."""
        signals, kinds = _compute_signals(evidence, self.name_direction, centre), evidence.kinds
        outcomes = np.zeros((len(kinds), CALIBRATOR_SHAPE[2]))
        for kind, weights in enumerate(self.weights):
            rows = kinds == kind + 1
            outcomes[rows] = self.design_matrix(signals[rows], kind) @ weights
        return outcomes

    def design_matrix(self, signals: _Floats, kind: int) -> _Floats:
        """Return the regressors: an intercept, the z-scored signals and their pairwise products."""
        z_scores = ((signals - self.means[kind]) / self.stds[kind]).clip(
            -_MAX_Z_SCORE, _MAX_Z_SCORE
        )
        first, second = np.triu_indices(N_SIGNALS)
        interactions = _INTERACTION_SCALE * z_scores[:, first] * z_scores[:, second]
        return np.column_stack([np.ones(len(z_scores)), z_scores, interactions])


@dataclass(frozen=True, eq=False)
class CalibrationBatch:
    """Training data for the calibrator: predictions, true normalised vectors and sample weights."""

    evidence: Evidence
    targets: NDArray[np.float32]
    sample_weight: _Floats


def fit_calibrator(
    batches: Iterable[CalibrationBatch],
    name_direction: NDArray[np.float32],
    centre: NDArray[np.float32],
) -> RidgeCalibrator:
    """Fit one ridge regression per kind of evidence. A kind with no data predicts zeros."""
    batch_arrays = [
        (
            batch.evidence.kinds,
            _compute_signals(batch.evidence, name_direction, centre),
            _true_outcomes(batch, centre),
            batch.sample_weight,
        )
        for batch in batches
    ]
    means = np.zeros((CALIBRATOR_SHAPE[0], N_SIGNALS))
    stds = np.ones((CALIBRATOR_SHAPE[0], N_SIGNALS))
    calibrator = RidgeCalibrator(name_direction, means, stds, np.zeros(CALIBRATOR_SHAPE))
    kinds, signals, outcomes, sample_weight = map(np.concatenate, zip(*batch_arrays, strict=True))
    for kind in np.unique(kinds[kinds > 0]) - 1:
        rows = kinds == kind + 1
        means[kind], stds[kind] = signals[rows].mean(axis=0), signals[rows].std(axis=0) + 1e-4
        design = calibrator.design_matrix(signals[rows], kind)
        penalties = np.full(
            CALIBRATOR_SHAPE[1], _BASE_PENALTY + _PENALTY_PER_SAMPLE * sample_weight[rows].sum()
        )
        penalties[0] = 0  # the intercept is not penalised
        weighted = design.T * sample_weight[rows]
        gram = weighted @ design + np.diag(penalties)
        calibrator.weights[kind] = np.linalg.solve(gram, weighted @ outcomes[rows])
    return calibrator


def subword_gate(evidence: Evidence, outcomes: _Floats) -> _Floats:
    """Return the factor, from 0 to 1, by which to scale each word's subword prediction.

    The factor is 1 for a word with no contexts, whose only evidence is the subword prediction.
    """
    gate = np.interp(outcomes[:, 1], [_SUBWORD_GATE_LOW, _SUBWORD_GATE_HIGH], [0, 1])
    return np.where(evidence.occurrences > 0, gate, 1)


def _compute_signals(
    evidence: Evidence, name_direction: NDArray[np.float32], centre: NDArray[np.float32]
) -> _Floats:
    """Return the calibrator's input features, as an array of shape (n_words, N_SIGNALS)."""
    log_occurrences = np.log1p(np.minimum(evidence.occurrences, max(OCCURRENCE_BINS)))
    projections = [
        np.einsum("ij,kj->ik", unit_rows(prediction), [centre, name_direction])
        for prediction in (evidence.context, evidence.subword)
    ]
    has_subword = evidence.subword.any(axis=1, keepdims=True)
    return np.column_stack(
        [
            log_occurrences,
            evidence.norms_and_cosine(),
            *projections,
            has_subword * evidence.subword_signals,
        ]
    )


def _true_outcomes(batch: CalibrationBatch, centre: NDArray[np.float32]) -> _Floats:
    projections = [
        np.einsum("ij,ij->i", unit_rows(prediction), batch.targets - centre)
        for prediction in (batch.evidence.context, batch.evidence.subword)
    ]
    return np.column_stack([*projections, batch.targets @ centre]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class HeldOutBin:
    """Held-out words that are each predicted from about the same number of occurrences."""

    occurrences: int
    rows: NDArray[np.int64]  # indices into `TrainSplitModels.scorer.words`
    is_tuning: NDArray[np.bool_]  # words used to fit the calibrator and the subword weight
    is_test: NDArray[np.bool_]
    source: sparse.csr_array  # each word's weighted context counts, the input to the map


@dataclass(frozen=True, eq=False)
class TrainSplitModels:
    """The models fitted on the training split only, and a scorer for the held-out words."""

    weights: QuantizedMatrix
    subword_model: SubwordModel | None
    scorer: Scorer
    is_name: NDArray[np.bool_]  # whether each of the scorer's words is a proper name
    offset: Offset | None = None

    def evidence_functions(self, bins: Sequence[HeldOutBin]) -> list[_EvidenceFn]:
        """Return one function per bin. It takes a mask of the bin's words, and returns evidence.

        Subword predictions are computed once and shared between the bins.
        """
        rows = np.unique(np.concatenate([word_bin.rows for word_bin in bins]))
        no_context = np.zeros((len(rows), self.weights.shape[1]), np.float32)
        subword_only = gather_evidence(
            no_context, 0, self.subword_model, [self.scorer.words[row] for row in rows]
        )

        def get_evidence(word_bin: HeldOutBin, context: NDArray[np.float32], mask: Any) -> Evidence:
            occurrences = np.where(context[mask].any(axis=1), word_bin.occurrences, 0)
            evidence = subword_only[rows.searchsorted(word_bin.rows[mask])]
            return replace(evidence, occurrences=occurrences, context=context[mask])

        sources = (word_bin.source for word_bin in bins)
        predict = partial(predict_from_contexts, self.weights, self.offset)
        contexts = map_in_threads(predict, sources, self.scorer.threads)
        return [partial(get_evidence, *pair) for pair in zip(bins, contexts, strict=True)]


def calibrate(
    model: TrainSplitModels, bins: Sequence[HeldOutBin], seed: int
) -> tuple[RidgeCalibrator | None, list[BinScores]]:
    """Return the fitted calibrator, and each bin's scores in increasing order of occurrences."""
    if not bins:
        return None, []
    if model.subword_model:  # add a bin with no occurrences, to measure the subword model alone
        empty_source = sparse.csr_array(bins[0].source.shape, dtype=np.float32)
        bins = [replace(bins[0], occurrences=0, source=empty_source), *bins]
    rng = np.random.default_rng(seed)
    bin_evidence = list(zip(bins, model.evidence_functions(bins), strict=True))
    batches = (
        batch
        for word_bin, get_evidence in bin_evidence
        for batch in _calibration_batches(model, word_bin, get_evidence(word_bin.is_tuning), rng)
    )
    calibrator = fit_calibrator(batches, _fit_name_direction(model), model.scorer.scale.centre)
    return calibrator, list(_tune_and_score_bins(model, bin_evidence, calibrator))


def _calibration_batches(
    model: TrainSplitModels, word_bin: HeldOutBin, evidence: Evidence, rng: np.random.Generator
) -> Iterator[CalibrationBatch]:
    """Yield the calibrator's training data from a bin's tuning words.

    The first batch has the words' evidence unchanged. If there is a subword model, a second batch
    omits the subword predictions, and a third gives some of the words random spellings.
    """
    rows = word_bin.rows[word_bin.is_tuning]
    targets = model.scorer.targets[rows]
    sample_weight = np.where(model.is_name[rows], _NAME_SAMPLE_WEIGHT, 1)
    yield CalibrationBatch(evidence, targets, sample_weight)
    if not model.subword_model:
        return
    yield CalibrationBatch(replace(evidence, subword=0 * evidence.subword), targets, sample_weight)
    # Few codes, such as ticker symbols, have pretrained vectors. To simulate them, replace the
    # spelling of some words with a short random string of other words' initials.
    initials = [model.scorer.words[row][:1] for row in rows]
    selected = np.flatnonzero(rng.random(len(rows)) < _SIMULATED_CODE_FRACTION)
    lengths = rng.integers(*_CODE_LENGTH_RANGE, len(selected), endpoint=True)
    codes = ["".join(initials[i] for i in rng.integers(len(rows), size=n)) for n in lengths]
    code_evidence = gather_evidence(
        evidence.context[selected], word_bin.occurrences, model.subword_model, codes
    )
    yield CalibrationBatch(code_evidence, targets[selected], np.ones(len(selected)))


def _fit_name_direction(model: TrainSplitModels) -> NDArray[np.float32]:
    """Regress the proper-name indicator on the word vectors, and return the ridge coefficients.

    The coefficients are all zero if no word is a name.
    """
    centred = model.scorer.targets - model.scorer.targets.mean(axis=0)
    penalty = _NAME_DIRECTION_PENALTY * np.sum(row_norms(centred) ** 2) / centred.shape[1]
    return DirectRidge(centred).solve(model.is_name[:, None].astype(np.float32), penalty)[0][:, 0]


def _tune_and_score_bins(
    model: TrainSplitModels,
    bin_evidence: Sequence[tuple[HeldOutBin, _EvidenceFn]],
    calibrator: RidgeCalibrator,
) -> Iterator[BinScores]:
    """Tune the subword weight of each bin for MRR, and yield the scores on its test words.

    The weight is not allowed to increase with the number of occurrences. Few words are frequent
    enough for the last bins, so an unconstrained choice would be noisy there.
    """
    scorer, allowed_weights = model.scorer, list(_SUBWORD_WEIGHT_GRID)

    def with_gate(evidence: Evidence) -> tuple[Evidence, _Floats]:
        outcomes = calibrator.predict_outcomes(evidence, scorer.scale.centre)
        return evidence, subword_gate(evidence, outcomes)

    for word_bin, get_evidence in bin_evidence:
        best_weight = 1.0 if model.subword_model else 0.0
        if model.subword_model and word_bin.occurrences:
            mask = word_bin.is_tuning & (word_bin.rows < scorer.n_candidates)
            evidence, gate = with_gate(get_evidence(mask))
            best_score = -math.inf
            for weight in allowed_weights:
                score = scorer.mrr(evidence.mix(weight * gate), word_bin.rows[mask])
                if score < best_score:
                    break
                if score > best_score:
                    best_score, best_weight = score, weight
            allowed_weights = allowed_weights[allowed_weights.index(best_weight) :]
        evidence, gate = with_gate(get_evidence(word_bin.is_test))
        mixed, test_rows = evidence.mix(best_weight * gate), word_bin.rows[word_bin.is_test]
        yield scorer.score(word_bin.occurrences, mixed, test_rows, best_weight)


def describe_quality(fitted: FittedMap) -> Iterator[str]:
    """Yield sentences that compare the map's scores with baselines and suggest improvements."""
    n_words = fitted.summary.training_words
    bins = [scores for scores in fitted.bins if scores.occurrences]
    if not bins:
        yield "Too few words were held out to evaluate this map. Fit it on a larger corpus."
        return
    typical = min(bins, key=lambda scores: abs(scores.occurrences - _TYPICAL_OCCURRENCES))
    yield (
        f"The quality of this map is {_grade(typical, n_words)}. For held-out words induced from "
        f"{_format_occurrences(typical)}, the true word's median rank among the nearest "
        f"neighbours was {typical.median_rank:,.0f} of {n_words:,} (chance: {n_words // 2:,}). "
        f"The mean cosine with the true vector was {typical.cosine:.2f}, compared with "
        f"{typical.cosine_of_mean:.2f} for always predicting the mean vector."
    )
    if first_good := next((scores for scores in bins if _grade(scores, n_words) == "good"), None):
        yield (
            f"It took {_format_occurrences(first_good)} to put the median rank in the top "
            f"{_MAX_GOOD_RANK}."
        )
    else:
        yield "Expect induced vectors to capture a word's topic, but not its exact meaning."
    if not (subword_only := fitted.bins[0]).occurrences:
        yield f"Character n-grams alone gave a median rank of {subword_only.median_rank:,.0f}."
        if typical.mrr < subword_only.mrr + _MIN_MRR_GAIN:
            yield (
                "Contexts added little to the n-grams, so expect much worse results for a word "
                "that is not spelt like any known word."
            )
    yield (
        "Names, codes and words with a misleading spelling can get poor vectors, so check the "
        "`nearest` column that `induce` reports."
    )
    yield "To improve the results, " + ", or ".join(_suggest_improvements(fitted)) + "."


def _grade(scores: BinScores, n_words: int) -> str:
    if scores.median_rank > _MAX_FAIR_RANK_FRACTION * n_words:
        return "poor"
    is_good = scores.median_rank <= _MAX_GOOD_RANK and scores.cosine > scores.cosine_of_mean
    return "good" if is_good else "fair"


def _format_occurrences(scores: BinScores) -> str:
    return "1 occurrence" if scores.occurrences == 1 else f"{scores.occurrences} occurrences"


def _suggest_improvements(fitted: FittedMap) -> Iterator[str]:
    summary = fitted.summary
    if summary.training_words < _RECOMMENDED_WORDS:
        yield (
            "fit on more text from the same domain (the map had only "
            f"{summary.training_words:,} training words)"
        )
    if summary.token_share < _RECOMMENDED_COVERAGE:
        yield f"use vectors that cover more of the corpus (now {summary.token_share:.0%} of tokens)"
    if summary.recipe != "best" or not fitted.subword_model:
        yield "use the default recipe with character n-grams"
    yield "run `induce` on text with more occurrences of the words you need"
