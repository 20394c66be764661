"""Tries a map on words that it has not seen: to learn its forecast and its mix, and to score it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from countbridge._bridge.evidence import Evidence, gather
from countbridge._bridge.fitted import Band, Forecast, Spelling
from countbridge._bridge.forecast import Lesson, foresee, learn_forecast, spelling_trust
from countbridge._bridge.judge import Judge
from countbridge._bridge.packed import Packed
from countbridge._native.matrices import row_norms
from countbridge._solvers.direct import DirectRidge

_SPELLING_WEIGHTS = (2.8, 2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25)
_NAME_SAY = 2.0  # far more of the new words are names than of the words that have vectors
_NAME_PENALTY = 0.1  # as a share of the mean eigenvalue
_CODE_SHARE, _CODE_LETTERS = 0.3, (2, 5)


@dataclass(frozen=True, eq=False)
class Sample:
    """Source rows of held-out words, each from about so many occurrences."""

    occurrences: int
    rows: NDArray[np.int64]  # among the judge's words
    tuning: NDArray[np.bool_]  # whether the forecast and the mix may learn from a word
    scored: NDArray[np.bool_]
    source: sparse.csr_array


@dataclass(frozen=True, eq=False)
class Trial:
    """Maps that have not seen the samples' words, and those words' true vectors."""

    weights: Packed
    spelling: Spelling | None
    judge: Judge
    is_name: NDArray[np.bool_]  # of each of the judge's words

    def evidence(self, sample: Sample, chosen: NDArray[np.bool_]) -> Evidence:
        """What the maps say of these words of the sample."""
        words = [self.judge.words[row] for row in sample.rows[chosen]]
        context = self.weights.after(sample.source[chosen])
        return gather(context, sample.occurrences, self.spelling, words)


def calibrate(
    trial: Trial, samples: Sequence[Sample], seed: int
) -> tuple[Forecast | None, list[Band]]:
    """The forecast, and the scores by rising occurrences."""
    if not samples:
        return None, []
    if trial.spelling:
        unseen = sparse.csr_array(samples[0].source.shape, dtype=np.float32)
        samples = [replace(samples[0], occurrences=0, source=unseen), *samples]
    rng = np.random.default_rng(seed)
    lessons = (lesson for sample in samples for lesson in _lessons(trial, sample, rng))
    forecast = learn_forecast(lessons, _name_direction(trial), trial.judge.placement.centre)
    return forecast, list(_bands(trial, samples, forecast))


def _lessons(trial: Trial, sample: Sample, rng: np.random.Generator) -> Iterator[Lesson]:
    rows, evidence = sample.rows[sample.tuning], trial.evidence(sample, sample.tuning)
    truth, say = trial.judge.targets[rows], np.where(trial.is_name[rows], _NAME_SAY, 1)
    yield Lesson(evidence, truth, say)
    if not trial.spelling:
        return
    yield Lesson(replace(evidence, spelling=0 * evidence.spelling), truth, say)
    # Few codes have vectors to learn from, so some words are disguised as codes: random initials.
    initials = [trial.judge.words[row][:1] for row in rows]
    some = np.flatnonzero(rng.random(len(rows)) < _CODE_SHARE)
    lengths = rng.integers(*_CODE_LETTERS, len(some), endpoint=True)
    codes = ["".join(initials[at] for at in rng.integers(len(rows), size=n)) for n in lengths]
    disguised = gather(evidence.context[some], sample.occurrences, trial.spelling, codes)
    yield Lesson(disguised, truth[some], np.ones(len(some)))


def _name_direction(trial: Trial) -> NDArray[np.float32]:
    """The ridge regression of being a name on a word's vector. Zeros if no word is one."""
    centred = trial.judge.targets - trial.judge.targets.mean(axis=0)
    penalty = _NAME_PENALTY * np.sum(row_norms(centred) ** 2) / centred.shape[1]
    return DirectRidge(centred).solve(trial.is_name[:, None].astype(np.float32), penalty)[0][:, 0]


def _bands(trial: Trial, samples: Sequence[Sample], forecast: Forecast) -> Iterator[Band]:
    """A trusted spelling gets the weight that brings the best neighbours.

    Few words are frequent, so there the choice is noisy. More occurrences never raise the weight.
    """
    judge, options = trial.judge, list(_SPELLING_WEIGHTS)

    def trusted(sample: Sample, chosen: NDArray[np.bool_]) -> tuple[Evidence, NDArray[np.float64]]:
        found = trial.evidence(sample, chosen)
        return found, spelling_trust(found, foresee(forecast, found, judge.placement.centre))

    for sample in samples:
        weight = float(bool(trial.spelling))
        if weight and sample.occurrences:
            ranked = sample.tuning & (sample.rows < judge.ranked)
            found, trust = trusted(sample, ranked)
            scores = [judge.mrr(found.mixed(each * trust), sample.rows[ranked]) for each in options]
            options = options[np.argmax(scores) :]
            weight = options[0]
        found, trust = trusted(sample, sample.scored)
        directions = found.mixed(weight * trust)
        yield judge.band(sample.occurrences, directions, sample.rows[sample.scored], weight)
