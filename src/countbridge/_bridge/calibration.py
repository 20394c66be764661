"""Learns on held-out words how good each prediction is. The mix and the expected cosine follow.

With t the true unit vector, three outcomes are regressed on a word's signals and their products:
how far t − centre goes along the context's prediction, the same for the spelling's, and t · centre.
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
    KINDS,
    Bin,
    Evidence,
    FittedMap,
    Offset,
    Quantized,
    Spelling,
    TargetScale,
    from_contexts,
    step_sizes,
)
from countbridge._bridge.predict import gather_evidence
from countbridge._bridge.spelling import SIGNS
from countbridge._bridge.training_data import OCCURRENCES, Scorer
from countbridge._native.matrices import row_norms, unit_rows
from countbridge._native.threads import map_in_threads
from countbridge._solvers.direct import DirectRidge

SIGNALS = 8 + SIGNS
SHAPE = len(KINDS) - 1, (SIGNALS + 1) * (SIGNALS + 2) // 2, 3  # of a calibrator's weights

_FARTHEST = 3  # standard deviations: a quadratic is not to be trusted beyond its data
_PRODUCT_SCALE = 0.3
_PENALTY_WORDS, _PENALTY_SHARE = 20, 0.01
# How far the truth is expected to go along a spelling's prediction. Below the first, the letters
# are more often chance than kinship. From the second, they are trusted in full.
_DOUBTED, _TRUSTED = 0.08, 0.18

_Floats = NDArray[np.float64]
_Said = Callable[[NDArray[np.bool_]], Evidence]  # of the chosen words of a sample

_SPELLING_WEIGHTS = (2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25)
_NAME_WEIGHT = 2.0  # far more of the new words are names than of the words that have vectors
_NAME_PENALTY = 0.1  # as a share of the mean eigenvalue
_CODE_SHARE, _CODE_LETTERS = 0.3, (2, 5)

_TYPICAL_OCCURRENCES = 8
_GOOD_RANK, _ROUGH_RANK_SHARE = 10, 0.1
_CLEAR_GAIN = 0.05  # in MRR
_AMPLE_WORDS, _AMPLE_TOKEN_SHARE = 10_000, 0.85


@dataclass(frozen=True, eq=False)
class RidgeCalibrator:
    """Regressions that tell from a word's signals how near its predictions are to its vector.

    The first axis of the last three is the kind of evidence: context, spelling, or both.
    """

    names: NDArray[np.float32]  # the direction in which the vectors of names lie
    means: NDArray[np.float64]  # of the signals
    spreads: NDArray[np.float64]
    weights: NDArray[np.float64]  # a row for each term, and a column for each outcome

    def predict(
        self, evidence: Evidence, spelling_weights: _Floats, scale: TargetScale
    ) -> tuple[_Floats, _Floats]:
        """The weights, lowered where a spelling is doubtful, and each mix's expected cosine."""
        outcomes = self.outcomes(evidence, scale.centre)
        weights = spelling_weights * spelling_trust(evidence, outcomes)
        mixed = evidence.mixed(weights)
        along = outcomes[:, 0] + weights * row_norms(evidence.spelling) * outcomes[:, 1]
        along += np.einsum("ij,j->i", mixed, scale.centre)
        return weights, outcomes[:, 2] + step_sizes(mixed, scale) / scale.length * along

    def outcomes(self, evidence: Evidence, centre: NDArray[np.float32]) -> _Floats:
        """The three outcomes that are expected for each word."""
        signals, kinds = _signals(evidence, self.names, centre), evidence.kinds
        outcomes = np.zeros((len(kinds), SHAPE[2]))
        for kind, weights in enumerate(self.weights):
            rows = kinds == kind + 1
            outcomes[rows] = self.terms(signals[rows], kind) @ weights
        return outcomes

    def terms(self, signals: _Floats, kind: int) -> _Floats:
        """The regressors: a constant, the standardized signals, and their products in pairs."""
        scores = ((signals - self.means[kind]) / self.spreads[kind]).clip(-_FARTHEST, _FARTHEST)
        first, second = np.triu_indices(SIGNALS)
        products = _PRODUCT_SCALE * scores[:, first] * scores[:, second]
        return np.column_stack([np.ones(len(scores)), scores, products])


@dataclass(frozen=True, eq=False)
class Batch:
    """Evidence about words whose unit vectors are known, and how much each word counts."""

    evidence: Evidence
    truth: NDArray[np.float32]
    sample_weight: _Floats


