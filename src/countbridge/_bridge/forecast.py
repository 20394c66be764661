"""Foresees, word by word, how good each prediction is. The mix and the expected cosine follow.

With t the true unit vector, three outcomes are regressed on a word's signals and their products:
how far t − centre goes along the context's prediction, the same for the spelling's, and t · centre.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countbridge._bridge.evidence import KINDS, Evidence
from countbridge._bridge.fitted import Forecast, Placement
from countbridge._bridge.judge import OCCURRENCES
from countbridge._bridge.placing import step_sizes
from countbridge._bridge.spelling import SIGNS
from countbridge._native.matrices import row_norms, unit_rows

SIGNALS = 8 + SIGNS
SHAPE = len(KINDS) - 1, (SIGNALS + 1) * (SIGNALS + 2) // 2, 3  # of a Forecast's weights

_FARTHEST = 3  # standard deviations: a quadratic is not to be trusted beyond its data
_PRODUCT_SCALE = 0.3
_PENALTY_WORDS, _PENALTY_SHARE = 20, 0.01
# How far the truth is foreseen to go along a spelling's prediction. Below the first, the letters
# are more often chance than kinship. From the second, they are trusted in full.
_DOUBTED, _TRUSTED = 0.08, 0.18

_Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Lesson:
    """Evidence about words whose unit vectors are known, and how much each word counts."""

    evidence: Evidence
    truth: NDArray[np.float32]
    say: _Floats


def learn_forecast(
    lessons: Iterable[Lesson], names: NDArray[np.float32], centre: NDArray[np.float32]
) -> Forecast:
    """A ridge regression for each kind of evidence. A kind with no lesson foresees zeros."""
    parts = [
        (
            each.evidence.kinds,
            _signals(each.evidence, names, centre),
            _outcomes(each, centre),
            each.say,
        )
        for each in lessons
    ]
    means, spreads = np.zeros((SHAPE[0], SIGNALS)), np.ones((SHAPE[0], SIGNALS))
    forecast = Forecast(names, means, spreads, np.zeros(SHAPE))
    kinds, signals, outcomes, say = map(np.concatenate, zip(*parts, strict=True))
    for kind in np.unique(kinds[kinds > 0]) - 1:
        rows = kinds == kind + 1
        means[kind], spreads[kind] = signals[rows].mean(axis=0), signals[rows].std(axis=0) + 1e-4
        terms = _terms(signals[rows], forecast, kind)
        penalties = np.full(SHAPE[1], _PENALTY_WORDS + _PENALTY_SHARE * say[rows].sum())
        penalties[0] = 0  # the intercept
        weighted = terms.T * say[rows]
        gram = weighted @ terms + np.diag(penalties)
        forecast.weights[kind] = np.linalg.solve(gram, weighted @ outcomes[rows])
    return forecast


def foresee(forecast: Forecast, evidence: Evidence, centre: NDArray[np.float32]) -> _Floats:
    """The three outcomes that are expected for each word."""
    signals, kinds = _signals(evidence, forecast.names, centre), evidence.kinds
    outcomes = np.zeros((len(kinds), SHAPE[2]))
    for kind, weights in enumerate(forecast.weights):
        rows = kinds == kind + 1
        outcomes[rows] = _terms(signals[rows], forecast, kind) @ weights
    return outcomes


def spelling_trust(evidence: Evidence, outcomes: _Floats) -> _Floats:
    """How far to trust each word's spelling, from 0 to 1. With no contexts, it is all there is."""
    trust = np.interp(outcomes[:, 1], [_DOUBTED, _TRUSTED], [0, 1])
    return np.where(evidence.occurrences > 0, trust, 1)


def expected_cosines(
    evidence: Evidence, outcomes: _Floats, spelling_weights: _Floats, placement: Placement
) -> _Floats:
    """The cosine with the true vector that these outcomes imply for the placed mix."""
    mixed = evidence.mixed(spelling_weights)
    along = outcomes[:, 0] + spelling_weights * row_norms(evidence.spelling) * outcomes[:, 1]
    along += np.einsum("ij,j->i", mixed, placement.centre)
    return np.asarray(outcomes[:, 2] + step_sizes(mixed, placement) / placement.length * along)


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


def _outcomes(lesson: Lesson, centre: NDArray[np.float32]) -> _Floats:
    along = [
        np.einsum("ij,ij->i", unit_rows(prediction), lesson.truth - centre)
        for prediction in (lesson.evidence.context, lesson.evidence.spelling)
    ]
    return np.column_stack([*along, lesson.truth @ centre]).astype(np.float64)


def _terms(signals: _Floats, forecast: Forecast, kind: int) -> _Floats:
    scores = ((signals - forecast.means[kind]) / forecast.spreads[kind]).clip(-_FARTHEST, _FARTHEST)
    first, second = np.triu_indices(SIGNALS)
    products = _PRODUCT_SCALE * scores[:, first] * scores[:, second]
    return np.column_stack([np.ones(len(scores)), scores, products])