def fit_calibrator(
    batches: Iterable[Batch], names: NDArray[np.float32], centre: NDArray[np.float32]
) -> RidgeCalibrator:
    """A ridge regression for each kind of evidence. A kind with no batch predicts zeros."""
    parts = [
        (
            each.evidence.kinds,
            _signals(each.evidence, names, centre),
            _outcomes(each, centre),
            each.sample_weight,
        )
        for each in batches
    ]
    means, spreads = np.zeros((SHAPE[0], SIGNALS)), np.ones((SHAPE[0], SIGNALS))
    calibrator = RidgeCalibrator(names, means, spreads, np.zeros(SHAPE))
    kinds, signals, outcomes, sample_weight = map(np.concatenate, zip(*parts, strict=True))
    for kind in np.unique(kinds[kinds > 0]) - 1:
        rows = kinds == kind + 1
        means[kind], spreads[kind] = signals[rows].mean(axis=0), signals[rows].std(axis=0) + 1e-4
        terms = calibrator.terms(signals[rows], kind)
        penalties = np.full(SHAPE[1], _PENALTY_WORDS + _PENALTY_SHARE * sample_weight[rows].sum())
        penalties[0] = 0  # the intercept
        weighted = terms.T * sample_weight[rows]
        gram = weighted @ terms + np.diag(penalties)
        calibrator.weights[kind] = np.linalg.solve(gram, weighted @ outcomes[rows])
    return calibrator


def spelling_trust(evidence: Evidence, outcomes: _Floats) -> _Floats:
    """How far to trust each word's spelling, from 0 to 1. With no contexts, it is all there is."""
    trust = np.interp(outcomes[:, 1], [_DOUBTED, _TRUSTED], [0, 1])
    return np.where(evidence.occurrences > 0, trust, 1)


def _signals(
    evidence: Evidence, names: NDArray[np.float32], centre: NDArray[np.float32]
) -> _Floats:
    seen = np.log1p(np.minimum(evidence.occurrences, max(OCCURRENCES)))
    leanings = [
        np.einsum("ij,kj->ik", unit_rows(prediction), [centre, names])
        for prediction in (evidence.context, evidence.spelling)
    ]
    spelt = evidence.spelling.any(axis=1, keepdims=True)
    return np.column_stack([seen, evidence.strengths(), *leanings, spelt * evidence.spelling_signs])


def _outcomes(batch: Batch, centre: NDArray[np.float32]) -> _Floats:
    along = [
        np.einsum("ij,ij->i", unit_rows(prediction), batch.truth - centre)
        for prediction in (batch.evidence.context, batch.evidence.spelling)
    ]
    return np.column_stack([*along, batch.truth @ centre]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """Source rows of held-out words, each from about so many occurrences."""

    occurrences: int
    rows: NDArray[np.int64]  # among the scorer's words
    tuning: NDArray[np.bool_]  # whether the calibrator and the mix may learn from a word
    scored: NDArray[np.bool_]
    source: sparse.csr_array


@dataclass(frozen=True, eq=False)
class HeldOutModel:
    """Maps that have not seen the samples' words, and those words' true vectors."""

    weights: Quantized
    spelling: Spelling | None
    scorer: Scorer
    is_name: NDArray[np.bool_]  # of each of the scorer's words
    offset: Offset | None = None

    def evidence(self, samples: Sequence[HeldOutRows]) -> list[_Said]:
        """For each sample, what the maps say of any of its words. They share their spellings."""
        rows = np.unique(np.concatenate([sample.rows for sample in samples]))
        silent = np.zeros((len(rows), self.weights.shape[1]), np.float32)
        spelt = gather_evidence(silent, 0, self.spelling, [self.scorer.words[row] for row in rows])

        def said(sample: HeldOutRows, context: NDArray[np.float32], chosen: Any) -> Evidence:
            seen = np.where(context[chosen].any(axis=1), sample.occurrences, 0)
            spellings = spelt[rows.searchsorted(sample.rows[chosen])]
            return replace(spellings, occurrences=seen, context=context[chosen])

        sources = (sample.source for sample in samples)
        predict = partial(from_contexts, self.weights, self.offset)
        contexts = map_in_threads(predict, sources, self.scorer.threads)
        return [partial(said, *each) for each in zip(samples, contexts, strict=True)]


def calibrate(
    trial: HeldOutModel, samples: Sequence[HeldOutRows], seed: int
) -> tuple[RidgeCalibrator | None, list[Bin]]:
    """The calibrator, and the scores by rising occurrences."""
    if not samples:
        return None, []
    if trial.spelling:
        unseen = sparse.csr_array(samples[0].source.shape, dtype=np.float32)
        samples = [replace(samples[0], occurrences=0, source=unseen), *samples]
    rng = np.random.default_rng(seed)
    seen = list(zip(samples, trial.evidence(samples), strict=True))
    batches = (
        batch
        for sample, said in seen
        for batch in _batches(trial, sample, said(sample.tuning), rng)
    )
    calibrator = fit_calibrator(batches, _name_direction(trial), trial.scorer.scale.centre)
    return calibrator, list(_bins(trial, seen, calibrator))


def _batches(
    trial: HeldOutModel, sample: HeldOutRows, evidence: Evidence, rng: np.random.Generator
) -> Iterator[Batch]:
    rows = sample.rows[sample.tuning]
    truth = trial.scorer.targets[rows]
    sample_weight = np.where(trial.is_name[rows], _NAME_WEIGHT, 1)
    yield Batch(evidence, truth, sample_weight)
    if not trial.spelling:
        return
    yield Batch(replace(evidence, spelling=0 * evidence.spelling), truth, sample_weight)
    # Few codes have vectors to learn from, so some words are disguised as codes: random initials.
    initials = [trial.scorer.words[row][:1] for row in rows]
    some = np.flatnonzero(rng.random(len(rows)) < _CODE_SHARE)
    lengths = rng.integers(*_CODE_LETTERS, len(some), endpoint=True)
    codes = ["".join(initials[at] for at in rng.integers(len(rows), size=n)) for n in lengths]
    disguised = gather_evidence(evidence.context[some], sample.occurrences, trial.spelling, codes)
    yield Batch(disguised, truth[some], np.ones(len(some)))


def _name_direction(trial: HeldOutModel) -> NDArray[np.float32]:
    """The ridge regression of being a name on a word's vector. Zeros if no word is one."""
    centred = trial.scorer.targets - trial.scorer.targets.mean(axis=0)
    penalty = _NAME_PENALTY * np.sum(row_norms(centred) ** 2) / centred.shape[1]
    return DirectRidge(centred).solve(trial.is_name[:, None].astype(np.float32), penalty)[0][:, 0]


def _bins(
    trial: HeldOutModel, seen: Sequence[tuple[HeldOutRows, _Said]], calibrator: RidgeCalibrator
) -> Iterator[Bin]:
    """A trusted spelling gets the weight that brings the best neighbours.

    Few words are frequent, so there the choice is noisy. More occurrences never raise the weight.
    """
    scorer, options = trial.scorer, list(_SPELLING_WEIGHTS)

    def trusted(found: Evidence) -> tuple[Evidence, _Floats]:
        return found, spelling_trust(found, calibrator.outcomes(found, scorer.scale.centre))

    for sample, said in seen:
        weight = 1.0 if trial.spelling else 0.0
        if weight and sample.occurrences:
            ranked = sample.tuning & (sample.rows < scorer.ranked)
            found, trust = trusted(said(ranked))
            best = -math.inf
            for each in options:
                score = scorer.mrr(found.mixed(each * trust), sample.rows[ranked])
                if score < best:
                    break
                if score > best:
                    best, weight = score, each
            options = options[options.index(weight) :]
        found, trust = trusted(said(sample.scored))
        directions = found.mixed(weight * trust)
        yield scorer.score(sample.occurrences, directions, sample.rows[sample.scored], weight)


def advice(fitted: FittedMap) -> Iterator[str]:
    """How good the map is, against what, and what would improve it."""
    words = fitted.summary.training_words
    bins = [each for each in fitted.bins if each.occurrences]
    if not bins:
        yield "Too few words were held out to measure this map. Give it more text."
        return
    shown = min(bins, key=lambda each: abs(each.occurrences - _TYPICAL_OCCURRENCES))
    yield (
        f"This map is {_grade(shown, words)}. Shown {_times(shown)} of a word that it had not "
        f"learnt, it typically put the true word in place {shown.median_rank:,.0f} of {words:,}, "
        f"where chance gives {words // 2:,}. Its cosine with the true vector was "
        f"{shown.cosine:.2f}, against {shown.cosine_of_mean:.2f} for giving every word the average "
        "vector."
    )
    if good := next((each for each in bins if _grade(each, words) == "good"), None):
        yield f"From {_times(good)} on, the true word was typically among the {_GOOD_RANK} nearest."
    else:
        yield "Treat its vectors as hints of a word's topic, and not of its exact meaning."
    if not (spelt := fitted.bins[0]).occurrences:
        yield f"Spelling alone, through related words, reached place {spelt.median_rank:,.0f}."
        if shown.mrr < spelt.mrr + _CLEAR_GAIN:
            yield "Contexts added little to that, so a word with no relative will do far worse."
    yield "Names, codes and look-alikes can go wrong, so read the column `nearest` of `induce`."
    yield "To improve it, " + "; ".join(_remedies(fitted)) + "."


def _grade(scores: Bin, words: int) -> str:
    if scores.median_rank > _ROUGH_RANK_SHARE * words:
        return "poor"
    is_good = scores.median_rank <= _GOOD_RANK and scores.cosine > scores.cosine_of_mean
    return "good" if is_good else "rough"


def _times(scores: Bin) -> str:
    return "1 occurrence" if scores.occurrences == 1 else f"{scores.occurrences} occurrences"


def _remedies(fitted: FittedMap) -> Iterator[str]:
    summary = fitted.summary
    if summary.training_words < _AMPLE_WORDS:
        yield f"add text of a similar kind, as it learnt from only {summary.training_words:,} words"
    if summary.token_share < _AMPLE_TOKEN_SHARE:
        yield f"use vectors that know more of your text than {summary.token_share:.0%}"
    if summary.recipe != "best" or not fitted.spelling:
        yield "use the default recipe, with spelling"
    yield "give `induce` more occurrences of the words that matter to you"
